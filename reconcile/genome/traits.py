"""The genome-wide normal laws of the families' own parameters."""

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Counts
from reconcile.model.hyperparameters import SMALLEST_TRAIT_SD, Hyperpriors, Traits, draw_trait_sds
from reconcile.model.parameters import TRAITS
from reconcile.model.statistics import FIXED_POINT


def update_traits(traits: Traits, sums: Counts, priors: Hyperpriors, random: Generator) -> None:
    """A trait that no family has, as a protein's nucleotide frequencies, is drawn from its prior."""
    count, total, squares = sums[:, 0], sums[:, 1] / FIXED_POINT, sums[:, 2] / FIXED_POINT
    precision = count / traits.sd**2 + priors.trait_spread**-2
    centre = (total / traits.sd**2 + priors.trait_centre * priors.trait_spread**-2) / precision
    traits.mean = mean = centre + random.standard_normal(TRAITS) / np.sqrt(precision)
    residual = np.maximum(squares - 2.0 * mean * total + count * mean**2, 0.0)

    # Proposals from the prior, then from the likelihood, each judged by the other; and a random walk
    # for when the families are closer together than the smallest sd.
    sd, proposed = traits.sd, draw_trait_sds(priors, random)
    log_ratio = count * np.log(sd / proposed) + 0.5 * residual * (sd**-2 - proposed**-2)
    sd = np.where(log_ratio > -random.standard_exponential(TRAITS), proposed, sd)

    proposed = np.sqrt(residual / random.chisquare(np.maximum(count - 1, 1)))
    log_ratio = 0.5 * (sd**2 - proposed**2) / priors.trait_sd**2
    allowed = (count > 1) & (proposed > SMALLEST_TRAIT_SD)
    sd = np.where(allowed & (log_ratio > -random.standard_exponential(TRAITS)), proposed, sd)

    proposed = sd * random.lognormal(0.0, 0.5, TRAITS)
    log_ratio = (count - 1) * np.log(sd / proposed) + 0.5 * residual * (sd**-2 - proposed**-2)
    log_ratio += 0.5 * (sd**2 - proposed**2) / priors.trait_sd**2
    allowed = proposed > SMALLEST_TRAIT_SD
    traits.sd = np.where(allowed & (log_ratio > -random.standard_exponential(TRAITS)), proposed, sd)
