"""Reversible substitution with four gamma rates across sites: LG for protein, GTR for DNA."""

import math

import numpy as np
from scipy.special import gammainc, gammaincinv

from reconcile.arrays import Floats
from reconcile.compiled import kernel
from reconcile.model.matrices import LG_EXCHANGEABILITIES, LG_FREQUENCIES
from reconcile.model.parameters import LOG_EXCHANGEABILITIES, LOG_FREQUENCIES

CATEGORIES = 4
SUBSTITUTION_MODELS = {"auto": (4, 20), "LG+G4": (20,), "GTR+G4": (4,)}  # the states that each suits

_LOG_SHAPES = np.linspace(math.log(0.02), math.log(1000.0), 2048)


def _tabulate_log_rates() -> Floats:
    shapes = np.exp(_LOG_SHAPES)[:, None]
    bounds = gammaincinv(shapes, np.linspace(0.0, 1.0, CATEGORIES + 1))
    return np.log(CATEGORIES * np.diff(gammainc(shapes + 1.0, bounds)))


_LOG_RATES = _tabulate_log_rates()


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
def substitution_model(states: int, traits: Floats) -> tuple[Floats, Floats]:
    """A family's symmetric exchangeabilities and its stationary frequencies."""
    if states == 20:
        return LG_EXCHANGEABILITIES.copy(), LG_FREQUENCIES.copy()
    exchangeabilities = np.zeros((4, 4))
    frequencies = np.ones(4)
    trait = LOG_EXCHANGEABILITIES + 0
    for first in range(3):
        frequencies[first] = math.exp(traits[LOG_FREQUENCIES + first])
        for second in range(first + 1, 4):
            rate = math.exp(traits[trait]) if first < 2 else 1.0
            exchangeabilities[first, second] = exchangeabilities[second, first] = rate
            trait += 1
    total = frequencies[0] + frequencies[1] + frequencies[2] + frequencies[3]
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
