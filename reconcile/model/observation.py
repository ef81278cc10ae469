"""The chance that a family passes the user's filter, by rate class and origin."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Floats
from reconcile.inputs.study import Observed
from reconcile.model.gene_counts import RAREST, generating_room, size_chances, size_window
from reconcile.model.species_counts import too_few_species
from reconcile.trees.species import SpeciesTree

_LANES = 192  # at a time, so that the tables stay in the processor's cache


class Chances(NamedTuple):
    """Both are [class, origin]."""

    right_size: Floats  # the family's number of genes is within the limits
    passing: Floats  # and it has enough species too


def clade_sizes(species: SpeciesTree) -> Counts:
    sizes = (species.children[:, 0] < 0).astype(np.int64)
    for branch, parent in enumerate(species.parent[:-1]):
        sizes[parent] += sizes[branch]
    return sizes


class Observation:
    """A filter on one species tree. `multipliers` is [class, (duplication, loss)]."""

    def __init__(self, species: SpeciesTree, missing: Floats, observed: Observed, multipliers: Floats):
        self.species = species
        self.missing = np.array(missing, float)
        self.observed = observed
        self.multipliers = multipliers
        self.can_pass = clade_sizes(species) >= observed.min_species
        self.window = size_window(observed.min_genes, observed.max_genes, len(missing))
        self.room = generating_room(len(species.parent), self.window)
        # Each point costs far more in the limit on species, which may leave that on genes nothing to do.
        fewest = observed.min_genes if observed.min_genes > observed.min_species else 1
        self._species_window = size_window(fewest, observed.max_genes, len(missing))

    def chances(self, rates: Floats) -> Chances:
        """`rates` is [(duplication, loss), branch], times duration and before a class's multiplier."""
        model = (rates, self.multipliers, self.room)
        right_size, factors, used = size_chances(self.species, self.missing, self.window, *model)
        if self.observed.min_species <= 1:
            return Chances(right_size, right_size)
        sized = right_size
        if self._species_window.lower != self.window.lower:
            sized, _, used = size_chances(self.species, self.missing, self._species_window, *model)
        floor = RAREST * np.maximum(1.0 - factors[:, :, 2], 1e-14)
        with np.errstate(invalid="ignore", over="ignore"):  # at absurd rates the tables overflow
            too_few = np.fmax(self._too_few_species(factors, used), 0.0)
        passing = np.maximum(sized - too_few, floor)
        return Chances(right_size, passing * self.can_pass)

    def _too_few_species(self, factors: Floats, used: Floats) -> Floats:
        """The chance of the right size but too few species."""
        window = self._species_window
        points, weights = np.append(window.points, 1.0), np.append(window.weights, 1.0)
        wanted = np.arange(len(points)) < used[:, None]
        wanted[:, -1] = used == window.lower  # z = 1 stands in for an upper limit out of reach
        lane_class, lane_point = np.nonzero(wanted)
        by_branch = factors.transpose(1, 2, 0)
        terms = []
        for start in range(0, len(lane_class), _LANES):
            classes, chosen = lane_class[start : start + _LANES], lane_point[start : start + _LANES]
            values = too_few_species(
                self.species,
                self.missing,
                self.observed.min_species,
                np.take(by_branch, classes, axis=2),
                points[chosen],
            )
            terms.append((values * weights[chosen]).real)
        first_lanes = np.searchsorted(lane_class, np.arange(len(used)))
        return np.add.reduceat(np.hstack(terms), first_lanes, axis=1).T
