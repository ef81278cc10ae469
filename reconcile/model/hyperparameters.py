"""Everything that the master samples, with its prior. docs/model.md gives the same in words."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from reconcile.arrays import Flags, Floats
from reconcile.inputs.settings import ModelSettings
from reconcile.model.observation import Observation, clade_sizes
from reconcile.model.parameters import TRAITS, Parameters, by_trait
from reconcile.model.rate_classes import log_normal_weights
from reconcile.trees.species import SpeciesTree

TAIL_DEGREES = 4.0  # of the Student law of branch effects
UNIT_LENGTH = 0.1  # at a pace of 1: the mean clock length, or the free length where there is no clock
PIN_SD = 0.03  # how closely the log of the mean clock length is held to that
SMALLEST_TRAIT_SD = 0.05  # a chain whose families all had one value could hardly leave it
_SHORTEST = 0.01  # of the mean length


@dataclass(frozen=True)
class Hyperpriors:
    """Pairs are the (mean, sd) of a normal law, and single numbers the scale of a half-normal one."""

    log_rate: tuple[float, float] = (-1.0, 1.5)  # events a copy, from the root to an average tip
    log_stem_duplication: tuple[float, float] = (-2.0, 1.5)
    trust: tuple[float, float] = (1.0, 0.3)
    branch_scale: float = 0.5
    family_sd: float = 1.0
    family_freedom: float = 0.1
    log_clock_shape: tuple[float, float] = (1.6, 1.0)
    log_stem_length: tuple[float, float] = (-2.0, 1.0)
    free_length: tuple[float, float] = (2.0, 0.15)  # the (shape, scale) of an inverse gamma law
    steady_edges: tuple[float, float] = (4.0, 20.0)  # each share of bursts is beta(1, this)
    trait_centre: Floats = field(default_factory=lambda: np.zeros(TRAITS))
    trait_spread: Floats = field(default_factory=lambda: by_trait(2.0, 1.5, 1.0, 0.5, 1.0))
    trait_sd: Floats = field(default_factory=lambda: by_trait(1.0, 0.5, 0.5, 0.3, 0.5))


def durations(species: SpeciesTree) -> Floats:
    """Each branch's length in the user's units, floored, and 1 where no branch has any. 0 on the stem."""
    lengths = species.length[:-1]
    mean = lengths.mean()
    return np.append(np.maximum(lengths, _SHORTEST * mean) if mean > 0 else np.ones(len(lengths)), 0.0)


def log_durations(species: SpeciesTree) -> Floats:
    """Log durations over their mean, without the stem."""
    lengths = durations(species)[:-1]
    return np.log(lengths / lengths.mean())


def tip_shares(species: SpeciesTree) -> Floats:
    """The share of the species that lie below each branch, without the stem."""
    sizes = clade_sizes(species)
    return sizes[:-1] / sizes[-1]


def log_rate_centre(species: SpeciesTree, priors: Hyperpriors) -> float:
    """The prior's centre for a branch of mean duration."""
    return priors.log_rate[0] - float(np.log(np.exp(log_durations(species)) @ tip_shares(species)))


@dataclass
class BranchLaw:
    """log value = mean + trust · log duration + effect, on every branch but the stem.

    An effect is normal with variance scale² / precision, and gamma precisions make it Student.
    """

    mean: float
    trust: float
    scale: float
    precision: Floats
    effect: Floats

    @classmethod
    def draw(cls, mean: float, branches: int, varies: bool, priors: Hyperpriors, random: Generator) -> Self:
        scale = abs(random.normal(0.0, priors.branch_scale)) if varies else 0.0
        precision = random.gamma(TAIL_DEGREES / 2, 2 / TAIL_DEGREES, branches)
        effect = scale * random.normal(size=branches) / np.sqrt(precision)
        return cls(mean, random.normal(*priors.trust) if varies else 1.0, scale, precision, effect)

    def log_values(self, log_duration: Floats) -> Floats:
        return self.mean + self.trust * log_duration + self.effect


@dataclass
class Rates:
    duplication: BranchLaw
    loss: BranchLaw
    log_stem: float

    def values(self, log_duration: Floats) -> Floats:
        """[(duplication, loss), branch]: rates times duration."""
        rates = np.zeros((2, len(log_duration) + 1))
        rates[0, :-1] = np.exp(self.duplication.log_values(log_duration))
        rates[1, :-1] = np.exp(self.loss.log_values(log_duration))
        rates[0, -1] = np.exp(self.log_stem)
        return rates


@dataclass
class Origins:
    """Families start on a branch in proportion to `stem`, or to `late` times the branch's `share`.

    All are exponential, with means 1, 1 and one over the number of branches whose families can pass.
    """

    stem: float
    late: float
    share: Floats

    @classmethod
    def draw(cls, can_pass: Flags, random: Generator) -> Self:
        allowed = can_pass[:-1]
        share = allowed * random.exponential(1.0 / max(allowed.sum(), 1), len(allowed))
        return cls(random.exponential(), random.exponential(), share)

    def chances(self) -> Floats:
        weights = np.append(self.late * self.share, self.stem)
        return weights / weights.sum()


@dataclass
class FamilyLaw:
    """Class weights are Dirichlet around a log-normal law, with concentration 1 / freedom²."""

    sds: Floats  # of the log multipliers of (duplication, loss)
    freedom: float
    weight: Floats

    @classmethod
    def draw(cls, varies: bool, priors: Hyperpriors, random: Generator) -> Self:
        if not varies:
            return cls(np.zeros(2), 0.0, np.ones(1))
        sds, freedom = np.abs(random.normal(0.0, priors.family_sd, 2)), abs(random.normal())
        freedom *= priors.family_freedom
        return cls(sds, freedom, random.dirichlet(log_normal_weights(sds) / freedom**2))


@dataclass
class Clock:
    """`law.mean` is whatever brings the mean length to `UNIT_LENGTH`: the scale is the paces' to learn."""

    law: BranchLaw
    log_stem: float
    shape: float
    weight: float
    free_length: float
    burst_share: Floats

    @classmethod
    def draw(cls, log_duration: Floats, on: bool, priors: Hyperpriors, random: Generator) -> Self:
        law = BranchLaw.draw(0.0, len(log_duration), on, priors, random)
        law.mean = random.normal(np.log(UNIT_LENGTH / np.exp(law.log_values(log_duration)).mean()), PIN_SD)
        free_length = priors.free_length[1] / random.gamma(priors.free_length[0])
        return cls(
            law,
            random.normal(*priors.log_stem_length),
            random.lognormal(*priors.log_clock_shape),
            random.random() if on else 0.0,
            free_length if on else UNIT_LENGTH,
            random.beta(1.0, priors.steady_edges) * on,
        )

    def lengths(self, log_duration: Floats) -> Floats:
        return np.exp(np.append(self.law.log_values(log_duration), self.log_stem))


@dataclass
class Traits:
    mean: Floats
    sd: Floats

    @classmethod
    def draw(cls, priors: Hyperpriors, random: Generator) -> Self:
        return cls(random.normal(priors.trait_centre, priors.trait_spread), draw_trait_sds(priors, random))


def draw_trait_sds(priors: Hyperpriors, random: Generator) -> Floats:
    """Half-normal, cut off below `SMALLEST_TRAIT_SD`."""
    beyond = ndtr(-SMALLEST_TRAIT_SD / priors.trait_sd)
    return -priors.trait_sd * ndtri(beyond * (1.0 - random.random(TRAITS)))


@dataclass
class Hyperparameters:
    rates: Rates
    origins: Origins
    families: FamilyLaw
    clock: Clock
    traits: Traits

    @classmethod
    def draw(
        cls, observation: Observation, levels: ModelSettings, priors: Hyperpriors, random: Generator
    ) -> Self:
        """A draw from the prior."""
        log_duration = log_durations(observation.species)
        means = random.normal(log_rate_centre(observation.species, priors), priors.log_rate[1], 2)
        duplication, loss = (
            BranchLaw.draw(mean, len(log_duration), levels.branch_rates, priors, random) for mean in means
        )
        return cls(
            Rates(duplication, loss, random.normal(*priors.log_stem_duplication)),
            Origins.draw(observation.can_pass, random),
            FamilyLaw.draw(levels.family_rates, priors, random),
            Clock.draw(log_duration, levels.clock, priors, random),
            Traits.draw(priors, random),
        )

    def parameters(self, observation: Observation, passing: Floats | None = None) -> Parameters:
        """What the families need of this. `passing` spares working out the filter's chances again."""
        log_duration = log_durations(observation.species)
        rates, origin = self.rates.values(log_duration), self.origins.chances()
        if passing is None:
            passing = observation.chances(rates).passing
        return Parameters(
            duplication=rates[0],
            loss=rates[1],
            missing=observation.missing,
            origin=origin,
            class_duplication=observation.multipliers[:, 0].copy(),
            class_loss=observation.multipliers[:, 1].copy(),
            class_weight=self.families.weight,
            class_log_pass=np.log(passing @ origin),
            clock_length=self.clock.lengths(log_duration),
            clock_shape=float(self.clock.shape),
            clock_weight=float(self.clock.weight),
            free_length=float(self.clock.free_length),
            trait_mean=self.traits.mean,
            trait_sd=self.traits.sd,
            burst_share=self.clock.burst_share,
        )
