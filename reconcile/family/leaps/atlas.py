"""The trees that a family's chains have visited, indexed by clade, for `leaps` to propose from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Floats, Indices, Singles
from reconcile.trees.sums import gene_keys, sum_over_genes

Keys = NDArray[np.uint64]
Shorts = NDArray[np.int16]


class Atlas(NamedTuple):
    """An *entry* is one clade in one tree. An edge's *size* is the cube root of its length in the unrooted
    tree, which is close to normal."""

    gene_keys: Keys  # random
    keys: Keys  # [clade] the sum of its genes', in rising order
    parent: Shorts  # [tree, node]
    clade: Indices  # [tree, node]
    first: Indices  # [clade + 1] its first entry
    holder: Shorts  # [entry] its tree, in rising order within a clade
    size: Singles  # [entry]
    root_share: Floats  # [tree] of the root's edge, on the side of the lower clade
    spread: float  # of a typical edge's size


def key_clades(parents: NDArray) -> Keys:
    """[tree, node]: the same for the same genes."""
    return sum_over_genes(
        np.ascontiguousarray(parents, np.int16), gene_keys((parents.shape[1] + 1) // 2).view(np.uint64)
    )


def build_atlas(parent: Shorts, length: NDArray) -> Atlas:
    """From [tree, node]."""
    trees, nodes = parent.shape
    genes = (nodes + 1) // 2
    keys, numbers, counts = np.unique(key_clades(parent), return_inverse=True, return_counts=True)
    clade = numbers.reshape(parent.shape).astype(np.int32)

    length = np.maximum(length.astype(np.float32), 1e-9)
    at_root = parent == parent.argmin(axis=1)[:, None]
    halves = length[at_root].reshape(trees, 2)
    lower = halves[np.arange(trees), clade[at_root].reshape(trees, 2).argmin(axis=1)]
    length[at_root] = np.repeat(halves.sum(axis=1), 2)
    size = np.cbrt(length)
    # The whole tree's scale drifts slowly, and would pass for a difference between shapes.
    scale = size[:, :genes].sum(axis=1, keepdims=True)
    size *= scale.mean() / scale
    entries = np.argsort(clade, axis=None, kind="stable")
    return Atlas(
        gene_keys(genes).view(np.uint64),
        keys,
        parent,
        clade,
        np.append(0, np.cumsum(counts)).astype(np.int32),
        (entries // nodes).astype(np.int16),
        size.ravel()[entries],
        (lower / halves.sum(axis=1)).astype(float),
        float(np.median(size[:, :genes].std(axis=0))) + 1e-4,
    )
