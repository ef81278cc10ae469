"""Hierarchical orthologous groups: the genes that descend from one copy at a species node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts
from reconcile.results.clade_kernels import number_distinct
from reconcile.results.family import Family, families_in
from reconcile.results.tables import Block, Table, Text, by_place
from reconcile.store.reader import Store
from reconcile.trees.species import Species

SUPPORT_HEADER = ("group", "family", "genes", "species", "support", "pair_support", "single_copy")


class Group(NamedTuple):
    node: int  # of the summary tree
    genes: Counts
    support: float  # the chance that exactly these genes make a group
    pair_support: float  # the mean chance that two of them share a group
    single_copy: float  # the chance that they make a group with no duplication inside it


def groups_at(family: Family, ancestor: int) -> list[Group]:
    """The summary tree's groups, so that those of different ancestors nest. Support is from the draws."""
    draws, summary = family.draws, family.summary_draws
    chosen, sampled = summary.founders(ancestor)[0], draws.founders(ancestor)
    rows = np.arange(len(draws))
    groups = []
    for node in np.unique(chosen[chosen >= 0]).tolist():
        genes = np.flatnonzero(chosen == node)
        founders = sampled[:, genes]
        exact = draws.keys[rows, founders[:, 0]] == summary.keys[0, node]
        single = exact & (draws.duplications_below[rows, founders[:, 0]] == 0)
        _, shared = number_distinct((founders + rows[:, None] * draws.parent.shape[1]).ravel())
        companions = np.bincount(shared)[shared].reshape(founders.shape).mean(axis=1) - 1
        together = companions / (len(genes) - 1) if len(genes) > 1 else exact
        groups.append(
            Group(node, genes, *family.probability(np.stack([exact, together, single], 1)).tolist())
        )
    return groups


@dataclass
class GroupRows:
    """Numbers one ancestor's groups through a study, and lays them out as OrthoFinder's N0.tsv does."""

    species: Species
    ancestor: int
    _numbered: int = 0

    @property
    def header(self) -> Sequence[str]:
        return ("HOG", "OG", "Gene Tree Parent Clade", *self.species.tips)

    def next_groups(self, family: Family) -> dict[str, Group]:
        groups = groups_at(family, self.ancestor)
        first, self._numbered = self._numbered, self._numbered + len(groups)
        prefix = self.species.names[self.ancestor]
        return {f"{prefix}.HOG{number:07d}": group for number, group in enumerate(groups, first)}

    def member_rows(self, family: Family, groups: dict[str, Group]) -> Block:
        members: list[list[list[str]]] = [[[] for _ in groups] for _ in self.species.tips]
        tips = family.posterior.species.tolist()
        for row, group in enumerate(groups.values()):
            for gene in group.genes.tolist():
                members[tips[gene]][row].append(family.genes[gene])
        cells = [
            list(groups),
            [family.name] * len(groups),
            [family.node_name(group.node) if len(group.genes) > 1 else "" for group in groups.values()],
            *([", ".join(genes) for genes in column] for column in members),
        ]
        return by_place(map(Text.of, cells))


def support_rows(family: Family, groups: dict[str, Group]) -> Block:
    found = list(groups.values())
    columns = (
        Text.of(list(groups)),
        Text.repeated(family.name, len(found)),
        np.array([len(group.genes) for group in found], np.int64),
        np.array([len(set(family.posterior.species[group.genes].tolist())) for group in found], np.int64),
        np.array([group.support for group in found]),
        np.array([group.pair_support for group in found]),
        np.array([group.single_copy for group in found]),
    )
    return dict(zip(SUPPORT_HEADER, columns, strict=True))


def group_table(store: Store, ancestor: int, support: bool) -> Table:
    def blocks() -> Iterator[Block]:
        rows = GroupRows(store.species, ancestor)
        for family in families_in(store):
            groups = rows.next_groups(family)
            yield support_rows(family, groups) if support else rows.member_rows(family, groups)

    return Table(SUPPORT_HEADER if support else GroupRows(store.species, ancestor).header, blocks)
