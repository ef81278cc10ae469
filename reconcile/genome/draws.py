"""Small updates that several levels share."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.model.hyperparameters import TAIL_DEGREES, BranchLaw, Hyperpriors

_LATTICE = np.arange(12)


def accept(log_ratio: float, random: Generator) -> bool:
    """Metropolis-Hastings. NaN is a rejection."""
    return bool(log_ratio > -random.exponential())


def draw_on_lattice(
    value: float, spacing: float, log_density: Callable[[Floats], Floats], random: Generator
) -> float:
    """Gibbs sampling among evenly spaced values, of which the current one is any with equal chance."""
    candidates = value + spacing * random.uniform(0.5, 1.5) * (_LATTICE - random.integers(len(_LATTICE)))
    return float(candidates[np.argmax(log_density(candidates) + random.gumbel(size=len(_LATTICE)))])


def update_spread(law: BranchLaw, priors: Hyperpriors, random: Generator) -> None:
    """Redraw the effects' precisions and then their scale, given the effects."""
    squares = law.effect**2
    law.precision = (
        2.0
        * random.standard_gamma((TAIL_DEGREES + 1) / 2, len(squares))
        / (TAIL_DEGREES + squares / law.scale**2)
    )
    proposed = math.sqrt(squares @ law.precision / random.chisquare(len(squares) - 1))
    if accept((law.scale**2 - proposed**2) / (2 * priors.branch_scale**2), random):
        law.scale = proposed


def update_line(
    law: BranchLaw, log_duration: Floats, mean: tuple[float, float], priors: Hyperpriors, random: Generator
) -> None:
    """Redraw the mean, whose prior is given, and the trust in durations. Every branch keeps its value."""
    values, weight = law.log_values(log_duration), law.precision / law.scale**2
    mean_precision, trust_precision = weight.sum() + mean[1] ** -2, priors.trust[1] ** -2
    pull = weight @ values + mean[0] * mean[1] ** -2
    tilted = weight * log_duration
    coupling = tilted.sum() / mean_precision
    precision = tilted @ log_duration + trust_precision - coupling**2 * mean_precision
    centre = (tilted @ values + priors.trust[0] * trust_precision - coupling * pull) / precision
    law.trust = random.normal(centre, precision**-0.5)
    law.mean = random.normal(pull / mean_precision - coupling * law.trust, mean_precision**-0.5)
    law.effect = values - law.mean - law.trust * log_duration
