"""Where each species branch and each event goes, in points, with the root on the left and y downward.

A species branch is a band with a lane for each copy that reaches its end or is lost on it. At a fork,
each copy has a vertical lane of its own, to both daughters.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats
from reconcile.results.history import Event
from reconcile.trees.species import SpeciesTree

GENE_LANE, LANE = 9.0, 7.0  # a gene's lane has room for its name
_FORK_LANE, _MARGIN, _GAP = 6.0, 3.0, 13.0
_STEP, _LEAD, _STUB = 17.0, 24.0, 8.0  # between duplications; before a fork; of a lost lineage


class Box(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float


class Layout(NamedTuple):
    bands: list[Box]  # [branch]
    forks: list[Box]  # [ancestor], which follow the tips
    x: Floats  # [event]
    y: Floats


def lay_out(species: SpeciesTree, events: list[Event]) -> Layout:
    branches, daughters = len(species.parent), species.children.tolist()
    lanes: list[list[int]] = [[] for _ in range(branches)]
    for index, event in enumerate(events):
        if event.kind != "duplication":
            lanes[event.branch].append(index)
    room = np.array([GENE_LANE if event.kind == "leaf" else LANE for event in events])
    height = [max(room[own].sum(), LANE / 2) + 2 * _MARGIN for own in lanes]
    copies = [[index for index in own if events[index].kind == "speciation"] for own in lanes]
    fork = [
        max(len(own), 1) * _FORK_LANE + 2 * _MARGIN if daughters[branch][0] >= 0 else 0.0
        for branch, own in enumerate(copies)
    ]

    # A duplication's level is the longest run of them, on its branch, that it starts.
    level, deepest = [0] * len(events), [0] * branches
    for index in reversed(range(len(events))):
        event = events[index]
        deepest[event.branch] = max(deepest[event.branch], level[index])
        if event.parent >= 0 and events[event.parent].kind == "duplication":
            level[event.parent] = max(level[event.parent], level[index] + 1)

    right, middle = _place_bands(
        daughters, height, [_LEAD + _STEP * deepest[b] + fork[b] for b in range(branches)]
    )
    left = [right[parent] for parent in species.parent[:-1]] + [0.0]
    bands = [
        Box(left[b], right[b], middle[b] - height[b] / 2, middle[b] + height[b] / 2) for b in range(branches)
    ]
    forks = [
        Box(
            right[branch] - fork[branch],
            right[branch],
            min(bands[member].top for member in (branch, *pair)),
            max(bands[member].bottom for member in (branch, *pair)),
        )
        for branch, pair in enumerate(daughters)
        if pair[0] >= 0
    ]

    x, y = np.zeros(len(events)), np.zeros(len(events))
    for branch, own in enumerate(lanes):
        y[own] = bands[branch].top + _MARGIN + room[own].cumsum() - room[own] / 2
        x[own] = [left[branch] + _STUB if events[index].kind == "loss" else right[branch] for index in own]
        x[copies[branch]] -= _MARGIN + _FORK_LANE * (np.arange(len(copies[branch]))[::-1] + 0.5)
    for index in reversed(range(len(events))):
        event = events[index]
        if event.kind == "duplication":
            start, end = left[event.branch], right[event.branch] - fork[event.branch]
            x[index] = end - (end - start) * level[index] / (deepest[event.branch] + 1)
        if event.parent >= 0 and events[event.parent].kind == "duplication":
            y[event.parent] += y[index] / 2
    return Layout(bands, forks, x, y)


def _place_bands(
    daughters: list[list[int]], height: list[float], width: list[float]
) -> tuple[list[float], list[float]]:
    """Each band's right end and middle. Tips end in line, and a band's lanes fit between its daughters'."""
    above, below = [value / 2 for value in height], [value / 2 for value in height]  # its clade's reach
    middle, to_tips = [0.0] * len(height), [0.0] * len(height)  # a middle is first from the parent's
    for branch, (upper, lower) in enumerate(daughters):
        if upper >= 0:
            apart = below[upper] + above[lower] + _GAP - (height[upper] + height[lower]) / 2
            apart = max(apart, height[branch] - 3 * _MARGIN)
            middle[upper], middle[lower] = -(apart + height[upper]) / 2, (apart + height[lower]) / 2
            above[branch], below[branch] = above[upper] - middle[upper], below[lower] + middle[lower]
            to_tips[branch] = max(to_tips[upper] + width[upper], to_tips[lower] + width[lower])
    middle[-1] = _GAP + above[-1]
    for branch in reversed(range(len(height))):
        for daughter in daughters[branch]:
            if daughter >= 0:
                middle[daughter] += middle[branch]
    return [to_tips[-1] + width[-1] - rest for rest in to_tips], middle
