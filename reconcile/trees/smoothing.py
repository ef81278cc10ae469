"""Weight for the trees that a sample just missed.

A sample gives no weight to a fork that it never saw, however well that fork would fit the species tree.
So part of each doubtful edge's weight moves to its two alternatives, the more the less its support.
"""

import numpy as np

from reconcile.arrays import Floats
from reconcile.trees.clades import CladeTable
from reconcile.trees.forks import Codes

SPREAD = 0.3  # times 1 - support. Below a third, since a fork gives up weight along three edges
_SMALL = 100  # genes; in a larger family fewer edges are smoothed

# For each round, the frequency of the rarest edge, with its two forks, that gives up weight.
Smoothing = tuple[float, ...]
THOROUGH: Smoothing = (0.002, 0.002)
LIGHT: Smoothing = (0.05,)  # for a graph that is summed thousands of times


def smoothed(
    table: CladeTable, frequency: Floats, genes: Codes, rounds: Smoothing
) -> tuple[CladeTable, Floats]:
    """A larger table with the frequencies of its forks, given those of this one's."""
    for rarest in rounds:
        forks, shares = _spread(table, frequency, rarest * max(1.0, len(genes) / _SMALL))
        table = CladeTable(genes, forks)
        frequency = table.by_fork(shares)
    return table, frequency


def _spread(table: CladeTable, frequency: Floats, rarest: float) -> tuple[Codes, Floats]:
    support = table.edge_frequency(frequency)[table.joined]
    fork, side = np.nonzero((frequency[:, None] >= rarest) & (support < 1 - 1e-9))
    order = np.argsort(table.joined[fork, side], kind="stable")
    fork, side = fork[order], side[order]
    clade, support = table.joined[fork, side], support[fork, side]

    # Every pair of forks that face each other across an edge.
    first, last = (np.searchsorted(clade, table.across[clade] + step) for step in (0, 1))
    facing = (last - first) * (clade < table.across[clade])
    near = np.repeat(np.arange(len(fork)), facing)
    far = np.arange(len(near)) + np.repeat(first + facing - np.cumsum(facing), facing)
    together = frequency[fork[near]] * frequency[fork[far]] / support[near]
    near, far, together = (column[together >= rarest] for column in (near, far, together))

    moved = SPREAD * (1 - support[near]) * together
    halves = table.forks[fork[:, None], np.array([[1, 2], [0, 2], [0, 1]])[side]]
    (a, b), (c, d) = halves[near].T, halves[far].T
    alternatives = [(a, c, b + d), (b, d, a + c), (a, d, b + c), (b, c, a + d)]
    left = frequency - np.bincount(fork[np.append(near, far)], np.tile(moved, 2), len(frequency))
    forks = np.concatenate([table.forks, *map(np.column_stack, alternatives)])
    return forks, np.append(left, np.tile(moved / 2, 4))
