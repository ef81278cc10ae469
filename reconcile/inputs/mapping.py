"""Tables of genes and their species: two columns, PHYLDOG's links, or OrthoFinder's Orthogroups.tsv."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.names import Names, loose
from reconcile.inputs.tables import Row, read_rows

_SPECIES_HEADING = re.compile(r"#?(species|taxon|organism|genome)(_?(name|id))?")
_GENE_HEADING = re.compile(r"#?(gene|protein|sequence|seq)s?(_?(name|id))?")
_ORTHOFINDER_HEADINGS = ("orthogroup", "hog", "og", "gene tree parent clade")
_DECISIVE = 1000  # outweighs all other rows in the choice of a separator


class GeneTable:
    """The rows of some mapping files. A row matters only once a family asks for its gene, so titles,
    headers and spare rows do no harm."""

    def __init__(self, paths: Iterable[Path], species: Names | None, genes: Names) -> None:
        """`species`, where known, and some of the families' `genes` tell the columns apart."""
        self.paths = tuple(paths)
        self._species: dict[str, tuple[str, ...]] = {}
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # a million genes need few tuples
        for path in self.paths:
            for gene, name in _pairs(path, species, genes):
                earlier = self._species.get(gene, ())
                if all(loose(name) != loose(other) for other in earlier):
                    names = (*earlier[:3], name)
                    self._species[gene] = shared.setdefault(names, names)
        if not self._species:
            raise InputError(f"{self.paths[0]}: no row holds a gene and a species. Give those two columns.")
        self._genes = Names(self._species)

    def __contains__(self, gene: str) -> bool:
        return gene in self._species

    def species_of(self, gene: str) -> tuple[str, ...]:
        """The species, as the table spells them, of every row that may be this gene's."""
        return self._species.get(gene) or tuple(
            dict.fromkeys(name for row in self._genes.readings(gene) for name in self._species[row])
        )


def _pairs(path: Path, species: Names | None, genes: Names) -> Iterator[tuple[str, str]]:
    def fits(cells: list[str]) -> int:
        if _heads_orthogroups(cells):
            return _DECISIVE
        if species is not None:
            return any(species.readings(cell) for cell in (*cells[:8], " ".join(cells[1:])))
        return len(cells) == 2 or any(cell in genes.names for cell in cells)

    rows, separator = read_rows(path, fits)
    head = list(islice(rows, 1000))
    headers = [at for at, (_, cells) in enumerate(head[:10]) if _heads_orthogroups(cells)]
    if headers and separator != " " and not _headings(head):
        yield from _orthofinder_pairs(head[headers[-1]][1], chain(head[headers[-1] + 1 :], rows))
        return
    gene_column, species_column = _headings(head) or _columns([cells for _, cells in head], species, genes)
    for _, cells in chain(head, rows):
        if cells and not any(cells[1:]):  # a row typed with a space among rows with tabs
            cells = cells[0].split(maxsplit=1)
        if len(cells) <= max(gene_column, species_column):
            continue
        gene, name = cells[gene_column].removeprefix(">"), cells[species_column]
        if not gene or not name:
            continue
        if separator == ":" and species_column == 0:
            links = ":".join(cells[1:])
            links = links if ";" in links else links.replace(",", ";")  # ASTRAL's form
            yield from ((link.strip(), name) for link in links.split(";") if link.strip())
        elif separator == " " and species_column == 1 and not (species and species.readings(name)):
            yield gene, " ".join(cells[1:])
        else:
            yield gene, name


def _headings(head: list[Row]) -> tuple[int, int] | None:
    for _, cells in head[:10]:
        gene, species = (
            [column for column, cell in enumerate(cells) if heading.fullmatch(loose(cell))]
            for heading in (_GENE_HEADING, _SPECIES_HEADING)
        )
        if len(gene) == len(species) == 1 and len(cells) == len(head[-1][1]):
            return gene[0], species[0]
    return None


def _columns(rows: list[list[str]], species: Names | None, genes: Names) -> tuple[int, int]:
    """The columns of genes and of species, by what they hold; the first and second, failing that."""
    gene_hits: Counter[int] = Counter()
    species_hits: Counter[int] = Counter()
    for cells in rows:
        for column, cell in enumerate(cells[:8]):
            gene_hits[column] += cell.removeprefix(">").partition(";")[0] in genes.names
            species_hits[column] += bool(species and species.readings(cell))
    if not any(species_hits.values()):
        gene_column = max(range(8), key=gene_hits.__getitem__)
        return gene_column, 0 if gene_column == 1 and len(rows[-1]) == 2 else gene_column + 1
    species_column = max((1, 0, *range(2, 8)), key=species_hits.__getitem__)
    return max((c for c in range(8) if c != species_column), key=gene_hits.__getitem__), species_column


def _heads_orthogroups(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[0].lower() in _ORTHOFINDER_HEADINGS[:2]


def _orthofinder_pairs(header: list[str], rows: Iterable[Row]) -> Iterator[tuple[str, str]]:
    """A column a species. Alignments and trees may put the species before a gene's name."""
    for _, row in rows:
        for name, cell in zip(header, row, strict=False):
            if name and name.lower() not in _ORTHOFINDER_HEADINGS:
                prefix = re.sub(r"[. ]", "_", name)
                for gene in filter(str.strip, cell.split(", ")):
                    yield from ((start + gene.split()[0], name) for start in ("", f"{prefix}_"))
