"""The random decisions that every sampler here is made of."""

import math

from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.compiled import inline, lean


@inline
def accept(log_ratio: float, random: Generator) -> bool:
    """Metropolis-Hastings. A ratio that is not a number rejects."""
    return log_ratio >= 0.0 or random.random() < math.exp(log_ratio)


@lean
def choose(weights: Floats, count: int, random: Generator) -> int:
    """Draw an index below `count` in proportion to its weight. A weight of 0 is never drawn."""
    total = 0.0
    for index in range(count):
        total += weights[index]
    remaining = random.random() * total
    chosen = 0
    for index in range(count):
        if weights[index] > 0.0:
            chosen = index
            remaining -= weights[index]
            if remaining < 0.0:
                break
    return chosen


@lean
def exponentiate(scores: Floats, weights: Floats, count: int) -> float:
    """Write exp(score - peak) to `weights`, which may be `scores` itself, and return the peak."""
    peak = -math.inf
    for index in range(count):
        peak = max(peak, scores[index])
    for index in range(count):
        weights[index] = math.exp(scores[index] - peak) if scores[index] > peak - 36.0 else 0.0
    return peak


@inline
def jump(spread: float, random: Generator) -> float:
    """A symmetric step for a target with about this standard deviation. It avoids steps too small to help."""
    luck = 2.0 * random.random() - 1.0
    return spread * (math.copysign(0.9, luck) + 2.0 * luck)
