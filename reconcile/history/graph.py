"""The recursion on a clade graph: the sum over its trees, their roots and their reconciliations.

A clade has one *row* for each branch from its genes' last common species ancestor (*level* 0) upward.
Entry k of a row is the weight of the clade with k lineages at that branch's bottom:

    k = 1, level 0    a speciation, or the gene itself
    k = 1, above      the sum of the row below: the clade's own event sits lower
    k > 1             a duplication on this branch, 2q / (k - 1) Σ W(v, i) W(w, k - i)

Weights are multiplied by what it costs a lone lineage to descend from the root to the row's branch, so
that carrying one upward is a plain sum. The last row holds only that sum, rescaled to 1, and stands for
all higher branches. The clock is off.
"""

import math
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, kernel, lean
from reconcile.history.prior import DUPLICATION, EXTINCTION, LOG_DESCENT, LOG_FOUNDING, PASSAGE
from reconcile.history.recursion import EXTRA_LINEAGES, LEVELS, TOLERANCE
from reconcile.trees.clades import CladeGraph
from reconcile.trees.species import SpeciesTree


class Inside(NamedTuple):
    ancestor: Indices  # [clade] species branch
    log_scale: Floats  # [clade]
    speciation: Floats  # [clade] the factor of one
    rows: Indices  # [clade + 1] its first row
    share: Floats  # [split] its weight times its parts' scales, over its clade's scale
    base: Indices  # [split, part] the part's row at its clade's level 0, were there no last row
    start: Indices  # [row + 1] its first entry in `weight`
    fewest: Indices  # [row] the lineages of that entry
    duplication: Floats  # [row] the factor of one, before 1 / (k - 1)
    weight: Floats
    founding: Floats  # [branch] the chance that the family started at its top


@inline
def part_row(graph: CladeGraph, inside: Inside, split: int, part: int, level: int) -> int:
    return min(inside.base[split, part] + level, inside.rows[graph.parts[split, part] + 1] - 1)


@inline
def speciating_rows(graph: CladeGraph, inside: Inside, split: int) -> tuple[int, int]:
    """The rows whose first entries meet in a speciation, or -1 where the split cannot be one."""
    left, right = part_row(graph, inside, split, 0, 0), part_row(graph, inside, split, 1, 0)
    apart = left > inside.rows[graph.parts[split, 0]] and right > inside.rows[graph.parts[split, 1]]
    return (left, right) if apart and inside.fewest[left] == inside.fewest[right] == 1 else (-1, -1)


@inline
def row_sum(inside: Inside, row: int) -> float:
    total = 0.0
    for entry in range(inside.start[row], inside.start[row + 1]):
        total += inside.weight[entry]
    return total


@inline
def _share_out(graph: CladeGraph, species: SpeciesTree, inside: Inside, clade: int) -> tuple[float, float]:
    """Set a clade's ancestor and its splits' shares. Return the shares' log scale and their sum."""
    first, last = graph.first[clade], graph.first[clade + 1]
    below = inside.ancestor[graph.parts[first, 0]], inside.ancestor[graph.parts[first, 1]]
    inside.ancestor[clade] = species.common_ancestor[below[0], below[1]]
    depth, largest, total = species.depth[inside.ancestor[clade]], -math.inf, 0.0
    for split in range(first, last):
        log_share = float(graph.log_weight[split])
        for side in range(2):
            part = graph.parts[split, side]
            inside.base[split, side] = inside.rows[part] + species.depth[inside.ancestor[part]] - depth
            log_share += inside.log_scale[part]
        inside.share[split], largest = log_share, max(largest, log_share)
    for split in range(first, last):
        gap = inside.share[split] - largest
        inside.share[split] = 1.0 if gap == 0.0 else math.exp(gap)
        total += inside.share[split]
    return largest, total


@inline
def _speciate(graph: CladeGraph, inside: Inside, clade: int) -> float:
    total = 0.0
    for split in range(graph.first[clade], graph.first[clade + 1]):
        left, right = speciating_rows(graph, inside, split)
        if left >= 0:
            total += (
                inside.share[split] * inside.weight[inside.start[left]] * inside.weight[inside.start[right]]
            )
    return total * inside.speciation[clade]


@inline
def _duplicate(graph: CladeGraph, inside: Inside, clade: int, row: int, lone: float, sums: Floats) -> float:
    """Write a row, given its entry for one lineage, and return its sum. `sums` is zero before and after."""
    level, factor = row - inside.rows[clade], inside.duplication[row]
    fewest, most = 1 if lone > 0.0 else len(sums) - 1, 1
    for split in range(graph.first[clade], graph.first[clade + 1]):
        if inside.share[split] * factor < 0.01 * TOLERANCE * lone:
            continue
        left, right = part_row(graph, inside, split, 0, level), part_row(graph, inside, split, 1, level)
        lineages = inside.fewest[left] + inside.fewest[right]
        first, count = inside.start[right], inside.start[right + 1] - inside.start[right]
        fewest = min(fewest, lineages)
        for entry in range(inside.start[left], inside.start[left + 1]):
            weight = inside.share[split] * inside.weight[entry]
            for extra in range(count):
                sums[lineages + extra] += weight * inside.weight[first + extra]
            lineages += 1
        most = max(most, lineages + count - 2)

    sums[1], peak = lone, fewest
    for lineages in range(max(fewest, 2), most + 1):
        sums[lineages] *= factor / (lineages - 1)
        if sums[lineages] > sums[peak]:
            peak = lineages
    low = max(fewest, peak - EXTRA_LINEAGES)
    high = min(most, low + EXTRA_LINEAGES)
    while high > peak and sums[high] < TOLERANCE * sums[peak]:
        high -= 1
    total, entry = 0.0, inside.start[row] + 0
    for lineages in range(fewest, most + 1):
        if low <= lineages <= high:
            inside.weight[entry] = sums[lineages]
            total += sums[lineages]
            entry += 1
        sums[lineages] = 0.0
    inside.fewest[row], inside.start[row + 1] = low, entry
    return total


@inline
def _lone_row(inside: Inside, row: int) -> None:
    inside.weight[inside.start[row]] = 1.0
    inside.fewest[row], inside.duplication[row], inside.start[row + 1] = 1, 0.0, inside.start[row] + 1


@lean
def _fill(graph: CladeGraph, species: SpeciesTree, events: Floats, inside: Inside, sums: Floats) -> bool:
    """Fill every clade's rows, unless `inside.weight` is too short."""
    row = inside.rows[0] = inside.start[0] = 0
    for clade in range(len(graph.length)):
        first_entry = inside.start[row]
        if first_entry + (LEVELS + 1) * (EXTRA_LINEAGES + 1) > len(inside.weight):
            return False
        if clade < len(graph.gene_species):
            inside.ancestor[clade] = graph.gene_species[clade]
            inside.log_scale[clade] = events[graph.gene_species[clade], LOG_DESCENT]
            _lone_row(inside, row)
            row += 1
        else:
            log_scale, shares = _share_out(graph, species, inside, clade)
            branch = inside.ancestor[clade] + 0
            left, right = species.children[branch, 0], species.children[branch, 1]
            # A speciation spares the two losses that its children's descents were charged.
            inside.speciation[clade] = 1.0 / (events[left, EXTINCTION] * events[right, EXTINCTION])
            total, climb = _speciate(graph, inside, clade), 1.0
            log_scale -= events[branch, LOG_DESCENT]
            while branch >= 0 and row < inside.rows[clade] + LEVELS:
                if row > inside.rows[clade] and climb * shares < TOLERANCE * total:
                    break
                inside.duplication[row] = climb * events[branch, DUPLICATION]
                total = _duplicate(graph, inside, clade, row, total, sums)
                climb *= events[branch, PASSAGE]
                branch, row = species.parent[branch] + 0, row + 1
            total = max(total, 1e-290)
            inverse = 1.0 / total
            for entry in range(first_entry, inside.start[row]):
                inside.weight[entry] *= inverse
            for split in range(graph.first[clade], graph.first[clade + 1]):
                inside.share[split] *= inverse
            inside.log_scale[clade] = log_scale + math.log(total)
        _lone_row(inside, row)
        row += 1
        inside.rows[clade + 1] = row
    return True


@inline
def family_row(inside: Inside, level: int) -> int:
    return min(inside.rows[-2] + level, inside.rows[-1] - 1)


@lean
def _found(species: SpeciesTree, events: Floats, inside: Inside) -> float:
    """Fill `inside.founding`, and return the log of the sum over origins."""
    largest, total = -math.inf, 0.0
    branch, level = inside.ancestor[-1] + 0, 0
    while branch >= 0:
        log_weight = events[branch, LOG_FOUNDING] - events[branch, LOG_DESCENT]
        inside.founding[branch] = log_weight + math.log(row_sum(inside, family_row(inside, level)))
        largest = max(largest, inside.founding[branch])
        branch, level = species.parent[branch] + 0, level + 1
    for branch in range(len(events)):
        above = species.common_ancestor[branch, inside.ancestor[-1]] == branch
        inside.founding[branch] = math.exp(inside.founding[branch] - largest) if above else 0.0
        total += inside.founding[branch]
    for branch in range(len(events)):
        inside.founding[branch] /= total
    return inside.log_scale[-1] + largest + math.log(total)


@kernel
def sum_graph(graph: CladeGraph, species: SpeciesTree, events: Floats) -> tuple[Inside, float]:
    """The tables, and the log of the sum of tree weight times probability, under one class's `events`."""
    clades, splits = len(graph.length), len(graph.parts)
    rows, room = clades * (LEVELS + 1), 16 * clades + (LEVELS + 1) * (EXTRA_LINEAGES + 1)
    sums = np.zeros(len(graph.gene_species) + 2)
    while True:
        inside = Inside(
            np.empty(clades, np.int32),
            np.empty(clades),
            np.empty(clades),
            np.empty(clades + 1, np.int32),
            np.empty(splits),
            np.empty((splits, 2), np.int32),
            np.empty(rows + 1, np.int32),
            np.empty(rows, np.int32),
            np.empty(rows),
            np.empty(room),
            np.empty(len(events)),
        )
        if _fill(graph, species, events, inside, sums):
            return inside, _found(species, events, inside)
        room *= 3
