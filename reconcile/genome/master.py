"""One chain's global parameters, updated from the families' summed statistics."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.genome.classes import update_family_law
from reconcile.genome.clock import start_clock, update_clock
from reconcile.genome.origins import update_origins
from reconcile.genome.rates import RateSampler
from reconcile.genome.traits import update_traits
from reconcile.inputs.settings import ModelSettings
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import UNIT_LENGTH, Hyperparameters, Hyperpriors, durations
from reconcile.model.observation import Observation
from reconcile.model.parameters import LOG_GAMMA_SHAPE, LOG_PACE, TRAITS
from reconcile.model.rate_classes import class_multipliers, log_normal_weights
from reconcile.model.statistics import Statistics
from reconcile.trees.species import SpeciesTree

_CLOCK_START = 0.3  # of the warm-up. A clock from the first sweep traps trees in their starting shapes.
_SPREAD_START = 0.15  # likewise for the laws' sds, which would collapse on families that all start alike
_STEM_START = 0.9  # until the root's branches have their lengths, a long stem would take over their edges
_HURRIED_UPDATES = 8


class Master:
    """`start` replaces the dispersed starting values, with the clock already as it says."""

    # The rest of the trace lies along ridges, or near 0 for a level that the data lack.
    MONITORED = ("duplication_rate", "loss_rate", "log_length")

    def __init__(
        self,
        species: SpeciesTree,
        missing: Floats,
        observed: Observed,
        levels: ModelSettings,
        random: Generator,
        priors: Hyperpriors | None = None,
        start: Hyperparameters | None = None,
    ):
        self.levels, self.priors = levels, priors or Hyperpriors()
        self.observation = Observation(species, missing, observed, class_multipliers(levels.family_rates))
        self.state = start or self._dispersed_start(random)
        self.rates = RateSampler(self.state.rates, self.observation, levels.branch_rates, self.priors)
        self.parameters = self.state.parameters(self.observation, self.rates.chances.passing)
        self._clock_updates = 0
        self._class_shares = self.parameters.class_weight

    def update(self, statistics: Statistics, random: Generator, warmup: float) -> None:
        """`warmup` runs from 0 to 1 through the warm-up. At 1 the update leaves the posterior invariant.

        The exception is a chain whose rates are stuck, for which `RateSampler` fits its stand-in again.
        """
        state = self.state
        self.rates.update(statistics, state.origins.chances(), random, warmup)
        passing = self.rates.chances.passing
        update_origins(state.origins, statistics, passing, self.observation.can_pass, random)
        settled = warmup >= _SPREAD_START
        if self.levels.family_rates and settled:
            update_family_law(state.families, statistics.families, self.priors, random)
        starting_sds = state.traits.sd
        update_traits(state.traits, statistics.traits, self.priors, random)
        if not settled:
            state.traits.sd = np.maximum(state.traits.sd, starting_sds)
        self._class_shares = statistics.families / max(statistics.families.sum(), 1)
        if state.clock.weight > 0.0:
            hurry = warmup < 1.0 and self._clock_updates < _HURRIED_UPDATES
            update_clock(state.clock, self.observation.species, statistics, self.priors, random, hurry)
            self._clock_updates += 1
            if warmup < _STEM_START:
                state.clock.log_stem = min(state.clock.log_stem, math.log(UNIT_LENGTH))
        elif self.levels.clock and statistics.traits[LOG_PACE, 0] and warmup >= _CLOCK_START:
            start_clock(state.clock, self.observation.species, random)
        self.parameters = state.parameters(self.observation, passing)

    def trace(self) -> dict[str, float]:
        """Rates are per copy and unit of length, as geometric means over the branches and the families.

        They take the families' own classes: the data fix that product, where the law's centre can drift.
        """
        state, parameters = self.state, self.parameters
        time = durations(self.observation.species)[:-1]
        typical = np.exp(
            np.log([parameters.duplication[:-1], parameters.loss[:-1]] / time) @ time / time.sum()
        )
        duplication, loss = np.exp(self._class_shares @ np.log(self.observation.multipliers))
        clock, traits = state.clock, state.traits
        length = clock.weight * parameters.clock_length[:-1].mean() + (1 - clock.weight) * clock.free_length
        row = {
            "duplication_rate": duplication * typical[0],
            "loss_rate": loss * typical[1],
            "stem_duplication": duplication * parameters.duplication[-1],
            "stem_origin": parameters.origin[-1],
            "duplication_branch_scale": state.rates.duplication.scale,
            "loss_branch_scale": state.rates.loss.scale,
            "duplication_trust": state.rates.duplication.trust,
            "loss_trust": state.rates.loss.trust,
            "duplication_family_sd": state.families.sds[0],
            "loss_family_sd": state.families.sds[1],
            "family_freedom": state.families.freedom,
            "clock_weight": clock.weight,
            "clock_shape": clock.shape,
            "bursts_under_duplications": clock.burst_share[0],
            "bursts_under_speciations": clock.burst_share[1],
            "clock_branch_scale": clock.law.scale,
            "clock_trust": clock.law.trust,
            "free_length": clock.free_length,
            "log_length": traits.mean[LOG_PACE] + math.log(length),
            "log_pace_sd": traits.sd[LOG_PACE],
            "log_gamma_shape": traits.mean[LOG_GAMMA_SHAPE],
            "log_gamma_shape_sd": traits.sd[LOG_GAMMA_SHAPE],
        }
        return {name: float(value) for name, value in row.items()}

    def _dispersed_start(self, random: Generator) -> Hyperparameters:
        """Moderate rates, wide laws and no clock, under which a rough tree is not held in place."""
        narrow = replace(
            self.priors, log_rate=(-1.0, 0.4), log_stem_duplication=(-2.0, 0.4), trust=(0.8, 0.1)
        )
        state = Hyperparameters.draw(self.observation, self.levels, narrow, random)
        if self.levels.branch_rates:
            for law in (state.rates.duplication, state.rates.loss):
                law.scale, law.precision = random.uniform(0.3, 0.6), np.ones(len(law.effect))
                law.effect = random.normal(0.0, law.scale, len(law.effect))
        if self.levels.family_rates:
            law_of_families = state.families
            law_of_families.sds, law_of_families.freedom = random.uniform(0.4, 0.8, 2), 0.05
            law_of_families.weight = log_normal_weights(law_of_families.sds)
        state.origins.stem, state.origins.late = 1.0, random.uniform(0.05, 0.3)
        state.clock.weight, state.clock.free_length = 0.0, UNIT_LENGTH
        state.traits.mean = random.normal(self.priors.trait_centre, 0.1, TRAITS)
        state.traits.sd = 0.8 * self.priors.trait_sd
        return state
