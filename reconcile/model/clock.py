"""The relaxed clock: the law of a gene edge's length, given where its two ends sit.

A node's *position* is `2 * branch` for a duplication on a species branch, and `2 * branch + 1` for a
speciation, or a gene, at its bottom. An edge's *span* is the number of positions that it climbs. Its *foot*
is its lower position, with duplications told apart by their *crowd*: one that founds many copies on its
branch came early on it.

Over the family's pace, an edge's length is gamma around the species path that it spans with
probability `clock_weight`, and otherwise exponential with mean `free_length`. Edges of `SPANS` and more
always follow the exponential law.

A gene may evolve fast for a while, above all a new copy. So an edge is a *burst*, `BURST` times as long,
with a probability that depends on the event above it: `burst_share[upper position & 1]`.
"""

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, kernel
from reconcile.trees.species import SpeciesTree

SPANS = 32
FEET = 4  # on a branch: three crowds, and the speciation
BURST = 4.0
_COPIES = 2.0, 3.4, 7.0  # that stand for each crowd


@inline
def clock_span(species: SpeciesTree, upper: int, lower: int) -> int:
    return min(2 * (species.depth[lower >> 1] - species.depth[upper >> 1]) + (lower & 1) - (upper & 1), SPANS)


@inline
def foot_of(position: int, copies: int) -> int:
    """`copies` is the fewest that the tree allows a duplication to leave at its branch's bottom."""
    return 2 * position + (1 if position & 1 else (copies > 2) + (copies > 4))


@inline
def position_of(foot: int) -> int:
    return foot // FEET * 2 + (foot % FEET == FEET - 1)


@kernel
def find_feet(species: SpeciesTree, parent: Indices, position: Indices, feet: Indices) -> None:
    """Write each node's foot."""
    ancestor, copies = np.full(len(parent), -1, np.int32), np.ones(len(parent), np.int32)
    for gene in range((len(parent) + 1) // 2):
        node, ancestor[gene] = gene + 0, position[gene] >> 1
        while True:
            feet[node] = foot_of(position[node] + 0, copies[node] * (position[node] >> 1 == ancestor[node]))
            above = parent[node] + 0
            if above < 0:
                break
            if ancestor[above] < 0:  # the first child to arrive waits here for the other
                ancestor[above], copies[above] = ancestor[node], copies[node]
                break
            common = species.common_ancestor[ancestor[above], ancestor[node]]
            first, second = ancestor[above] == common, ancestor[node] == common
            forced = (copies[above] if first else 1) + (copies[node] if second else 1)
            node, ancestor[above], copies[above] = above, common, forced if first or second else 1


@inline
def edge_gamma(
    species: SpeciesTree, clock_length: Floats, clock_shape: float, foot: int, span: int
) -> tuple[float, float]:
    """The (shape, rate) of the clock's law for an edge that climbs `span` from `foot`.

    Duplications fall evenly along a branch. The first of the k - 1 that make k copies lies 1 / k of the way
    down on average, and about 1 / (k + 1) below one more. One at an edge's top may lie anywhere.
    """
    position, mean, variance = position_of(foot), 0.0, 0.0
    if not position & 1:
        length, copies = clock_length[position >> 1], _COPIES[foot % FEET]
        if span == 0:
            mean = length / (copies + 1.0)
            variance = mean * mean
        else:
            mean = length / copies - 0.5 * length
            variance = (length / copies) ** 2 * (copies - 1.0) / (copies + 1.0)
    for _ in range(span):
        branch = position >> 1
        mean += 0.5 * clock_length[branch]
        position = position - 1 if position & 1 else 2 * species.parent[branch] + 1
    if span and not position & 1:
        variance += clock_length[position >> 1] ** 2 / 12.0
    variance += mean * mean / clock_shape
    return mean * mean / variance, mean / variance
