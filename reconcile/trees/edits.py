"""Edits of a gene tree that can be taken back, and the nodes whose subtrees they change."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, lean
from reconcile.trees.gene import GeneTree, children_of, parent_of, root_of, sister_of

_EDITS, _CHANGED, _OLD_ROOT, _TOP = 0, 1, 2, 3
_UNTOUCHED, _SAVED, _EDITED, _ABOVE_EDIT = 0, 1, 2, 4  # flags of a node


class Journal(NamedTuple):
    flags: Indices  # [node]
    saved: Indices  # [edit, (node, parent, left, right)]
    saved_length: Floats  # [edit]
    changed: Indices  # see `list_changed`
    tally: Indices


def empty_journal(nodes: int) -> Journal:
    flags, saved, changed, tally = (np.zeros(shape, np.int32) for shape in (nodes, (nodes, 4), nodes, 4))
    return Journal(flags, saved, np.zeros(nodes), changed, tally)


@inline
def _save(tree: GeneTree, journal: Journal, node: int, flags: int) -> None:
    if journal.flags[node] == _UNTOUCHED:
        edit = journal.tally[_EDITS]
        if edit == 0:
            journal.tally[_OLD_ROOT] = tree.root[0]
        journal.saved[edit, 0], journal.saved[edit, 1] = node, tree.parent[node]
        journal.saved[edit, 2], journal.saved[edit, 3] = children_of(tree, node)
        journal.saved_length[edit] = tree.length[node]
        journal.tally[_EDITS] += 1
    journal.flags[node] |= flags


@lean
def attach(tree: GeneTree, journal: Journal, parent: int, old: int, new: int, length: float) -> None:
    """Put `new` in the place of `parent`'s child `old`, on an edge of `length`, or make it the root."""
    _save(tree, journal, new, _SAVED + (_EDITED if length != tree.length[new] else 0))
    tree.parent[new], tree.length[new] = parent, length
    if parent < 0:
        tree.root[0] = new
    else:
        _save(tree, journal, parent, _SAVED + _EDITED)
        tree.children[parent, 0 if tree.children[parent, 0] == old else 1] = new


@lean
def hang(tree: GeneTree, journal: Journal, parent: int, side: int, child: int, length: float) -> None:
    """Make `child` one of `parent`'s. The caller must hang whatever that displaces."""
    _save(tree, journal, child, _SAVED + _EDITED)
    _save(tree, journal, parent, _SAVED + _EDITED)
    tree.parent[child], tree.length[child], tree.children[parent, side] = parent, length, child


@lean
def prune(tree: GeneTree, journal: Journal, node: int) -> int:
    """Take `node` and its parent out of the tree, and return the sister that takes the parent's place.

    The two edges that this joins in the unrooted tree become one: the sister's, or at the root `node`'s.
    """
    joint, sister = parent_of(tree, node), sister_of(tree, node)
    above = parent_of(tree, joint)
    if above < 0:
        attach(tree, journal, joint, node, node, tree.length[node] + tree.length[sister])
    attach(
        tree, journal, above, joint, sister, 0.0 if above < 0 else tree.length[sister] + tree.length[joint]
    )
    _save(tree, journal, joint, _SAVED + _EDITED)
    tree.parent[joint] = -1
    return sister


@lean
def regraft(tree: GeneTree, journal: Journal, node: int, target: int, share: float) -> None:
    """The reverse of `prune`: join `node` above `target`, which gets `share` of the edge that is split."""
    joint, above = parent_of(tree, node), parent_of(tree, target)
    whole = tree.length[node if above < 0 else target]
    if above < 0:
        attach(tree, journal, joint, node, node, whole * (1.0 - share))
    attach(tree, journal, above, target, joint, 0.0 if above < 0 else whole * (1.0 - share))
    attach(tree, journal, joint, sister_of(tree, node), target, whole * share)


@lean
def reroot(tree: GeneTree, journal: Journal, top: int, target: int, share: float) -> None:
    """Move the root of `top`'s subtree onto the edge above `target`, which gets `share` of that edge."""
    turned, whole = parent_of(tree, target), tree.length[target]
    branch = target
    while tree.parent[branch] != top:
        branch = parent_of(tree, branch)
    other = sister_of(tree, branch)
    if branch == target:
        whole += tree.length[other]
        attach(tree, journal, top, target, target, whole * share)
        attach(tree, journal, top, other, other, whole * (1.0 - share))
        return

    above, old, new, length = top, branch, turned, whole * (1.0 - share)
    below = target
    while new != top:  # each node on the path becomes a child of the one that was below it
        next_up, next_length = parent_of(tree, new), tree.length[new]
        attach(tree, journal, above, old, new, length)
        above, old, below = new, below, new
        new, length = next_up, next_length
    attach(tree, journal, above, old, other, length + tree.length[other])
    attach(tree, journal, top, other, target, whole * share)


@lean
def list_changed(tree: GeneTree, journal: Journal) -> int:
    """Write the edited nodes and their ancestors to `journal.changed`, parents first. Return their number."""
    for edit in range(journal.tally[_EDITS]):
        node = journal.saved[edit, 0] + 0
        if journal.flags[node] & _EDITED:
            while node >= 0 and not journal.flags[node] & _ABOVE_EDIT:
                journal.flags[node] |= _ABOVE_EDIT
                node = parent_of(tree, node)
    journal.changed[0] = root_of(tree)
    count, visited, top = 1, 0, -1
    while visited < count:
        node = journal.changed[visited] + 0
        for child in children_of(tree, node):
            if child >= 0 and journal.flags[child] & _ABOVE_EDIT:
                journal.changed[count] = child
                count += 1
        if top < 0 and (journal.flags[node] & _EDITED or count != visited + 2):
            top = visited
        journal.flags[node] &= ~_ABOVE_EDIT
        visited += 1
    for edit in range(journal.tally[_EDITS]):  # a pruned subtree is out of the root's reach
        journal.flags[journal.saved[edit, 0]] &= ~_ABOVE_EDIT
    journal.tally[_CHANGED], journal.tally[_TOP] = count, top
    return count


@inline
def changed_range(journal: Journal) -> tuple[int, int]:
    """Where in `journal.changed` the lowest node above all edits is, and where the list ends."""
    return journal.tally[_TOP] + 0, journal.tally[_CHANGED] + 0


@lean
def take_back(tree: GeneTree, journal: Journal) -> None:
    """Restore the tree. The journal still knows which nodes were edited, until `forget`."""
    tree.root[0] = journal.tally[_OLD_ROOT]
    for edit in range(journal.tally[_EDITS]):
        node = journal.saved[edit, 0]
        tree.parent[node], tree.length[node] = journal.saved[edit, 1], journal.saved_length[edit]
        tree.children[node, 0], tree.children[node, 1] = journal.saved[edit, 2], journal.saved[edit, 3]


@inline
def forget(journal: Journal) -> None:
    for edit in range(journal.tally[_EDITS]):
        journal.flags[journal.saved[edit, 0]] = _UNTOUCHED
    journal.tally[_EDITS] = 0


@inline
def swap_spares(rows: Indices, spares: Indices, journal: Journal, start: int) -> None:
    """Trade the changed nodes' rows of some cache for spare ones. Doing so again brings the old rows back."""
    for place in range(start, journal.tally[_CHANGED]):
        node = journal.changed[place]
        rows[node], spares[place - start] = spares[place - start], rows[node]
