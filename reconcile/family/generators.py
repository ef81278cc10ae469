"""A family's own spectrum, from its traits and the genome's profiles."""

import numpy as np

from reconcile.arrays import Floats
from reconcile.compiled import kernel
from reconcile.family.state import Family, Held
from reconcile.history.prior import Prior
from reconcile.model.parameters import COUNTED, PROTEIN_TRAITS
from reconcile.model.substitution import CATEGORIES, category_rates, nucleotide_model, positions_of
from reconcile.sequences.spectrum import BASIS_ROWS, EIGENVALUES, FREQUENCIES, GENERATOR, Spectrum, decompose

_SLOWEST = 1e-9  # a lower rate changes nothing, but would bring slow denormal numbers


@kernel
def spectrum_of(traits: Floats, counted: Floats, prior: Prior) -> Spectrum:
    """`counted` holds the family's own frequencies."""
    states, basis = len(counted), prior.profile_basis
    if states == 4 or prior.scheme & COUNTED:
        basis = np.zeros((positions_of(traits), BASIS_ROWS, states * states), np.float32)
    spectrum = Spectrum(basis, np.zeros((len(basis), states * CATEGORIES), np.float32))
    if states == 20 and prior.scheme & COUNTED:
        given, exchangeabilities = prior.profile_basis[0], np.empty((states, states))
        for origin in range(states):
            for target in range(states):
                rate = given[GENERATOR, origin * states + target] / given[FREQUENCIES, target]
                exchangeabilities[origin, target] = 0.0 if origin == target else rate
        decompose(exchangeabilities, counted, basis[0])
    for position in range(positions_of(traits)):
        follow_traits(spectrum, traits, prior.scheme, position + 0, states == 4)
    return spectrum


@kernel
def follow_traits(spectrum: Spectrum, traits: Floats, scheme: int, position: int, matrix: bool) -> None:
    """Set a codon position's rates, and with `matrix` its nucleotide model. Profiles all share position 0."""
    if matrix:
        exchangeabilities, frequencies = nucleotide_model(traits, scheme, position)
        decompose(exchangeabilities, frequencies, spectrum.basis[position])
    rates = category_rates(traits, scheme, position)
    for part in range(position, len(spectrum.basis) if len(traits) == PROTEIN_TRAITS else position + 1):
        for mode in range(spectrum.decay.shape[1] // CATEGORIES - 1):
            for category in range(CATEGORIES):
                decay = spectrum.basis[part, EIGENVALUES, mode] * max(rates[category], _SLOWEST)
                spectrum.decay[part, mode * CATEGORIES + category] = decay


@kernel
def under(held: Held, prior: Prior) -> Family:
    spectrum = spectrum_of(held.history.traits, held.letters.frequencies, prior)
    return Family(held.history, held.sites, held.letters, held.gene_sets, spectrum, np.zeros(2))
