"""The global parameters, turned into the tables that every family reads."""

import math
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Singles
from reconcile.compiled import kernel
from reconcile.model.birth_death import branch_factors
from reconcile.model.clock import FEET, SPANS, edge_gamma, position_of
from reconcile.model.parameters import Parameters
from reconcile.sequences.spectrum import profile_bases
from reconcile.trees.species import SpeciesTree

# Columns of `Prior.events`. The first three are the factors of `birth_death`.
ENTRY, DUPLICATION, EXTINCTION = 0, 1, 2
LOG_ENTRY, LOG_DUPLICATION, LOG_EXTINCTION = 3, 4, 5
PASSAGE = 6  # a lone lineage runs through this branch while its sister is lost
LOG_DESCENT = 7  # the sum of log PASSAGE from the root down to this branch's bottom
LOG_ARRIVAL = 8  # the family starts on or above this branch, and runs through it as a lone lineage
LOG_FOUNDING = 9  # the part of that where it starts on this branch
_COLUMNS = 10


class Prior(NamedTuple):
    species: SpeciesTree
    events: Floats  # [class, branch, column]
    class_log_weight: Floats  # [class] its weight over its chance to pass the filter
    # [foot, span, (a, b, c)]: at length x over pace, the clock's share of the density
    # is exp(a + b log x + c x) times the free law's density.
    clock: Floats
    clock_weight: float
    free_length: float
    trait_mean: Floats
    trait_sd: Floats
    burst_share: Floats
    scheme: int
    profile_basis: Singles  # see `Spectrum`
    profile_weight: Floats


def build_prior(species: SpeciesTree, parameters: Parameters) -> Prior:
    with np.errstate(divide="ignore"):
        class_log_weight = np.log(parameters.class_weight) - parameters.class_log_pass
    return Prior(
        species,
        _event_table(species, parameters),
        class_log_weight,
        _clock_table(species, parameters),
        float(parameters.clock_weight),
        float(parameters.free_length),
        parameters.trait_mean,
        parameters.trait_sd,
        parameters.burst_share * (parameters.clock_weight > 0.0),
        int(parameters.scheme),
        profile_bases(parameters.exchangeabilities, parameters.profiles),
        parameters.profile_weight,
    )


@kernel
def _event_table(species: SpeciesTree, parameters: Parameters) -> Floats:
    branches = len(species.parent)
    table = np.zeros((len(parameters.class_weight), branches, _COLUMNS))
    for rate_class in range(len(table)):
        events = table[rate_class]
        for branch in range(branches):
            left, right = species.children[branch, 0], species.children[branch, 1]
            factors = branch_factors(
                parameters.duplication[branch] * parameters.class_duplication[rate_class],
                parameters.loss[branch] * parameters.class_loss[rate_class],
                parameters.missing[branch]
                if left < 0
                else events[left, EXTINCTION] * events[right, EXTINCTION],
            )
            for column in range(3):
                events[branch, ENTRY + column] = factors[column]
                events[branch, LOG_ENTRY + column] = math.log(factors[column])
        for branch in range(branches - 1, -1, -1):
            row, parent, sister = events[branch], species.parent[branch], species.sister[branch]
            row[LOG_FOUNDING] = math.log(max(parameters.origin[branch], 1e-300)) + row[LOG_ENTRY]
            row[LOG_ARRIVAL] = row[LOG_FOUNDING]
            if parent >= 0:
                log_passage = row[LOG_ENTRY] + events[sister, LOG_EXTINCTION]
                row[PASSAGE] = row[ENTRY] * events[sister, EXTINCTION]
                row[LOG_DESCENT] = events[parent, LOG_DESCENT] + log_passage
                row[LOG_ARRIVAL] = np.logaddexp(row[LOG_FOUNDING], events[parent, LOG_ARRIVAL] + log_passage)
    return table


@kernel
def _clock_table(species: SpeciesTree, parameters: Parameters) -> Floats:
    table = np.zeros((FEET * len(species.parent), SPANS, 3))
    if parameters.clock_weight == 0.0:
        return table
    log_weight = math.log(parameters.clock_weight * parameters.free_length)
    for foot in range(len(table)):
        lower = position_of(foot)
        for span in range(lower & 1, min(SPANS, 2 * species.depth[lower >> 1] + (lower & 1) + 1)):
            shape, rate = edge_gamma(species, parameters.clock_length, parameters.clock_shape, foot, span)
            table[foot, span, 0] = log_weight + shape * math.log(rate) - math.lgamma(shape)
            table[foot, span, 1] = shape - 1.0
            table[foot, span, 2] = 1.0 / parameters.free_length - rate
    return table
