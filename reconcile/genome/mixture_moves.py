"""Metropolis moves of one exchangeability, or one profile's amino acid, at a time, given `Histories`."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel, lean
from reconcile.model.draws import accept, jump
from reconcile.model.matrices import LG_EXCHANGEABILITIES, LG_FREQUENCIES
from reconcile.model.mixture import BACKGROUND


class Sums(NamedTuple):
    """`Histories` in real numbers, for the profiles that have sites."""

    jumps: Floats  # [profile]
    arrivals: Floats  # [profile, amino acid]
    waiting: Floats  # [profile, amino acid]
    pairs: Floats  # [pair] either way


@inline
def _step(evidence: float, random: Generator) -> float:
    """Sized for the posterior, and at times far larger, to come from afar."""
    return jump(evidence ** (-0.5 * min(1.0, 2.0 * random.random())), random)


@lean
def _exposures(
    rates: Floats, logits: Floats, waiting: Floats, profile: Floats, leaving: Floats
) -> tuple[float, float]:
    """Write the `profile`, and return its π'Rπ and waiting' R π."""
    peak, total = -math.inf, 0.0
    for state in range(20):
        peak, leaving[state] = max(peak, logits[state]), 0.0
    for state in range(20):
        profile[state] = math.exp(logits[state] - peak)
        total += profile[state]
    for state in range(20):
        share = (1.0 - BACKGROUND) * profile[state] / total + BACKGROUND * LG_FREQUENCIES[state]
        profile[state] = share
        for other in range(20):
            leaving[other] += rates[state, other] * share
    flow = exposure = 0.0
    for state in range(20):
        flow += profile[state] * leaving[state]
        exposure += waiting[state] * leaving[state]
    return flow, exposure


@inline
def _normalised(jumps: float, flow: float, exposure: float) -> float:
    return -jumps * math.log(flow) - exposure / flow


@kernel
def move_mixture(
    effects: Floats, concentration: float, logits: Floats, shapes: Floats, sums: Sums, random: Generator
) -> None:
    """One pass over `logits` and one over `effects`, which are both written."""
    rates, profiles, leaving = np.zeros((20, 20)), np.empty((len(logits), 20)), np.empty(20)
    for first in range(20):
        for second in range(first):
            rate = LG_EXCHANGEABILITIES[first, second] * math.exp(effects[first * (first - 1) // 2 + second])
            rates[first, second] = rates[second, first] = rate

    totals = np.empty((4, len(logits)))  # each profile's flow and exposure, and then as proposed
    for place in range(len(logits)):
        own, profile, current = logits[place], profiles[place], -math.inf
        for turn in range(22):  # the first and the last only evaluate
            state, old, log_ratio = turn % 20, own[turn % 20], 0.0
            if 0 < turn < 21:
                shape = shapes[state]
                if sums.arrivals[place, state] < 3.0 and random.random() < 0.5:  # from its prior
                    own[state] = math.log(random.standard_gamma(shape + 1.0))
                    own[state] -= random.standard_exponential() / shape
                else:
                    own[state] += _step(0.5 + shape + sums.arrivals[place, state], random)
                    log_ratio = shape * (own[state] - old) - math.exp(own[state]) + math.exp(old)
            flow, exposure = _exposures(rates, own, sums.waiting[place], profile, leaving)
            proposed = _normalised(sums.jumps[place], flow, exposure)
            for other in range(20):
                proposed += sums.arrivals[place, other] * math.log(profile[other])
            if accept(log_ratio + proposed - current, random):
                current = proposed
            else:
                own[state] = old
            totals[0, place], totals[1, place] = flow, exposure

    for first in range(20):
        for second in range(first):
            pair = first * (first - 1) // 2 + second
            step = _step(0.5 + concentration + sums.pairs[pair], random)
            change = rates[first, second] * math.expm1(step)
            log_ratio = step * (sums.pairs[pair] - concentration * (effects[pair] + 0.5 * step))
            for place in range(len(logits)):
                profile, waiting = profiles[place], sums.waiting[place]
                totals[2, place] = totals[0, place] + 2.0 * change * profile[first] * profile[second]
                totals[3, place] = totals[1, place] + change * (
                    waiting[first] * profile[second] + waiting[second] * profile[first]
                )
                log_ratio += _normalised(sums.jumps[place], totals[2, place], totals[3, place])
                log_ratio -= _normalised(sums.jumps[place], totals[0, place], totals[1, place])
            if accept(log_ratio, random):
                effects[pair] += step
                for place in range(len(logits)):
                    totals[0, place], totals[1, place] = totals[2, place], totals[3, place]
