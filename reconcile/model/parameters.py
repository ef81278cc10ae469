"""The global parameters, as the master hands them to the families."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats

# A family's traits: its own parameters, as logarithms, each under a genome-wide normal law.
LOG_PACE = 0
LOG_GAMMA_SHAPE = 1
LOG_EXCHANGEABILITIES = 2  # AC, AG, AT, CG and CT, over GT
LOG_FREQUENCIES = 7  # A, C and G, over T
TRAITS = 10
PROTEIN_TRAITS = 2  # a protein family has only the first two
_NO_BURSTS = np.zeros(2)


class Parameters(NamedTuple):
    """One draw of everything that a family's prior depends on, given the species tree."""

    duplication: Floats  # [branch] rate times duration, before a class's multiplier
    loss: Floats  # [branch] likewise; 0 on the stem, which is pure birth
    missing: Floats  # [species] the share of its genes that the annotation lacks
    origin: Floats  # [branch] the chance that a family starts at its top
    class_duplication: Floats  # [class] multiplier
    class_loss: Floats  # [class] multiplier
    class_weight: Floats  # [class] its share of the observed families
    class_log_pass: Floats  # [class] log of the chance to pass the observation filter, over origins
    clock_length: Floats  # [branch] substitutions per site at a pace of 1, the stem included
    clock_shape: float  # of the gamma law around the clock
    clock_weight: float  # the chance that an edge follows the clock; 0 switches it off
    free_length: float  # the mean length, at a pace of 1, of the edges that do not
    trait_mean: Floats  # [trait]
    trait_sd: Floats  # [trait]
    burst_share: Floats = _NO_BURSTS  # of the edges under [(a duplication, a speciation)], with the clock on
