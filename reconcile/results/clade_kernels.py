"""Passes over a family's sampled trees, all stacked as [draw, node]."""

import numpy as np

from reconcile.arrays import Counts, Floats, Indices
from reconcile.compiled import kernel
from reconcile.model.events import count_events
from reconcile.trees.species import SpeciesTree


@kernel
def number_distinct(keys: Counts) -> tuple[Counts, Counts]:
    """Where each distinct key first occurs, and every key's number among them. Quicker than sorting."""
    slots = np.zeros(2 * len(keys) + 1, np.int64)  # a number plus one
    first, numbers, distinct = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64), 0
    for index in range(len(keys)):
        slot = keys[index] % len(slots)
        while slots[slot] and keys[first[slots[slot] - 1]] != keys[index]:
            slot = (slot + 1) % len(slots)
        if not slots[slot]:
            first[distinct] = index
            distinct += 1
            slots[slot] = distinct
        numbers[index] = slots[slot] - 1
    return first[:distinct], numbers


@kernel
def best_splits(splits: Counts, probability: Floats) -> Counts:
    """[clade] the split that gives its subtree the highest summed clade probability; -1 for a gene.

    `splits` holds rows of (clade, one part, the other part), smaller clades first.
    """
    below = np.zeros(len(probability))
    best = np.zeros(len(probability), np.int64) - 1
    for split in range(len(splits)):
        clade, left, right = splits[split, 0], splits[split, 1], splits[split, 2]
        score = probability[left] + below[left] + probability[right] + below[right]
        if score > below[clade]:
            below[clade], best[clade] = score, split
    return best


@kernel
def events_by_draw(species: SpeciesTree, parent: Indices, position: Indices, origin: Counts) -> Counts:
    """[draw, (entries, duplications, losses), branch]"""
    counts = np.zeros((len(parent), 3, len(species.parent)), np.int64)
    for draw in range(len(parent)):
        count_events(species, parent[draw], position[draw], origin[draw], counts[draw])
    return counts
