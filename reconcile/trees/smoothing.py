"""Weight for the trees that a bootstrap sample just missed.

A sample gives no weight to a fork that it never saw, however well that fork would fit the species tree.
So part of each doubtful edge's weight moves to its two alternatives, the more the less its support.
"""

import numpy as np

from reconcile.arrays import Floats
from reconcile.trees.clades import CladeTable
from reconcile.trees.forks import Codes

ROUNDS = 2
SPREAD = 0.3  # times 1 - support. Below a third, since a fork gives up weight along three edges
_RAREST = (
    0.002  # an edge with its two forks, in a family of up to `_SMALL` genes; rarer ones stay as they are
)
_SMALL = 100


def smoothed(table: CladeTable, frequency: Floats, genes: int) -> tuple[Codes, Floats]:
    """Forks with their frequencies after one round, given those of the table's. Forks may repeat."""
    rarest = _RAREST * max(1.0, genes / _SMALL)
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
