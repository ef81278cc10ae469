"""Simulated studies whose histories are known, as the master would hear of them."""

from itertools import islice

import numpy as np
from scipy.special import gammaln

from reconcile.model.clock import BURST, SPANS, clock_span, edge_gamma, find_feet
from reconcile.model.events import count_events
from reconcile.model.hyperparameters import Hyperpriors, log_durations
from reconcile.model.simulate import simulate_trees
from reconcile.model.statistics import FIXED_POINT, Statistics

# Rates under which a filter is never so rarely passed that simulating takes long.
MILD = Hyperpriors(log_rate=(-0.8, 0.5), log_stem_duplication=(-1.5, 0.5), branch_scale=0.25, family_sd=0.4)


def families(species, parameters, observed, count, random, states=4):
    return list(islice(simulate_trees(species, parameters, observed, states, random), count))


def statistics_of(species, parameters, trees, random, edges=True):
    statistics = Statistics.zeros(len(parameters.class_weight), len(species.parent))
    for tree in trees:
        counts = np.zeros((3, len(species.parent)), np.int64)
        count_events(species, tree.parent, tree.position, tree.origin, counts)
        statistics.families[tree.rate_class] += 1
        statistics.origins[tree.origin] += 1
        for total, count in zip(statistics[2:5], counts, strict=True):
            total[tree.rate_class] += count
        if edges:
            statistics.traits[: len(tree.traits)] += _sums(tree.traits, tree.traits**2)
            _count_edges(species, parameters, tree, statistics, random)
    return statistics


def _sums(first, second):
    return np.rint([np.ones(len(first)), first * FIXED_POINT, second * FIXED_POINT]).T.astype(np.int64)


def _count_edges(species, parameters, tree, statistics, random):
    lowers, uppers = tree.position[:-1], tree.position[tree.parent[:-1]]
    spans = np.array(
        [clock_span(species, *ends) for ends in zip(uppers.tolist(), lowers.tolist(), strict=True)], int
    )
    feet = np.empty_like(tree.parent)
    find_feet(species, tree.parent, tree.position, feet)
    laws = [
        edge_gamma(species, parameters.clock_length, parameters.clock_shape, foot, span)
        for foot, span in zip(feet[:-1].tolist(), spans.tolist(), strict=True)
    ]
    shape, rate = np.reshape(laws, (-1, 2)).T
    x = tree.length[:-1].astype(float) / np.exp(tree.traits[0])

    def densities(x):
        weight = parameters.clock_weight * (spans < SPANS)
        clock = weight * np.exp(shape * np.log(x * rate) - x * rate - gammaln(shape)) / x
        return clock, (1 - weight) * np.exp(-x / parameters.free_length) / parameters.free_length

    share = parameters.burst_share[uppers % 2]
    steady, burst = (1 - share) * sum(densities(x)), share * sum(densities(x / BURST)) / BURST
    bursts = random.random(len(x)) * (steady + burst) < burst
    np.add.at(statistics.bursts, (uppers % 2, bursts.astype(int)), 1)
    x[bursts] /= BURST
    clock, free = densities(x)
    on, sums = (spans < SPANS) & (random.random(len(x)) * (clock + free) < clock), _sums(x, np.log(x))
    np.add.at(statistics.clock_edges, (feet[:-1][on], spans[on]), sums[on])
    np.add.at(statistics.free_edges, (spans[~on] < SPANS).astype(int), sums[~on, :2])


def summaries(state, species):
    """One number for each kind of global parameter."""
    log_duration = log_durations(species)
    rates, origin = state.rates.values(log_duration), state.origins.chances()
    lengths, clock = state.clock.lengths(log_duration), state.clock
    values = {
        "stem duplication": state.rates.log_stem,
        "stem origin": origin[-1],
        "late origin": origin[-2],
        "family duplication sd": state.families.sds[0],
        "family loss sd": state.families.sds[1],
        "family freedom": state.families.freedom,
        "central class weight": state.families.weight[len(state.families.weight) // 2],
        "clock shape": clock.shape,
        "clock weight": clock.weight,
        "bursts under duplications": clock.burst_share[0],
        "bursts under speciations": clock.burst_share[1],
        "free length": clock.free_length,
        "clock stem": clock.log_stem,
        "clock total": lengths[:-1].sum(),
        "pace mean": state.traits.mean[0],
        "pace sd": state.traits.sd[0],
        "gamma shape mean": state.traits.mean[1],
        "gamma shape sd": state.traits.sd[1],
        "exchangeability mean": state.traits.mean[3],
        "frequency sd": state.traits.sd[8],
    }
    laws = {"duplication": state.rates.duplication, "loss": state.rates.loss, "clock": clock.law}
    for (name, law), by_branch in zip(laws.items(), (*rates, lengths), strict=True):
        values |= {f"{name} {part}": getattr(law, part) for part in ("mean", "trust", "scale")}
        values |= {f"{name} on a tip": by_branch[0], f"{name} under the root": by_branch[-2]}
    return values
