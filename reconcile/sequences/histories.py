"""Draws of every substitution at a site, given its residues and the tree, and what they add up to.

Most edges have none, which the messages settle at once. The others are drawn by uniformisation: events
come at the fastest state's rate, and some of them change nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices, Singles
from reconcile.compiled import inline, kernel, lean
from reconcile.model.draws import choose
from reconcile.sequences.likelihood import Partials
from reconcile.sequences.pruning import message_at
from reconcile.sequences.sites import Sites
from reconcile.sequences.spectrum import FREQUENCIES, GENERATOR, Spectrum
from reconcile.sequences.vectors import LANES, load, store, transform
from reconcile.trees.gene import GeneTree, children_of, list_subtree, root_of

ARRIVALS, WAITING = 0, 1
_STATES, _WIDE = 20, 2 * LANES
_GAP = (1 << _STATES) - 1
_MOST_EVENTS = 500.0  # expected on one edge: far past saturation, and short of underflow
_SERIES = 700


class _Uniformised(NamedTuple):
    """One part's chain of events, and room for one edge's series."""

    change: Singles  # [half, to, from in that half] an event's chance to be that substitution
    stay: Singles  # [state] or to change nothing
    below: Singles  # [events left, state] the likelihood below the edge
    moving: Floats  # [events left] that of the first state, over the paths that leave it
    weights: Floats


@kernel
def draw_histories(
    partials: Partials,
    sites: Sites,
    spectrum: Spectrum,
    rates: Floats,
    tree: GeneTree,
    columns: Indices,
    pairs: Floats,
    random: Generator,
) -> Floats:
    """Return [column, (arrivals, waiting), state] for `columns`, which go by part, and add to `pairs`.

    Rising messages must be up to date. A history covers only the edges between a column's residues.
    """
    sums, nodes = np.zeros((len(columns), 2, _STATES)), np.empty(len(tree.parent), np.int32)
    list_subtree(tree, root_of(tree), nodes)
    present, states = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int64)
    chain = _Uniformised(
        np.zeros((2, _STATES, LANES), np.float32),
        np.zeros(_WIDE, np.float32),
        np.zeros((_SERIES + 1, _WIDE), np.float32),
        np.zeros(_SERIES + 1),
        np.zeros(_SERIES + 1),
    )
    part, fastest = -1, 0.0
    for row in range(len(columns)):
        site, own = sites.place[columns[row]] + 0, sums[row]
        if part != sites.part[columns[row]]:
            part = sites.part[columns[row]] + 0
            fastest = _uniformise(chain, spectrum.basis[part, GENERATOR])
        basis = spectrum.basis[part]
        for place in range(len(nodes) - 1, -1, -1):
            node = nodes[place] + 0
            left, right = children_of(tree, node)
            present[node] = (
                int(sites.residues[node, site] != _GAP) if left < 0 else present[left] + present[right]
            )

        for place in range(len(nodes)):
            node = nodes[place] + 0
            left, right = children_of(tree, node)
            if present[node] == present[nodes[0]]:
                if left >= 0 and present[left] and present[right]:  # the residues' last common ancestor
                    for state in range(_STATES):
                        below = _below(partials, sites, tree, node, state + 0, site)
                        chain.weights[state] = basis[FREQUENCIES, state] * below
                    states[node] = choose(chain.weights, basis.shape[1] // _STATES, random)
                    own[ARRIVALS, states[node]] += 1.0
            elif present[node]:
                state = states[tree.parent[node]]
                time = min(max(tree.length[node], 1e-9) * rates[sites.category[site]], _MOST_EVENTS / fastest)
                slot = partials.rising[node] + 0
                scale = _scale(partials, sites, tree, node, site)
                whole = message_at(partials.buffers, sites, slot, state, site)
                quiet = scale * _below(partials, sites, tree, node, state, site)
                target = random.random() * whole
                decay = basis[GENERATOR, state * (_STATES + 1)] * time
                if target >= quiet * (1.0 + decay):  # short of that bound, no exponential is needed
                    quiet *= math.exp(decay)
                if target < quiet:
                    states[node] = state
                    own[WAITING, state] += time
                else:
                    for other in range(_STATES):
                        chain.below[0, other] = scale * _below(partials, sites, tree, node, other + 0, site)
                    events = _draw_events(chain, state, fastest * time, target - quiet, random)
                    states[node] = _draw_path(chain, state, events, time, own, pairs, random)
    return sums


@inline
def _below(partials: Partials, sites: Sites, tree: GeneTree, node: int, state: int, site: int) -> float:
    left, right = children_of(tree, node)
    if left < 0:
        return float(sites.residues[node, site] >> state & 1)
    first = message_at(partials.buffers, sites, partials.rising[left] + 0, state, site)
    return float(first) * message_at(partials.buffers, sites, partials.rising[right] + 0, state, site)


@inline
def _scale(partials: Partials, sites: Sites, tree: GeneTree, node: int, site: int) -> float:
    """What brings `_below` to the scale of the node's own message."""
    if node < len(sites.residues):
        return 1.0
    exponent = -message_at(partials.buffers, sites, partials.rising[node] + 0, sites.states, site)
    for child in children_of(tree, node):
        exponent += message_at(partials.buffers, sites, partials.rising[child] + 0, sites.states, site)
    return math.ldexp(1.0, int(exponent))


@lean
def _uniformise(chain: _Uniformised, generator: Singles) -> float:
    fastest = 0.0
    for state in range(_STATES):
        fastest = max(fastest, -generator[state * (_STATES + 1)])
    for state in range(_STATES):
        chain.stay[state] = 1.0 + generator[state * (_STATES + 1)] / fastest
        for other in range(_STATES):
            chance = 0.0 if other == state else generator[state * _STATES + other] / fastest
            chain.change[state // LANES, other, state % LANES] = chance
    return fastest


@lean
def _draw_events(chain: _Uniformised, state: int, expected: float, target: float, random: Generator) -> int:
    """How many an edge has, given that it leaves `state`: where the sum of their weights passes `target`."""
    poisson = math.exp(-expected)
    chain.moving[0] = chain.weights[0] = 0.0
    events = 0
    while events < _SERIES and (events < expected or poisson > 1e-12 or events < 2):
        events += 1
        for half in range(2):
            changed = transform(chain.below[events - 1], load(chain.change, half * _STATES, _STATES), 1)
            store(chain.below, 2 * events + half, changed)
        chain.moving[events] = chain.below[events, state] + chain.stay[state] * chain.moving[events - 1]
        kept = load(chain.stay, 0, 2) * load(chain.below, 2 * events - 2, 2)
        store(chain.below, 2 * events, load(chain.below, 2 * events, 2) + kept)
        poisson *= expected / events
        chain.weights[events] = poisson * chain.moving[events]
        target -= chain.weights[events]
        if target < 0.0:
            return events
    return choose(chain.weights, events + 1, random)  # rounding left the message above the series' sum


@lean
def _draw_path(
    chain: _Uniformised, state: int, events: int, time: float, sums: Floats, pairs: Floats, random: Generator
) -> int:
    """Add one edge's history to `sums` and `pairs`, and return its last state."""
    moved = False
    for left in range(events, 0, -1):
        wait = time * (1.0 - random.random() ** (1.0 / left))  # until the first of so many uniform times
        sums[WAITING, state] += wait
        time -= wait
        whole = chain.below[left, state] if moved else chain.moving[left]
        staying = chain.stay[state] * (chain.below[left - 1, state] if moved else chain.moving[left - 1])
        if random.random() * whole >= staying:
            for other in range(_STATES):
                chain.weights[other] = (
                    chain.change[state // LANES, other, state % LANES] * chain.below[left - 1, other]
                )
            old, state, moved = state, choose(chain.weights, pairs.shape[0], random), True
            pairs[old, state] += 1.0
            sums[ARRIVALS, state] += 1.0
    sums[WAITING, state] += time
    return state
