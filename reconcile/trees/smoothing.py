"""Weight for the trees that a sample just missed.

A sample gives no weight to a fork that it never saw, however well that fork would fit the species tree.
So part of each doubtful edge's weight moves to its two alternatives, the more the less its support.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.trees.clades import CladeTable
from reconcile.trees.forks import Codes

_SMALL = 100  # genes; in a larger family fewer edges are smoothed


class Smoothing(NamedTuple):
    """Shares stay below a third, since a fork gives up weight along three edges."""

    rounds: int
    spread: float = 0.3  # the share that an edge gives up in a round, times 1 - support
    rarest: float = 0.05  # the frequency of the rarest edge, with its two forks, that gives up any
    least: float = 0.0  # the share that it gives up in the first round, even if every tree has it


UNSMOOTHED = Smoothing(0)
# Chosen on simulated bootstraps by benchmarks/smoothing.py: docs/validation.md has the scores.
THOROUGH = Smoothing(1, rarest=0.002)
LIGHT = Smoothing(1)  # for a graph that is summed thousands of times


def smoothed(
    table: CladeTable, frequency: Floats, genes: Codes, smoothing: Smoothing
) -> tuple[CladeTable, Floats]:
    """A larger table with the frequencies of its forks, given those of this one's."""
    smoothing = smoothing._replace(rarest=smoothing.rarest * max(1.0, len(genes) / _SMALL))
    for _ in range(smoothing.rounds):
        forks, shares = _spread(table, frequency, smoothing)
        table, smoothing = CladeTable(genes, forks), smoothing._replace(least=0.0)
        frequency = table.by_fork(shares)
    return table, frequency


def _spread(table: CladeTable, frequency: Floats, smoothing: Smoothing) -> tuple[Codes, Floats]:
    support, rarest = table.edge_frequency(frequency), smoothing.rarest
    doubt = np.maximum(smoothing.spread * (1 - support), smoothing.least)
    fork, side = np.nonzero((frequency[:, None] >= rarest) & (doubt[table.joined] > 1e-9))
    order = np.argsort(table.joined[fork, side], kind="stable")
    fork, side = fork[order], side[order]
    clade = table.joined[fork, side]

    # Every pair of forks that face each other across an edge.
    first, last = (np.searchsorted(clade, table.across[clade] + step) for step in (0, 1))
    facing = (last - first) * (clade < table.across[clade])
    near = np.repeat(np.arange(len(fork)), facing)
    far = np.arange(len(near)) + np.repeat(first + facing - np.cumsum(facing), facing)
    together = frequency[fork[near]] * frequency[fork[far]] / support[clade[near]]
    near, far, together = (column[together >= rarest] for column in (near, far, together))

    moved = doubt[clade[near]] * together
    halves = table.forks[fork[:, None], np.array([[1, 2], [0, 2], [0, 1]])[side]]
    (a, b), (c, d) = halves[near].T, halves[far].T
    alternatives = [(a, c, b + d), (b, d, a + c), (a, d, b + c), (b, c, a + d)]
    left = frequency - np.bincount(fork[np.append(near, far)], np.tile(moved, 2), len(frequency))
    forks = np.concatenate([table.forks, *map(np.column_stack, alternatives)])
    return forks, np.append(left, np.tile(moved / 2, 4))
