"""CAT-GTR: amino acid exchangeabilities and a mixture of site profiles, for the whole genome."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from reconcile.arrays import Counts, Floats
from reconcile.inputs.substitution import Substitution
from reconcile.model.matrices import LG_EXCHANGEABILITIES, LG_FREQUENCIES, MATRICES, PAIRS, symmetric, unfold
from reconcile.model.parameters import CODONS, COUNTED, GAMMA, LEARNED, ONE_RATIO

PROFILES = 20  # where the Dirichlet process is cut off
BACKGROUND = 0.005  # the part of each profile that is LG's, since single precision cannot carry less


@dataclass(frozen=True)
class MixturePriors:
    profiles: int = PROFILES
    lg_concentration: tuple[float, float] = (0.1, 1e4)  # the bounds of a log-uniform law
    granularity: float = 10.0  # the mean of an exponential law
    profile_concentration: float = 20.0  # likewise
    centre_concentration: float = 100.0  # of the Dirichlet law of the profiles' mean, around LG's


def log_gammas(shapes: Floats, random: Generator) -> Floats:
    """Logs of gamma variables, which would themselves underflow at a small shape."""
    return np.log(random.standard_gamma(shapes + 1.0)) - random.standard_exponential(shapes.shape) / shapes


@dataclass
class Mixture:
    """Weights are Dirichlet, each of granularity / profiles: a Dirichlet process in the limit of many."""

    effects: Floats  # [pair] log exchangeability over LG's: normal, with variance 1 / `lg_concentration`
    lg_concentration: float
    weight: Floats  # [profile]
    granularity: float
    logits: Floats  # [profile, amino acid] logs of gamma variables, so that their shares are Dirichlet
    shapes: Floats  # [amino acid] of those: the profiles' concentration times their mean

    @classmethod
    def draw(cls, priors: MixturePriors, random: Generator) -> Self:
        concentration = float(np.exp(random.uniform(*np.log(priors.lg_concentration))))
        granularity = random.exponential(priors.granularity)
        centre = random.dirichlet(priors.centre_concentration * LG_FREQUENCIES)
        shapes = random.exponential(priors.profile_concentration) * centre
        return cls(
            random.normal(0.0, concentration**-0.5, len(PAIRS[0])),
            concentration,
            softmax(log_gammas(np.full(priors.profiles, granularity / priors.profiles), random)),
            granularity,
            log_gammas(np.tile(shapes, (priors.profiles, 1)), random),
            shapes,
        )

    @classmethod
    def typical(cls, random: Generator) -> Self:
        """Random, with about as much variation as real proteins have."""
        shapes = 10.0 * LG_FREQUENCIES
        logits = log_gammas(np.tile(shapes, (PROFILES, 1)), random)
        weight = random.dirichlet(np.ones(PROFILES))
        return cls(random.normal(0.0, 0.5, len(PAIRS[0])), 4.0, weight, float(PROFILES), logits, shapes)

    @classmethod
    def plain(cls, priors: MixturePriors) -> Self:
        """LG, with every site in the first profile."""
        shapes = priors.profile_concentration * LG_FREQUENCIES
        logits = np.tile(np.log(shapes), (priors.profiles, 1))
        return cls(np.zeros(len(PAIRS[0])), 10.0, np.eye(priors.profiles)[0], 1.0, logits, shapes)

    def fields(self) -> dict[str, Any]:
        """Its part of `Parameters`."""
        return {
            "exchangeabilities": LG_EXCHANGEABILITIES * np.exp(symmetric(self.effects)),
            "profiles": (1.0 - BACKGROUND) * softmax(self.logits, axis=1) + BACKGROUND * LG_FREQUENCIES,
            "profile_weight": self.weight.copy(),
        }


def given_fields(model: Substitution, states: int) -> dict[str, Any]:
    """The part of `Parameters` that the study file fixes. What is to be learned starts as LG."""
    rich = model.matrix in ("auto", "CAT-GTR")
    scheme = GAMMA * model.gamma | COUNTED * model.counted | ONE_RATIO * (model.matrix == "HKY")
    scheme |= {4: CODONS, 20: LEARNED}.get(states, 0) * rich
    matrix = unfold(model.numbers) if model.numbers else MATRICES.get(model.matrix, MATRICES["LG"])
    return {"scheme": scheme, "exchangeabilities": matrix[0], "profiles": matrix[1][None]}


def distance_from(reference: str, exchangeabilities: Floats) -> float:
    """The sd of the log ratio to a published matrix, over pairs weighted by how often LG exchanges them."""
    ratios = np.log(exchangeabilities[PAIRS] / MATRICES[reference][0][PAIRS])
    flows = (LG_EXCHANGEABILITIES * np.outer(LG_FREQUENCIES, LG_FREQUENCIES))[PAIRS]
    return float(np.sqrt(np.cov(ratios, aweights=flows, ddof=0)))


def effective_profiles(weight: Floats) -> float:
    """The number of equal weights that have the same entropy."""
    return float(np.prod(weight**-weight))


class Histories(NamedTuple):
    """Sums over sampled substitution histories, which give the likelihood of any mixture.

    With R the exchangeabilities, π a profile, and Z = π'Rπ, it is Π weight^columns · Π R^pairs times,
    for each profile, Π π^arrivals · Z^-(Σ arrivals - columns) · exp(-waiting' R π / Z).
    """

    columns: Counts  # [profile]
    arrivals: Counts  # [profile, amino acid] by a substitution, or as a column's first state
    waiting: Counts  # [profile, amino acid] length times the site's rate, times `FIXED_POINT`
    pairs: Counts  # [amino acid, amino acid] substitutions from one to the other
    examples: Counts  # [column, (arrivals, waiting), amino acid] of single columns, to start the profiles

    @classmethod
    def zeros(cls, profiles: int) -> "Histories":
        shapes = [profiles, (profiles, 20), (profiles, 20), (20, 20), (0, 2, 20)]
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))

    def plus(self, other: "Histories") -> "Histories":
        columns, arrivals, waiting, pairs = (a + b for a, b in zip(self[:-1], other[:-1], strict=True))
        return Histories(columns, arrivals, waiting, pairs, np.concatenate([self.examples, other.examples]))
