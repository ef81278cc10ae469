"""The likelihood of an alignment on a changing tree, from messages that are computed only when needed.

Each edge has a message that rises from its subtree. Messages that fall from the rest of the tree are
kept along one path from the root, so work near the last place costs a few steps.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Flags, Indices
from reconcile.compiled import inline, lean
from reconcile.model.substitution import CATEGORIES
from reconcile.sequences.pruning import GENE, SILENT, Buffers, Side, cross, join, silence
from reconcile.sequences.sites import Sites
from reconcile.sequences.spectrum import Spectrum
from reconcile.sequences.vectors import LANES, aligned_rows
from reconcile.trees.edits import Journal, changed_range, swap_spares
from reconcile.trees.gene import GeneTree, children_of, is_gene, parent_of, root_of, sister_of

_MOST_PARTS = 64


class Partials(NamedTuple):
    """Room for any one family's messages. Slots that a tree never reaches take no memory."""

    buffers: Buffers
    rising: Indices  # [node] the slot of its rising message
    spares: Indices
    stale: Flags  # [slot]
    path: Indices  # [depth] the nodes whose falling messages hold, ended by -1
    pending: Indices


def slots_for(nodes: int) -> int:
    return 3 * nodes + 2


def empty_partials(nodes: int, slot_blocks: int, slot_rows: int, rows: int) -> Partials:
    """Sizes are the most needed: of nodes, of blocks and of rows over all slots, and of rows in one slot."""
    buffers = Buffers(
        aligned_rows(slot_rows),
        np.zeros(slot_blocks, np.bool_),
        aligned_rows(3 * rows),
        np.zeros((rows, 2), np.bool_),
        aligned_rows(20 * CATEGORIES // LANES),
        np.zeros(_MOST_PARTS),
    )
    rising, spares, path, pending = np.zeros((4, nodes + 1), np.int32)
    return Partials(buffers, rising, spares, np.zeros(slots_for(nodes), np.bool_), path, pending)


@lean
def reset_partials(partials: Partials, sites: Sites, tree: GeneTree) -> None:
    """Forget every message, as a new family, model or set of categories demands."""
    silence(partials.buffers, sites)
    nodes = len(tree.parent)
    for node in range(nodes):
        partials.rising[node], partials.spares[node] = 1 + node, 1 + nodes + node
        partials.stale[1 + node] = True
    partials.path[0] = -1


@inline
def falling_slot(tree: GeneTree, depth: int) -> int:
    return 2 * len(tree.parent) + depth if depth else SILENT


@inline
def side_below(partials: Partials, tree: GeneTree, node: int) -> Side:
    left, right = children_of(tree, node)
    return (GENE, node) if left < 0 else (partials.rising[left] + 0, partials.rising[right] + 0)


@inline
def side_above(partials: Partials, tree: GeneTree, node: int, depth: int) -> Side:
    return partials.rising[sister_of(tree, node)] + 0, falling_slot(tree, depth - 1)


@lean
def raise_message(partials: Partials, sites: Sites, spectrum: Spectrum, tree: GeneTree, top: int) -> None:
    """Bring the message that rises from `top` up to date."""
    node = top
    while partials.stale[partials.rising[top]]:
        left, right = children_of(tree, node)
        if left >= 0 and partials.stale[partials.rising[left]]:
            node = left
        elif left >= 0 and partials.stale[partials.rising[right]]:
            node = right
        else:
            slot = partials.rising[node] + 0
            cross(
                partials.buffers, sites, spectrum, side_below(partials, tree, node), tree.length[node], slot
            )
            partials.stale[slot] = False
            node = parent_of(tree, node)


@lean
def log_likelihood_at(
    partials: Partials, sites: Sites, spectrum: Spectrum, tree: GeneTree, focus: int
) -> float:
    """The log likelihood of the laid-out columns, given their categories, evaluated at any node."""
    depth, node = -1, focus
    while node >= 0:
        depth += 1
        partials.pending[depth] = node
        node = parent_of(tree, node)
    for level in range(depth + 1):
        node = partials.pending[depth - level] + 0
        if partials.path[level] != node:
            partials.path[level], partials.path[level + 1] = node, -1
            if level:
                raise_message(partials, sites, spectrum, tree, sister_of(tree, node))
                side = side_above(partials, tree, node, level)
                cross(partials.buffers, sites, spectrum, side, tree.length[node], falling_slot(tree, level))
    partials.path[depth + 1] = -1
    if not is_gene(tree, focus):
        for child in children_of(tree, focus):
            raise_message(partials, sites, spectrum, tree, child)
    return join(
        partials.buffers, sites, spectrum, side_below(partials, tree, focus), falling_slot(tree, depth)
    )


@lean
def whole_log_likelihood(
    partials: Partials, sites: Sites, spectrum: Spectrum, tree: GeneTree, stretch: float
) -> float:
    """The same from scratch, with every edge times `stretch`. Rising messages are neither read nor written.

    The messages in waiting form a stack, which stays in the processor's cache.
    """
    partials.path[0] = -1
    slots = partials.pending
    for place in range(len(tree.parent)):
        slots[place] = falling_slot(tree, place + 1)
    root = root_of(tree)
    node, previous, waiting = root, -1, 0
    while True:
        left, right = children_of(tree, node)
        if left >= 0 and previous != right:
            node, previous = (right if previous == left else left), node
            continue
        side = (GENE, node) if left < 0 else (slots[waiting - 2] + 0, slots[waiting - 1] + 0)
        if node == root:
            return join(partials.buffers, sites, spectrum, side, falling_slot(tree, 0))
        cross(partials.buffers, sites, spectrum, side, tree.length[node] * stretch, slots[waiting] + 0)
        if left >= 0:
            slots[waiting - 2], slots[waiting] = slots[waiting], slots[waiting - 2]
        waiting += 1 if left < 0 else -1
        node, previous = parent_of(tree, node), node


@inline
def begin_proposal(partials: Partials, journal: Journal) -> int:
    """Give the edited nodes fresh slots, and return the node at which to evaluate the edited tree."""
    top, end = changed_range(journal)
    swap_spares(partials.rising, partials.spares, journal, top + 1)
    for place in range(top + 1, end):
        partials.stale[partials.rising[journal.changed[place]]] = True
    return journal.changed[top] + 0


@inline
def end_proposal(partials: Partials, journal: Journal, accepted: bool) -> None:
    top, _ = changed_range(journal)
    if accepted:
        for place in range(top + 1):
            partials.stale[partials.rising[journal.changed[place]]] = True
    else:
        swap_spares(partials.rising, partials.spares, journal, top + 1)
    if top == 0:
        partials.path[0] = -1
