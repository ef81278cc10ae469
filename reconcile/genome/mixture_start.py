"""Starting profiles, found once in the warm-up by clustering single columns' histories.

A Gibbs sampler on a genome's sites opens and closes profiles far too slowly to find their number. So it
starts from as many as the data pay for, which is one where sites do not differ.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.genome.mixture import log_likelihood_terms
from reconcile.genome.mixture_moves import Sums, move_mixture
from reconcile.model.matrices import PAIRS
from reconcile.model.mixture import Histories, Mixture
from reconcile.model.statistics import FIXED_POINT

_ITERATIONS = 25  # of each fit
_PASSES = 16  # of moves in an iteration, shared among the profiles
_PRICE_OF_MIXING, _PRICE_OF_A_PROFILE = 60.0, 6.0  # in log likelihood
_LEFT_BEHIND = 1e-9  # the weight of the profile that every site is in, until it has moved


def split_profiles(mixture: Mixture, histories: Histories, random: Generator) -> None:
    """Halve every profile for as long as that pays.

    Histories that were drawn under one profile show only a small part of how sites differ. So the prices
    are far below an information criterion's, and just above the gains on sites that are simulated alike.
    """
    examples = histories.examples.reshape(-1, 40)
    columns = examples[np.lexsort(examples.T)] / np.repeat(
        [1.0, FIXED_POINT], 20
    )  # ranks report in any order
    pairs = (histories.pairs + histories.pairs.T)[PAIRS].astype(float)
    if len(columns) < 2:
        return
    single = replace(mixture, logits=mixture.logits[:1])
    best, best_score, shares = _fit(single, columns, pairs, np.ones((1, len(columns))), random)
    fitted, bar = best, best_score + _PRICE_OF_MIXING
    best_score = bar
    while 2 * len(shares) < len(mixture.weight):
        halves = np.concatenate([_halve(fitted, place, columns, own) for place, own in enumerate(shares)])
        doubled = replace(fitted, logits=fitted.logits.repeat(2, axis=0))
        fitted, score, shares = _fit(doubled, columns, pairs, halves, random)
        if score - _PRICE_OF_A_PROFILE * len(shares) > best_score:
            best, best_score = fitted, score - _PRICE_OF_A_PROFILE * len(shares)
        if len(shares) > 2 and score < bar:
            break
    if len(best.weight) > 1:
        places = slice(1, 1 + len(best.weight))
        mixture.effects, mixture.logits[places] = best.effects, best.logits
        mixture.weight = np.full(len(mixture.weight), _LEFT_BEHIND)
        mixture.weight[places] = best.weight + _LEFT_BEHIND
        mixture.weight /= mixture.weight.sum()


def _fit(
    start: Mixture, columns: Floats, pairs: Floats, shares: Floats, random: Generator
) -> tuple[Mixture, float, Floats]:
    """Expectation, with Metropolis moves for the maximisation. `shares` is [profile, column]."""
    mixture = replace(start, effects=start.effects.copy(), logits=start.logits.copy())
    jumps = columns[:, :20].sum(axis=1) - 1.0
    for _ in range(_ITERATIONS):
        totals = shares @ columns
        sums = Sums(shares @ jumps, totals[:, :20].copy(), totals[:, 20:].copy(), pairs)
        for _ in range(1 + _PASSES // len(shares)):
            move_mixture(mixture.effects, 1.0, mixture.logits, mixture.shapes, sums, random)
        mixture.weight = (shares.sum(axis=1) + 1.0) / (len(columns) + len(shares))
        log_flow, terms = log_likelihood_terms(mixture)
        scores = terms.reshape(-1, 40) @ columns.T - np.outer(log_flow, jumps)
        peak = scores.max(axis=0)
        shares = mixture.weight[:, None] * np.exp(scores - peak)
        likelihoods = shares.sum(axis=0)
        shares /= likelihoods
    return mixture, float((peak + np.log(likelihoods)).sum() + pairs @ mixture.effects), shares


def _halve(mixture: Mixture, place: int, columns: Floats, shares: Floats) -> Floats:
    """Divide a profile's columns along the direction in which their arrivals most depart from it."""
    fields = mixture.fields()
    profile, arrivals = fields["profiles"][place], columns[:, :20]
    expected = profile * (columns[:, 20:] @ fields["exchangeabilities"] + 1e-9)
    expected *= (arrivals.sum(axis=1, keepdims=True) - 1.0) / expected.sum(axis=1, keepdims=True)
    surprise = (arrivals - expected - profile) / np.sqrt(profile + 0.02)
    direction = np.linalg.eigh((surprise.T * shares) @ surprise)[1][:, -1]
    side = surprise @ direction > 0.0
    return np.array([shares * side, shares * ~side])
