"""Back down the recursion's tables: each node's chance of being a speciation, or one reconciliation.

Both pass a law over a node's table on to its children. A draw collapses each law to one entry first.
"""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices, Singles
from reconcile.compiled import inline, kernel
from reconcile.history.prior import LOG_ARRIVAL, LOG_FOUNDING, Prior
from reconcile.history.recursion import (
    LEVELS,
    PLACES,
    Edge,
    Setting,
    Tables,
    ancestor_of,
    edge_of,
    founding_weight,
    lift,
    place_weight,
    places_below,
)
from reconcile.model.draws import choose
from reconcile.trees.gene import GeneTree, children_of, is_gene, list_subtree, root_of

_NEGLIGIBLE = 1e-9


@inline
def _normalise(weights: Floats, count: int, share: float, drawing: bool, random: Generator) -> None:
    """Make the weights add up to `share`, all of it on one random entry when `drawing`."""
    chosen = choose(weights, count, random) if drawing and count > 1 else -1
    total = 0.0
    for index in range(count):
        total += weights[index]
    for index in range(count):
        weights[index] = share * (weights[index] / total if chosen < 0 else 1.0 if index == chosen else 0.0)


@kernel
def descend(
    tables: Tables,
    prior: Prior,
    setting: Setting,
    tree: GeneTree,
    drawing: bool,
    random: Generator,
    position: Indices,
    speciation: Singles,
) -> None:
    """Write each node's `position` in one exact draw when `drawing`, and else its chance of `speciation`.

    The tables must be filled. The laws are kept in the spare rows: in `mass`, the chance of a place
    whatever the lineages, and in `weight`, the chance of a place with a given number of them.
    """
    nodes = np.empty(len(tree.parent), np.int32)
    weights = np.empty(tables.weight.shape[1] + LEVELS + 2)
    splits = np.empty(tables.weight.shape[1] + 1)
    root = root_of(tree)
    for node in range(list_subtree(tree, root, nodes)):
        row, law = tables.row[node] + 0, tables.spares[node] + 0
        for place in range(tables.shape[row, PLACES]):
            tables.mass[law, place] = 0.0
            for extra in range(tables.extent[row, place - 1] if place else 0):
                tables.weight[law, extra, place - 1] = 0.0

    row = tables.row[root] + 0
    for place in range(tables.shape[row, PLACES]):
        weights[place] = founding_weight(tables, prior, setting.rate_class, row, place)
    _normalise(weights, tables.shape[row, PLACES], 1.0, drawing, random)
    for place in range(tables.shape[row, PLACES]):
        tables.mass[tables.spares[root], place] = weights[place]

    for visited in range(len(nodes)):
        node = nodes[visited] + 0
        row, law = tables.row[node] + 0, tables.spares[node] + 0
        if not drawing:
            speciation[node] = tables.mass[law, 0]
        if is_gene(tree, node):
            position[node] = tables.position[row, 0]
            continue
        children = children_of(tree, node)
        edges = (
            edge_of(tables, prior, tree, setting.pace, children[0], ancestor_of(tables, row)),
            edge_of(tables, prior, tree, setting.pace, children[1], ancestor_of(tables, row)),
        )
        laws = tables.spares[children[0]] + 0, tables.spares[children[1]] + 0
        for place in range(tables.shape[row, PLACES]):
            if place == 0:
                share = tables.mass[law, 0]
                lone = share, share
            else:
                share, lone = _split(
                    tables, prior, row, law, edges, laws, place - 1, drawing, random, weights, splits
                )
            if drawing and share > 0.0:
                position[node] = tables.position[row, place]
            for child in range(2):
                if lone[child] > _NEGLIGIBLE:
                    height = 2 * edges[child].gap + max(2 * place - 1, 0)
                    count = places_below(tables, edges[child], height)
                    for lower in range(count):
                        weights[lower] = (
                            place_weight(tables, prior, edges[child], height, lower) if count > 1 else 1.0
                        )
                    _normalise(weights, count, lone[child], drawing, random)
                    for lower in range(count):
                        tables.mass[laws[child], lower] += weights[lower]


@inline
def _split(
    tables: Tables,
    prior: Prior,
    row: int,
    law: int,
    edges: tuple[Edge, Edge],
    laws: tuple[int, int],
    level: int,
    drawing: bool,
    random: Generator,
    shares: Floats,
    splits: Floats,
) -> tuple[float, tuple[float, float]]:
    """Divide a duplication's lineages between its children. Return the chance of this level, and for
    each child the chance that it also has one lineage, which leaves its own place open."""
    extent = tables.extent[row, level] + 0
    for extra in range(extent):
        shares[extra] = tables.weight[row, extra, level] if tables.mass[law, 1 + level] > 0.0 else 0.0
    if tables.mass[law, 1 + level] > 0.0:
        _normalise(shares, extent, tables.mass[law, 1 + level], drawing, random)
    total = 0.0
    for extra in range(extent):
        shares[extra] += tables.weight[law, extra, level]
        total += shares[extra]
    if total < _NEGLIGIBLE:
        return 0.0, (0.0, 0.0)

    lifts = lift(tables, prior, edges[0], level, 0), lift(tables, prior, edges[1], level, 1)
    left_lone = right_lone = 0.0
    for extra in range(extent):
        if shares[extra] == 0.0:
            continue
        first = max(0, extra + 1 - lifts[1][1])
        count = min(extra + 1, lifts[0][1]) - first
        for split in range(count):
            splits[split] = tables.lifted[0, first + split] * tables.lifted[1, extra - first - split]
        _normalise(splits, count, shares[extra], drawing, random)
        for split in range(count):
            for child in range(2):
                own = (extra - first - split if child else first + split) - (lifts[child][0] == 1)
                if own >= 0:
                    tables.weight[laws[child], own, edges[child].gap + level] += splits[split]
                elif child:
                    right_lone += splits[split]
                else:
                    left_lone += splits[split]
    return total, (left_lone, right_lone)


@inline
def draw_origin(prior: Prior, rate_class: int, branch: int, random: Generator) -> int:
    """Where a family started, given the `branch` of its root."""
    events = prior.events[rate_class]
    while prior.species.parent[branch] >= 0:
        if random.random() < math.exp(events[branch, LOG_FOUNDING] - events[branch, LOG_ARRIVAL]):
            break
        branch = prior.species.parent[branch] + 0
    return branch
