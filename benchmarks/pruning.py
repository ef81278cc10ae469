"""The pruning step beside the obvious loop, on 320 sites: python benchmarks/pruning.py

Both join two messages and carry the result across an edge. Ours also rescales it and works out the
edge's decay, while the obvious loop is handed its transition matrices.
"""

import time

import numpy as np
from numba import njit
from scipy.linalg import expm

from reconcile.model.parameters import TRAITS
from reconcile.model.substitution import gamma_rates, rate_matrix, substitution_model
from reconcile.sequences.likelihood import empty_partials
from reconcile.sequences.pruning import GENE, cross, silence
from reconcile.sequences.sites import lay_out, spectrum_of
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
    random, traits, blocks = np.random.default_rng(1), np.zeros(TRAITS), SITES // LANES
    sites = lay_out((1 << random.integers(states, size=(2, SITES))).astype(np.uint32), states)
    sites.category[:] = random.integers(4, size=SITES)
    rows = blocks * (states + 1)
    buffers, spectrum = empty_partials(3, 4 * blocks, 4 * rows, rows).buffers, spectrum_of(states, traits)
    silence(buffers, sites)
    for gene in range(2):
        ours(buffers, sites, spectrum, GENE, gene, 1 + gene, 1)
    fast = microseconds(ours, buffers, sites, spectrum, 1, 2, 3)

    slots = buffers.messages.reshape(4, blocks, states + 1, LANES)[1:].transpose(0, 1, 3, 2)
    slots = slots.reshape(3, SITES, -1).astype(np.float64)
    left, right, result = slots[..., :-1] * 2.0 ** slots[..., -1:]
    generator = rate_matrix(*substitution_model(states, traits))
    matrices, message = expm(generator * LENGTH * gamma_rates(1.0)[:, None, None]), np.empty_like(left)
    slow = microseconds(obvious, matrices, sites.category, left, right, message)
    np.testing.assert_allclose(result, message, rtol=5e-3)
    print(f"{states} states: obvious {slow:.2f} µs, ours {fast:.3f} µs, {slow / fast:.1f} times as fast")


if __name__ == "__main__":
    compare(20)
    compare(4)
