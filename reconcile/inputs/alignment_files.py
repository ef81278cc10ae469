"""Alignment files, told apart by their content and read by Biopython."""

import io
import re
import string
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.families import MAX_GENES
from reconcile.inputs.files import MEGABYTE, read_text

Records = list[tuple[str, str]]  # labels and sequences

_MAX_RECORDS = 10 * MAX_GENES  # up to here they are counted, for the message
_PATIENCE = 10  # reads past the end of a text
_SIGNATURES = {
    "fasta": r">",
    "nexus": r"#NEXUS",
    "stockholm": r"# STOCKHOLM",
    "clustal": r"(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign)\b",
    "phylip": r"\d++[ \t]++\d++[ \tA-Z]*+$",
}
_SIGNATURE = re.compile(
    r"^[ \t]*+(?:" + "|".join(f"(?P<{name}>{start})" for name, start in _SIGNATURES.items()) + ")",
    re.MULTILINE | re.IGNORECASE,
)


def alignment_format(text: str) -> str | None:
    signature = _SIGNATURE.search(text, 0, 10_000)
    return signature and signature.lastgroup


def read_records(path: Path) -> Records:
    text = read_text(path, 250 * MEGABYTE)
    signature = _SIGNATURE.search(text, 0, 10_000)
    if not signature:
        cause = "is not FASTA, PHYLIP, NEXUS, Clustal or Stockholm" if text.strip() else "is empty"
        raise InputError(f"{path}: {cause}.")
    name = str(signature.lastgroup)
    text = text[signature.start(name) :]
    try:
        with warnings.catch_warnings(action="ignore"):
            reader = {"fasta": _fasta, "nexus": _nexus, "phylip": _phylip}.get(name)
            records = reader(text) if reader else _read(text, name)
    except Exception as error:  # Biopython's parsers fail with errors of many types
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it is cut short or malformed"
        raise InputError(f"{path}: cannot be read as {name.upper()}: {cause}.") from error
    return [(" ".join(label.split()), sequence) for label, sequence in records]


def _fasta(text: str) -> Records:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # a quarter of a StringIO's size
    records = list(islice(SimpleFastaParser(lines), _MAX_RECORDS + 1))
    if len(records) > _MAX_RECORDS:
        raise ValueError(f"it has over {_MAX_RECORDS:,} sequences, and a family's limit is {MAX_GENES:,}")
    rows = [letters for _, letters in records]
    dots = sum(row.count(".") for row in rows[1:])
    if rows[0].isupper() and "." not in rows[0] and 2 * dots > sum(map(len, rows[1:])):
        raise ValueError(
            "its dots may be gaps or, as MEGA can write them, the first sequence's residues. "
            "Write the residues out, and gaps as -"
        )
    return [(label, letters.replace("\t", "")) for label, letters in records]


def _nexus(text: str) -> Records:
    from unittest.mock import patch

    from Bio.Nexus import Nexus

    class Verbatim(Nexus.Nexus):
        """Leaves the letters to us: Biopython refuses U, J and O, and can loop on a match character."""

        valid_characters = property(lambda _: string.printable, lambda *_: None)  # type: ignore[assignment]
        matchchar = property(lambda _: None, lambda self, mark: setattr(self, "same", mark))  # type: ignore[assignment]

    class Finite(Nexus.CharBuffer):
        """Biopython reads on for ever after a quote that is never closed."""

        reads_at_end = 0

        def __next__(self) -> str | None:
            self.reads_at_end += not self.buffer
            if self.reads_at_end > _PATIENCE:
                raise ValueError("a quote is never closed")
            return super().__next__()

    text = re.sub(r"(?im)^#(?!nexus)[^\n\[\]]*+$", "", text)  # remarks, which most programs allow
    text = re.sub(r"\{([A-Za-z]++)\}", r"(\1)", text)  # one site's possible letters
    blocks = re.split(r"(?i)(?<=;)\s*+end(?:block)?\s*+;", text)
    matrices = [at for at, block in enumerate(blocks) if re.search(r"(?i)[;\]]\s*+matrix\s", block)]
    if len(matrices) != 1:
        raise ValueError("it holds several matrices" if matrices else "it holds no matrix of sequences")
    if not re.search(r"(?i)datatype\s*+=\s*+(dna|rna|nucleotide|protein)", blocks[matrices[0]]):
        raise ValueError("its format line gives no datatype of DNA, RNA or protein")
    if layout := re.search(r"(?i)\s(nolabels|transpose)[\s;]", blocks[matrices[0]]):
        raise ValueError(f"its matrix is laid out with {layout[1]}. Save it as FASTA")
    with patch.object(Nexus, "CharBuffer", Finite):
        nexus = Verbatim(io.StringIO("\nend;".join([*blocks[: matrices[0] + 1], ""])))
    if not nexus.matrix:
        raise ValueError("its matrix is cut short, or a quote is never closed")
    pairs = zip(nexus.unaltered_taxlabels, nexus.taxlabels, strict=True)  # which differ where names repeat
    return _like_first([(label, str(nexus.matrix[key])) for label, key in pairs], vars(nexus)["same"])


def _like_first(records: Records, mark: str | None) -> Records:
    """Replace the mark that stands for the first sequence's residue."""
    return [
        (label, "".join(a if b == mark else b for a, b in zip(records[0][1], row, strict=True)))
        if mark and mark in row and len(row) == len(records[0][1])
        else (label, row)
        for label, row in records
    ]


class _Lines(io.StringIO):
    """Biopython waits for ever for the first row of a Clustal file that has none."""

    reads_at_end = 0

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        line = super().readline(size)
        self.reads_at_end += not line
        if self.reads_at_end > _PATIENCE:
            raise ValueError("it is cut short")
        return line


def _read(text: str, format_name: str) -> Records:
    from Bio import AlignIO

    alignments = list(AlignIO.parse(_Lines(text), format_name))
    if len(alignments) != 1:
        raise ValueError(f"it holds {len(alignments)} alignments, and a family needs one")
    return [(row.id, str(row.seq)) for row in alignments[0]]


def _phylip(text: str) -> Records:
    """The one variant of the format under which the file has the size that its first line states."""
    first_line, _, body = text.partition("\n")
    genes, sites = map(int, re.findall(r"\d+", first_line))
    lines = [line for line in body.split("\n") if line.strip()]
    fitting: dict[tuple[str, ...], Records] = {}
    readings = _phylip_readings("\n".join([f"{genes} {sites}", *lines, ""]), sites)
    for records in readings if genes <= min(len(lines), _MAX_RECORDS) else ():
        if len(records) == genes and all(len(sequence) == sites for _, sequence in records):
            if len(lines) == genes:
                return records
            fitting.setdefault(tuple(sequence for _, sequence in records), records)
    if not fitting:
        raise ValueError(
            f"it does not hold {genes} sequences of {sites} sites, as its first line says, and nothing else. "
            "Correct that line, or remove any notes and position numbers"
        )
    # Sequential and interleaved readings can both add up, one by taking names for residues.
    margin = {line.split()[0] for line in lines if not line[0].isspace()}
    plausible = [
        records
        for records in fitting.values()
        if len(fitting) == 1
        or all(label.partition(" ")[0] in margin and not re.search(r"[\d_|]", row) for label, row in records)
    ]
    if len(plausible) != 1:
        raise ValueError("it could be sequential or interleaved. Save it as FASTA")
    return plausible[0]


def _phylip_readings(text: str, sites: int) -> Iterator[Records]:
    for variant in ("phylip-relaxed", "phylip", "phylip-sequential"):
        with suppress(ValueError, IndexError, AssertionError):
            yield _read(text, variant)
    # Biopython lacks PAML's variant: long names, wrapped sequences, and a dot for the first one's residue.
    records: Records = []
    words = iter(text.split()[2:])
    for name in words:
        sequence = ""
        while len(sequence) < sites and (word := next(words, "")):
            sequence += word
        records.append((name, sequence))
    yield _like_first(records, ".")
