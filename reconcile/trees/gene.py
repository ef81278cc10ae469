"""A rooted binary gene tree in arrays, and the ways to walk it."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, lean


class GeneTree(NamedTuple):
    """The genes are the first nodes. An edge takes the number of the node below it, and an absent
    relative is -1."""

    parent: Indices
    children: Indices  # [node, 2]
    length: Floats  # 0 at the root
    root: Indices  # [1]


def empty_tree(genes: int) -> GeneTree:
    nodes = 2 * genes - 1
    relatives = np.full(nodes, -1, np.int32), np.full((nodes, 2), -1, np.int32)
    return GeneTree(*relatives, np.zeros(nodes), np.zeros(1, np.int32))


def gene_tree(parent: Indices, length: Floats) -> GeneTree:
    genes = (len(parent) + 1) // 2
    tree = empty_tree(genes)
    by_parent = np.argsort(parent, kind="stable")
    tree.parent[:], tree.length[:], tree.root[0] = parent, length, by_parent[0]
    tree.children[genes:] = by_parent[1:].reshape(-1, 2)
    return tree


@inline
def is_gene(tree: GeneTree, node: int) -> bool:
    return tree.children[node, 0] < 0


@inline
def children_of(tree: GeneTree, node: int) -> tuple[int, int]:
    return tree.children[node, 0] + 0, tree.children[node, 1] + 0  # the sum widens to 64 bits


@inline
def parent_of(tree: GeneTree, node: int) -> int:
    return tree.parent[node] + 0


@inline
def root_of(tree: GeneTree) -> int:
    return tree.root[0] + 0


@inline
def sister_of(tree: GeneTree, node: int) -> int:
    left, right = children_of(tree, tree.parent[node])
    return left + right - node


@inline
def are_nested(tree: GeneTree, first: int, second: int) -> bool:
    """Whether one node is in the other's subtree."""
    for node, other in ((first, second), (second, first)):
        while node >= 0:
            if node == other:
                return True
            node = parent_of(tree, node)
    return False


@inline
def next_in_preorder(tree: GeneTree, node: int) -> int:
    """The last node is followed by the root, which makes this a permutation of the nodes."""
    if not is_gene(tree, node):
        return children_of(tree, node)[0]
    while tree.parent[node] >= 0:
        right = children_of(tree, tree.parent[node])[1]
        if node != right:
            return right
        node = parent_of(tree, node)
    return node


@lean
def list_subtree(tree: GeneTree, top: int, nodes: Indices) -> int:
    """Write the nodes under `top` to `nodes`, level by level from `top` itself, and return their number."""
    nodes[0] = top
    count, visited = 1, 0
    while visited < count:
        left, right = children_of(tree, nodes[visited])
        if left >= 0:
            nodes[count], nodes[count + 1] = left, right
            count += 2
        visited += 1
    return count
