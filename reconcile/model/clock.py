"""The relaxed clock: the law of a gene edge's length, given where its two ends sit.

A node's *position* is `2 * branch` for a duplication on a species branch, and `2 * branch + 1` for a
speciation, or a gene, at its bottom. An edge's *span* is the number of positions that it climbs.

Over the family's pace, an edge's length is gamma around the species path that it spans with
probability `clock_weight`, and otherwise exponential with mean `free_length`. Edges of span 0
(two duplications on one branch) or of `SPANS` and more always follow the exponential law.

A gene may evolve fast for a while, above all a new copy. So an edge is a *burst*, `BURST` times as long,
with a probability that depends on the event above it: `burst_share[upper position & 1]`.
"""

from reconcile.arrays import Floats
from reconcile.compiled import inline
from reconcile.trees.species import SpeciesTree

SPANS = 32
BURST = 4.0


@inline
def clock_span(species: SpeciesTree, upper: int, lower: int) -> int:
    """The span between two positions, or 0 where the edge cannot follow the clock."""
    span = 2 * (species.depth[lower >> 1] - species.depth[upper >> 1]) + (lower & 1) - (upper & 1)
    return span if span < SPANS else 0


@inline
def edge_gamma(
    species: SpeciesTree, clock_length: Floats, clock_shape: float, lower: int, span: int
) -> tuple[float, float]:
    """The (shape, rate) of the clock's law for an edge that climbs `span` > 0 from `lower`.

    A duplication sits at its branch's middle, and its unknown place adds length² / 12 to the variance.
    """
    position = lower
    mean = 0.0
    for _ in range(span):
        branch = position >> 1
        mean += 0.5 * clock_length[branch]
        position = position - 1 if position & 1 else 2 * species.parent[branch] + 1
    variance = mean * mean / clock_shape
    for end in (lower + 0, position):
        if not end & 1:
            variance += clock_length[end >> 1] ** 2 / 12.0
    return mean * mean / variance, mean / variance
