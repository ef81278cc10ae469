"""Global parameters for a simulation, from the few numbers of a study file's `simulate` block."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import (
    UNIT_LENGTH,
    BranchLaw,
    FamilyLaw,
    Hyperparameters,
    Hyperpriors,
    Traits,
    log_durations,
    tip_shares,
)
from reconcile.model.observation import Observation
from reconcile.model.parameters import LOG_PACE, Parameters, by_trait
from reconcile.model.rate_classes import class_multipliers, log_normal_weights
from reconcile.trees.species import SpeciesTree

_NEVER = 1e-12  # a rate of 0, with a logarithm
_CLOCK_WEIGHT, _CLOCK_SHAPE = 0.9, 6.0
_BURST_SHARE = np.array([0.1, 0.01])
_POSITION_MEANS = (0.0, 0.0, 1.2, 0.0, 0.0, 1.2, 0.0, 0.0, 0.0)  # transitions are the faster changes
_TRAIT_MEANS = (0.0, *_POSITION_MEANS * 3, -0.5, 1.3)
_TRAIT_SDS = by_trait(0.5, 0.3, 0.2, 0.15, 0.2)


def scenario_parameters(
    species: SpeciesTree,
    missing: Floats,
    observed: Observed,
    levels: ModelSettings,
    scenario: SimulateSettings,
    random: Generator,
) -> Parameters:
    """A level that `levels` switches off has no variation."""
    observation = Observation(species, missing, observed, class_multipliers(levels.family_rates))
    state = Hyperparameters.draw(observation, levels, Hyperpriors(), random)
    if scenario.from_prior:
        return state.parameters(observation)

    log_duration, shares = log_durations(species), tip_shares(species)
    height = float(np.exp(log_duration) @ shares)

    def fixed(law: BranchLaw, root_to_tip: float) -> BranchLaw:
        effect = law.effect * (scenario.branch_sd / law.scale) if law.scale else law.effect
        return replace(law, mean=math.log(max(root_to_tip, _NEVER) / height), trust=1.0, effect=effect)

    rates, clock = state.rates, state.clock
    rates.duplication = fixed(rates.duplication, scenario.duplications)
    rates.loss = fixed(rates.loss, scenario.losses)
    rates.log_stem = math.log(max(scenario.stem_duplications, _NEVER))
    state.origins.stem, state.origins.late = 1.0 - scenario.late_origins, scenario.late_origins
    state.origins.share = state.origins.share / max(state.origins.share.sum(), _NEVER)
    if levels.family_rates:
        sds = np.full(2, max(scenario.family_sd, _NEVER))
        state.families = FamilyLaw(sds, 0.0, log_normal_weights(sds, strays=0.0))

    depth = UNIT_LENGTH * height  # from the root to a tip, at a pace of 1
    clock.law, clock.log_stem, clock.shape = fixed(clock.law, depth), math.log(0.3 * depth), _CLOCK_SHAPE
    clock.weight, clock.free_length = _CLOCK_WEIGHT * levels.clock, UNIT_LENGTH
    clock.burst_share = _BURST_SHARE * levels.clock
    state.traits = Traits(np.array(_TRAIT_MEANS), np.array(_TRAIT_SDS))
    state.traits.mean[LOG_PACE] = math.log(scenario.substitutions / depth)
    return state.parameters(observation)
