"""The pruning step beside the obvious loop, on 320 sites: python benchmarks/pruning.py

Both join two messages and carry the result across an edge. Ours also rescales it and works out the
edge's decay, while the obvious loop is handed its transition matrices.
"""

import time

import numpy as np
from numba import njit
from scipy.linalg import expm

from reconcile.family.generators import follow_traits
from reconcile.model.matrices import MATRICES
from reconcile.model.parameters import GAMMA
from reconcile.model.substitution import CATEGORIES, gamma_rates, nucleotide_model, rate_matrix
from reconcile.sequences.likelihood import empty_partials
from reconcile.sequences.pruning import GENE, cross, silence
from reconcile.sequences.sites import lay_out
from reconcile.sequences.spectrum import BASIS_ROWS, Spectrum, decompose
from reconcile.sequences.vectors import LANES

SITES, LENGTH, REPEATS = 320, 0.1, 2000


@njit
def obvious(matrices, category, left, right, message, repeats):
    for _ in range(repeats):
        for site in range(len(message)):
            for state in range(message.shape[1]):
                total = 0.0
                for below in range(message.shape[1]):
                    total += matrices[category[site], state, below] * left[site, below] * right[site, below]
                message[site, state] = total


@njit
def ours(buffers, sites, spectrum, left, right, slot, repeats):
    for _ in range(repeats):
        cross(buffers, sites, spectrum, (left, right), LENGTH, slot)


def microseconds(step, *arguments) -> float:
    times = []
    for _ in range(8):
        began = time.thread_time()
        step(*arguments, REPEATS)
        times.append(time.thread_time() - began)
    return min(times) / REPEATS * 1e6


def compare(states: int) -> None:
    random, traits, blocks = np.random.default_rng(1), np.zeros(10), SITES // LANES
    sites = lay_out(
        (1 << random.integers(states, size=(2, SITES))).astype(np.uint32), states, np.zeros(SITES), 1
    )
    sites.category[:] = random.integers(4, size=SITES)
    rows = blocks * (states + 1)
    buffers = empty_partials(3, 4 * blocks, 4 * rows, rows).buffers
    model = MATRICES["LG"] if states == 20 else nucleotide_model(traits, GAMMA, 0)
    shapes = (1, BASIS_ROWS, states**2), (1, states * CATEGORIES)
    spectrum = Spectrum(*(np.zeros(shape, np.float32) for shape in shapes))
    decompose(*model, spectrum.basis[0])
    follow_traits(spectrum, traits, GAMMA, 0, False)
    silence(buffers, sites)
    for gene in range(2):
        ours(buffers, sites, spectrum, GENE, gene, 1 + gene, 1)
    fast = microseconds(ours, buffers, sites, spectrum, 1, 2, 3)

    slots = buffers.messages.reshape(4, blocks, states + 1, LANES)[1:].transpose(0, 1, 3, 2)
    slots = slots.reshape(3, SITES, -1).astype(np.float64)
    left, right, result = slots[..., :-1] * 2.0 ** slots[..., -1:]
    generator = rate_matrix(*model)
    matrices, message = expm(generator * LENGTH * gamma_rates(1.0)[:, None, None]), np.empty_like(left)
    slow = microseconds(obvious, matrices, sites.category, left, right, message)
    np.testing.assert_allclose(result, message, rtol=5e-3)
    print(f"{states} states: obvious {slow:.2f} µs, ours {fast:.3f} µs, {slow / fast:.1f} times as fast")


if __name__ == "__main__":
    compare(20)
    compare(4)
