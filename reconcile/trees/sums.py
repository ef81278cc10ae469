"""Sums over the subtrees of many gene trees at once, all stacked as [draw, node]."""

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Counts
from reconcile.compiled import kernel


def gene_keys(genes: int) -> Counts:
    """A set of genes is known by the sum of their keys. Two sets share one with chance 2⁻⁶⁴."""
    return np.random.PCG64(0).random_raw(genes).view(np.int64)


@kernel
def sum_below(parent: NDArray, values: NDArray) -> NDArray:
    """[draw, node] the sum of `values` over each node's subtree, wrapping round at 64 bits."""
    sums = values.copy()
    half_done = np.zeros(parent.shape, np.bool_)
    for draw in range(len(parent)):
        for gene in range((parent.shape[1] + 1) // 2):
            node = gene
            while parent[draw, node] >= 0:
                above = parent[draw, node]
                sums[draw, above] += sums[draw, node]
                if not half_done[draw, above]:  # its other child will carry on upward
                    half_done[draw, above] = True
                    break
                node = above
    return sums


@kernel
def sum_over_genes(parent: NDArray, values: NDArray) -> NDArray:
    """The same, where only the genes have values, and the same ones in every tree."""
    by_node = np.zeros(parent.shape, values.dtype)
    for draw in range(len(parent)):
        for gene in range(len(values)):
            by_node[draw, gene] = values[gene]
    return sum_below(parent, by_node)
