"""The global parameters, as the master hands them to the families."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.model.matrices import LG_EXCHANGEABILITIES, LG_FREQUENCIES

# A family's traits: its own parameters, as logarithms, each under a genome-wide normal law.
LOG_PACE = 0
LOG_GAMMA_SHAPE = 1
LOG_EXCHANGEABILITIES = 2  # AC, AG, AT, CG and CT, over GT
LOG_FREQUENCIES = 7  # A, C and G, over T
POSITION_TRAITS = 9  # the second and the third codon position each have the three kinds above again
LOG_POSITION_RATES = 28  # of those two, over the first
PROTEIN_TRAITS, NUCLEOTIDE_TRAITS, TRAITS = 2, 10, 30  # how many a protein, DNA and coding DNA family has

# The bits of `Parameters.scheme`.
GAMMA = 1  # four rates across sites, and not one
COUNTED = 2  # frequencies are the family's own counts
ONE_RATIO = 4  # HKY: the AG trait is that of both transitions, over all transversions
CODONS = 8  # positions are told apart in a family that has them
LEARNED = 16  # the exchangeabilities and profiles are sampled, and not given
MIXED = 32  # sites were found to differ in their profiles

_NO_BURSTS = np.zeros(2)
_ALL_SITES = np.ones(1)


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
    scheme: int = GAMMA
    exchangeabilities: Floats = LG_EXCHANGEABILITIES  # [amino acid, amino acid]
    profiles: Floats = LG_FREQUENCIES[None]  # [profile, amino acid] stationary frequencies
    profile_weight: Floats = _ALL_SITES  # [profile] its share of the sites


def by_trait(
    pace: float, gamma_shape: float, exchangeability: float, frequency: float, rate: float
) -> Floats:
    """A value for every trait, from one for each kind."""
    return np.array([pace, *([gamma_shape] + [exchangeability] * 5 + [frequency] * 3) * 3, rate, rate])
