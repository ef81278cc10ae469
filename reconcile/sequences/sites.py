"""An alignment laid out for the kernels, and a substitution model in the form that they use."""

import math
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Flags, Floats, Indices, Masks, Singles
from reconcile.compiled import kernel
from reconcile.model.parameters import LOG_GAMMA_SHAPE
from reconcile.model.substitution import CATEGORIES, gamma_rates, rate_matrix, substitution_model
from reconcile.sequences.vectors import LANES

_SLOWEST = 1e-9  # a lower rate changes nothing, but would bring slow denormal numbers


class Sites(NamedTuple):
    """Columns in blocks of `LANES`, with similar gaps side by side so that whole blocks can be skipped."""

    states: int
    columns: int  # before the padding
    changes: int  # the fewest substitutions on any tree
    residues: Masks  # [gene, site]
    blank: Flags  # [gene, block] holds nothing but gaps
    lone: Floats  # [state] columns with that residue and no other, which the tree cannot affect
    category: Indices  # [site] its rate category: part of a chain's state


class Spectrum(NamedTuple):
    """P(t) = I + restore · expm1(decay t) · project, less the mode that never decays.

    Unlike exp, expm1 keeps the off-diagonal entries of a short branch in single precision.
    """

    frequencies: Singles  # [state]
    project: Singles  # [state, mode]
    restore: Singles  # [mode, state]
    decay: Singles  # [mode * CATEGORIES + category] eigenvalue times rate, padded to whole rows
    eigenvalues: Singles  # [mode]


def lay_out(residues: Masks, states: int) -> Sites:
    gap = (1 << states) - 1
    present = residues != gap
    only = np.bitwise_and.reduce(residues, axis=0)
    is_lone = (present.sum(axis=0) == 1) & (np.bitwise_count(only) == 1)
    lone = np.bincount(np.bitwise_count(only[is_lone] - 1), minlength=states).astype(np.float64)

    kept = np.flatnonzero(present.any(axis=0) & ~is_lone)
    # Genes that split the columns most evenly decide the order first.
    evenness = np.argsort(-np.abs(present[:, kept].sum(axis=1) - len(kept) / 2), kind="stable")
    kept = kept[np.lexsort(present[np.ix_(evenness, kept)])]
    blocks = max(1, -(-len(kept) // LANES))
    padded = np.full((len(residues), blocks * LANES), gap, np.uint32)
    padded[:, : len(kept)] = residues[:, kept]
    blank = (padded == gap).reshape(len(residues), blocks, LANES).all(axis=2)
    seen = np.bitwise_or.reduce(np.where(np.bitwise_count(padded) == 1, padded, 0), axis=0)
    changes = int(np.bitwise_count(seen).sum() - np.count_nonzero(seen))
    return Sites(states, len(kept), changes, padded, blank, lone, np.zeros(blocks * LANES, np.int32))


def spectrum_of(states: int, traits: Floats) -> Spectrum:
    shapes = states, (states, states - 1), (states - 1, states), states * CATEGORIES, states - 1
    spectrum = Spectrum(*(np.zeros(shape, np.float32) for shape in shapes))
    decompose(spectrum, traits)
    return spectrum


@kernel
def set_rates(spectrum: Spectrum, traits: Floats) -> None:
    """Follow a change in the gamma shape alone."""
    rates = gamma_rates(math.exp(traits[LOG_GAMMA_SHAPE]))
    for mode in range(len(spectrum.eigenvalues)):
        for category in range(CATEGORIES):
            spectrum.decay[mode * CATEGORIES + category] = spectrum.eigenvalues[mode] * max(
                rates[category], _SLOWEST
            )


@kernel
def decompose(spectrum: Spectrum, traits: Floats) -> None:
    """Follow a change in any trait."""
    states = len(spectrum.frequencies)
    exchangeabilities, frequencies = substitution_model(states, traits)
    symmetric = rate_matrix(exchangeabilities, frequencies)
    for row in range(states):
        spectrum.frequencies[row] = frequencies[row]
        for column in range(states):
            symmetric[row, column] *= math.sqrt(frequencies[row] / frequencies[column])
    eigenvalues, eigenvectors = np.linalg.eigh(symmetric)  # in rising order, so the last is 0
    for mode in range(states - 1):
        spectrum.eigenvalues[mode] = eigenvalues[mode]
        for state in range(states):
            spectrum.project[state, mode] = eigenvectors[state, mode] * math.sqrt(frequencies[state])
            spectrum.restore[mode, state] = eigenvectors[state, mode] / math.sqrt(frequencies[state])
    set_rates(spectrum, traits)
