"""Duplication and loss rates: the genome's, each branch's and the stem's.

The moves see the limits on genes exactly, and a linear stand-in for the far dearer limit on species.
One exact evaluation then accepts or rejects all of them together.
"""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.genome.draws import accept, update_line, update_spread
from reconcile.genome.rate_likelihood import Evidence, rate_log_likelihood
from reconcile.genome.rate_moves import Point, RateMoves, RatePrior
from reconcile.model.hyperparameters import Hyperpriors, Rates, log_durations, log_rate_centre, tip_shares
from reconcile.model.observation import Chances, Observation
from reconcile.model.statistics import Statistics

_CLIMBING = 0.08  # the share of the warm-up that only goes uphill
_TRAJECTORY = 1.6  # about a quarter turn in a standard normal law: an independent draw
_MOST_STEPS = 16
_SLOPE_GROUPS = 64
_FITS_FROM = (_CLIMBING, 0.35, 0.7)  # of the warm-up: a fit costs as much as a hundred updates
_STUCK = 40  # rejections in a row, which show that the chain has left the place of the last fit


class RateSampler:
    """Updates `rates` in place. `chances` always holds the filter's chances at the current rates."""

    def __init__(self, rates: Rates, observation: Observation, varies: bool, priors: Hyperpriors):
        self.rates, self.observation, self.varies, self.priors = rates, observation, varies, priors
        self.log_duration = log_durations(observation.species)
        self.mean_prior = (log_rate_centre(observation.species, priors), priors.log_rate[1])
        self.chances = observation.chances(rates.values(self.log_duration))
        self.step = min(1.1 * (2 * len(self.log_duration)) ** -0.2, 0.6) if varies else 0.6
        self.usual_scales = np.full(2, 0.3)
        self.species_share = self._species_share()
        self.slopes = np.zeros((len(observation.multipliers), 2, len(self.log_duration) + 1))
        self.trajectory = _TRAJECTORY
        self.recent_error, self.rejections, self.fits = 0.0, 0, 0

    def update(self, statistics: Statistics, origin: Floats, random: Generator, warmup: float) -> None:
        if warmup < 1.0:
            self.species_share = self._species_share()
        fits_due = sum(start <= warmup < 1.0 for start in _FITS_FROM)
        if (self.fits < fits_due and self.recent_error > 0.7) or self.rejections >= _STUCK:
            self._fit_stand_in(origin)
            self.fits = max(self.fits, fits_due)
        moves = self._moves(statistics, origin)
        start = moves.point(*self._state())
        with np.errstate(all="ignore"):  # a glide that diverges ends in NaN, and is rejected
            end = self._propose(moves, start, random, warmup)
            if end is not start:
                self._settle(start, end, statistics, origin, random, warmup)
        if self.varies and warmup >= _CLIMBING:  # climbing shrinks the effects, and the scales would follow
            for law in (self.rates.duplication, self.rates.loss):
                update_line(law, self.log_duration, self.mean_prior, self.priors, random)
                update_spread(law, self.priors, random)

    def _propose(self, moves: RateMoves, point: Point, random: Generator, warmup: float) -> Point:
        if warmup < _CLIMBING:
            return moves.glide(moves.climb(point, 6), self.step, 4, random)[0]
        stretch_first = random.random() < 0.5  # either order, so that the whole is reversible
        if self.varies and stretch_first:
            point = moves.stretch(point, self.usual_scales, random)
        steps = math.ceil(self.trajectory / self.step)
        step = min(self.step, self.trajectory) * random.uniform(0.75, 1.05)
        point, chance = moves.glide(point, step, min(steps, _MOST_STEPS), random)
        if self.varies and not stretch_first:
            point = moves.stretch(point, self.usual_scales, random)
        if warmup < 1.0:
            self.step = min(max(self.step * math.exp(0.2 * (1.2 - warmup) * (chance - 0.8)), 0.02), 0.8)
            self.usual_scales += 0.1 * (point.scales - self.usual_scales)
            if chance < 1e-3:
                point = moves.climb(point, 4)
        return point

    def _settle(
        self,
        start: Point,
        end: Point,
        statistics: Statistics,
        origin: Floats,
        random: Generator,
        warmup: float,
    ) -> None:
        """Move to `end`, if the exact chance to pass agrees well enough with the stand-in."""
        chances = self.observation.chances(rates_of(end.log_rates))
        if self.observation.observed.min_species > 1:
            change = self._log_excess(chances, origin) - self._log_excess(self.chances, origin)
            change -= np.tensordot(self.slopes, end.log_rates - start.log_rates)
            error = float(statistics.families @ change)
            self.recent_error += 0.2 * (min(abs(error), 2.0) - self.recent_error)
            if self.fits and warmup < 1.0:  # where slopes are not enough, shorter glides are
                change_of_reach = math.exp(0.1 * (1.0 - min(abs(error), 2.0)))
                self.trajectory = min(max(self.trajectory * change_of_reach, 0.1), _TRAJECTORY)
            if warmup >= _CLIMBING and not accept(-error, random):
                self.rejections += 1
                return
        self.chances, self.rejections = chances, 0
        for kind, law in enumerate((self.rates.duplication, self.rates.loss)):
            law.mean, law.trust = end.state[kind, :2]
            law.effect, law.scale = end.state[kind, 2:-1], end.scales[kind]
        self.rates.log_stem = end.state[0, -1] + self.priors.log_stem_duplication[0]

    def _state(self) -> tuple[Floats, Floats]:
        state, scales = np.zeros((2, len(self.log_duration) + 3)), np.zeros(2)
        for kind, law in enumerate((self.rates.duplication, self.rates.loss)):
            state[kind, :2], state[kind, 2:-1], scales[kind] = (law.mean, law.trust), law.effect, law.scale
        state[0, -1] = self.rates.log_stem - self.priors.log_stem_duplication[0]
        return state, scales

    def _prior(self) -> RatePrior:
        branches, priors = len(self.log_duration) + 1, self.priors
        centre, variance = np.zeros((2, 2, branches + 2))
        centre[:, :2] = self.mean_prior[0], priors.trust[0]
        variance[:, :2] = self.mean_prior[1] ** 2, priors.trust[1] ** 2 * self.varies
        variance[:, 2:-1] = 1.0 / self.rates.duplication.precision, 1.0 / self.rates.loss.precision
        design, offset = np.zeros((2, 2, branches))
        design[0, :-1], design[1, :-1] = 1.0, self.log_duration
        offset[0, -1], variance[0, -1] = priors.log_stem_duplication[0], priors.log_stem_duplication[1] ** 2
        return RatePrior(centre, variance, design, offset, priors.branch_scale)

    def _moves(self, statistics: Statistics, origin: Floats) -> RateMoves:
        observation = self.observation
        evidence = Evidence(
            statistics.families,
            statistics.entries,
            statistics.duplications,
            statistics.losses,
            observation.multipliers,
            self.species_share * origin,
        )
        fixed = (observation.species, observation.missing, observation.window, observation.room, evidence)
        slope = np.tensordot(statistics.families, self.slopes, 1)

        def likelihood(log_rates: Floats) -> tuple[float, Floats]:
            gradient = np.empty_like(log_rates)
            value = rate_log_likelihood(*fixed, rates_of(log_rates), gradient)
            return value - float(np.vdot(slope, log_rates)), gradient - slope

        events = np.array([statistics.duplications.sum(axis=0), statistics.losses.sum(axis=0)])
        information = events + (0.3 if statistics.families.any() else 0.0)
        information[0, -1] *= 1.0 + 0.5 * events[0, -1] / max(statistics.origins[-1], 1)  # growth compounds
        return RateMoves(self._prior(), likelihood, information)

    def _species_share(self) -> Floats:
        return self.chances.passing / self.chances.right_size

    def _log_excess(self, chances: Chances, origin: Floats) -> Floats:
        """[class] the log of the exact chance to pass, over the one that the moves use."""
        return np.log(chances.passing @ origin / ((chances.right_size * self.species_share) @ origin))

    def _fit_stand_in(self, origin: Floats) -> None:
        """Measure the slopes of `_log_excess`. In a large tree, branches of like weight share one."""
        self.species_share = self._species_share()
        rates = self.rates.values(self.log_duration)
        weights = rates * np.append(tip_shares(self.observation.species), 1.0)
        for kind, weight in enumerate(weights):
            order = np.argsort(weight)[1 if kind else 0 :]  # the stem has no loss
            for group in np.array_split(order, min(len(order), _SLOPE_GROUPS)):
                nudged = rates.copy()
                nudged[kind, group] *= math.exp(0.01)
                slope = self._log_excess(self.observation.chances(nudged), origin) / 0.01
                self.slopes[:, kind, group] = np.outer(slope, weight[group] / weight[group].sum())
        self.recent_error, self.rejections = 0.0, 0


def rates_of(log_rates: Floats) -> Floats:
    rates = np.exp(log_rates)
    rates[1, -1] = 0.0
    return rates
