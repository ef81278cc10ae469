"""A leap's edge lengths, from those of the atlas's trees that are most like the patch.

An edge of both trees shifts by the difference of its mean sizes. An inner edge is drawn afresh. The root's
two edges count as one, and the share of it that the lower clade gets.
"""

import math

from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel
from reconcile.family.leaps.atlas import Atlas
from reconcile.family.leaps.patch import ABOVE, CLADE, INNER, NODE, Side
from reconcile.trees.gene import GeneTree, root_of, sister_of

_UNLIKE = 0.08  # a tree's say in an edge's length, for each end at which it has other neighbours
_INEXACT = 0.4  # and where it differs anywhere in the patch


@inline
def _normal_fit(sums: tuple[float, float, float, float], spread: float) -> tuple[float, float]:
    """The mean and sd, from the sums of weights, of their squares, and of weighted values and squares."""
    mean = sums[2] / sums[0]
    return mean, math.sqrt((sums[3] - mean * sums[2] + 4.0 * spread**2) / (sums[0] - sums[1] / sums[0] + 4.0))


@kernel
def _size_law(atlas: Atlas, side: Side, rows: int, row: int) -> tuple[float, float]:
    """A shared edge's size is only shifted, so its sd is 1."""
    patch, sums, below = side.patch, (0.0, 0.0, 0.0, 0.0), 0
    above = 1 << patch[row, ABOVE] | 1 << (row + 1 if row & 1 else row - 1) if row else 0
    for other in range(rows):
        below |= int(patch[other, ABOVE] == row) << other
    for entry in range(atlas.first[patch[row, CLADE]], atlas.first[patch[row, CLADE] + 1]):
        lacking, size = side.lacking[atlas.holder[entry]], float(atlas.size[entry])
        weight = (_UNLIKE if lacking & above else 1.0) * (_UNLIKE if lacking & below else 1.0)
        weight *= _INEXACT if lacking else 1.0
        sums = sums[0] + weight, sums[1] + weight**2, sums[2] + weight * size, sums[3] + weight * size**2
    mean, sd = _normal_fit(sums, atlas.spread)
    return mean, sd if patch[row, INNER] else 1.0


@kernel
def _share_law(atlas: Atlas, side: Side) -> tuple[float, float]:
    sums = 0.0, 0.0, 0.0, 0.0
    for tree, share in enumerate(atlas.root_share):
        if side.lacking[tree] == 0:
            sums = sums[0] + 1.0, sums[1] + 1.0, sums[2] + share, sums[3] + share**2
    return _normal_fit(sums, 0.2)


@inline
def _root_rows(side: Side) -> tuple[int, int, int]:
    """Of a patch at the root: the row that stands for the root's whole edge, the other, and the lower."""
    lower = 1 if side.patch[1, CLADE] < side.patch[2, CLADE] else 2
    whole = lower if side.patch[1, INNER] == side.patch[2, INNER] else 2 if side.patch[1, INNER] else 1
    return whole, 3 - whole, lower


@inline
def unrooted_length(tree: GeneTree, node: int) -> float:
    at_root = tree.parent[node] == root_of(tree)
    return tree.length[node] + (tree.length[sister_of(tree, node)] if at_root else 0.0)


@kernel
def standardise(atlas: Atlas, tree: GeneTree, here: Side, rows: int, scores: Floats) -> float:
    """Write each shared node's standard score. Return the log density of drawing the other lengths, and
    the Jacobian of those scores."""
    patch, log_density = here.patch, 0.0
    at_root = tree.parent[patch[0, NODE]] < 0
    _, spare, lower = _root_rows(here)
    for row in range(int(at_root), rows):
        node = patch[row, NODE] + 0
        length = unrooted_length(tree, node)
        if at_root and row == spare:
            mean, sd = _share_law(atlas, here)
            value, slope = tree.length[patch[lower, NODE]] / length, length
        else:
            mean, sd = _size_law(atlas, here, rows, row + 0)
            value = length ** (1.0 / 3.0)
            slope = value * value
        scores[node] = (value - mean) / sd
        log_density -= math.log(sd * slope) + (0.5 * scores[node] ** 2 if patch[row, INNER] else 0.0)
    return log_density


@kernel
def draw_lengths(
    atlas: Atlas, here: Side, there: Side, rows: int, scores: Floats, lengths: Floats, random: Generator
) -> float:
    """The reverse of `standardise`: write each row's length in the unrooted tree, but the root's two."""
    patch, log_density, share = there.patch, 0.0, 0.0
    at_root = there.parent[patch[0, NODE]] < 0
    whole, spare, lower = _root_rows(there)
    for row in range(int(at_root), rows):
        score = random.standard_normal() if patch[row, INNER] else scores[here.node[patch[row, CLADE]]]
        if at_root and row == spare:
            mean, sd = _share_law(atlas, there)
            share, slope = mean + sd * score, 1.0
        else:
            mean, sd = _size_law(atlas, there, rows, row + 0)
            lengths[row], slope = (mean + sd * score) ** 3, (mean + sd * score) ** 2
        log_density -= math.log(sd * slope) + (0.5 * score**2 if patch[row, INNER] else 0.0)
    if at_root:
        length = lengths[whole]
        if length <= 0.0:
            return math.nan
        lengths[lower], lengths[3 - lower] = length * share, length * (1.0 - share)
        log_density -= math.log(length)
    return log_density
