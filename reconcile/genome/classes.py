"""The law of the families' rate classes."""

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from reconcile.arrays import Counts, Floats
from reconcile.genome.draws import draw_on_lattice
from reconcile.model.hyperparameters import FamilyLaw, Hyperpriors
from reconcile.model.rate_classes import log_normal_weights


def update_family_law(law: FamilyLaw, counts: Counts, priors: Hyperpriors, random: Generator) -> None:
    """Update the two sds and the freedom with the weights summed out, and then draw the weights."""
    occupied, total = np.flatnonzero(counts), counts.sum()
    state = np.log([*law.sds, law.freedom])
    scales = (priors.family_sd, priors.family_sd, priors.family_freedom)
    sd_spacing = max(1.0 / np.sqrt(total + 1.0), 0.03) * random.choice((1.0, 4.0))

    for index, spacing in enumerate((sd_spacing, sd_spacing, 0.5)):

        def log_density(candidates: Floats, index: int = index) -> Floats:
            states = np.repeat(np.exp(state)[None], len(candidates), axis=0)
            states[:, index] = np.exp(candidates)
            concentration = states[:, 2] ** -2
            shapes = log_normal_weights(states[:, :2])[:, occupied] * concentration[:, None]
            return (
                (gammaln(shapes + counts[occupied]) - gammaln(shapes)).sum(axis=1)
                + (gammaln(concentration) - gammaln(concentration + total))
                + (candidates - 0.5 * (states[:, index] / scales[index]) ** 2)
                - np.where(concentration > 1e12, np.inf, 0.0)  # where gammaln's differences are noise
            )

        state[index] = draw_on_lattice(state[index], spacing, log_density, random)
    law.sds, law.freedom = np.exp(state[:2]), float(np.exp(state[2]))
    law.weight = random.dirichlet(log_normal_weights(law.sds) / law.freedom**2 + counts)
