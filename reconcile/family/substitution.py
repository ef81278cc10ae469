"""Updates of the traits that every site's likelihood depends on, given the sites' categories."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel
from reconcile.family.generators import follow_traits
from reconcile.family.lengths import trait_log_density
from reconcile.family.state import Family
from reconcile.history.prior import Prior
from reconcile.model.draws import accept, jump
from reconcile.model.parameters import (
    LOG_EXCHANGEABILITIES,
    LOG_FREQUENCIES,
    LOG_GAMMA_SHAPE,
    LOG_PACE,
    LOG_POSITION_RATES,
    NUCLEOTIDE_TRAITS,
    POSITION_TRAITS,
)
from reconcile.model.substitution import is_free, positions_of
from reconcile.sequences.likelihood import Partials, whole_log_likelihood
from reconcile.sequences.spectrum import FREQUENCIES

_NUCLEOTIDE_TRIES = 4


@inline
def lone_log_likelihood(family: Family, position: int) -> float:
    total = 0.0
    for state in range(family.sites.states):
        count = family.letters.lone[position, state]
        if count > 0.0:
            total += count * math.log(family.spectrum.basis[position, FREQUENCIES, state])
    return total


@inline
def _nucleotide_traits(scheme: int, random: Generator) -> tuple[int, int]:
    """One of the six exchangeabilities or four frequencies. That of reference moves all the others."""
    while True:
        first = LOG_EXCHANGEABILITIES + int(10 * random.random())
        end = first + 1
        if first == NUCLEOTIDE_TRAITS:
            first, end = LOG_EXCHANGEABILITIES, LOG_FREQUENCIES
        elif first > NUCLEOTIDE_TRAITS:
            first, end = LOG_FREQUENCIES, NUCLEOTIDE_TRAITS
        if is_free(first, scheme):
            return first, end


@inline
def _shift(traits: Floats, prior: Prior, first: int, end: int, evidence: float, random: Generator) -> float:
    """Move some traits by one step, and return the change in their log prior."""
    step, change = jump(1.0 / math.sqrt(evidence + prior.trait_sd[first] ** -2), random), 0.0
    for trait in range(first, end):
        change -= trait_log_density(prior, trait, traits[trait])
        traits[trait] += step
        change += trait_log_density(prior, trait, traits[trait])
    return change


@inline
def _evidence(changes: float, random: Generator) -> float:
    """A step may depend on the data but not on what it changes, so the lengths cannot size it."""
    return changes * math.exp(3.0 * random.random() - 2.2)


@kernel
def update_traits(family: Family, partials: Partials, prior: Prior, logs: Floats, random: Generator) -> None:
    """`logs` holds each column's log likelihood."""
    traits, positions = family.history.traits, positions_of(family.history.traits)
    current = np.zeros(3)  # by codon position
    for column in range(len(logs)):
        current[family.sites.part[column] if positions > 1 else 0] += logs[column]
    for attempt in range(2 if positions > 1 else 1):
        trait = LOG_POSITION_RATES + int(2 * random.random()) if attempt else LOG_PACE + 0
        _try_speed(family, partials, prior, trait, current, random)
    for attempt in range(1 + (_NUCLEOTIDE_TRIES if len(traits) >= NUCLEOTIDE_TRAITS else 0)):
        first, end = _nucleotide_traits(prior.scheme, random) if attempt else (LOG_GAMMA_SHAPE, 2)
        if is_free(first, prior.scheme):
            _try_by_position(family, partials, prior, first, end, current, random)


@kernel
def _try_speed(
    family: Family, partials: Partials, prior: Prior, trait: int, current: Floats, random: Generator
) -> None:
    """Move the pace together with every length, or one codon position's rate against the others'."""
    tree, traits, positions = family.history.tree, family.history.traits, positions_of(family.history.traits)
    old, changes, before = traits[trait], 0.0, 0.0
    for position in range(positions):
        changes, before = changes + family.letters.evidence[position, 1], before + current[position]
    evidence = _evidence(changes if trait == LOG_PACE else 0.25 * changes, random)
    log_ratio = _shift(traits, prior, trait, trait + 1, evidence, random)
    stretch = math.exp(traits[trait] - old) if trait == LOG_PACE else 1.0
    for position in range(0 if trait == LOG_PACE else positions):
        follow_traits(family.spectrum, traits, prior.scheme, position + 0, position < 0)
    likelihood = whole_log_likelihood(partials, family.sites, family.spectrum, tree, stretch)
    if accept(log_ratio + likelihood - before, random):
        for position in range(positions):
            current[position] = _position_log(family, partials, position + 0, likelihood)
        for node in range(len(tree.length)):
            tree.length[node] *= stretch
    else:
        traits[trait] = old
        for position in range(0 if trait == LOG_PACE else positions):
            follow_traits(family.spectrum, traits, prior.scheme, position + 0, position < 0)


@inline
def _position_log(family: Family, partials: Partials, position: int, whole: float) -> float:
    if positions_of(family.history.traits) == 1:
        return whole
    return partials.buffers.part_logs[position] if family.letters.evidence[position, 0] else 0.0


@kernel
def _try_by_position(
    family: Family, partials: Partials, prior: Prior, first: int, end: int, current: Floats, random: Generator
) -> None:
    """Given the tree, codon positions are independent: one pass tests a step of each."""
    traits, positions = family.history.traits, positions_of(family.history.traits)
    old, log_ratios = np.empty(len(traits)), np.empty(3)
    for trait in range(len(traits)):
        old[trait] = traits[trait]
    for position in range(positions):
        offset, evidence = position * POSITION_TRAITS, _evidence(family.letters.evidence[position, 1], random)
        if first == LOG_GAMMA_SHAPE:
            evidence = min(evidence, 0.6 * family.letters.evidence[position, 0])
        else:
            evidence *= 0.4
        log_ratios[position] = _shift(traits, prior, offset + first, offset + end, evidence, random)
        log_ratios[position] -= current[position] + lone_log_likelihood(family, position + 0)
        follow_traits(family.spectrum, traits, prior.scheme, position + 0, first != LOG_GAMMA_SHAPE)
    whole = whole_log_likelihood(partials, family.sites, family.spectrum, family.history.tree, 1.0)
    for position in range(positions):
        likelihood = _position_log(family, partials, position + 0, whole)
        if accept(log_ratios[position] + likelihood + lone_log_likelihood(family, position + 0), random):
            current[position] = likelihood
        else:
            for trait in range(position * POSITION_TRAITS + first, position * POSITION_TRAITS + end):
                traits[trait] = old[trait]
            follow_traits(family.spectrum, traits, prior.scheme, position + 0, first != LOG_GAMMA_SHAPE)
