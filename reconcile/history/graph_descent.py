"""Back down a clade graph's tables: one reconciled tree, or what all of them hold on average."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, kernel
from reconcile.history.graph import Inside, family_row, part_row, row_sum, speciating_rows
from reconcile.model.draws import choose
from reconcile.trees.clades import CladeGraph
from reconcile.trees.species import SpeciesTree

_NEGLIGIBLE = 1e-9


class Drawn(NamedTuple):
    """One reconciled tree, as a graph with one split for each clade."""

    tree: CladeGraph
    parent: Indices  # [node]
    position: Indices  # [node]
    origin: int


class Expected(NamedTuple):
    split: Floats  # [split] the chance that the tree has it
    speciation: Floats  # [clade] the chance that the tree has it, as a speciation
    duplications: Floats  # [branch]


@inline
def _draw_lineages(inside: Inside, row: int, random: Generator) -> int:
    entry, last = inside.start[row] + 0, inside.start[row + 1] - 1
    if entry < last:
        left_over = random.random() * row_sum(inside, row) - inside.weight[entry]
        while entry < last and left_over >= 0.0:
            entry += 1
            left_over -= inside.weight[entry]
    return inside.fewest[row] + entry - inside.start[row]


@inline
def _draw_split(
    graph: CladeGraph, inside: Inside, clade: int, row: int, lineages: int, random: Generator
) -> tuple[int, int]:
    """A split of the clade in one entry of its tables, and the lineages of its first part."""
    factor = inside.speciation[clade] if lineages == 1 else inside.duplication[row] / (lineages - 1)
    left_over = random.random() * inside.weight[inside.start[row] + lineages - inside.fewest[row]] / factor
    level, pairs = row - inside.rows[clade], max(lineages, 2)
    chosen = graph.first[clade] + 0, 1
    for split in range(graph.first[clade], graph.first[clade + 1]):
        if lineages == 1 and speciating_rows(graph, inside, split)[0] < 0:
            continue
        left, right = part_row(graph, inside, split, 0, level), part_row(graph, inside, split, 1, level)
        for entry in range(inside.start[left], inside.start[left + 1]):
            own = inside.fewest[left] + entry - inside.start[left]
            other = inside.start[right] + pairs - own - inside.fewest[right]
            if inside.start[right] <= other < inside.start[right + 1]:
                weight = inside.share[split] * inside.weight[entry] * inside.weight[other]
                left_over -= weight
                if weight > 0.0:
                    chosen = split, own
                if left_over < 0.0:
                    return chosen
    return chosen


@kernel
def draw_tree(graph: CladeGraph, species: SpeciesTree, inside: Inside, random: Generator) -> Drawn:
    """An exact draw of a tree, its root and its reconciliation."""
    genes = len(graph.gene_species)
    nodes = 2 * genes - 1
    tree = CladeGraph(
        np.empty(nodes + 1, np.int32),
        np.empty((genes - 1, 2), np.int32),
        np.empty(genes - 1, np.float32),
        np.empty(nodes, np.float32),
        graph.gene_species,
    )
    parent, position = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    state = np.empty((nodes, 3), np.int32)  # a node's clade, and its row and lineages under its parent

    origin = choose(inside.founding, len(inside.founding), random)
    row = family_row(inside, species.depth[inside.ancestor[-1]] - species.depth[origin])
    node = unused = nodes - 1
    state[node, 0], state[node, 1], state[node, 2] = (
        len(graph.length) - 1,
        row,
        _draw_lineages(inside, row, random),
    )
    parent[node], tree.first[nodes] = -1, genes - 1
    for node in range(nodes - 1, -1, -1):
        clade, row, lineages = state[node, 0] + 0, state[node, 1] + 0, state[node, 2] + 0
        while lineages == 1 and row > inside.rows[clade]:
            row -= 1
            lineages = _draw_lineages(inside, row, random)
        level, branch = row - inside.rows[clade], inside.ancestor[clade]
        for _ in range(level):
            branch = species.parent[branch]
        position[node] = 2 * branch + (lineages == 1)
        tree.first[node], tree.length[node] = max(node - genes, 0), graph.length[clade]
        if node < genes:
            continue
        split, own = _draw_split(graph, inside, clade, row, lineages, random)
        tree.log_weight[node - genes] = graph.log_weight[split]
        for side in range(2):
            child = graph.parts[split, side] + 0
            if child >= genes:
                child = unused = unused - 1
            tree.parts[node - genes, side], parent[child] = child, node
            state[child, 0], state[child, 1] = (
                graph.parts[split, side],
                part_row(graph, inside, split, side, level),
            )
            state[child, 2] = max(lineages, 2) - own if side else own
    if genes > 1:  # the root halves the edge that it is on
        tree.length[tree.parts[-1, 0]] *= 0.5
        tree.length[tree.parts[-1, 1]] *= 0.5
    return Drawn(tree, parent, position, origin)


@inline
def _pass_duplications(
    graph: CladeGraph, inside: Inside, clade: int, row: int, outside: Floats, chances: Floats
) -> float:
    """Hand a row's duplications on to the parts' `outside`, and return their chance."""
    level, total, largest = row - inside.rows[clade], 0.0, 0.0
    first, last, shift = inside.start[row], inside.start[row + 1], inside.start[row] - inside.fewest[row]
    for entry in range(max(first, shift + 2), last):
        outside[entry] *= inside.duplication[row] / (entry - shift - 1)
        largest = max(largest, outside[entry])
    for split in range(graph.first[clade], graph.first[clade + 1]):
        if inside.share[split] * largest < _NEGLIGIBLE:
            continue
        left, right = part_row(graph, inside, split, 0, level), part_row(graph, inside, split, 1, level)
        offset = shift + inside.fewest[left] - inside.start[left] + inside.fewest[right] - inside.start[right]
        chance = 0.0
        for one in range(inside.start[left], inside.start[left + 1]):
            for other in range(inside.start[right], min(inside.start[right + 1], last - offset - one)):
                if offset + one + other >= first:
                    above = outside[offset + one + other] * inside.share[split]
                    outside[one] += above * inside.weight[other]
                    outside[other] += above * inside.weight[one]
                    chance += above * inside.weight[one] * inside.weight[other]
        chances[split] += chance
        total += chance
    return total


@inline
def _pass_speciation(
    graph: CladeGraph, inside: Inside, clade: int, outside: Floats, chances: Floats
) -> float:
    """Likewise for the speciation, which is the first entry of the clade's first row."""
    entry = inside.start[inside.rows[clade]]
    for split in range(graph.first[clade], graph.first[clade + 1]):
        left, right = speciating_rows(graph, inside, split)
        if left >= 0:
            one, other = inside.start[left], inside.start[right]
            above = outside[entry] * inside.speciation[clade] * inside.share[split]
            outside[one] += above * inside.weight[other]
            outside[other] += above * inside.weight[one]
            chances[split] += above * inside.weight[one] * inside.weight[other]
    return outside[entry] * inside.weight[entry]


@kernel
def expect(graph: CladeGraph, species: SpeciesTree, inside: Inside) -> Expected:
    """Exact means over trees and reconciliations.

    `outside` is the derivative of the log sum by each entry, so an entry's chance is the two's product.
    """
    expected = Expected(
        np.zeros(len(graph.parts)), np.zeros(len(graph.length)), np.zeros(len(species.parent))
    )
    outside = np.zeros(inside.start[inside.rows[-1]] + 0)
    branch, level = inside.ancestor[-1] + 0, 0
    while branch >= 0:
        row = family_row(inside, level)
        for entry in range(inside.start[row], inside.start[row + 1]):
            outside[entry] += inside.founding[branch] / max(row_sum(inside, row), 1e-290)
        branch, level = species.parent[branch] + 0, level + 1

    for clade in range(len(graph.length) - 1, len(graph.gene_species) - 1, -1):
        bottom, top = inside.rows[clade] + 0, inside.rows[clade + 1] - 1
        for row in range(top, bottom, -1):
            if inside.fewest[row] == 1:
                for entry in range(inside.start[row - 1], inside.start[row]):
                    outside[entry] += outside[inside.start[row]]
        branch = inside.ancestor[clade] + 0
        for row in range(bottom, top):
            expected.duplications[branch] += _pass_duplications(
                graph, inside, clade, row, outside, expected.split
            )
            branch = species.parent[branch] + 0
        if inside.fewest[bottom] == 1 and outside[inside.start[bottom]] > 0.0:
            expected.speciation[clade] = _pass_speciation(graph, inside, clade, outside, expected.split)
    return expected
