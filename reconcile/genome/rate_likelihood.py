"""The likelihood of duplication and loss rates given the families' counts, with its gradient."""

import math
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Floats
from reconcile.compiled import inline, kernel
from reconcile.model.gene_counts import RAREST, Generating, Window, affine, at, fill_generating, put, sum_of
from reconcile.trees.species import SpeciesTree


class Evidence(NamedTuple):
    """`Statistics`' counts, and what conditions them."""

    families: Counts
    entries: Counts
    duplications: Counts
    losses: Counts
    multipliers: Floats  # [class, (duplication, loss)]
    origin: Floats  # [class, branch] the weight of each origin's chance of a size within the limits


@kernel
def rate_log_likelihood(
    species: SpeciesTree,
    missing: Floats,
    window: Window,
    room: Generating,
    evidence: Evidence,
    rates: Floats,
    gradient: Floats,
) -> float:
    """Σ_classes Σ_branches (N log p + D log q + L log E) - families · log Σ origin · P(right size).

    Writes its derivatives by the log of each of `rates[(duplication, loss), branch]` to `gradient`.
    They come from one pass back down the tree: `by_x` is the derivative by x.
    """
    factors, top, chance, scratch = room
    branches = len(chance)
    by_extinction, by_top = np.empty(branches), np.empty(top.shape)
    gradient.fill(0.0)
    total = 0.0
    for rate_class in range(len(evidence.families)):
        families, multipliers = evidence.families[rate_class], evidence.multipliers[rate_class]
        if families == 0:
            continue
        points = fill_generating(species, missing, window, rates, multipliers, room)
        passing = 0.0
        for branch in range(branches):
            passing += evidence.origin[rate_class, branch] * chance[branch]
        total -= families * math.log(passing)

        by_extinction[-1] = 0.0
        for point in range(points):
            put(by_top, branches - 1, point, 0j)
        for branch in range(branches - 1, -1, -1):
            entry, duplication, extinction = factors[branch, 0], factors[branch, 1], factors[branch, 2]
            by_log_entry = float(evidence.entries[rate_class, branch])
            by_log_duplication = float(evidence.duplications[rate_class, branch])
            losses = evidence.losses[rate_class, branch]
            total += by_log_entry * math.log(entry)
            if by_log_duplication > 0:
                total += by_log_duplication * math.log(duplication)
            if losses > 0:
                total += losses * math.log(extinction)
                by_extinction[branch] += losses / extinction

            by_chance = -families * evidence.origin[rate_class, branch] / passing
            if chance[branch] <= RAREST * (1.0 - extinction):
                by_extinction[branch] -= RAREST * by_chance
                by_chance = 0.0
            if points == window.lower:
                by_extinction[branch] -= by_chance

            left, right = species.children[branch, 0], species.children[branch, 1]
            ratio = duplication / entry
            for point in range(points):
                by_value = at(by_top, branch, point) + affine(window.weights[point], by_chance, 0.0)
                value = at(top, branch, point)
                stretch = affine(value, ratio, 1.0)  # 1 / (1 - q u)
                put(scratch, 0, point, affine(by_value * stretch * stretch, entry, 0.0))  # by u
                by_log_value = by_value * value
                put(scratch, 1, point, complex(by_log_value.real, (by_log_value * value).real))
            sums = sum_of(scratch, 1, points)
            by_log_entry += sums.real
            by_log_duplication += ratio * sums.imag

            by_log_births, by_log_deaths, by_doomed = _through_factors(
                rates[0, branch] * multipliers[0],
                rates[1, branch] * multipliers[1],
                missing[branch] if left < 0 else factors[left, 2] * factors[right, 2],
                extinction,
                (by_log_entry, by_log_duplication, by_extinction[branch]),
            )
            gradient[0, branch] += by_log_births
            gradient[1, branch] += by_log_deaths
            if left >= 0:
                for side, (child, sister) in enumerate(((left, right), (right, left))):
                    lost = factors[sister, 2]
                    for point in range(points):
                        by_bottom = at(scratch, 0, point)
                        shared = by_bottom * at(top, sister, point)
                        put(by_top, child, point, shared + affine(by_bottom, lost, 0.0))
                        scratch[1, side, point] = shared.real
                sums = sum_of(scratch, 1, points)
                by_extinction[left] = sums.real + by_doomed * factors[right, 2]
                by_extinction[right] = sums.imag + by_doomed * factors[left, 2]
    return total


@inline
def _through_factors(
    births: float, deaths: float, doomed: float, extinction: float, by_factors: tuple[float, float, float]
) -> tuple[float, float, float]:
    """The chain rule through `branch_factors`: from (log p, log q, E) to (log a, log b, d)."""
    by_log_entry, by_log_duplication, by_extinction = by_factors
    net = min(births - deaths, 200.0)
    growth, growth_slope = 1.0, 0.5
    if abs(net) > 1e-6:
        change = math.expm1(net)
        growth, growth_slope = change / net, 1.0 + 1.0 / change - 1.0 / net
    seen = 1.0 - doomed
    scale = 1.0 / (1.0 + births * growth * seen)
    by_log_scale = 2.0 * by_log_entry + by_log_duplication + by_extinction * extinction
    gained, lost = by_log_scale * births * growth * scale, by_extinction * deaths * growth * scale
    by_net = by_log_entry + (by_log_duplication + (lost - gained) * seen) * growth_slope
    return (
        by_log_duplication - gained * seen + births * by_net,
        lost * seen - deaths * by_net,
        by_extinction * scale - lost + gained,
    )
