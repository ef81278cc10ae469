"""Rooting and pruning of small trees with names, such as a user's species tree."""

import math
from collections.abc import Collection

import numpy as np

from reconcile.trees.newick import Tree, child_lists


def leaves_below(tree: Tree, among: Collection[str] | None = None) -> list[int]:
    """How many leaves, or how many with these names, are at or below each node."""
    counts = [
        int(leaf and (among is None or name in among))
        for leaf, name in zip(tree.is_leaf, tree.names, strict=True)
    ]
    for node in range(len(counts) - 1, 0, -1):
        counts[tree.parent[node]] += counts[node]
    return counts


def pruned(tree: Tree, keep: Collection[str] | None = None) -> Tree:
    """The tree of some leaves, or of all, with no node of one child."""
    counts = leaves_below(tree, keep)
    children = [[child for child in below if counts[child]] for below in child_lists(tree.parent)]
    return _rebuilt(0, children, list(tree.names), tree.length.tolist())


def rooted_above(tree: Tree, node: int) -> Tree:
    """The tree rooted in the middle of the edge above a node. Clades that this breaks lose their names."""
    children, names, length = child_lists(tree.parent), [*tree.names, ""], [*tree.length.tolist(), math.nan]
    if tree.parent[node] == 0 and len(children[0]) == 2:
        return tree
    root, above = len(children), int(tree.parent[node])
    children.append([node, above])
    carried = length[node] = length[node] / 2
    while above >= 0:
        further = int(tree.parent[above])
        children[above].remove(node)
        children[above] += [further] if further >= 0 else []
        length[above], carried, names[above] = carried, length[above], ""
        node, above = above, further
    return _rebuilt(root, children, names, length)


def _rebuilt(root: int, children: list[list[int]], names: list[str], length: list[float]) -> Tree:
    nodes: list[tuple[int, str, float]] = []
    pending = [(root, -1, 0.0)]
    while pending:
        node, parent, inherited = pending.pop()
        if len(children[node]) == 1:
            pending.append((children[node][0], parent, inherited + length[node]))
        else:
            pending += [(child, len(nodes), 0.0) for child in reversed(children[node])]
            nodes.append((parent, names[node], inherited + length[node]))
    parents, kept_names, lengths = zip(*nodes, strict=True)
    return Tree(np.array(parents, np.int32), kept_names, np.array(lengths), ("",) * len(nodes))
