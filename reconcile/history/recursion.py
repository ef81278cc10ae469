"""The probability of a gene tree with its lengths, summed over all reconciliations.

Each node has a table of the weight of its subtree by where its own event sits: a speciation at its
genes' last common species ancestor, or a duplication on that branch (*level* 0) or one above it, with
some number of lineages at that branch's bottom. Weights are divided by what it costs a lone lineage to
descend to that ancestor, and rescaled, so that none underflows.

A node's *places* are its speciation (0) and its levels (1 + level). A *height* counts positions above
the speciation, so level i has height 2i + 1.
"""

import math
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, lean
from reconcile.history.edges import Length, edge_ratio, measure
from reconcile.history.prior import DUPLICATION, EXTINCTION, LOG_ARRIVAL, LOG_DESCENT, PASSAGE, Prior
from reconcile.model.clock import foot_of
from reconcile.trees.gene import GeneTree, children_of, root_of

# The window: a table ends where weights fall below TOLERANCE of its total, or at these bounds.
LEVELS = 12
EXTRA_LINEAGES = 48  # up to 128 genes; see `empty_tables`
TOLERANCE = 1e-6

# Columns of `Tables.shape`.
PLACES = 0  # how many are in use
FORCED = 1  # the fewest lineages that the subtree can have at the bottom of level 0


class Tables(NamedTuple):
    """Room for any one family's tables. A node's are in `row[node]` of each array."""

    row: Indices
    spares: Indices
    shape: Indices  # [row, column]
    position: Indices  # [row, place]
    mass: Floats  # [row, place] the weight, summed over numbers of lineages
    extent: Indices  # [row, level] how many numbers of lineages are in use
    weight: Floats  # [row, lineages beyond the fewest, level]
    log_scale: Floats  # [row]
    lifted: Floats  # [child, lineages beyond the fewest] see `lift`


class Setting(NamedTuple):
    """What a family's tables depend on, beside its tree and the prior."""

    rate_class: int
    pace: float
    ranked: bool  # False drops the factors 1 / m: on one species, every topology is then as likely


class Edge(NamedTuple):
    """A child as its parent sees it."""

    row: int
    gap: int  # branches between the two nodes' common species ancestors
    length: Length


def empty_tables(nodes: int) -> Tables:
    """Hidden duplications add up over a large family, so its window widens, as far as memory allows."""
    rows, genes = 2 * nodes, (nodes + 1) // 2
    extra = EXTRA_LINEAGES if genes <= 128 else min(genes // 2, max(96, 1_000_000 // genes))
    return Tables(
        np.arange(nodes, dtype=np.int32),
        np.arange(nodes, rows, dtype=np.int32),
        np.zeros((rows, 2), np.int32),
        np.zeros((rows, 1 + LEVELS), np.int32),
        np.zeros((rows, 1 + LEVELS)),
        np.zeros((rows, LEVELS), np.int32),
        np.zeros((rows, extra, LEVELS)),
        np.zeros(rows),
        np.zeros((2, extra + 1)),
    )


@inline
def ancestor_of(tables: Tables, row: int) -> int:
    """The last common species ancestor of a node's genes."""
    return tables.position[row, 0] >> 1


@inline
def edge_of(tables: Tables, prior: Prior, tree: GeneTree, pace: float, child: int, ancestor: int) -> Edge:
    row = tables.row[child] + 0
    gap = prior.species.depth[ancestor_of(tables, row)] - prior.species.depth[ancestor]
    return Edge(row, gap, measure(prior, tree.length[child] / pace))


@inline
def places_below(tables: Tables, edge: Edge, height: int) -> int:
    return min(tables.shape[edge.row, PLACES], height // 2 + 1) if height else 0


@inline
def _foot(tables: Tables, row: int, place: int) -> int:
    return foot_of(tables.position[row, place] + 0, tables.shape[row, FORCED] * (place == 1))


@inline
def place_weight(tables: Tables, prior: Prior, edge: Edge, height: int, place: int) -> float:
    """The weight of a child's subtree and edge, with the child at `place` and its parent at `height`."""
    mass = tables.mass[edge.row, place]
    if mass == 0.0:
        return 0.0
    span = height - max(2 * place - 1, 0)
    return mass * edge_ratio(prior, _foot(tables, edge.row, place), span, ~height & 1, edge.length)


@inline
def weight_below(tables: Tables, prior: Prior, edge: Edge, height: int) -> float:
    weight = 0.0
    for place in range(places_below(tables, edge, height)):
        weight += place_weight(tables, prior, edge, height, place)
    return weight


@inline
def lift(tables: Tables, prior: Prior, edge: Edge, level: int, child: int) -> tuple[int, int]:
    """Write to `lifted[child]` a child's weights under a duplication at its parent's `level`, by its
    lineages at that branch's bottom. Return the fewest lineages and the number of weights.

    One lineage means that the child's own event sits lower; more, that it is on the same branch.
    """
    own_level = edge.gap + level
    fewest = tables.shape[edge.row, FORCED] + 0 if own_level == 0 else 1
    count = 0
    if fewest == 1:
        tables.lifted[child, 0] = weight_below(tables, prior, edge, 2 * own_level + 1)
        count = 1
    if own_level + 1 < tables.shape[edge.row, PLACES]:
        ratio = edge_ratio(
            prior, _foot(tables, edge.row, own_level + 1), 0, 0, edge.length
        )  # a span of 0, under a duplication
        for extra in range(tables.extent[edge.row, own_level]):
            tables.lifted[child, count] = tables.weight[edge.row, extra, own_level] * ratio
            count += 1
    return fewest, count


@inline
def _duplicate(
    tables: Tables, prior: Prior, ranked: bool, row: int, edges: tuple[Edge, Edge], level: int, factor: float
) -> int:
    """Fill one level, W(u, k) = 2q / (k - 1) Σ W(v, i) W(w, k - i), and return its fewest lineages."""
    left_fewest, left_count = lift(tables, prior, edges[0], level, 0)
    right_fewest, right_count = lift(tables, prior, edges[1], level, 1)
    fewest = left_fewest + right_fewest
    extent = min(left_count + right_count - 1, tables.weight.shape[1])
    mass = 0.0
    for extra in range(extent):
        weight = 0.0
        for left in range(max(0, extra + 1 - right_count), min(extra + 1, left_count)):
            weight += tables.lifted[0, left] * tables.lifted[1, extra - left]
        weight *= factor / (fewest + extra - 1) if ranked else factor
        tables.weight[row, extra, level] = weight
        mass += weight
    tables.mass[row, 1 + level], tables.extent[row, level] = mass, extent
    return fewest


@inline
def _rescale(tables: Tables, row: int, places: int) -> float:
    """Bring a table's total to 1, drop its negligible ends, and return the old total."""
    total = 0.0
    for place in range(places):
        total += tables.mass[row, place]
    while places > 2 and tables.mass[row, places - 1] < TOLERANCE * total:
        places -= 1
    tables.shape[row, PLACES] = places
    inverse = 1.0 / total
    tables.mass[row, 0] *= inverse
    for level in range(places - 1):
        extent = tables.extent[row, level] + 0
        while extent > 1 and tables.weight[row, extent - 1, level] < TOLERANCE * total:
            extent -= 1
        mass = 0.0
        for extra in range(extent):
            tables.weight[row, extra, level] *= inverse
            mass += tables.weight[row, extra, level]
        tables.mass[row, 1 + level], tables.extent[row, level] = mass, extent
    return total


@inline
def _combine(tables: Tables, prior: Prior, setting: Setting, tree: GeneTree, node: int) -> None:
    species, events = prior.species, prior.events[setting.rate_class]
    row = tables.row[node] + 0
    left, right = children_of(tree, node)
    below = ancestor_of(tables, tables.row[left]), ancestor_of(tables, tables.row[right])
    ancestor = species.common_ancestor[below[0], below[1]] + 0
    edges = (
        edge_of(tables, prior, tree, setting.pace, left, ancestor),
        edge_of(tables, prior, tree, setting.pace, right, ancestor),
    )

    tables.position[row, 0], tables.mass[row, 0] = 2 * ancestor + 1, 0.0
    speciates = edges[0].gap > 0 and edges[1].gap > 0
    negligible = TOLERANCE
    if speciates:  # it spares the two losses that the children's descents were charged
        spared = (
            events[species.children[ancestor, 0], EXTINCTION]
            * events[species.children[ancestor, 1], EXTINCTION]
        )
        left_weight = weight_below(tables, prior, edges[0], 2 * edges[0].gap)
        tables.mass[row, 0] = left_weight * weight_below(tables, prior, edges[1], 2 * edges[1].gap) / spared
        negligible /= spared

    branch, climb, level = ancestor, 1.0, 0
    while level == 0 or (branch >= 0 and level < LEVELS and climb >= negligible):
        tables.position[row, 1 + level] = 2 * branch
        fewest = _duplicate(
            tables, prior, setting.ranked, row, edges, level, climb * events[branch, DUPLICATION]
        )
        if level == 0:
            tables.shape[row, FORCED] = 1 if speciates else fewest
        climb *= events[branch, PASSAGE]
        branch, level = species.parent[branch] + 0, level + 1

    descents = (
        events[below[0], LOG_DESCENT] + events[below[1], LOG_DESCENT] - 2.0 * events[ancestor, LOG_DESCENT]
    )
    free_mean = prior.free_length * setting.pace
    tables.log_scale[row] = (
        tables.log_scale[edges[0].row]
        + tables.log_scale[edges[1].row]
        + descents
        - (edges[0].length.value + edges[1].length.value) / prior.free_length
        + math.log(_rescale(tables, row, 1 + level) / (free_mean * free_mean))
    )


@inline
def founding_weight(tables: Tables, prior: Prior, rate_class: int, row: int, place: int) -> float:
    """The tree's weight with its root at `place`, summed over origins, on `log_prior`'s scale."""
    events = prior.events[rate_class]
    ancestor, branch = ancestor_of(tables, row), tables.position[row, place] >> 1
    log_climb = events[ancestor, LOG_DESCENT] - events[branch, LOG_DESCENT]
    return tables.mass[row, place] * math.exp(
        log_climb + events[branch, LOG_ARRIVAL] - events[ancestor, LOG_ARRIVAL]
    )


@lean
def log_prior(
    tables: Tables,
    prior: Prior,
    setting: Setting,
    tree: GeneTree,
    species: Indices,
    nodes: Indices,
    count: int,
) -> float:
    """Refill the tables of `nodes[:count]`, which lists parents first, and return the tree's log density."""
    for place in range(count - 1, -1, -1):
        node = nodes[place] + 0
        if node >= len(species):
            _combine(tables, prior, setting, tree, node)
        else:
            row = tables.row[node] + 0
            tables.shape[row, PLACES], tables.shape[row, FORCED] = 1, 1
            tables.position[row, 0], tables.mass[row, 0], tables.log_scale[row] = (
                2 * species[node] + 1,
                1.0,
                0.0,
            )
    row = tables.row[root_of(tree)] + 0
    total = 0.0
    for place in range(tables.shape[row, PLACES]):
        total += founding_weight(tables, prior, setting.rate_class, row, place)
    arrival = prior.events[setting.rate_class, ancestor_of(tables, row), LOG_ARRIVAL]
    return tables.log_scale[row] + arrival + math.log(total)
