"""Where families start."""

import math

from numpy.random import Generator

from reconcile.arrays import Flags, Floats
from reconcile.genome.draws import accept
from reconcile.model.hyperparameters import Origins
from reconcile.model.statistics import Statistics


def update_origins(
    origins: Origins, statistics: Statistics, passing: Floats, can_pass: Flags, random: Generator
) -> None:
    """Gibbs sampling of Π origin^count / Π_classes (Σ origin · passing)^families.

    Each divisor is the integral over a gamma waiting time, and given those times all is conjugate.
    """
    counts, allowed = statistics.origins[:-1], can_pass[:-1]
    # The likelihood sees only ratios, so the overall scale comes from the prior.
    scale = random.standard_gamma(2.0) / (origins.stem + origins.late)
    weighed = passing[:, :-1] @ origins.share * origins.late + passing[:, -1] * origins.stem
    exposure = (random.standard_gamma(statistics.families) / (scale * weighed)) @ passing
    origins.stem = random.standard_gamma(1.0 + statistics.origins[-1]) / (1.0 + exposure[-1])
    origins.late = random.standard_gamma(1.0 + counts.sum()) / (1.0 + exposure[:-1] @ origins.share)
    branches = max(allowed.sum(), 1)
    share = allowed * random.standard_gamma(1.0 + counts) / (branches + origins.late * exposure[:-1])

    # Nor does it see the scale of `late` against that of the shares.
    stretch = random.lognormal(0.0, 2.0 / (branches + 1) ** 0.5)
    log_ratio = (allowed.sum() - 1) * math.log(stretch) - branches * share.sum() * (stretch - 1.0)
    if not accept(log_ratio - origins.late * (1.0 / stretch - 1.0), random):
        stretch = 1.0
    origins.share, origins.late = share * stretch, origins.late / stretch
