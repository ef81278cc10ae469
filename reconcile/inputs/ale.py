"""ALEobserve's .ale files: counts of clades, and of the ways in which they split."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reconcile.errors import InputError
from reconcile.inputs.families import MAX_GENES, CladeCounts
from reconcile.inputs.files import numbered_lines

ALE_SIGNATURE = "#constructor_string"

_SECTIONS = ("observations", "Bip_counts", "Bip_bls", "Dip_counts", "leaf-id", "set-id", "END")
_MAX_CELLS = 1 << 29  # clades times genes


class _Sections:
    """The file's rows by section. It remembers the line last handed out, for messages."""

    def __init__(self, text: str) -> None:
        self.line = 0
        self.rows: dict[str, list[tuple[int, str]]] = {}
        section: list[tuple[int, str]] = []
        for self.line, row in numbered_lines(text):
            if row.startswith("#"):
                section = self.rows.setdefault(row[1:].rstrip(), [])
            else:
                section.append((self.line, row))

    def read(self, section: str, splits: int = -1) -> Iterator[list[str]]:
        for line, row in self.rows[section]:
            self.line = line
            yield row.rsplit(maxsplit=splits)


def read_ale(path: Path, text: str) -> tuple[tuple[str, ...], CladeCounts]:
    """The genes and the clades of a sample."""
    sections = _Sections(text)
    try:
        if absent := [name for name in _SECTIONS if name not in sections.rows]:
            raise ValueError(f"it lacks the section #{absent[0]}")
        return _read(sections)
    except (ValueError, KeyError) as error:
        cause = f"the number {error} is not defined" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path}, line {sections.line}: not a whole .ale file: {cause}.") from error


def _amount(text: str) -> float:
    if not 0 <= float(text) < 1e15:
        raise ValueError(f"{text} is not a count or a length")
    return float(text)


def _read(sections: _Sections) -> tuple[tuple[str, ...], CladeCounts]:
    (trees,) = (_amount(count) for (count,) in sections.read("observations"))
    genes = {number: " ".join(name.split()) for name, number in sections.read("leaf-id", 1)}
    if not trees or not 0 < len(set(genes.values())) == len(genes) <= MAX_GENES:
        raise ValueError(f"it needs trees, and from 1 to {MAX_GENES:,} distinct genes")
    if len(sections.rows["set-id"]) * len(genes) > _MAX_CELLS:
        raise ValueError("it has too many clades")

    # A clade is an integer with a bit for each gene.
    bit = {number: 1 << gene for gene, number in enumerate(genes)}
    clades = {key: sum({bit[leaf] for leaf in leaves}) for key, _, *leaves in sections.read("set-id")}
    counts = {clades[key]: _amount(count) for key, count in sections.read("Bip_counts")}
    lengths = {clades[key]: _amount(total.lstrip("-")) for key, total in sections.read("Bip_bls")}
    splits: dict[tuple[int, int, int], float] = {}
    for whole, left, right, count in sections.read("Dip_counts"):
        split = (clades[whole], *sorted((clades[left], clades[right])))
        if split[1] & split[2] or split[1] | split[2] != split[0] or not split[1]:
            raise ValueError("a clade is not the sum of its two parts")
        if _amount(count):
            splits[split[0], split[1], split[2]] = _amount(count)

    everything, divided = (1 << len(genes)) - 1, {split[0] for split in splits}
    order = sorted({*bit.values(), *(c for split in splits for c in split)}, key=lambda c: (c.bit_count(), c))
    index = {clade: number for number, clade in enumerate(order)}
    if len(genes) > 1 and not all(
        everything ^ c in index and (c.bit_count() == 1 or c in divided) for c in order
    ):
        raise ValueError("a clade lacks its splits or its complement")
    count_of = {c: trees if c.bit_count() in (1, len(genes) - 1) else counts[c] for c in order}
    if not all(count_of.values()):
        raise ValueError("a clade that splits was never seen")
    packed = np.frombuffer(b"".join(c.to_bytes(len(genes) // 8 + 1, "little") for c in order), np.uint8)
    rows = sorted(splits, key=lambda split: [index[clade] for clade in split])
    return tuple(genes.values()), CladeCounts(
        trees,
        np.unpackbits(packed.reshape(len(order), -1), axis=1, count=len(genes), bitorder="little").view(bool),
        np.array([count_of[c] for c in order]),
        np.array([lengths.get(c, lengths.get(everything ^ c, np.nan)) / count_of[c] for c in order]),
        np.array([[index[clade] for clade in split] for split in rows], np.int32).reshape(-1, 3),
        np.array([splits[split] for split in rows]),
    )
