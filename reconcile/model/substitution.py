"""Reversible substitution, with four gamma rates across sites.

An alignment's sites fall into *parts*, each with a generator of its own: a protein's profiles, or the
three codon positions. Any other alignment is one part. Every generator makes one substitution per unit of
length, before the site's rate.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, gammaincinv

from reconcile.arrays import Flags, Floats, Indices, Masks
from reconcile.compiled import inline, kernel
from reconcile.model.parameters import (
    COUNTED,
    GAMMA,
    LOG_EXCHANGEABILITIES,
    LOG_FREQUENCIES,
    LOG_GAMMA_SHAPE,
    LOG_PACE,
    LOG_POSITION_RATES,
    ONE_RATIO,
    POSITION_TRAITS,
    PROTEIN_TRAITS,
    TRAITS,
    Parameters,
)

CATEGORIES = 4
LOG_TRANSITIONS = LOG_EXCHANGEABILITIES + 1

_LOG_SHAPES = np.linspace(math.log(0.02), math.log(1000.0), 2048)


def _tabulate_log_rates() -> Floats:
    shapes = np.exp(_LOG_SHAPES)[:, None]
    bounds = gammaincinv(shapes, np.linspace(0.0, 1.0, CATEGORIES + 1))
    return np.log(CATEGORIES * np.diff(gammainc(shapes + 1.0, bounds)))


_LOG_RATES = _tabulate_log_rates()


@inline
def positions_of(traits: Floats) -> int:
    """How many codon positions have traits of their own."""
    return 3 if len(traits) == TRAITS else 1


@inline
def is_free(trait: int, scheme: int) -> bool:
    """Whether the model samples this trait. The others stay as they start, and tell the master nothing."""
    if trait == LOG_PACE or trait >= LOG_POSITION_RATES:
        return True
    kind = 1 + (trait - 1) % POSITION_TRAITS
    if kind == LOG_GAMMA_SHAPE:
        return scheme & GAMMA != 0
    if kind >= LOG_FREQUENCIES:
        return scheme & COUNTED == 0
    return kind == LOG_TRANSITIONS or scheme & ONE_RATIO == 0


@kernel
def gamma_rates(shape: float) -> Floats:
    """The mean rate in each quarter of a gamma law of mean 1. Shapes are held to 0.02 to 1000."""
    place = (math.log(shape) - _LOG_SHAPES[0]) / (_LOG_SHAPES[1] - _LOG_SHAPES[0])
    place = min(max(place, 0.0), len(_LOG_SHAPES) - 1.000001)
    row = int(place)
    rates = np.empty(CATEGORIES)
    for category in range(CATEGORIES):
        below, above = _LOG_RATES[row, category], _LOG_RATES[row + 1, category]
        rates[category] = math.exp(below + (place - row) * (above - below))
    return rates


@kernel
def category_rates(traits: Floats, scheme: int, position: int) -> Floats:
    """The rates at a codon position, which is 0 where they are not told apart. Their mean over all is 1."""
    rates, speed = gamma_rates(math.exp(traits[LOG_GAMMA_SHAPE + position * POSITION_TRAITS])), 1.0
    if len(traits) == TRAITS:
        speeds = 1.0, math.exp(traits[LOG_POSITION_RATES]), math.exp(traits[LOG_POSITION_RATES + 1])
        speed = 3.0 * speeds[position] / (speeds[0] + speeds[1] + speeds[2])
    for category in range(CATEGORIES):
        rates[category] = speed * rates[category] if scheme & GAMMA else speed
    return rates


@kernel
def nucleotide_model(traits: Floats, scheme: int, position: int) -> tuple[Floats, Floats]:
    """The symmetric exchangeabilities and the stationary frequencies at a codon position."""
    exchangeabilities, frequencies = np.zeros((4, 4)), np.empty(4)
    offset, total = position * POSITION_TRAITS, 0.0
    trait = offset + LOG_EXCHANGEABILITIES
    for first in range(4):
        frequencies[first] = math.exp(traits[offset + LOG_FREQUENCIES + first]) if first < 3 else 1.0
        total += frequencies[first]
        for second in range(first + 1, 4):
            log_rate = traits[trait] if first < 2 else 0.0
            if scheme & ONE_RATIO:
                log_rate = traits[offset + LOG_TRANSITIONS] if second == first + 2 else 0.0
            exchangeabilities[first, second] = exchangeabilities[second, first] = math.exp(log_rate)
            trait += 1
    for state in range(4):
        frequencies[state] /= total
    return exchangeabilities, frequencies


@kernel
def rate_matrix(exchangeabilities: Floats, frequencies: Floats) -> Floats:
    """The generator, scaled to one substitution per unit of length."""
    states = len(frequencies)
    flow = 0.0
    for origin in range(states):
        for target in range(states):
            flow += frequencies[origin] * exchangeabilities[origin, target] * frequencies[target]
    rates = np.zeros((states, states))
    for origin in range(states):
        for target in range(states):
            if target != origin:
                rates[origin, target] = exchangeabilities[origin, target] * frequencies[target] / flow
                rates[origin, origin] -= rates[origin, target]
    return rates


def state_counts(residues: Masks, states: int) -> NDArray:
    """[state, column]: the unambiguous residues."""
    return np.array([np.count_nonzero(residues == 1 << state, axis=0) for state in range(states)])


def counted_frequencies(residues: Masks, states: int) -> Floats:
    """The shares of the unambiguous residues. One that is absent gets a share too small to matter."""
    counts = state_counts(residues, states).sum(axis=1)
    counts = np.maximum(counts, 1e-4 * max(counts.sum(), 1.0))
    return counts / counts.sum()


def codon_positions(present: Flags) -> Indices:
    """Each column's position, by a vote of the genes that have a residue there, each read from its start.

    Counting columns would lose the frame after a gap that an aligner of nucleotides put inside a codon.
    """
    places = (np.cumsum(present, axis=1, dtype=np.int32) - 1) % 3
    votes = [(present & (places == position)).sum(axis=0) for position in range(3)]
    return np.argmax(votes, axis=0).astype(np.int32)


class PartModel(NamedTuple):
    exchangeabilities: Floats
    frequencies: Floats
    rates: Floats  # [category]


def part_models(traits: Floats, parameters: Parameters) -> list[PartModel]:
    """Of a family with these traits, whose number says what kind it is."""
    traits, scheme = traits.astype(float), int(parameters.scheme)
    if len(traits) == PROTEIN_TRAITS:
        rates = category_rates(traits, scheme, 0)
        return [PartModel(parameters.exchangeabilities, profile, rates) for profile in parameters.profiles]
    return [
        PartModel(*nucleotide_model(traits, scheme, position), category_rates(traits, scheme, position))
        for position in range(positions_of(traits))
    ]
