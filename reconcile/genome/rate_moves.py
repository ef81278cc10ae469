"""Moves of all duplication and loss rates at once, given the counts and the effects' precisions.

A state is an array [(duplication, loss), (mean, trust, each branch's effect)]. The stem's effect is its
whole log rate less the prior's centre, and the stem has no loss.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.genome.draws import accept

Likelihood = Callable[[Floats], tuple[float, Floats]]  # of log rates [2, branch], with its gradient


class Point(NamedTuple):
    state: Floats
    log_rates: Floats
    log_likelihood: float
    gradient: Floats  # of the likelihood, by log rate
    scales: Floats  # [2] of the effects


class RatePrior(NamedTuple):
    """Independent normal laws for the state. A variance of 0 holds its entry fixed."""

    centre: Floats
    variance: Floats  # where the effects' scales are 1
    design: Floats  # [(mean, trust), branch]
    offset: Floats  # [2, branch] added to the log rates
    branch_scale: float


class RateMoves:
    """Reversible moves. `information` is a rough precision of each log rate, from the counts alone."""

    def __init__(self, prior: RatePrior, likelihood: Likelihood, information: Floats):
        self.prior, self.likelihood, self.information = prior, likelihood, information

    def point(self, state: Floats, scales: Floats) -> Point:
        log_rates = state[:, :2] @ self.prior.design + state[:, 2:] + self.prior.offset
        return Point(state, log_rates, *self.likelihood(log_rates), scales)

    def glide(self, start: Point, step: float, steps: int, random: Generator) -> tuple[Point, float]:
        """Hamiltonian Monte Carlo. Returns the new point and the chance that it had of moving."""
        frame = _Frame(self, start.scales)
        momentum = random.standard_normal(start.state.shape)
        log_ratio = 0.5 * np.vdot(momentum, momentum) - frame.log_density(start)
        end = start
        for leap in range(steps):
            momentum += (step if leap else 0.5 * step) * frame.force(end)
            end = self.point(end.state + frame.shift(step * momentum), start.scales)
        momentum += 0.5 * step * frame.force(end)
        log_ratio += frame.log_density(end) - 0.5 * np.vdot(momentum, momentum)
        chance = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        return end if accept(log_ratio, random) else start, chance

    def climb(self, point: Point, steps: int) -> Point:
        """Go uphill. For the warm-up, where a chain can be too far out for any glide to be accepted."""
        frame, step = _Frame(self, point.scales), 0.8
        for _ in range(steps):
            shift = frame.shift(frame.force(point))
            higher = self.point(point.state + step * shift / max(np.abs(shift).max(), 1.0), point.scales)
            if frame.log_density(higher) > frame.log_density(point):
                point = higher
            else:
                step *= 0.4
        return point

    def stretch(self, start: Point, usual_scales: Floats, random: Generator) -> Point:
        """Change the scales, and with them each effect as far as the counts leave it free."""
        freedom = 1.0 / (1.0 + self.information[:, :-1] * usual_scales[:, None] ** 2)
        change = 1.5 * random.standard_normal(2) / np.sqrt(1.0 + 2.0 * (1.0 - freedom).sum(axis=1))
        state = start.state.copy()
        state[:, 2:-1] *= np.exp(change[:, None] * freedom)
        end = self.point(state, start.scales * np.exp(change))
        log_ratio = change @ (1.0 + (freedom - 1.0).sum(axis=1))  # the Jacobian and the normal constants
        for sign, point in ((1.0, end), (-1.0, start)):
            squares = (point.state[:, 2:-1] ** 2 / self.prior.variance[:, 2:-1]).sum(axis=1)
            penalty = (squares / point.scales**2 + (point.scales / self.prior.branch_scale) ** 2).sum()
            log_ratio += sign * (point.log_likelihood - 0.5 * penalty)
        return end if accept(log_ratio, random) else start


class _Frame:
    """Coordinates in which the posterior is near a standard normal law, whatever the scales.

    When the mean moves, a branch with many events stays where it is and one with few moves along.
    """

    def __init__(self, moves: RateMoves, scales: Floats):
        self.centre, self.design = moves.prior.centre, moves.prior.design
        variance = moves.prior.variance.copy()
        variance[:, 2:-1] *= scales[:, None] ** 2
        self.precision = np.divide(1.0, variance, out=np.zeros_like(variance), where=variance > 0)
        freedom = 1.0 / (1.0 + moves.information * variance[:, 2:])
        self.effect_sd = np.sqrt(variance[:, 2:] * freedom)

        weight = moves.information * freedom
        total, tilt = (weight @ self.design.T).T
        mean_precision = total + self.precision[:, 0]
        coupling = tilt / mean_precision
        trust_information = weight @ self.design[1] ** 2 - coupling * tilt
        trust_sd = np.sqrt(variance[:, 1] / (1.0 + variance[:, 1] * trust_information))
        self.line = np.zeros((2, 2, variance.shape[1]))  # [kind, coordinate, state]
        self.line[:, 0, 0] = mean_precision**-0.5
        self.line[:, 1, 0], self.line[:, 1, 1] = -coupling * trust_sd, trust_sd
        self.line[:, :, 2:] = (self.line[:, :, :2] @ self.design) * (freedom - 1.0)[:, None]

    def shift(self, coordinates: Floats) -> Floats:
        shift = (coordinates[:, None, :2] @ self.line)[:, 0]
        shift[:, 2:] += self.effect_sd * coordinates[:, 2:]
        return shift

    def force(self, point: Point) -> Floats:
        force = (self.centre - point.state) * self.precision
        force[:, :2] += point.gradient @ self.design.T
        force[:, 2:] += point.gradient
        force[:, :2] = (self.line @ force[:, :, None])[:, :, 0]
        force[:, 2:] *= self.effect_sd
        return force

    def log_density(self, point: Point) -> float:
        distance = point.state - self.centre
        return point.log_likelihood - 0.5 * float(np.vdot(distance, distance * self.precision))
