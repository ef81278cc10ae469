"""The rule behind every call: the longest list, best first, whose expected share of errors is small."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reconcile.arrays import Counts, Floats
from reconcile.errors import InputError
from reconcile.model.reconciled import CERTAIN

LEVELS = CERTAIN + 1
MIN_PROBABILITY = 0.5
Levels = NDArray[np.uint16]
"""Probabilities over `CERTAIN`."""


def quantise(probability: ArrayLike) -> Levels:
    return np.rint(np.multiply(probability, CERTAIN)).astype(np.uint16)


def check_thresholds(fdr: float, min_probability: float) -> None:
    for name, value in (("The FDR", fdr), ("The minimum probability", min_probability)):
        if not 0.0 <= value <= 1.0:
            raise InputError(f"{name} is {value:g}, but must be between 0 and 1: write 5% as 0.05.")


@dataclass(frozen=True)
class Calls:
    """What is called at one threshold."""

    count: int
    level: int  # the lowest that is called; `LEVELS` where nothing is
    expected_fdr: float
    expected_recall: float

    @property
    def lowest_probability(self) -> float | None:
        return self.level / CERTAIN if self.count else None


@dataclass(frozen=True)
class Ranking:
    """All candidates of one kind in a study, by their probabilities alone."""

    histogram: Counts  # [level]
    expected_true: float  # how many are true, those that cannot be called included

    @cached_property
    def called(self) -> Counts:
        """[level] the candidates at or above it."""
        return self.histogram[::-1].cumsum()[::-1]

    @cached_property
    def q_value(self) -> Floats:
        """[level] the mean of 1 - probability over those candidates."""
        errors = (self.histogram[::-1] * np.arange(LEVELS)).cumsum()[::-1]
        return errors / (np.maximum(self.called, 1) * CERTAIN)

    def calls(self, fdr: float, min_probability: float = MIN_PROBABILITY) -> Calls:
        check_thresholds(fdr, min_probability)
        levels = np.flatnonzero(self.histogram)
        levels = levels[(levels / CERTAIN >= min_probability) & (self.q_value[levels] <= fdr)]
        return self.down_to(int(levels[0])) if len(levels) else Calls(0, LEVELS, 0.0, 0.0)

    def down_to(self, level: int) -> Calls:
        count, fdr = int(self.called[level]), float(self.q_value[level])
        recall = count * (1.0 - fdr) / self.expected_true if self.expected_true else 0.0
        return Calls(count, level, fdr, min(recall, 1.0))
