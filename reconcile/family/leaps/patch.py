"""Where the chain's tree differs from one of the atlas's.

Around a clade that only one of them has, their *patch* is a top and some hanging subtrees whose clades
both share, and the *inner* nodes between those, of which they share none.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Indices
from reconcile.compiled import inline, kernel
from reconcile.family.leaps.atlas import Atlas
from reconcile.trees.gene import GeneTree
from reconcile.trees.sums import sum_over_genes

NODE, CLADE, ABOVE, INNER = range(4)  # the columns of a patch


class Side(NamedTuple):
    """One of the two trees."""

    parent: Indices
    children: Indices
    clade: Indices  # [node] or -1, for one that the atlas lacks
    node: Indices  # [clade] or -1; the last stands for all that the atlas lacks
    patch: Indices  # [row, column] the top, and then sisters side by side
    lacking: Counts  # [tree of the atlas] a bit for each row of the patch whose clade it lacks


@kernel
def empty_side(atlas: Atlas) -> Side:
    trees, nodes = atlas.parent.shape
    return Side(
        np.empty(nodes, np.int32),
        np.empty((nodes, 2), np.int32),
        np.full(nodes, -1, np.int32),
        np.full(len(atlas.keys) + 1, -1, np.int32),
        np.empty((nodes, 4), np.int32),
        np.empty(trees, np.int64),
    )


@kernel
def set_side(side: Side, parent: Indices, clade: Indices) -> None:
    for node in range(len(parent)):
        side.node[side.clade[node]] = side.children[node, 0] = -1
    for node in range(len(parent)):
        side.parent[node], side.clade[node] = parent[node], clade[node]
        side.node[clade[node]] = node
        if parent[node] >= 0:
            side.children[parent[node], int(side.children[parent[node], 0] >= 0)] = node
    side.node[-1] = -1


@kernel
def locate(atlas: Atlas, tree: GeneTree, side: Side) -> None:
    """Set `side` to a tree from outside the atlas."""
    nodes = len(tree.parent)
    parents, clade = np.empty((1, nodes), np.int16), np.empty(nodes, np.int32)
    for node in range(nodes):
        parents[0, node] = tree.parent[node]
    keys = sum_over_genes(parents, atlas.gene_keys)[0]
    for node in range(nodes):
        low, high = 0, len(atlas.keys) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if atlas.keys[middle] < keys[node] else (low, middle)
        clade[node] = low if atlas.keys[low] == keys[node] else -1
    set_side(side, parents[0], clade)


@inline
def shared_above(side: Side, other: Side, clade: int) -> int:
    """The smallest clade of both trees that holds one of `side`'s."""
    node = side.node[clade] + 0
    while other.node[side.clade[node]] < 0:
        node = side.parent[node] + 0
    return side.clade[node] + 0


@kernel
def outline(atlas: Atlas, side: Side, other: Side, top: int, most_rows: int) -> tuple[int, int]:
    """Fill `side`'s patch under the clade `top`. Return its rows, and how many trees of the atlas have it."""
    patch, rows, row = side.patch, 1, 0
    patch[0, NODE], patch[0, ABOVE] = side.node[top], -1
    while row < rows:
        clade = patch[row, CLADE] = side.clade[patch[row, NODE]]
        if clade < 0 or rows > most_rows:
            return 0, 0
        patch[row, INNER] = other.node[clade] < 0
        if row == 0 or patch[row, INNER]:
            for child in range(2):
                patch[rows, NODE], patch[rows, ABOVE] = side.children[patch[row, NODE], child], row
                rows += 1
        row += 1
    for tree in range(len(side.lacking)):
        side.lacking[tree] = (1 << rows) - 1
    for row in range(rows):
        for entry in range(atlas.first[patch[row, CLADE]], atlas.first[patch[row, CLADE] + 1]):
            side.lacking[atlas.holder[entry]] -= 1 << row
    matches = 0
    for tree in range(len(side.lacking)):
        matches += side.lacking[tree] == 0
    return rows, matches
