"""How well samples of unrooted trees mix, and whether two programs' samples agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from reconcile.run.convergence import effective_size

Split = int  # a bit for each gene on the side without gene 0
Runs = Sequence[Sequence[frozenset[Split]]]  # [run][sample], as many in each run

DEBATED = 0.05  # a split's least frequency, and that of its absence


def splits_of(parent: Sequence[int], leaves: Iterable[int]) -> frozenset[Split]:
    """`leaves` gives each gene's node."""
    below = [0] * len(parent)
    for gene, node in enumerate(leaves):
        while node >= 0:
            below[node] |= 1 << gene
            node = parent[node]
    everyone = max(below)
    sides = (genes ^ everyone if genes & 1 else genes for genes in below)
    return frozenset(side for side in sides if 1 < side.bit_count() < everyone.bit_count() - 1)


def debated(*programs: Runs) -> list[Split]:
    """The splits that are neither rare nor near certain, with each program weighing the same."""
    frequency: Counter[Split] = Counter()
    for runs in programs:
        trees = list(chain(*runs))
        for split, count in Counter(chain(*trees)).items():
            frequency[split] += count / len(trees) / len(programs)
    return sorted(split for split, share in frequency.items() if DEBATED < share < 1 - DEBATED)


def indicators(runs: Runs, splits: list[Split]) -> np.ndarray:
    """[split, run, sample]"""
    return np.array([[[split in tree for tree in run] for run in runs] for split in splits], float)


def _sizes(traces: np.ndarray) -> np.ndarray:
    """A trace that never moved is taken to mix like the slowest that did."""
    sizes = np.array([effective_size(trace) for trace in traces])
    moved = np.isfinite(sizes)
    return np.where(moved, sizes, sizes[moved].min() if moved.any() else 1.0)


def split_ess(held: np.ndarray) -> float:
    """The number of independent trees that give the splits' frequencies the same summed squared error."""
    variance = held.var(axis=(1, 2))
    return variance.sum() / (variance / _sizes(held)).sum() if variance.any() else 1.0


def distance_ess(runs: Runs, references: list[frozenset[Split]]) -> float:
    """The median effective size of the Robinson-Foulds distance to a fixed tree."""
    distances = [[[len(tree ^ reference) for tree in run] for run in runs] for reference in references]
    return float(np.median(_sizes(np.array(distances, float))))


def agreement(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """Gaps between two programs' frequencies, and as z-scores: their root mean square should be near 1.

    A short run overrates the effective size of a split that it seldom visits, and so inflates its score.
    """
    one, other = first.mean(axis=(1, 2)), second.mean(axis=(1, 2))
    first_size, second_size = _sizes(first), _sizes(second)
    mean = (one * first_size + other * second_size) / (first_size + second_size)
    gap = np.abs(one - other)
    scores = gap / np.sqrt(mean * (1 - mean) * (1 / first_size + 1 / second_size)).clip(1e-9)
    return {
        "splits": len(gap),
        "mean_gap": gap.mean(),
        "largest_gap": gap.max(),
        "rms_z": np.sqrt(np.mean(scores**2)),
        "largest_z": scores.max(),
        "z_over_3": np.sum(scores > 3),
    }
