"""Felsenstein's pruning, a block of sites at a time, in single precision.

A *message* is what one side of an edge says about the state at the edge's far end. Each of its blocks
has a row for each state, and one for each site's base-2 exponent. A *side* is the pair of messages
that meet at the near end, or `(GENE, gene)` at a leaf. Messages cross an edge in the model's
eigenbasis: no transition matrix is built, and each lane has its own rate category.

Functions that take `states` and `modes` are compiled once for DNA and once for protein.
"""

import math
from typing import NamedTuple

from reconcile.arrays import Flags, Floats, Singles
from reconcile.compiled import inline, lean
from reconcile.sequences.sites import END, FIRST, PART, Sites
from reconcile.sequences.spectrum import FREQUENCIES, PROJECT, RESTORE, Spectrum
from reconcile.sequences.vectors import (
    LANES,
    Rows,
    at_least,
    exponent,
    filled,
    has_bit,
    inverse_power,
    lane_product,
    lane_sum,
    load,
    lowest_bit,
    pick,
    store,
    total,
    transform,
    unpack,
)

Side = tuple[int, int]
GENE = -1
SILENT = 0  # the slot of a message that says nothing. Its first block stands in for every blank one.
_FLOOR = 1e-14  # keeps rounding errors positive, and products clear of denormal numbers
LOG_2 = math.log(2.0)


class Buffers(NamedTuple):
    messages: Singles  # [slot, block, states + 1, lane]
    blank: Flags  # [slot * blocks + block] all gaps on that side, so neither computed nor stored
    edge: Singles  # [block, 3 * states, lane] what `open_edge` keeps
    edge_blank: Flags  # [block, (the kept side, either side)]
    factors: Singles  # [mode, category] expm1(decay * length)
    part_logs: Floats  # [part] the log likelihood of each one that had sites at the last `join`


@lean
def silence(buffers: Buffers, sites: Sites) -> None:
    """Set up the `SILENT` slot for this alignment."""
    for row in range(sites.states + 1):
        store(buffers.messages, row, filled(1.0 if row < sites.states else 0.0))
    for block in range(sites.present.shape[1]):
        buffers.blank[block] = True


@inline
def _set_factors(factors: Singles, decay: Singles, length: float) -> None:
    for row in range(len(decay) // LANES):
        # A short series, then eight doublings by expm1(2x) = expm1(x) (expm1(x) + 2).
        small = at_least(load(decay, row, 1) * (min(max(length, 1e-9), 1e9) / 256.0), -0.08)
        value = (((small * (1.0 / 24.0) + 1.0 / 6.0) * small + 0.5) * small + 1.0) * small
        for _ in range(8):
            value = value * (value + 2.0)
        store(factors, row, value)


@inline
def _is_blank(buffers: Buffers, sites: Sites, side: Side, block: int) -> bool:
    blocks = sites.present.shape[1]
    if side[0] == GENE:
        return sites.present[side[1], block] == 0
    return buffers.blank[side[0] * blocks + block] & buffers.blank[side[1] * blocks + block]


@inline
def _message(states: int, buffers: Buffers, blocks: int, slot: int, block: int) -> tuple[Rows, Rows]:
    place = slot * blocks + block
    row = 0 if buffers.blank[place] else place * (states + 1)
    return load(buffers.messages, row, states), load(buffers.messages, row + states, 1)


@inline
def _partial(states: int, buffers: Buffers, sites: Sites, side: Side, block: int) -> tuple[Rows, Rows]:
    """The likelihood of a side given each state at its node, rescaled, and the exponents."""
    blocks = sites.present.shape[1]
    if side[0] == GENE:
        return unpack(load(sites.residues, side[1] * blocks + block, 1), states), filled(0.0)
    first, first_exponent = _message(states, buffers, blocks, side[0], block)
    second, second_exponent = _message(states, buffers, blocks, side[1], block)
    partial = first * second
    size = total(partial)
    return partial * inverse_power(size), first_exponent + second_exponent + exponent(size)


@inline
def _project(
    states: int, modes: int, sites: Sites, basis: Singles, side: Side, block: int, partial: Rows
) -> Rows:
    """A gene's block seldom has half of the amino acids, and its gaps project to nothing."""
    if states == 4 or side[0] != GENE:
        return transform(basis[PROJECT], partial, modes)
    masks = load(sites.residues, side[1] * sites.present.shape[1] + block, 1)
    projected, left = transform(basis[PROJECT], filled(0.0), modes), sites.present[side[1], block] + 0
    while left:
        state = lowest_bit(left)
        held = has_bit(masks, 1 << state, (1 << states) - 1)
        projected, left = (
            projected + transform(basis[PROJECT, state * modes :], held, modes),
            left & (left - 1),
        )
    return projected


@inline
def _run(sites: Sites, run: int) -> tuple[int, int, int]:
    return sites.runs[run, PART] + 0, sites.runs[run, FIRST] + 0, sites.runs[run, END] + 0


@inline
def _count_runs(sites: Sites) -> int:
    runs = 0
    while sites.runs[runs, PART] >= 0:
        runs += 1
    return runs


@inline
def used_blocks(sites: Sites) -> int:
    return sites.runs[_count_runs(sites), FIRST] + 0


@inline
def _send(states: int, buffers: Buffers, basis: Singles, partial: Rows, change: Rows, row: int) -> None:
    store(buffers.messages, row, at_least(partial + transform(basis[RESTORE], change, states), _FLOOR))


@lean
def _cross(
    states: int,
    modes: int,
    buffers: Buffers,
    sites: Sites,
    spectrum: Spectrum,
    side: Side,
    length: float,
    slot: int,
) -> None:
    blocks = sites.present.shape[1]
    for run in range(_count_runs(sites)):
        part, first, end = _run(sites, run)
        basis = spectrum.basis[part]
        _set_factors(buffers.factors, spectrum.decay[part], length)
        for block in range(first, end):
            place = slot * blocks + block
            blank = _is_blank(buffers, sites, side, block)
            buffers.blank[place] = blank
            if not blank:
                partial, exponents = _partial(states, buffers, sites, side, block)
                store(buffers.messages, place * (states + 1) + states, exponents)
                projected = _project(states, modes, sites, basis, side, block, partial)
                change = projected * pick(buffers.factors, load(sites.category, block, 1), modes)
                _send(states, buffers, basis, partial, change, place * (states + 1))


@inline
def cross(buffers: Buffers, sites: Sites, spectrum: Spectrum, side: Side, length: float, slot: int) -> None:
    """One pruning step: write to `slot` the message that `side` sends across an edge."""
    if sites.states == 4:
        _cross(4, 3, buffers, sites, spectrum, side, length, slot)
    else:
        _cross(20, 19, buffers, sites, spectrum, side, length, slot)


@lean
def _join(states: int, buffers: Buffers, sites: Sites, spectrum: Spectrum, side: Side, slot: int) -> float:
    blocks, log_likelihood = sites.present.shape[1], 0.0
    for run in range(_count_runs(sites)):
        part, first, end = _run(sites, run)
        product, exponents = filled(1.0), filled(0.0)
        for block in range(first, end):
            partial, near = _partial(states, buffers, sites, side, block)
            message, far = _message(states, buffers, blocks, slot, block)
            likelihood = transform(spectrum.basis[part, FREQUENCIES], partial * message, 1)
            store(buffers.edge, 2 * block, likelihood)
            store(buffers.edge, 2 * block + 1, near + far)
            product = product * likelihood
            exponents = exponents + near + far + exponent(product)
            product = product * inverse_power(product)
        buffers.part_logs[part] = math.log(lane_product(product)) + LOG_2 * lane_sum(exponents)
        log_likelihood += buffers.part_logs[part]
    return log_likelihood


@inline
def join(buffers: Buffers, sites: Sites, spectrum: Spectrum, side: Side, slot: int) -> float:
    """The log likelihood, given the categories, at the node where `side` meets a third message."""
    if sites.states == 4:
        return _join(4, buffers, sites, spectrum, side, slot)
    return _join(20, buffers, sites, spectrum, side, slot)


@inline
def joined_site(buffers: Buffers, site: int) -> tuple[float, float]:
    """A site's likelihood at the last `join`, as a factor and a base-2 exponent."""
    place = site + site // LANES * LANES
    return buffers.edge[place], buffers.edge[place + LANES]


@inline
def joined_log(buffers: Buffers, site: int) -> float:
    factor, power = joined_site(buffers, site)
    return math.log(factor) + power * LOG_2


@inline
def message_at(buffers: Buffers, sites: Sites, slot: int, row: int, site: int) -> float:
    """One number of a message: a state's, or at the row past the states the exponent."""
    place = slot * sites.present.shape[1] + site // LANES
    start = 0 if buffers.blank[place] else place * (sites.states + 1)
    return buffers.messages[(start + row) * LANES + site % LANES]


@lean
def _open_edge(
    states: int, modes: int, buffers: Buffers, sites: Sites, spectrum: Spectrum, kept: Side, other: Side
) -> None:
    for run in range(_count_runs(sites)):
        part, first, end = _run(sites, run)
        basis = spectrum.basis[part]
        for block in range(first, end):
            row = 3 * states * block
            blank = _is_blank(buffers, sites, kept, block)
            idle = blank or _is_blank(buffers, sites, other, block)
            buffers.edge_blank[block, 0], buffers.edge_blank[block, 1] = blank, idle
            if blank:
                continue
            partial, exponents = _partial(states, buffers, sites, kept, block)
            store(buffers.edge, row, partial)
            store(buffers.edge, row + states, exponents)
            store(buffers.edge, row + states + 1, _project(states, modes, sites, basis, kept, block, partial))
            if not idle:
                opposite, _ = _partial(states, buffers, sites, other, block)
                overlap = transform(basis[FREQUENCIES], load(buffers.edge, row, states) * opposite, 1)
                store(buffers.edge, row + 2 * states, overlap)
                projected = transform(basis[PROJECT], opposite, modes)
                store(
                    buffers.edge,
                    row + 2 * states + 1,
                    projected * load(buffers.edge, row + states + 1, modes),
                )


@inline
def open_edge(buffers: Buffers, sites: Sites, spectrum: Spectrum, kept: Side, other: Side) -> None:
    """Project both sides of an edge, after which trying a length costs little."""
    if sites.states == 4:
        _open_edge(4, 3, buffers, sites, spectrum, kept, other)
    else:
        _open_edge(20, 19, buffers, sites, spectrum, kept, other)


@lean
def _try_length(
    states: int, modes: int, buffers: Buffers, sites: Sites, spectrum: Spectrum, length: float
) -> float:
    product, exponents = filled(1.0), filled(0.0)
    for run in range(_count_runs(sites)):
        part, first, end = _run(sites, run)
        _set_factors(buffers.factors, spectrum.decay[part], length)
        for block in range(first, end):
            if not buffers.edge_blank[block, 1]:
                row = (3 * block + 2) * states
                factors = pick(buffers.factors, load(sites.category, block, 1), modes)
                likelihood = load(buffers.edge, row, 1) + total(load(buffers.edge, row + 1, modes) * factors)
                product = product * at_least(likelihood, _FLOOR)
                exponents = exponents + exponent(product)
                product = product * inverse_power(product)
    return math.log(lane_product(product)) + LOG_2 * lane_sum(exponents)


@inline
def try_length(buffers: Buffers, sites: Sites, spectrum: Spectrum, length: float) -> float:
    """The log likelihood with the open edge at `length`, up to a constant."""
    if sites.states == 4:
        return _try_length(4, 3, buffers, sites, spectrum, length)
    return _try_length(20, 19, buffers, sites, spectrum, length)


@lean
def _close_edge(
    states: int, modes: int, buffers: Buffers, sites: Sites, spectrum: Spectrum, length: float, slot: int
) -> None:
    blocks = sites.present.shape[1]
    for run in range(_count_runs(sites)):
        part, first, end = _run(sites, run)
        _set_factors(buffers.factors, spectrum.decay[part], length)
        for block in range(first, end):
            place, row = slot * blocks + block, 3 * states * block
            buffers.blank[place] = buffers.edge_blank[block, 0]
            if not buffers.blank[place]:
                store(buffers.messages, place * (states + 1) + states, load(buffers.edge, row + states, 1))
                factors = pick(buffers.factors, load(sites.category, block, 1), modes)
                partial = load(buffers.edge, row, states)
                change = load(buffers.edge, row + states + 1, modes) * factors
                _send(states, buffers, spectrum.basis[part], partial, change, place * (states + 1))


@inline
def close_edge(buffers: Buffers, sites: Sites, spectrum: Spectrum, length: float, slot: int) -> None:
    """Finish the kept side's `cross` of the open edge."""
    if sites.states == 4:
        _close_edge(4, 3, buffers, sites, spectrum, length, slot)
    else:
        _close_edge(20, 19, buffers, sites, spectrum, length, slot)
