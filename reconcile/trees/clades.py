"""The clade graph: every rooted tree that can be assembled from a family's clades, with its weight.

A tree's weight stands in for the likelihood of its sequences, and is the same for all of its roots.
`samples` and `single` say what it is for a sample of trees and for one tree.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Flags, Floats, Indices, Singles
from reconcile.trees.forks import Codes, fork_keys, size_first


class CladeGraph(NamedTuple):
    """The genes are the first clades, smaller clades come before larger, and the whole family is last."""

    first: Indices  # [clade + 1] clade c has the splits from first[c] up to first[c + 1]
    parts: Indices  # [split, 2] clades
    log_weight: Singles  # [split] a rooted tree's log weight is the sum over its splits
    length: Singles  # [clade] the mean length of its edge; 0 where none was given
    gene_species: Indices  # [gene]


def pruned(graph: CladeGraph, keep: Flags) -> CladeGraph:
    """The graph with only these splits. Each clade that they use must keep a split, or be a gene."""
    parts = graph.parts[keep]
    used = np.zeros(len(graph.length), bool)
    used[parts] = used[: len(graph.gene_species)] = used[-1] = True
    kept_before = np.append(0, np.cumsum(keep))[graph.first]
    first = np.append(kept_before[:-1][used], len(parts)).astype(np.int32)
    number = np.cumsum(used, dtype=np.int32) - 1
    return CladeGraph(first, number[parts], graph.log_weight[keep], graph.length[used], graph.gene_species)


class CladeTable:
    """Numbers the distinct forks among those of some whole trees, and their clades."""

    def __init__(self, genes: Codes, forks: Codes) -> None:
        _, found, self._fork_number = np.unique(fork_keys(forks), return_index=True, return_inverse=True)
        self.forks = forks = np.sort(forks[found], axis=1)
        everything = genes.sum(keepdims=True)
        clades = np.concatenate([genes, everything, forks.ravel(), everything - forks.ravel()])
        self._keys, found, inverse = np.unique(size_first(clades), return_index=True, return_inverse=True)
        self.size = len(found)
        self._number = np.arange(self.size, dtype=np.int32)
        self._number[inverse[: len(genes)]] = np.arange(len(genes))
        # [fork, side] the clade on that side, and the one that the other two sides make
        self.sides, self.joined = self._number[inverse[len(genes) + 1 :]].reshape(2, -1, 3)
        self.clades = np.empty(self.size, np.uint64)
        self.clades[self._number] = clades[found]
        self.across = self.find(everything - self.clades[:-1])  # [clade] the other side of its edge
        self._genes = len(genes)

    def find(self, clades: Codes) -> Indices:
        return self._number[np.searchsorted(self._keys, size_first(clades))]

    def by_fork(self, values: Floats) -> Floats:
        """Sum values, one for each of the forks first given, by distinct fork."""
        return np.bincount(self._fork_number, values, len(self.forks)).astype(np.float64)

    def edge_frequency(self, fork_frequency: Floats) -> Floats:
        """[clade] the share of a sample's trees that have its edge."""
        shares = np.bincount(self.joined.ravel(), np.repeat(fork_frequency, 3), self.size).astype(np.float64)
        shares[: self._genes] = shares[-1] = 1.0
        return shares

    def by_edge(self, clades: Codes, values: Floats | Singles) -> Floats:
        """Sum values by edge, and give each sum to the clades on both sides."""
        sums = np.bincount(self.find(clades), values, self.size).astype(np.float64)
        sums[:-1] += sums[self.across]
        return sums

    def graph(self, fork_term: Floats, edge_term: Floats, length: Floats, species: Indices) -> CladeGraph:
        """The graph in which a tree's log weight is the sum of its forks' and its inner edges' terms."""
        smaller = np.flatnonzero(np.arange(self.size - 1) < self.across).astype(np.int32)
        clade = np.append(self.joined, np.full(len(smaller), self.size - 1))
        pairs = self.sides[:, [[1, 2], [0, 2], [0, 1]]].reshape(-1, 2)
        parts = np.concatenate([pairs, np.column_stack([smaller, self.across[smaller]])])
        # Each clade brings its edge's term, which the root's two clades would bring once too often.
        weight = np.append(fork_term[:, None] + edge_term[self.joined], -edge_term[smaller])
        order = np.argsort(clade, kind="stable")
        first = np.searchsorted(clade[order], np.arange(self.size + 1)).astype(np.int32)
        return CladeGraph(
            first, parts[order], weight[order].astype(np.float32), length.astype(np.float32), species
        )
