"""The simulator, which defines the model: families and their gene trees."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices
from reconcile.compiled import kernel
from reconcile.errors import InputError
from reconcile.inputs.study import Observed
from reconcile.model.birth_death import branch_factors
from reconcile.model.clock import BURST, SPANS, clock_span, edge_gamma, find_feet
from reconcile.model.parameters import (
    LOG_PACE,
    NUCLEOTIDE_TRAITS,
    PROTEIN_TRAITS,
    TRAITS,
    Parameters,
)
from reconcile.model.reconciled import Reconciled
from reconcile.trees.species import SpeciesTree

_ATTEMPTS = 100_000  # for one family, among those that survive


def simulate_trees(
    species: SpeciesTree,
    parameters: Parameters,
    observed: Observed,
    states: int,
    random: Generator,
    coding: bool = False,
) -> Iterator[Reconciled]:
    """Yield observed families without end. Gene i is in species `position[i] >> 1`.

    A family draws its class once, and then its origin and history until they pass the filter. A class
    whose families all but never pass is left out from then on.
    """
    room = np.empty((2, 2 * observed.max_genes + 2), np.int32)
    traits = slice(PROTEIN_TRAITS if states != 4 else TRAITS if coding else NUCLEOTIDE_TRAITS)
    weights = parameters.class_weight.copy()
    while weights.sum() > 0.5:
        bounds = np.cumsum(weights)
        rate_class = int(np.searchsorted(bounds, random.random() * bounds[-1], side="right"))
        origin, nodes = _passing_history(species, parameters, observed, rate_class, room, random)
        if origin < 0:
            weights[rate_class] = 0.0
            continue
        values = random.normal(parameters.trait_mean[traits], parameters.trait_sd[traits])
        parent, position = _genes_first(room[0, :nodes], room[1, :nodes], len(parameters.missing))
        length = _edge_lengths(species, parameters, parent, position, random) * math.exp(values[LOG_PACE])
        yield Reconciled(parent, length.astype(np.float32), position, origin, rate_class, values)
    raise InputError(
        f"At these rates, hardly any family has {observed.min_genes} to {observed.max_genes} genes in "
        f"{observed.min_species} or more species. Widen `observed`, or change the rates."
    )


def _genes_first(parent: Indices, position: Indices, tips: int) -> tuple[Indices, Indices]:
    """Put the genes first, by species, and then the other nodes with children before parents."""
    is_gene = (position & 1 == 1) & (position < 2 * tips)
    order = np.argsort(np.where(is_gene, position - 2 * tips, np.arange(len(parent), 0, -1)), kind="stable")
    place = np.full(len(parent) + 1, -1, np.int32)
    place[order] = np.arange(len(parent))
    return place[parent[order]], position[order]


@kernel
def _passing_history(
    species: SpeciesTree,
    parameters: Parameters,
    observed: Observed,
    rate_class: int,
    room: Indices,
    random: Generator,
) -> tuple[int, int]:
    """Return an origin, or -1, and a number of nodes. Their parents and positions go in `room[:2]`.

    Only lineages with observed genes are followed, so no time goes on the families that die out.
    """
    branches = len(species.parent)
    another, extinction, founding = np.empty(branches), np.empty(branches), np.empty(branches)
    total = 0.0
    for branch in range(branches):
        left, right = species.children[branch, 0], species.children[branch, 1]
        doomed = parameters.missing[branch] if left < 0 else extinction[left] * extinction[right]
        _, duplication, extinction[branch] = branch_factors(
            parameters.duplication[branch] * parameters.class_duplication[rate_class],
            parameters.loss[branch] * parameters.class_loss[rate_class],
            doomed,
        )
        another[branch] = 0.5 * duplication * (1.0 - doomed)
        total += parameters.origin[branch] * (1.0 - extinction[branch])
        founding[branch] = total

    last_seen = np.zeros(branches, np.int64)
    pending = np.empty((observed.max_genes + 1, 3), np.int64)  # (parent node, branch, copies at its bottom)
    for attempt in range(1, _ATTEMPTS + 1):
        origin, target = branches - 1, random.random() * total
        while origin > 0 and founding[origin - 1] > target:
            origin -= 1
        pending[0, 0], pending[0, 1], pending[0, 2] = -1, origin, 0
        waiting, nodes, genes, covered = 1, 0, 0, 0
        promised = 1  # every lineage so far ends in at least one gene
        while waiting > 0 and promised <= observed.max_genes:
            waiting -= 1
            above, branch, copies = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
            if copies == 0:  # it has just entered: the number of copies is geometric
                copies = 1
                while random.random() < another[branch] and promised <= observed.max_genes:
                    copies, promised = copies + 1, promised + 1
            left, right = species.children[branch, 0], species.children[branch, 1]
            position, share = 2 * branch + 1, 0
            if copies > 1:  # a Yule tree splits its leaves uniformly
                position, left, right = 2 * branch, branch, branch
                share = 1 + int(random.random() * (copies - 1))
            elif left >= 0:
                fate = random.random() * (1.0 - extinction[left] * extinction[right])
                only_left = (1.0 - extinction[left]) * extinction[right]
                if fate < only_left + (1.0 - extinction[right]) * extinction[left]:
                    pending[waiting, 1], pending[waiting, 2] = left if fate < only_left else right, 0
                    waiting += 1
                    continue
                promised += 1
            room[0, nodes], room[1, nodes] = above, position
            if left < 0:
                genes += 1
                covered += last_seen[branch] != attempt
                last_seen[branch] = attempt
            else:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = nodes, left, share
                pending[waiting + 1, 0], pending[waiting + 1, 1] = nodes, right
                pending[waiting + 1, 2] = copies - share if share else 0
                waiting += 2
            nodes += 1
        if waiting == 0 and genes >= observed.min_genes and covered >= observed.min_species:
            return origin, nodes
    return -1, 0


@kernel
def _edge_lengths(
    species: SpeciesTree, parameters: Parameters, parent: Indices, position: Indices, random: Generator
) -> Floats:
    """Each edge's length at a pace of 1."""
    lengths, feet = np.zeros(len(parent)), np.empty(len(parent), np.int32)
    find_feet(species, parent, position, feet)
    for node in range(len(parent) - 1):
        foot, span = feet[node] + 0, clock_span(species, position[parent[node]] + 0, position[node] + 0)
        shape, rate = 1.0, 1.0 / parameters.free_length
        if span < SPANS and random.random() < parameters.clock_weight:
            shape, rate = edge_gamma(species, parameters.clock_length, parameters.clock_shape, foot, span)
        lengths[node] = max(random.standard_gamma(shape) / rate, 1e-30)
        if (
            parameters.clock_weight > 0.0
            and random.random() < parameters.burst_share[position[parent[node]] & 1]
        ):
            lengths[node] *= BURST
    return lengths
