"""Reconciled trees of one family, stacked so that numpy handles them all at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Flags, Indices
from reconcile.model.reconciled import Reconciled
from reconcile.results.clade_kernels import events_by_draw
from reconcile.trees.species import SpeciesTree
from reconcile.trees.sums import gene_keys, sum_below, sum_over_genes


class Content(NamedTuple):
    """What the trees show on each species branch, as [draw, branch]. The copies at a branch's bottom
    are its parent's, plus origins and duplications, less losses."""

    copies: Counts
    duplications: Counts
    losses: Counts
    origins: Counts


class Draws:
    def __init__(self, species: SpeciesTree, trees: Sequence[Reconciled]) -> None:
        self.species = species
        self.parent: Indices = np.array([tree.parent for tree in trees], np.int32)
        self.position: Indices = np.array([tree.position for tree in trees], np.int32)
        self.length = np.array([tree.length for tree in trees], np.float64)
        self.origin = np.array([tree.origin for tree in trees], np.int64)
        self.rate_class = np.array([tree.rate_class for tree in trees], np.int64)
        self.genes = (self.parent.shape[1] + 1) // 2

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def keys(self) -> Counts:
        """[draw, node] its clade's key."""
        return sum_over_genes(self.parent, gene_keys(self.genes))

    @cached_property
    def sizes(self) -> Counts:
        """[draw, node] the genes under it."""
        return sum_over_genes(self.parent, np.ones(self.genes, np.int64))

    @cached_property
    def duplications_below(self) -> Counts:
        """[draw, node] the duplications in its subtree."""
        return sum_below(self.parent, 1 - (self.position & 1).astype(np.int64))

    @cached_property
    def content(self) -> Content:
        events = events_by_draw(self.species, self.parent, self.position, self.origin)
        origins = self.origin[:, None] == np.arange(len(self.species.parent))
        return Content(events[:, 0] + events[:, 1], events[:, 1], events[:, 2], origins.astype(np.int64))

    def founders(self, ancestor: int) -> Counts:
        """[draw, gene] the highest node above it that descends from one copy at the species node
        `ancestor`, or -1 for a gene outside that node's clade."""
        inside = self.species.common_ancestor[ancestor] == ancestor
        within: Flags = inside[self.position >> 1] & (self.position != 2 * ancestor)
        draws, nodes = self.parent.shape
        offset = np.arange(draws)[:, None] * nodes
        climbs = (self.parent >= 0) & within.ravel()[self.parent + offset]
        top = (np.where(climbs, self.parent, np.arange(nodes)) + offset).ravel()
        while not np.array_equal(top, higher := top[top]):  # each step doubles the height climbed
            top = higher
        return np.where(within, top.reshape(draws, nodes) - offset, -1)[:, : self.genes]
