"""Hierarchical orthologous groups: the genes that descend from one copy at a species node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts
from reconcile.model.reconciled import Reconciled
from reconcile.results.clade_kernels import number_distinct
from reconcile.results.family import Family, families_in
from reconcile.results.tables import Block, Table, Text, by_place
from reconcile.store.reader import Store
from reconcile.trees.species import Species, SpeciesTree
from reconcile.trees.sums import gene_keys

SUPPORT_HEADER = ("group", "family", "genes", "species", "support", "pair_support", "single_copy")


class Group(NamedTuple):
    node: int  # of the summary tree: the genes' last common ancestor
    genes: Counts
    support: float  # the chance that exactly these genes descend from one copy
    pair_support: float  # the mean chance that two of them do
    single_copy: float  # as `support`, with no duplication between them


def cut(species: SpeciesTree, tree: Reconciled, ancestor: int) -> Counts:
    """[gene] its group's node, or -1 outside the ancestor's clade. Children must come before parents.

    A duplication whose sides share no species is more often a misplaced gene than an event, since real
    sequences mislead more than the model expects. So it parts groups only where one below it does.
    """
    genes, parents = (len(tree.parent) + 1) // 2, tree.parent[:-1].tolist()
    branch = tree.position >> 1
    meeting = species.common_ancestor[ancestor, branch]
    older = ((meeting == branch) & (tree.position & 1 == 0)).tolist()
    inside = meeting[:genes] == ancestor
    present = [1 << tip for tip in branch[:genes].tolist()] + [0] * (genes - 1)  # species, as bits
    head = np.where(inside, np.arange(genes), -1).tolist() + [-1] * (genes - 1)  # of the genes inside
    parts = [False] * len(head)
    for node, parent in enumerate(parents):
        parts[parent] |= parts[node] or (older[parent] and present[parent] & present[node] > 0)
        present[parent] |= present[node]
        if head[node] >= 0:
            head[parent] = parent if head[parent] >= 0 else head[node]
    for node in reversed(range(len(parents))):
        if not parts[parents[node]]:
            head[node] = head[parents[node]]
    return np.where(inside, head[:genes], -1)


def groups_at(family: Family, ancestor: int) -> list[Group]:
    """The summary tree's groups, so that those of different ancestors nest. Support is from the draws."""
    draws, keys = family.draws, gene_keys(len(family.genes))
    chosen, sampled = cut(draws.species, family.summary.tree, ancestor), draws.founders(ancestor)
    rows = np.arange(len(draws))
    groups = []
    for node in np.unique(chosen[chosen >= 0]).tolist():
        genes = np.flatnonzero(chosen == node)
        founders = sampled[:, genes]
        exact = draws.keys[rows, founders[:, 0]] == keys[genes].sum()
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
