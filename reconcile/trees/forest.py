"""Many Newick trees of the same leaves, read straight into arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Indices, Singles
from reconcile.compiled import inline, lean
from reconcile.trees.newick import MAX_NODES, NewickError, unquote_name
from reconcile.trees.scanner import (
    CHILDREN,
    EMPTY,
    FAULTS,
    LABEL,
    LABEL_END,
    PARENT,
    Nodes,
    Text,
    room_for,
    scan_number,
    scan_tree,
)

MAX_FOREST_NODES = 50_000_000

_STRANGER, _REPEATED, _INCOMPLETE = range(len(FAULTS), len(FAULTS) + 3)
_QUOTE, _DOUBLE_QUOTE, _SLASH = b"'\"/"


class Forest(NamedTuple):
    """Trees rooted as they were written, with their polytomies and without nodes of one child.

    In each tree the leaves come first, in one order for all trees. Children come before their parents,
    so the root is node `size - 1`. The columns after it are unused, and have the parent -1 too.
    """

    size: Indices  # [tree] its nodes
    parent: Indices  # [tree, 2 * leaves - 1]
    length: Singles  # [tree, node] NaN where there is none
    support: Singles  # [tree, node] of the edge above, from 0 to 1; NaN where there is none


class _Names(NamedTuple):
    """An open hash table from a label's bytes to its leaf."""

    text: Text
    start: Counts  # [leaf + 1]
    slots: Indices  # a leaf, or -1


def read_forest(text: bytes, leaves: Sequence[str]) -> Forest:
    """Read every tree of UTF-8 text. Each must have exactly these leaves, or `NewickError` is raised."""
    encoded = [leaf.encode() for leaf in leaves]
    names = _Names(
        np.frombuffer(b"".join(encoded), np.uint8),
        np.cumsum([0, *map(len, encoded)]),
        np.full(4 << len(leaves).bit_length(), -1, np.int32),
    )
    # A tree has a comma less than it has leaves, so the text's size bounds the arrays' size.
    most = text.count(b",") // (len(leaves) - 1) if len(leaves) > 1 else text.count(b";") + 1
    if 2 * most * len(leaves) > MAX_FOREST_NODES:
        raise NewickError(f"the trees have over {MAX_FOREST_NODES:,} nodes in all, so thin them", text, 0)
    shape = (most + 1, 2 * len(leaves) - 1)
    forest = Forest(
        np.zeros(most + 1, np.int32),
        np.full(shape, -1, np.int32),
        np.full(shape, np.nan, np.float32),
        np.full(shape, np.nan, np.float32),
    )
    nodes = room_for(min(len(text) + 1, MAX_NODES))
    place = np.empty(len(nodes.length), np.int32)
    trees, at, end, fault = _read_trees(np.frombuffer(text, np.uint8), names, nodes, place, forest)
    if fault in (_STRANGER, _REPEATED):
        name = unquote_name(text[at:end].decode())
        cause = "is not in the first tree" if fault == _STRANGER else "stands twice in one tree"
        raise NewickError(f"the gene {name!r} {cause}", text, end)
    if fault == _INCOMPLETE:
        absent = leaves[int(np.argmin(forest.parent[trees, : len(leaves)]))]
        raise NewickError(f"tree {trees + 1} lacks the gene {absent!r}, which the first tree has", text, at)
    if fault != EMPTY:
        raise NewickError(FAULTS[fault], text, at)
    support = forest.support[:trees]
    if (support > 1.0).any():  # percentages
        support /= 100.0
    support[(support < 0.0) | (support > 1.0)] = np.nan
    return Forest(forest.size[:trees], forest.parent[:trees], forest.length[:trees], support)


@lean
def _find_slot(names: _Names, text: Text, start: int, end: int, quote: int) -> int:
    """The slot that holds a label, or the free one where it belongs. A doubled `quote` counts once."""
    code, at = 0, start
    while at < end:
        code = 31 * code + text[at]
        at += 2 if text[at] == quote else 1
    slot = (code * 0x1E3779B97F4A7C15 >> 32) & (len(names.slots) - 1)
    while names.slots[slot] >= 0:
        other, other_end = names.start[names.slots[slot]], names.start[names.slots[slot] + 1]
        at = start
        while at < end and other < other_end and text[at] == names.text[other]:
            at += 2 if text[at] == quote else 1
            other += 1
        if at >= end and other == other_end:
            break
        slot = (slot + 1) & (len(names.slots) - 1)
    return slot


@inline
def _support(text: Text, start: int, end: int) -> float:
    """A label's number. Of several, as in IQ-TREE's 80.5/95, the last is the bootstrap."""
    at = end
    while at > start and text[at - 1] != _SLASH:
        at -= 1
    value, stop = scan_number(text, at)
    return value if start < end == stop else math.nan


@lean
def _read_trees(
    text: Text, names: _Names, nodes: Nodes, place: Indices, forest: Forest
) -> tuple[int, int, int, int]:
    """Fill `names.slots` and `forest`. Returns the trees read, and the span and kind of the first fault."""
    leaves, fields = len(names.start) - 1, nodes.fields
    no_quote, at = np.int64(-1), np.int64(0)
    for leaf in range(leaves):
        names.slots[_find_slot(names, names.text, names.start[leaf], names.start[leaf + 1], no_quote)] = leaf  # type: ignore[arg-type]
    for tree in range(len(forest.size)):
        count, at, fault = scan_tree(text, at, nodes)  # type: ignore[assignment, arg-type]
        if fault:
            return tree, at, at, fault  # type: ignore[return-value]
        parent, size, found = forest.parent[tree], leaves, 0
        for node in range(count - 1, -1, -1):
            if fields[node, CHILDREN] == 0:
                start, end = fields[node, LABEL], fields[node, LABEL_END]
                quoted = np.int64(start < end and text[start] in (_QUOTE, _DOUBLE_QUOTE))
                quote = np.int64(text[start]) if quoted else no_quote
                leaf = names.slots[_find_slot(names, text, start + quoted, end - quoted, quote)]  # type: ignore[arg-type]
                if leaf < 0 or parent[leaf] == 0:
                    return tree, start, end if end else at, _STRANGER if leaf < 0 else _REPEATED  # type: ignore[return-value]
                place[node], parent[leaf], found = leaf, 0, found + 1
            elif fields[node, CHILDREN] > 1:
                place[node], size = size, size + 1
        if found < leaves:
            return tree, at, at, _INCOMPLETE  # type: ignore[return-value]
        for node in range(count):
            above = fields[node, PARENT]
            if above >= 0 and fields[above, CHILDREN] == 1:  # its edge and its parent's are one
                if not math.isnan(nodes.length[above]):
                    nodes.length[node] += nodes.length[above]
                above = fields[node, PARENT] = fields[above, PARENT]
            if fields[node, CHILDREN] != 1:
                parent[place[node]] = place[above] if above >= 0 else -1
                forest.length[tree, place[node]] = nodes.length[node]
            if fields[node, CHILDREN] > 1:
                forest.support[tree, place[node]] = _support(
                    text, fields[node, LABEL], fields[node, LABEL_END]
                )
        forest.size[tree] = size
    return len(forest.size), at, at, EMPTY  # type: ignore[return-value]
