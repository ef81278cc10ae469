"""What one chain knows of its family, and the room that a rank lends it to work in."""

from functools import cache
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Floats, Indices, Masks
from reconcile.compiled import inline
from reconcile.family.sketch import Sketch, empty_sketch, sets_for
from reconcile.history.recursion import Setting, Tables, empty_tables
from reconcile.model.parameters import LOG_PACE
from reconcile.sequences.likelihood import Partials, empty_partials, slots_for
from reconcile.sequences.sites import Letters, Sites
from reconcile.sequences.spectrum import Spectrum
from reconcile.trees.edits import Journal, empty_journal
from reconcile.trees.gene import GeneTree

ORIGIN, RATE_CLASS = 0, 1  # in `History.labels`
LIKELIHOOD, PRIOR = 0, 1  # in `Family.logs`


class History(NamedTuple):
    """A tree and everything that its prior reads."""

    tree: GeneTree
    species: Indices  # [gene]
    position: Indices  # [node]
    feet: Indices  # [node] see `reconcile.model.clock`
    labels: Indices
    traits: Floats
    ranked: bool  # see `Setting`


class Held(NamedTuple):
    """All that a chain keeps from one sweep to the next."""

    history: History
    sites: Sites
    letters: Letters
    gene_sets: Masks


class Family(NamedTuple):
    """That, under one draw of the global parameters."""

    history: History
    sites: Sites
    letters: Letters
    gene_sets: Masks
    spectrum: Spectrum
    logs: Floats  # the likelihood given the site categories, and the tree's prior


class Workspace(NamedTuple):
    tables: Tables
    journal: Journal
    partials: Partials
    sketch: Sketch


@inline
def setting_of(history: History) -> Setting:
    return Setting(history.labels[RATE_CLASS] + 0, np.exp(history.traits[LOG_PACE]), history.ranked)


def room_for(family: Held | Family) -> tuple[int, ...]:
    nodes, blocks = len(family.history.position), family.sites.present.shape[1]
    rows = blocks * (family.sites.states + 1)
    set_rows = family.gene_sets.shape[1] * family.sites.states
    return nodes, slots_for(nodes) * blocks, slots_for(nodes) * rows, rows, sets_for(nodes) * set_rows


@cache
def _tables(log_nodes: int) -> Tables:
    """One for each doubling of size: the window must depend on the family, and not on its rank's others."""
    return empty_tables(1 << log_nodes)


class _Lender:
    """One workspace a process, grown to the largest family so far."""

    room: tuple[int, ...] = (0, 0, 0, 0, 0)
    shared: tuple[Journal, Partials, Sketch]

    def __call__(self, room: tuple[int, ...]) -> Workspace:
        nodes, *message_room, set_rows = enough = tuple(map(max, room, self.room))
        if enough != self.room:
            self.shared = (
                empty_journal(nodes),
                empty_partials(nodes, *message_room),
                empty_sketch(nodes, set_rows),
            )
            self.room = enough
        return Workspace(_tables(max(room[0].bit_length(), 8)), *self.shared)


borrow_workspace = _Lender()
