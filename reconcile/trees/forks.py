"""Unrooted trees as sets of forks.

A *clade* is one side of an edge, and a *fork* is the three clades that meet at an inner node. A clade's
*code* is the sum of its genes' random codes, so joining clades is an addition, and the other side of an
edge is a subtraction. A code's low bits count its genes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Indices
from reconcile.compiled import kernel

Codes = NDArray[np.uint64]

_SIZE_BITS = 15


def gene_codes(genes: Sequence[str]) -> Codes:
    """Codes that depend on the names, and not on the order in which a file gave them."""
    bits = np.random.PCG64(0).random_raw(len(genes))
    codes = np.empty(len(genes), np.uint64)
    codes[sorted(range(len(genes)), key=genes.__getitem__)] = bits << _SIZE_BITS | 1
    return codes


def size_first(codes: Codes) -> Codes:
    """Keys that sort smaller clades before larger ones."""
    return np.bitwise_or(codes << (64 - _SIZE_BITS), codes >> _SIZE_BITS)


def fork_keys(forks: Codes) -> Codes:
    """One key for each row of clades, whatever their order."""
    return ((forks ^ forks >> 32) * forks).sum(axis=-1)


@kernel
def read_forks(parent: Indices, codes: Codes) -> tuple[Codes, Indices, Codes]:
    """Return the clade below each [tree, node], each node's number of edges, and the forks at the nodes
    that have three. Genes are a tree's first nodes, and children come before their parents."""
    trees, nodes = parent.shape
    genes, everything = len(codes), codes.sum()
    below = np.zeros((trees, nodes), np.uint64)
    degree = np.zeros((trees, nodes), np.int32)
    forks = np.empty((trees * genes, 3), np.uint64)
    around = np.empty((nodes, 3), np.uint64)
    count = 0
    for tree in range(trees):
        for node in range(nodes):
            if node < genes:
                below[tree, node] = codes[node]
            above = parent[tree, node]
            if above >= 0:
                around[node, min(degree[tree, node], 2)] = everything - below[tree, node]
                around[above, min(degree[tree, above], 2)] = below[tree, node]
                below[tree, above] += below[tree, node]
                degree[tree, node] += 1
                degree[tree, above] += 1
            if degree[tree, node] == 3:
                for side in range(3):
                    forks[count, side] = around[node, side]
                count += 1
    return below, degree, forks[:count]
