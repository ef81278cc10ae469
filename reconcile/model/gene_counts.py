"""The chance that a family's number of genes lies between two limits.

A lineage that enters a branch has the generating function E + U(z) for its observed genes, with
U = p u / (1 - q u), and u the same function at the branch's bottom. The chance of a range of sizes
is a contour integral of U, so it costs a few complex points a branch, whatever the limits are.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel, lean
from reconcile.model.birth_death import branch_factors
from reconcile.trees.species import SpeciesTree

Complexes = NDArray[np.complex128]

RAREST = 1e-5  # the floor on the share of surviving families that pass: below it the sums are noise
_HEADROOM = 20.0  # an upper limit this many times the mean size cuts off nothing
_EULER_TERMS = 14


class Window(NamedTuple):
    """P(min_genes <= size <= max_genes) = Σ Re(weight · U(point)).

    The first `lower` points take away the small families. The others sum those up to `max_genes`,
    and give way to 1 - E where that limit is out of reach.
    """

    points: Complexes
    weights: Complexes
    lower: int
    max_genes: int


class Generating(NamedTuple):
    """Room for one rate class's generating function."""

    factors: Floats  # [branch, (p, q, E, mean genes)]
    top: Floats  # [branch, (real, imaginary), point] U
    chance: Floats  # [branch] of a size within the limits, for a family that starts there
    scratch: Floats  # [2, (real, imaginary), point]


def size_window(min_genes: int, max_genes: int, species: int) -> Window:
    small, small_weights = _cumulative_rule(min_genes - 1, species)
    large, large_weights = _cumulative_rule(max_genes, species)
    return Window(
        np.concatenate([small, large]), np.concatenate([-small_weights, large_weights]), len(small), max_genes
    )


def _cumulative_rule(size: int, species: int) -> tuple[Complexes, Complexes]:
    """Points and weights that sum a series' coefficients up to `size`, from the upper half of a circle."""
    if size == 0:
        return np.zeros(0, complex), np.zeros(0, complex)
    # Near one gene a species the law of sizes has sharp peaks, which take more points to resolve.
    budget = 64 if size < 4 * species else 16
    count = size // 2 + 1
    if count <= budget or size < 1.5 * species:  # a Fourier transform, exact but for an alias of 1e-8
        points = np.exp((math.log(1e-8) / 2 + 1j * np.pi * (np.arange(count) + 0.5)) / count)
        powers = points[:, None] ** -np.arange(1, size + 1, dtype=complex)
        return points, powers.mean(axis=1) * (size / count)
    # The same integral as an alternating series, cut short by Euler's summation.
    points = np.exp((-6.0 + 1j * np.pi * (np.arange(budget) + 0.5)) / (size + 0.5))
    weights = points**-size / (1.0 - points)
    binomial = np.array([math.comb(_EULER_TERMS, term) for term in range(_EULER_TERMS + 1)])
    weights[-_EULER_TERMS:] *= 1.0 - np.cumsum(binomial)[:-1] / binomial.sum()
    return points, np.asarray(weights / (weights @ points).real, complex)


def generating_room(branches: int, window: Window) -> Generating:
    row = (2, len(window.points))
    return Generating(
        np.zeros((branches, 4)), np.zeros((branches, *row)), np.zeros(branches), np.zeros((2, *row))
    )


# The loops over points are vectorised only while real and imaginary parts lie apart, and no loop sums.


@inline
def at(table: Floats, row: int, point: int) -> complex:
    return complex(table[row, 0, point], table[row, 1, point])


@inline
def put(table: Floats, row: int, point: int, value: complex) -> None:
    table[row, 0, point], table[row, 1, point] = value.real, value.imag


@inline
def affine(value: complex, factor: float, shift: float) -> complex:
    """`value * factor + shift`, for which numba would first make both complex."""
    return complex(value.real * factor + shift, value.imag * factor)


@inline
def sum_of(table: Floats, row: int, points: int) -> complex:
    """Four sums at a time, in an order that is the same on any processor."""
    even = odd = 0j
    for pair in range(points // 2):
        even, odd = even + at(table, row, 2 * pair), odd + at(table, row, 2 * pair + 1)
    return even + odd + (at(table, row, points - 1) if points % 2 else 0j)


@lean
def fill_generating(
    species: SpeciesTree,
    missing: Floats,
    window: Window,
    rates: Floats,
    multipliers: Floats,
    room: Generating,
) -> int:
    """Fill `room` for one class, and return how many of the window's points that took.

    `rates` is [(duplication, loss), branch], and `multipliers` holds the class's two.
    """
    factors, top, chance, scratch = room
    largest = 0.0
    for branch in range(len(chance)):
        left, right = species.children[branch, 0], species.children[branch, 1]
        doomed = missing[branch] if left < 0 else factors[left, 2] * factors[right, 2]
        entry, duplication, extinction = branch_factors(
            rates[0, branch] * multipliers[0], rates[1, branch] * multipliers[1], doomed
        )
        lone = max(1.0 - 0.5 * duplication * (1.0 - doomed), 1e-16)
        mean = entry / (lone * lone) * (1.0 - doomed if left < 0 else factors[left, 3] + factors[right, 3])
        factors[branch, 0], factors[branch, 1] = entry, 0.5 * duplication
        factors[branch, 2], factors[branch, 3] = extinction, mean
        largest = max(largest, mean / max(1.0 - extinction, 1e-14))

    unbounded = _HEADROOM * largest < window.max_genes
    points = window.lower if unbounded else len(window.points)
    for branch in range(len(chance)):
        left, right = species.children[branch, 0], species.children[branch, 1]
        survival = max(1.0 - factors[branch, 2], 1e-14)
        if left < 0:
            seen = 1.0 - missing[branch]
            for point in range(points):
                put(scratch, 0, point, affine(window.points[point], seen, 0.0))
        else:
            left_lost, right_lost = factors[left, 2], factors[right, 2]
            for point in range(points):
                one, other = at(top, left, point), at(top, right, point)
                put(scratch, 0, point, one * affine(other, 1.0, right_lost) + affine(other, left_lost, 0.0))
        entry, duplication = factors[branch, 0], factors[branch, 1]
        for point in range(points):
            below = at(scratch, 0, point)
            divisor = affine(below, -duplication, 1.0)
            scale = entry / (divisor.real * divisor.real + divisor.imag * divisor.imag)
            value = affine(below * divisor.conjugate(), scale, 0.0)
            put(top, branch, point, value)
            scratch[1, 0, point] = (value * window.weights[point]).real
        total = sum_of(scratch, 1, points).real + (survival if unbounded else 0.0)
        chance[branch] = max(total, RAREST * survival)
    return points


@kernel
def size_chances(
    species: SpeciesTree,
    missing: Floats,
    window: Window,
    rates: Floats,
    multipliers: Floats,
    room: Generating,
) -> tuple[Floats, Floats, Floats]:
    """For every class: chances [class, branch], factors [class, branch, (p, q, E)], and points used."""
    classes, branches = len(multipliers), len(room.chance)
    chances, factors, used = (
        np.empty((classes, branches)),
        np.empty((classes, branches, 3)),
        np.empty(classes),
    )
    for rate_class in range(classes):
        used[rate_class] = fill_generating(species, missing, window, rates, multipliers[rate_class], room)
        for branch in range(branches):
            chances[rate_class, branch] = room.chance[branch]
            for column in range(3):
                factors[rate_class, branch, column] = room.factors[branch, column]
    return chances, factors, used
