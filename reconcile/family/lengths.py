"""Updates of the edge lengths and of the family's pace, given the reconciliation."""

import math

from numpy.random import Generator

from reconcile.compiled import inline, lean
from reconcile.family.state import Family, History
from reconcile.history.edges import edge_ratio, measure
from reconcile.history.prior import Prior
from reconcile.model.clock import SPANS, clock_span
from reconcile.model.draws import accept, jump
from reconcile.model.parameters import LOG_PACE
from reconcile.sequences.likelihood import Partials, falling_slot, raise_message, side_above, side_below
from reconcile.sequences.pruning import close_edge, open_edge, try_length, used_blocks
from reconcile.sequences.vectors import LANES
from reconcile.trees.gene import children_of, is_gene, parent_of, root_of

_TRIES = 3


@inline
def ends_of(history: History, prior: Prior, node: int) -> tuple[int, int, int]:
    """An edge's foot, its span, and the event above it."""
    upper, lower = history.position[history.tree.parent[node]] + 0, history.position[node] + 0
    return history.feet[node] + 0, clock_span(prior.species, upper, lower), upper & 1


@inline
def _log_density(prior: Prior, ends: tuple[int, int, int], length: float) -> float:
    """Of an edge's length over the family's pace, up to a constant."""
    ratio = edge_ratio(prior, ends[0], ends[1], ends[2], measure(prior, length))
    return math.log(ratio) - length / prior.free_length


@inline
def trait_log_density(prior: Prior, trait: int, value: float) -> float:
    return -0.5 * ((value - prior.trait_mean[trait]) / prior.trait_sd[trait]) ** 2


@lean
def update_pace(history: History, prior: Prior, random: Generator) -> None:
    edges = len(history.position) - 1
    scale = 1.0 / math.sqrt(edges * (1.0 + 6.0 * prior.clock_weight) + prior.trait_sd[LOG_PACE] ** -2)
    current = -math.inf
    for attempt in range(1 + _TRIES):
        log_pace = history.traits[LOG_PACE] + (jump(scale, random) if attempt else 0.0)
        slowness = math.exp(-log_pace)
        proposed = trait_log_density(prior, LOG_PACE, log_pace) - edges * log_pace
        for node in range(edges + 1):
            if history.tree.parent[node] >= 0:
                length = history.tree.length[node] * slowness
                proposed += _log_density(prior, ends_of(history, prior, node), length)
        if accept(proposed - current, random):
            history.traits[LOG_PACE], current = log_pace, proposed


@inline
def _update_open_edge(family: Family, partials: Partials, prior: Prior, node: int, random: Generator) -> None:
    """Walk on log(1 + √length), where a length's spread depends on the sites and little on the length."""
    history, buffers = family.history, partials.buffers
    ends = ends_of(history, prior, node)
    slowness = math.exp(-history.traits[LOG_PACE])
    evidence = slowness / prior.free_length  # in sites
    for block in range(used_blocks(family.sites)):
        evidence += 0.0 if buffers.edge_blank[block, 1] else 0.8 * LANES
    clock_evidence = (
        -prior.clock[ends[0], ends[1], 2] * slowness * prior.clock_weight if ends[1] < SPANS else 0.0
    )

    root, current = math.sqrt(history.tree.length[node]), -math.inf
    for attempt in range(1 + _TRIES):
        new_root = root
        if attempt:
            scale = 0.5 / math.sqrt(evidence + (0.0 if attempt == 1 else max(clock_evidence, 0.0)))
            if (
                attempt == 1
            ):  # saturated or barely overlapping sequences say far less than their sites suggest
                scale *= math.exp(2.5 * random.random() ** 2)
            grown = (1.0 + root) * math.exp(jump(scale, random))
            new_root = max(grown, 1.0 / grown) - 1.0
        length = new_root * new_root
        proposed = try_length(buffers, family.sites, family.spectrum, length) + math.log(new_root + length)
        proposed += _log_density(prior, ends, length * slowness)
        if accept(proposed - current, random):
            root, current = new_root, proposed
    history.tree.length[node] = root * root


@lean
def update_lengths(family: Family, partials: Partials, prior: Prior, random: Generator) -> None:
    """Update every edge on one walk around the tree, which leaves all rising messages up to date."""
    tree, sites, spectrum = family.history.tree, family.sites, family.spectrum
    root = root_of(tree)
    partials.path[0] = -1
    for child in children_of(tree, root):
        raise_message(partials, sites, spectrum, tree, child)
    node, depth = children_of(tree, root)[0], 1
    while node != root:
        below, above = side_below(partials, tree, node), side_above(partials, tree, node, depth)
        leaf = is_gene(tree, node)
        open_edge(partials.buffers, sites, spectrum, below if leaf else above, above if leaf else below)
        _update_open_edge(family, partials, prior, node, random)
        slot = partials.rising[node] + 0 if leaf else falling_slot(tree, depth)
        close_edge(partials.buffers, sites, spectrum, tree.length[node], slot)
        if not leaf:
            node, depth = children_of(tree, node)[0], depth + 1
            continue
        while node != root and node == tree.children[tree.parent[node], 1]:
            node, depth = parent_of(tree, node), depth - 1
            partials.stale[partials.rising[node]] = True
            if node != root:
                raise_message(partials, sites, spectrum, tree, node)
        if node != root:
            node = children_of(tree, tree.parent[node])[1]
