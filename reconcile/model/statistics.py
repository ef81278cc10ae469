"""What the families tell the master."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts
from reconcile.model.clock import FEET, SPANS
from reconcile.model.parameters import TRAITS

FIXED_POINT = float(1 << 24)  # real sums are kept as integers, so their order cannot matter


class Statistics(NamedTuple):
    """Sums over families that give the likelihood of any global parameters.

    The likelihood is the product of `birth_death`'s factors, `class_weight / exp(class_log_pass)` for
    each family, `clock`'s density for each edge, and a normal density for each trait. Sums of real
    numbers are multiplied by `FIXED_POINT`, and x is an edge's length over its family's pace,
    and over `BURST` if it is one.
    """

    families: Counts  # [class]
    origins: Counts  # [branch]
    entries: Counts  # [class, branch] N: lineages that enter and are observed, founders included
    duplications: Counts  # [class, branch] D
    losses: Counts  # [class, branch] L: lineages that enter and vanish while their sister does not
    clock_edges: Counts  # [foot, span, (count, Σ x, Σ log x)] of edges on the clock
    free_edges: Counts  # [(could not, could) follow the clock, (count, Σ x)] of the other edges
    traits: Counts  # [trait, (count, Σ value, Σ value²)]
    bursts: Counts  # [(under a duplication, a speciation), (no, yes)] edges

    @classmethod
    def zeros(cls, classes: int, branches: int) -> "Statistics":
        events = (classes, branches)
        shapes = [
            (classes,),
            (branches,),
            events,
            events,
            events,
            (FEET * branches, SPANS, 3),
            (2, 2),
            (TRAITS, 3),
            (2, 2),
        ]
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))
