"""The relaxed clock: the species branches' lengths, and how closely gene edges follow them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Counts, Floats
from reconcile.compiled import inline, kernel, lean
from reconcile.genome.draws import accept, update_line, update_spread
from reconcile.model.clock import SPANS, edge_gamma, position_of
from reconcile.model.hyperparameters import PIN_SD, UNIT_LENGTH, Clock, Hyperpriors, log_durations
from reconcile.model.statistics import FIXED_POINT, Statistics
from reconcile.trees.species import SpeciesTree

_FLAT = (0.0, math.inf)  # the pin, and no prior of its own, holds the mean log length


class Edges(NamedTuple):
    """The pairs of end points that have edges on the clock."""

    ends: Counts  # [pair] foot * SPANS + span
    sums: Floats  # [pair, (count, Σ x, Σ log x)]


def start_clock(clock: Clock, species: SpeciesTree, random: Generator) -> None:
    """Switch on a loose clock near the species tree's lengths, under which edges show the true ones."""
    law, log_duration = clock.law, log_durations(species)
    law.mean, law.trust, law.scale = 0.0, 0.7, 0.5
    law.precision, law.effect = np.ones(len(log_duration)), random.normal(0.0, 0.2, len(log_duration))
    law.mean = math.log(UNIT_LENGTH / np.exp(law.log_values(log_duration)).mean())
    clock.log_stem, clock.shape, clock.weight = math.log(UNIT_LENGTH), 2.0, 0.8
    clock.burst_share = np.array([0.1, 0.02])


def update_clock(
    clock: Clock,
    species: SpeciesTree,
    statistics: Statistics,
    priors: Hyperpriors,
    random: Generator,
    hurry: bool,
) -> None:
    """`hurry` adds sweeps of long steps, for a clock that is still far from its edges."""
    by_pair = statistics.clock_edges.reshape(-1, 3)
    ends = np.flatnonzero(by_pair[:, 0])
    edges = Edges(ends, by_pair[ends] / (1.0, FIXED_POINT, FIXED_POINT))
    on_clock, (free_count, free_sum) = edges.sums[:, 0].sum(), statistics.free_edges.sum(axis=0)
    clock.weight = random.beta(1.0 + on_clock, 1.0 + statistics.free_edges[1, 0])
    steady, bursts = statistics.bursts.T
    clock.burst_share = random.beta(1.0 + bursts, steady + priors.steady_edges)
    clock.free_length = (priors.free_length[1] + free_sum / FIXED_POINT) / random.standard_gamma(
        priors.free_length[0] + free_count
    )

    law, log_duration = clock.law, log_durations(species)
    lengths = clock.lengths(log_duration)
    prior = np.empty((2, len(lengths)))
    prior[0, :-1], prior[1, :-1] = law.mean + law.trust * log_duration, law.scale / np.sqrt(law.precision)
    prior[:, -1] = priors.log_stem_length
    reach = np.array([0.3, 0.3, 0.1, 0.1, 0.03, 0.0, 0.0] if hurry else [0.0, 0.0])
    noise = random.standard_normal((len(reach), len(lengths)))
    bars = random.standard_exponential(noise.shape)
    log_likelihood = _sweep_lengths(species, edges, clock.shape, prior, lengths, reach, noise, bars)
    clock.log_stem = math.log(lengths[-1])
    law.effect = np.log(lengths[:-1]) - prior[0, :-1]
    update_line(law, log_duration, _FLAT, priors, random)
    update_spread(law, priors, random)

    centre, sd = priors.log_clock_shape
    for least_step in reach:
        change = random.normal(0.0, max(3.5 / math.sqrt(on_clock + 2.0 / sd**2), least_step))
        proposed = _total_log_likelihood(species, edges, lengths, clock.shape * math.exp(change))
        log_prior = -change * (math.log(clock.shape) - centre + 0.5 * change) / sd**2
        if accept(proposed - log_likelihood + log_prior, random):
            clock.shape, log_likelihood = clock.shape * math.exp(change), proposed


@inline
def _log_likelihood(
    species: SpeciesTree, edges: Edges, lengths: Floats, clock_shape: float, pair: int
) -> float:
    shape, rate = edge_gamma(
        species, lengths, clock_shape, edges.ends[pair] // SPANS, edges.ends[pair] % SPANS
    )
    constant = shape * math.log(rate) - math.lgamma(shape)
    return edges.sums[pair, 0] * constant - rate * edges.sums[pair, 1] + shape * edges.sums[pair, 2]


@lean
def _total_log_likelihood(species: SpeciesTree, edges: Edges, lengths: Floats, shape: float) -> float:
    total = 0.0
    for pair in range(len(edges.ends)):
        total += _log_likelihood(species, edges, lengths, shape, pair)
    return total


@kernel
def _sweep_lengths(
    species: SpeciesTree,
    edges: Edges,
    shape: float,
    prior: Floats,
    lengths: Floats,
    reach: Floats,
    noise: Floats,
    bars: Floats,
) -> float:
    """Random-walk sweeps over `lengths`, with steps of at least `reach`. Returns the log likelihood.

    `prior` is [(mean, sd), branch] for the log lengths. `noise` is normal and `bars` exponential.
    """
    # A linked list, for each branch, of the pairs whose path crosses it.
    first, information = np.full(len(lengths), -1), np.zeros(len(lengths))
    links, used = np.empty((len(edges.ends) * (SPANS // 2 + 1), 2), np.int64), 0
    current, proposed = np.empty(len(edges.ends)), np.empty(len(edges.ends))
    for pair in range(len(edges.ends)):
        current[pair] = _log_likelihood(species, edges, lengths, shape, pair)
        lower, span = position_of(edges.ends[pair] // SPANS), edges.ends[pair] % SPANS
        branch, crossed = lower >> 1, (span + 2 - (lower & 1)) // 2
        for _ in range(crossed):
            links[used, 0], links[used, 1] = pair, first[branch]
            first[branch], used = used, used + 1
            information[branch] += edges.sums[pair, 0] * (shape if span == 2 else 2.0) / crossed**2
            branch = species.parent[branch]

    stem, pinned = len(lengths) - 1, 0.0
    for branch in range(stem):
        pinned += lengths[branch] / (stem * UNIT_LENGTH)
    for sweep in range(len(reach)):
        for branch in range(stem + 1):
            step = max(2.2 / math.sqrt(information[branch] + prior[1, branch] ** -2), reach[sweep])
            old, change = lengths[branch], step * noise[sweep, branch]
            lengths[branch] = old * math.exp(change)
            moved = pinned + (lengths[branch] - old) / (stem * UNIT_LENGTH) if branch < stem else pinned
            log_ratio = 0.5 * (math.log(pinned) ** 2 - math.log(moved) ** 2) / PIN_SD**2
            log_ratio -= change * (math.log(old) - prior[0, branch] + 0.5 * change) / prior[1, branch] ** 2
            link = first[branch]
            while link >= 0:
                pair, link = links[link, 0], links[link, 1]
                proposed[pair] = _log_likelihood(species, edges, lengths, shape, pair)
                log_ratio += proposed[pair] - current[pair]
            if log_ratio > -bars[sweep, branch]:
                pinned, link = moved, first[branch]
                while link >= 0:
                    pair, link = links[link, 0], links[link, 1]
                    current[pair] = proposed[pair]
            else:
                lengths[branch] = old
    return _total_log_likelihood(species, edges, lengths, shape)
