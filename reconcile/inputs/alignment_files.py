"""Alignment files, told apart by their content and read by Biopython."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.files import read_text

Records = list[tuple[str, str]]  # labels and sequences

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
    text = read_text(path)
    signature = _SIGNATURE.search(text, 0, 10_000)
    if not signature:
        cause = "is not FASTA, PHYLIP, NEXUS, Clustal or Stockholm" if text.strip() else "is empty"
        raise InputError(f"{path}: {cause}.")
    name = str(signature.lastgroup)
    text = text[signature.start(name) :]
    try:
        records = (
            _fasta(text) if name == "fasta" else _phylip(text) if name == "phylip" else _read(text, name)
        )
    except Exception as error:  # Biopython's parsers fail with errors of many types
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it is cut short or malformed"
        raise InputError(f"{path}: cannot be read as {name.upper()}: {cause}.") from error
    return [(" ".join(label.split()), sequence) for label, sequence in records]


def _fasta(text: str) -> Records:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    return [(label, letters.replace("\t", "")) for label, letters in SimpleFastaParser(io.StringIO(text))]


def _read(text: str, format_name: str) -> Records:
    from Bio import AlignIO

    with warnings.catch_warnings(action="ignore"):
        alignments = list(AlignIO.parse(io.StringIO(text), format_name))
    if len(alignments) != 1:
        raise ValueError(f"it holds {len(alignments)} alignments, and a family needs one")
    # The NEXUS reader keeps a repeated name only in `name`, and the others keep theirs whole only in `id`.
    return [(row.name if format_name == "nexus" else row.id, str(row.seq)) for row in alignments[0]]


def _phylip(text: str) -> Records:
    """The first variant of the format under which the file has the size that its first line states."""
    first_line, _, body = text.partition("\n")
    genes, sites = map(int, re.findall(r"\d+", first_line))
    for records in _phylip_readings(f"{genes} {sites}\n{body.lstrip(chr(10))}", sites):
        if len(records) == genes and all(len(sequence) == sites for _, sequence in records):
            return records
    raise ValueError(f"it does not hold {genes} sequences of {sites} sites, as its first line says")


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
        if records and "." in sequence and len(sequence) == sites:
            sequence = "".join(a if b == "." else b for a, b in zip(records[0][1], sequence, strict=False))
        records.append((name, sequence))
    yield records
