"""The clade graph of a single tree, whose polytomies and doubtful edges are uncertainty.

An inner edge of no length says nothing. An edge of weak support is only a preference: a tree's weight is
the product of the odds of the weak edges that it keeps. Every other edge is taken as certain.

Those odds are the price of one more change in the sites behind the edge. A tree that shuffles the edge's two
sides needs a further change for each fork with genes of both in all three directions, and pays for each.
Otherwise the prior could deal out the genes of a weakly supported tree as it pleased.
"""

import numpy as np

from reconcile.arrays import Flags, Floats, Indices
from reconcile.compiled import kernel
from reconcile.trees.clades import CladeGraph, CladeTable
from reconcile.trees.forest import Forest
from reconcile.trees.forks import Codes, read_forks
from reconcile.trees.polytomies import MAX_ENUMERATED, all_forks, guide_forks, nearby_forks, polytomies
from reconcile.trees.species import SpeciesTree

NO_LENGTH = 1e-5  # programs write their shortest length, about 1e-6, for an edge with no substitution
STRONG_SUPPORT = 0.95
_WIDE_REACH_GENES = 1000  # a larger tree is rearranged around one edge at a time


def single_tree_graph(forest: Forest, genes: Codes, gene_species: Indices, guide: SpeciesTree) -> CladeGraph:
    """`guide` matters only where doubtful edges make a polytomy too large to enumerate."""
    nodes = np.arange(forest.size[0])
    parent, length, support = forest.parent[0, nodes], forest.length[0, nodes], forest.support[0, nodes]
    below = read_forks(parent[None], genes)[0][0]
    inner = (nodes >= len(genes)) & (parent >= 0)
    measured = (length[parent >= 0] != 0).any()  # some programs write a bare topology with zeros
    at_root = np.flatnonzero(parent == len(parent) - 1)
    if len(at_root) == 2:  # these two edges are one, for which the second stands
        length[at_root] = 0.0, length[at_root].sum()
        support[at_root] = np.fmax(*support[at_root])
        inner[at_root] = False, inner[at_root].all()
        if inner[at_root[1]]:
            parent = _collapse(parent, nodes == at_root[0])
    absent = inner & (np.abs(length) <= NO_LENGTH) & measured
    weak = inner & ~absent & (support < STRONG_SUPPORT)

    everything = genes.sum(keepdims=True)
    loosened = _collapse(parent, absent | weak)
    _, degree, forks = read_forks(loosened[None], genes)
    found = [forks]
    for arms, branches in polytomies(loosened, genes, gene_species, guide):
        if len(arms) <= MAX_ENUMERATED:
            found.append(all_forks(arms))
        else:
            found += [
                nearby_forks(forks, everything, arms, 1) for forks in guide_forks(arms, branches, guide)
            ]
    if weak.any() and degree.max() > MAX_ENUMERATED:  # the tree itself is the best guide to its weak edges
        own = _collapse(parent, absent)
        resolved = [read_forks(own[None], genes)[2]]
        for arms, branches in polytomies(own, genes, gene_species, guide):
            resolved.append(guide_forks(arms, branches, guide)[0])
            if len(arms) <= MAX_ENUMERATED:
                found.append(all_forks(arms))
        firm, reach = below[inner & ~absent & ~weak], 2 if len(genes) <= _WIDE_REACH_GENES else 1
        found.append(nearby_forks(np.concatenate(resolved), everything, firm, reach))

    table = CladeTable(genes, np.concatenate(found))
    # Support is read as the chance of an edge against its two alternatives together.
    log_odds = np.log(np.maximum(2 * support[weak] / (1 - support[weak]), 1.0), dtype=float)
    parts = np.zeros((table.size, 2), np.int32)
    parts[table.joined] = table.sides[:, [[1, 2], [0, 2], [0, 1]]]
    measured = (length > 0) & ~absent & (nodes < len(parent) - 1)
    return table.graph(
        -_shuffling_prices(parent.copy(), nodes[weak].astype(np.int32), log_odds, parts, table.sides),
        table.by_edge(below[weak], log_odds),
        table.by_edge(below[measured], length[measured]),
        gene_species,
    )


@kernel
def _shuffling_prices(
    parent: Indices, edges: Indices, log_odds: Floats, parts: Indices, sides: Indices
) -> Floats:
    """[fork] the summed log odds of the `edges` that have genes of both their sides in each of its `sides`.

    `parts` is one split of each clade, and (0, 0) for a gene. Edges are taken 63 at a time, as bits.
    """
    prices, above = np.zeros(len(sides)), np.zeros(len(parent), np.int64)
    some, every = np.zeros(len(parts), np.int64), np.zeros(len(parts), np.int64)  # of a clade is below it
    for first in range(0, len(edges), 63):
        above.fill(0)
        for bit in range(min(63, len(edges) - first)):
            above[edges[first + bit]] = 1 << bit
        for node in range(len(parent) - 2, -1, -1):
            above[node] |= above[parent[node]]
        for clade in range(len(parts) - 1):
            left, right = parts[clade, 0], parts[clade, 1]
            some[clade] = above[clade] if left == right else some[left] | some[right]
            every[clade] = above[clade] if left == right else every[left] & every[right]
        for fork in range(len(sides)):
            mixed, edge = -1, first
            for side in range(3):
                mixed &= some[sides[fork, side]] & ~every[sides[fork, side]]
            while mixed:
                prices[fork] += log_odds[edge] * (mixed & 1)
                mixed, edge = mixed >> 1, edge + 1
    return prices


def _collapse(parent: Indices, removed: Flags) -> Indices:
    """The tree without the edges above some inner nodes, which are left with no parent and no child."""
    above = parent.tolist()
    for node in np.flatnonzero(removed[parent] & (parent >= 0))[::-1].tolist():
        above[node] = above[above[node]]
    return np.where(removed, -1, above).astype(np.int32)
