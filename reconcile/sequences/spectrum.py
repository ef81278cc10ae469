"""A substitution model in the form that the kernels use."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Singles
from reconcile.compiled import kernel
from reconcile.model.substitution import rate_matrix

# The rows of one part's basis.
FREQUENCIES = 0  # [state]
EIGENVALUES = 1  # [mode]
PROJECT = 2  # [state, mode]
RESTORE = 3  # [mode, state]
GENERATOR = 4  # [state, state]
BASIS_ROWS = 5


class Spectrum(NamedTuple):
    """P(t) = I + restore · expm1(decay t) · project, less the mode that never decays.

    Unlike exp, expm1 keeps the off-diagonal entries of a short branch in single precision.
    """

    basis: Singles  # [part, row, states²]
    decay: Singles  # [part, mode * CATEGORIES + category] eigenvalue times rate, padded to whole rows


@kernel
def decompose(exchangeabilities: Floats, frequencies: Floats, basis: Singles) -> None:
    """Write one part's `basis`."""
    states = len(frequencies)
    symmetric = rate_matrix(exchangeabilities, frequencies)
    for row in range(states):
        basis[FREQUENCIES, row] = frequencies[row]
        for column in range(states):
            basis[GENERATOR, row * states + column] = symmetric[row, column]
            symmetric[row, column] *= math.sqrt(frequencies[row] / frequencies[column])
    eigenvalues, eigenvectors = np.linalg.eigh(symmetric)  # in rising order, so the last is 0
    for mode in range(states - 1):
        basis[EIGENVALUES, mode] = eigenvalues[mode]
        for state in range(states):
            root = math.sqrt(frequencies[state])
            basis[PROJECT, state * (states - 1) + mode] = eigenvectors[state, mode] * root
            basis[RESTORE, mode * states + state] = eigenvectors[state, mode] / root


def profile_bases(exchangeabilities: Floats, profiles: Floats) -> Singles:
    """Shared, so never to be written: many priors in a row have the same profiles."""
    return _profile_bases(exchangeabilities.tobytes(), profiles.tobytes())


@lru_cache(maxsize=2)
def _profile_bases(exchangeabilities: bytes, profiles: bytes) -> Singles:
    rates, frequencies = (
        np.frombuffer(data).reshape(-1, 20).copy() for data in (exchangeabilities, profiles)
    )
    bases = np.zeros((len(frequencies), BASIS_ROWS, 400), np.float32)
    for profile, basis in zip(frequencies, bases, strict=True):
        decompose(rates, profile, basis)
    return bases
