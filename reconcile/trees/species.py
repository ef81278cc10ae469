"""The rooted, binary species tree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reconcile.arrays import Floats, Indices


class SpeciesTree(NamedTuple):
    """Tips come first, children before parents, and the root last.

    A branch takes the number of the node below it, so the last branch is the stem above the root.
    An absent relative is -1.
    """

    parent: Indices
    children: Indices  # [node, 2]
    sister: Indices
    depth: Indices  # branches between the root and the node
    length: Floats  # in the user's units; 1 where the tree has none, and 0 on the stem
    common_ancestor: NDArray[np.int16]  # [node, node]


@dataclass(frozen=True)
class Species:
    """A species tree with a distinct name for every node."""

    tree: SpeciesTree
    names: tuple[str, ...]

    @property
    def tips(self) -> tuple[str, ...]:
        return self.names[: (len(self.names) + 1) // 2]


def species_tree(parents: ArrayLike, lengths: ArrayLike) -> SpeciesTree:
    """Index a tree whose nodes are already in `SpeciesTree`'s order."""
    parent = np.array(parents, np.int32)
    size = len(parent)
    children = np.full((size, 2), -1, np.int32)
    children[(size + 1) // 2 :] = np.argsort(parent[:-1], kind="stable").reshape(-1, 2)
    sister = np.full(size, -1, np.int32)
    sister[:-1] = children[parent[:-1]].sum(axis=1) - np.arange(size - 1)

    below = np.eye(size, dtype=bool)
    for node in range(size - 1):
        below[parent[node]] |= below[node]
    depth = np.zeros(size, np.int32)
    common_ancestor = np.full((size, size), size - 1, np.int16)
    for node in reversed(range(size - 1)):
        depth[node] = depth[parent[node]] + 1
        common_ancestor[node] = np.where(below[node], node, common_ancestor[parent[node]])

    length = np.array(lengths, np.float64)
    length[-1] = 0.0
    return SpeciesTree(parent, children, sister, depth, length, common_ancestor)
