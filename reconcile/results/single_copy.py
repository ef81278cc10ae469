"""Sets of genes, at most one a species, that only speciations separate: markers for phylogenomics."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.model.reconciled import CERTAIN
from reconcile.results.family import families_in
from reconcile.results.fdr import LEVELS, Ranking, quantise
from reconcile.results.groups import GroupRows
from reconcile.results.tables import Table, Text, by_place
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
