"""Updates of a family's history given its tree, and what it adds to the master's statistics."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Counts, Singles
from reconcile.compiled import inline, kernel
from reconcile.family.lengths import ends_of, update_pace
from reconcile.family.state import ORIGIN, RATE_CLASS, History, setting_of
from reconcile.history.classes import add_events, draw_class
from reconcile.history.descent import descend, draw_origin
from reconcile.history.edges import burst_term, clock_term, edge_ratio, measure, without_burst
from reconcile.history.prior import Prior
from reconcile.history.recursion import Tables, log_prior
from reconcile.model.clock import SPANS, find_feet
from reconcile.model.draws import accept
from reconcile.model.events import count_events
from reconcile.model.parameters import LOG_PACE
from reconcile.model.rate_classes import LOG_LOSS_GRID
from reconcile.model.statistics import FIXED_POINT, Statistics
from reconcile.model.substitution import is_free
from reconcile.trees.gene import list_subtree, root_of

_CLASS_STEPS = np.outer([-1, 1], [1, 2, len(LOG_LOSS_GRID) + 1, len(LOG_LOSS_GRID) + 2]).ravel()


@kernel
def _events(history: History, prior: Prior) -> Counts:
    counts = np.zeros((3, len(prior.species.parent)), np.int64)
    count_events(prior.species, history.tree.parent, history.position, history.labels[ORIGIN] + 0, counts)
    return counts


@kernel
def fill_tables(history: History, tables: Tables, prior: Prior) -> float:
    nodes = np.empty(len(history.position), np.int32)
    count = list_subtree(history.tree, root_of(history.tree), nodes)
    return log_prior(tables, prior, setting_of(history), history.tree, history.species, nodes, count)


@kernel
def update_rates(history: History, prior: Prior, random: Generator) -> None:
    """The rate class and the pace, given the reconciliation."""
    history.labels[RATE_CLASS] = draw_class(prior, _events(history, prior), random)
    update_pace(history, prior, random)


@kernel
def shift_class(history: History, tables: Tables, prior: Prior, random: Generator) -> float:
    """Try a nearby class with reconciliations summed out, and return `fill_tables` of the class that stays.

    Hidden duplications and a high rate of loss hold each other in place, so `update_rates` is not enough.
    """
    old, step = history.labels[RATE_CLASS] + 0, _CLASS_STEPS[int(random.random() * len(_CLASS_STEPS))]
    new = history.labels[RATE_CLASS] = (old + step) % len(prior.class_log_weight)
    proposed = fill_tables(history, tables, prior) if new != old else -math.inf
    history.labels[RATE_CLASS] = old
    current = fill_tables(history, tables, prior)
    if not accept(proposed - current + prior.class_log_weight[new] - prior.class_log_weight[old], random):
        return current
    history.labels[RATE_CLASS] = new
    return fill_tables(history, tables, prior)


@kernel
def reconcile(history: History, tables: Tables, prior: Prior, speciation: Singles, random: Generator) -> None:
    """Draw a reconciliation from filled tables, and write the chances of `speciation` if it has room."""
    setting = setting_of(history)
    for turn in range(2 if len(speciation) else 1):
        descend(tables, prior, setting, history.tree, turn == 0, random, history.position, speciation)
    find_feet(prior.species, history.tree.parent, history.position, history.feet)
    root_branch = history.position[root_of(history.tree)] >> 1
    history.labels[ORIGIN] = draw_origin(prior, setting.rate_class, root_branch, random)


@inline
def _fixed(value: float) -> int:
    return int(np.rint(value * FIXED_POINT))


@kernel
def count_history(history: History, prior: Prior, statistics: Statistics, random: Generator) -> None:
    """Whether each edge is a burst, and follows the clock, is drawn here: all else sums over both."""
    add_events(
        statistics, _events(history, prior), history.labels[ORIGIN] + 0, history.labels[RATE_CLASS] + 0
    )
    for trait, value in enumerate(history.traits):
        if is_free(trait, prior.scheme):
            statistics.traits[trait, 0] += 1
            statistics.traits[trait, 1] += _fixed(value)
            statistics.traits[trait, 2] += _fixed(value * value)

    slowness = math.exp(-history.traits[LOG_PACE])
    for node in range(len(history.position)):
        if history.tree.parent[node] < 0:
            continue
        foot, span, event = ends_of(history, prior, node)
        length = measure(prior, history.tree.length[node] * slowness)
        whole = edge_ratio(prior, foot, span, event, length)
        is_burst = random.random() * whole < burst_term(prior, foot, span, event, length)
        statistics.bursts[event, int(is_burst)] += 1
        length = without_burst(length) if is_burst else length
        on_clock = clock_term(prior, foot, span, length)
        if random.random() * (on_clock + 1.0 - prior.clock_weight) < on_clock:
            statistics.clock_edges[foot, span, 0] += 1
            statistics.clock_edges[foot, span, 1] += _fixed(length.value)
            statistics.clock_edges[foot, span, 2] += _fixed(length.log)
        else:
            statistics.free_edges[int(span < SPANS), 0] += 1
            statistics.free_edges[int(span < SPANS), 1] += _fixed(length.value)
