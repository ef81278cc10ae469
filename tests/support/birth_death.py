"""Slow twins for the law of a family's counts, from the textbook's formulas and the plain process."""

from itertools import combinations
from math import comb

import numpy as np


def passing_by_subsets(species, missing, births, deaths, observed):
    """[origin] the chance to pass, by inclusion and exclusion over sets of species and a full transform."""
    tips, size = len(missing), 4 * observed.max_genes + 4
    radius = 1e-12 ** (1 / size)
    points = radius * np.exp(2j * np.pi * np.arange(size) / size)
    window = (points[:, None] ** -np.arange(observed.min_genes, observed.max_genes + 1.0)).sum(axis=1) / size
    subsets = (chosen for count in range(observed.min_species) for chosen in combinations(range(tips), count))
    few = [[int(tip in chosen) for tip in range(tips)] for chosen in subsets]
    signs = [
        (-1) ** (observed.min_species - sum(subset))
        * comb(tips - sum(subset) - 1, observed.min_species - 1 - sum(subset))
        for subset in few
    ]
    allowed, values = np.array([(1,) * tips, *few]), []
    for branch, (left, right) in enumerate(species.children):
        if left < 0:
            below = missing[branch] + (1 - missing[branch]) * np.outer(allowed[:, branch], points)
        else:
            below = values[left] * values[right]
        net = births[branch] - deaths[branch]
        growth = np.expm1(net) / net if net else 1.0
        alpha, beta = np.array([deaths[branch], births[branch]]) * growth / (1 + births[branch] * growth)
        values.append(alpha + (1 - alpha) * (1 - beta) * below / (1 - beta * below))
    return (np.array(values) @ window).real @ np.array([1, *signs])


def live_and_die(species, missing, births, deaths, branch, random, time=0.0):
    """One lineage, event by event. Returns None if no gene is seen, else a nest of (position, *children)."""
    rate = births[branch] + deaths[branch]
    time += random.exponential(1 / rate)
    if time < 1:
        if random.random() * rate < deaths[branch]:
            return None
        position, starts = 2 * branch, [(branch, time)] * 2
    elif branch < len(missing):
        return None if random.random() < missing[branch] else (2 * branch + 1,)
    else:
        position, starts = 2 * branch + 1, [(child, 0.0) for child in species.children[branch].tolist()]
    left, right = (live_and_die(species, missing, births, deaths, on, random, at) for on, at in starts)
    return (position, *sorted([left, right])) if left and right else left or right
