"""The global parameters, as rates per copy and unit of the species tree's length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.model.hyperparameters import durations
from reconcile.model.parameters import Parameters
from reconcile.trees.species import SpeciesTree


class Rates(NamedTuple):
    """Duplication or loss, in each stored draw."""

    by_branch: Floats  # [draw, branch] the mean over observed families; NaN on the stem
    by_class: Floats  # [draw, class] the mean along the species tree
    multiplier: Floats  # [class]

    @classmethod
    def of(cls, event: str, species: SpeciesTree, draws: Sequence[Parameters]) -> "Rates":
        expected, multiplier, weight = (
            np.array([getattr(draw, field) for draw in draws])
            for field in (event, f"class_{event}", "class_weight")
        )
        duration = np.append(durations(species)[:-1], np.nan)
        overall = expected[:, :-1].sum(axis=1, keepdims=True) / np.nansum(duration)
        mean_multiplier = (weight * multiplier).sum(axis=1, keepdims=True)
        return cls(expected * mean_multiplier / duration, overall * multiplier, multiplier[0])
