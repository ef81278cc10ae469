"""The generating function of the families that are found in too few species.

Copies on one branch cover the union of their species, so this does not compose as gene counts do.
Instead each branch has a table [species covered - 1, lineages - 1, (real, imaginary), lane]: the
weight of so many given lineages all being observed, in so many species between them. A lane is one
rate class at one point z, and each gene weighs z. Tables stop below `min_species`, and at a few
lineages: a family with more observed copies than that in one ancestor is taken to keep all of that
ancestor's species.
"""

import math

import numpy as np

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel
from reconcile.model.gene_counts import Complexes
from reconcile.trees.species import SpeciesTree

_FEW_SPECIES, _FEW_LINEAGES = 4, 6  # many copies hardly ever miss so low a limit
_LINEAGES = 10

_CHOOSE = np.array([[math.comb(n, k) for k in range(_LINEAGES + 1)] for n in range(_LINEAGES + 1)], float)
_SMALLEST = 1e-12  # keeps powers of an extinction chance, and of its inverse, in range


@kernel
def too_few_species(
    species: SpeciesTree, missing: Floats, min_species: int, factors: Floats, points: Complexes
) -> Complexes:
    """E[z^genes; 0 < species < min_species] by [origin, lane], from factors [branch, (p, q, E), lane]."""
    branches, _, lanes = factors.shape
    result = np.zeros((branches, lanes), np.complex128)
    lineages = _FEW_LINEAGES if min_species <= _FEW_SPECIES else _LINEAGES
    sizes, bottom = np.ones(branches, np.int64), np.empty(lanes, np.complex128)
    spent = np.zeros((0, 0, 0, 0))
    tables = [spent for _ in range(branches)]
    for branch in range(branches):
        left, right = species.children[branch, 0], species.children[branch, 1]
        if left < 0:
            table = np.empty((1, lineages, 2, lanes))
        else:
            table = _speciation(tables[left], tables[right], factors[left, 2], factors[right, 2], min_species)
            tables[left] = tables[right] = spent
            _climb(table, factors[branch, 0], factors[branch, 1])
            sizes[branch] = sizes[left] + sizes[right]
        if sizes[branch] < min_species:  # then all of its families fail, and `result` holds U itself
            for lane in range(lanes):
                if left < 0:
                    bottom[lane] = points[lane] * (1.0 - missing[branch])
                else:
                    bottom[lane] = result[left, lane] * (result[right, lane] + factors[right, 2, lane])
                    bottom[lane] += result[right, lane] * factors[left, 2, lane]
            _complete(table, factors[branch], bottom)
        tables[branch] = table
        for covered in range(len(table)):
            for lane in range(lanes):
                result[branch, lane] += complex(table[covered, 0, 0, lane], table[covered, 0, 1, lane])
    return result


@kernel
def _complete(table: Floats, factors: Floats, bottom: Complexes) -> None:
    """Fill the row of a whole clade with all that the other rows leave of U^k, from u at its `bottom`."""
    for lane in range(len(bottom)):
        divisor = 1.0 - factors[1, lane] * bottom[lane]
        one = bottom[lane] * divisor.conjugate() * (factors[0, lane] / (divisor.real**2 + divisor.imag**2))
        power = one
        for count in range(table.shape[1]):
            real, imaginary = power.real, power.imag
            for row in range(len(table) - 1):
                real, imaginary = real - table[row, count, 0, lane], imaginary - table[row, count, 1, lane]
            table[-1, count, 0, lane], table[-1, count, 1, lane] = real, imaginary
            power *= one


@kernel
def _speciation(left: Floats, right: Floats, left_lost: Floats, right_lost: Floats, limit: int) -> Floats:
    """The table at a branch's bottom. Of k lineages, i are observed on the left and j on the right.

    Overwrites the daughters' tables: with each divided by its own E^i, only counting is left.
    """
    _, lineages, _, lanes = left.shape
    rows = min(len(left) + len(right), limit - 1)
    table, mixed = np.zeros((rows, lineages, 2, lanes)), np.empty((2, lanes))
    both_lost, inverse, power = np.ones(lanes), np.empty(lanes), np.empty(lanes)
    for side, lost in ((left, left_lost), (right, right_lost)):
        for lane in range(lanes):
            inverse[lane] = 1.0 / max(lost[lane], _SMALLEST)
            both_lost[lane] /= inverse[lane]
        _scale_by_powers(side, inverse, power)
        for row in range(len(side)):
            for count in range(lineages):
                for part in range(2):
                    for lane in range(lanes):
                        table[row, count, part, lane] += side[row, count, part, lane]

    for right_row in range(min(len(right), rows - 1)):
        for k in range(1, lineages + 1):
            for i in range(1, k + 1):
                mixed.fill(0.0)
                for j in range(max(k - i, 1), k + 1):
                    ways = _CHOOSE[k, i] * _CHOOSE[i, i + j - k]
                    for part in range(2):
                        for lane in range(lanes):
                            mixed[part, lane] += ways * right[right_row, j - 1, part, lane]
                for left_row in range(min(len(left), rows - 1 - right_row)):
                    _add_product(table[left_row + right_row + 1, k - 1], left[left_row, i - 1], mixed)
    _scale_by_powers(table, both_lost, power)
    return table


@kernel
def _climb(table: Floats, entry: Floats, duplication: Floats) -> None:
    """Carry a table to its branch's top: k lineages become j with weight C(j - 1, k - 1) p^k q^(j - k).

    That is a Taylor shift by q, which Horner's rule does in place.
    """
    for row in range(len(table)):
        for settled in range(table.shape[1] - 1):
            for count in range(table.shape[1] - 2, settled - 1, -1):
                for part in range(2):
                    lower, higher = table[row, count, part], table[row, count + 1, part]
                    for lane in range(len(entry)):
                        lower[lane] += duplication[lane] * higher[lane]
    _scale_by_powers(table, entry, np.empty(len(entry)))


@inline
def _add_product(total: Floats, first: Floats, second: Floats) -> None:
    for lane in range(total.shape[1]):
        total[0, lane] += first[0, lane] * second[0, lane] - first[1, lane] * second[1, lane]
    for lane in range(total.shape[1]):
        total[1, lane] += first[0, lane] * second[1, lane] + first[1, lane] * second[0, lane]


@kernel
def _scale_by_powers(table: Floats, base: Floats, power: Floats) -> None:
    """Multiply the entries for k lineages by base^k. `power` is scratch."""
    power.fill(1.0)
    for count in range(table.shape[1]):
        for lane in range(len(base)):
            power[lane] *= base[lane]
        for row in range(len(table)):
            for part in range(2):
                for lane in range(len(base)):
                    table[row, count, part, lane] *= power[lane]
