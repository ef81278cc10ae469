"""Updates of the exchangeabilities, the site profiles and their laws, from summed substitution histories."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, log_softmax, softmax

from reconcile.arrays import Floats
from reconcile.genome.draws import accept, draw_on_lattice
from reconcile.genome.mixture_moves import Sums, move_mixture
from reconcile.model.matrices import LG_FREQUENCIES, PAIRS
from reconcile.model.mixture import Histories, Mixture, MixturePriors, log_gammas
from reconcile.model.statistics import FIXED_POINT

_PASSES = 12


def update_mixture(
    mixture: Mixture, histories: Histories, priors: MixturePriors, random: Generator, settled: bool = True
) -> None:
    """Until `settled`, the pull toward LG stays weak: it would grow before the effects could move."""
    used = histories.columns > 0
    arrivals, pairs = histories.arrivals[used].astype(float), (histories.pairs + histories.pairs.T)[PAIRS]
    jumps = arrivals.sum(axis=1) - histories.columns[used]
    sums = Sums(jumps, arrivals, histories.waiting[used] / FIXED_POINT, pairs.astype(float))
    occupied = replace(mixture, logits=mixture.logits[used])  # the others are summed out, and then redrawn
    for turn in range(_PASSES):
        move_mixture(
            occupied.effects, occupied.lg_concentration, occupied.logits, occupied.shapes, sums, random
        )
        if turn % 4 == 3:
            _update_profile_law(occupied, priors, random)
            if settled:
                _update_lg_concentration(occupied, sums, priors, random)
    mixture.effects, mixture.lg_concentration = occupied.effects, occupied.lg_concentration
    mixture.shapes = occupied.shapes
    mixture.logits = log_gammas(np.tile(mixture.shapes, (len(used), 1)), random)
    mixture.logits[used] = occupied.logits
    _update_weights(mixture, histories.columns.astype(float), priors, random)


def log_likelihood_terms(mixture: Mixture) -> tuple[Floats, Floats]:
    """What each jump takes from a profile's log likelihood, and each arrival and unit of waiting adds."""
    fields = mixture.fields()
    leaving = fields["profiles"] @ fields["exchangeabilities"]
    flow = (leaving * fields["profiles"]).sum(axis=1, keepdims=True)
    return np.log(flow[:, 0]), np.stack([np.log(fields["profiles"]), -leaving / flow], axis=1)


def _log_likelihood(mixture: Mixture, sums: Sums) -> float:
    log_flow, terms = log_likelihood_terms(mixture)
    by_profile = np.vdot(terms[:, 0], sums.arrivals) + np.vdot(terms[:, 1], sums.waiting)
    return float(by_profile - log_flow @ sums.jumps + sums.pairs @ mixture.effects)


def _update_lg_concentration(mixture: Mixture, sums: Sums, priors: MixturePriors, random: Generator) -> None:
    """Given the effects, and then with the effects scaled along."""
    (low, high), effects = priors.lg_concentration, mixture.effects
    # The likelihood does not see the effects' mean, which scales every rate alike.
    effects += random.normal(0.0, (len(effects) * mixture.lg_concentration) ** -0.5) - effects.mean()
    proposed = float(random.chisquare(len(effects)) / (effects @ effects))
    if low < proposed < high:
        mixture.lg_concentration = proposed
    current = _log_likelihood(mixture, sums)
    for spread in (0.1, 0.4, 1.5):
        factor = random.lognormal(0.0, spread)
        scaled = replace(mixture, effects=mixture.effects / math.sqrt(factor))
        if low < factor * mixture.lg_concentration < high and accept(
            (likelihood := _log_likelihood(scaled, sums)) - current, random
        ):
            mixture.effects, current = scaled.effects, likelihood
            mixture.lg_concentration *= factor


def _update_profile_law(mixture: Mixture, priors: MixturePriors, random: Generator) -> None:
    """The profiles' mean and concentration, given their shares. Their gamma totals are then drawn anew."""
    log_shares, count = log_softmax(mixture.logits, axis=1), len(mixture.logits)
    summed, centre = log_shares.sum(axis=0), priors.centre_concentration * LG_FREQUENCIES

    def log_density(log_shapes: Floats) -> Floats:
        shapes = np.exp(log_shapes)
        total = shapes.sum(axis=-1)
        prior = log_shapes @ centre + (1.0 - centre.sum()) * np.log(total)
        dirichlet = count * (gammaln(total) - gammaln(shapes).sum(axis=-1)) + shapes @ summed
        return prior - total / priors.profile_concentration + dirichlet

    log_shapes = np.log(mixture.shapes)
    current = log_density(log_shapes)
    steps = random.normal(0.0, 2.0 / np.sqrt(centre + 2.0 * count))
    for step in np.diag(steps):
        if accept(float((proposed := log_density(log_shapes + step)) - current), random):
            log_shapes, current = log_shapes + step, proposed
    spacing = 0.3 / math.sqrt(max(count, 1))
    log_shapes += draw_on_lattice(
        0.0, spacing, lambda shift: log_density(log_shapes + shift[:, None]), random
    )
    mixture.shapes = np.exp(log_shapes)
    mixture.logits = log_shares + log_gammas(np.full((count, 1), mixture.shapes.sum()), random)


def _update_weights(mixture: Mixture, columns: Floats, priors: MixturePriors, random: Generator) -> None:
    """The granularity with the weights summed out, and then the weights."""

    def log_density(log_granularity: Floats) -> Floats:
        total = np.exp(log_granularity)
        each = total[:, None] / len(columns)
        counts = (gammaln(each + columns) - gammaln(each)).sum(axis=1) - gammaln(total + columns.sum())
        return log_granularity - total / priors.granularity + gammaln(total) + counts

    mixture.granularity = math.exp(draw_on_lattice(math.log(mixture.granularity), 0.5, log_density, random))
    mixture.weight = softmax(log_gammas(mixture.granularity / len(columns) + columns, random))
