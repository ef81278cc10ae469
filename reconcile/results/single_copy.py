"""Sets of genes, at most one a species, that only speciations separate: markers for phylogenomics."""

import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.errors import InputError
from reconcile.inputs.families import FamilySource
from reconcile.inputs.residues import MASKS
from reconcile.inputs.study import load_study
from reconcile.inputs.survey import read_letters
from reconcile.model.reconciled import CERTAIN
from reconcile.results.family import families_in
from reconcile.results.fdr import LEVELS, Ranking, quantise
from reconcile.results.groups import GroupRows
from reconcile.results.tables import Table, Text, by_place, writing
from reconcile.store.reader import Store


class Marker(NamedTuple):
    group: str
    family: str
    genes: dict[str, str]  # by species
    probability: float
    q_value: float = 1.0


def single_copy_markers(
    store: Store, ancestor: int, min_species: int, fdr: float, min_probability: float
) -> list[Marker]:
    """The called groups at `ancestor`, under the names that `groups` gives them."""
    rows, tips = GroupRows(store.species, ancestor), store.species.tips
    candidates = []
    for family in families_in(store):
        for name, group in rows.next_groups(family).items():
            genes = {tips[family.posterior.species[gene]]: family.genes[gene] for gene in group.genes}
            if len(genes) == len(group.genes) >= min_species:
                candidates.append(Marker(name, family.name, genes, group.single_copy))
    levels = quantise([marker.probability for marker in candidates])
    ranking = Ranking(np.bincount(levels, minlength=LEVELS), levels.sum() / CERTAIN)
    lowest = ranking.calls(fdr, min_probability).level
    return [
        marker._replace(q_value=float(ranking.q_value[level]))
        for marker, level in zip(candidates, levels.tolist(), strict=True)
        if level >= lowest
    ]


def marker_table(markers: list[Marker], species: list[str]) -> Table:
    columns: tuple[Text | Floats, ...] = (
        Text.of([marker.group for marker in markers]),
        Text.of([marker.family for marker in markers]),
        np.array([marker.probability for marker in markers]),
        np.array([marker.q_value for marker in markers]),
        *(Text.of([marker.genes.get(name, "") for marker in markers]) for name in species),
    )
    return Table(("group", "family", "probability", "q_value", *species), lambda: [by_place(columns)])


def aligned_sources(store: Store) -> dict[str, FamilySource]:
    """The store keeps no sequences, so they are read again from the study's own files."""
    study = load_study(store.settings)
    if not any(source.states for source in study.families):
        raise InputError(f"{store.folder}: this study was run from gene trees, so it has no alignments.")
    if study.checksums["families"] != store.metadata["checksums"]["families"]:
        where = store.settings.alignments or store.settings.families
        raise InputError(f"{where}: has changed since the run. Restore it, or run the study again.")
    return {source.name: source for source in study.families}


def write_alignments(markers: list[Marker], sources: dict[str, FamilySource], folder: Path) -> None:
    """A FASTA file for each marker, with rows named by species and without columns of gaps alone."""
    for family, own in groupby(markers, lambda marker: marker.family):
        source = sources[family]
        genes, letters = read_letters(source)
        gaps = MASKS[source.states][letters] == (1 << source.states) - 1
        row_of = {gene: row for row, gene in enumerate(genes)}
        for marker in own:
            rows = [row_of[gene] for gene in marker.genes.values()]
            # DNA loses whole triplets only, which keeps a reading frame.
            step = 3 if source.states == 4 and source.sites % 3 == 0 else 1
            kept = ~gaps[rows].all(axis=0).reshape(-1, step).all(axis=1).repeat(step)
            with writing(folder / f"{re.sub(r'[^A-Za-z0-9.]', '_', marker.group)}.fasta") as stream:
                for (species, gene), row in zip(marker.genes.items(), rows, strict=True):
                    stream.write(
                        f">{'_'.join(species.split())} {gene}\n{letters[row, kept].tobytes().decode()}\n"
                    )
