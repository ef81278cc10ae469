"""Fitch's parsimony, 512 sites at a time: a cheap guess at how the likelihood ranks trees.

A *set* has a bit for each state and informative site, in `words` groups of one row a state.
"""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Masks, Singles
from reconcile.compiled import inline, lean
from reconcile.model.substitution import state_counts
from reconcile.sequences.vectors import LANES, Rows, load, store, union, unset_bits, without

_WORD = 32 * LANES


class Sets(NamedTuple):
    bits: Singles  # [set, word, state, lane]
    states: int
    words: int


def gene_sets(residues: Masks, states: int) -> Masks:
    """Each gene's set, then the set that allows every state, as [set, word, state, lane]."""
    informative = residues[:, (state_counts(residues, states) > 1).sum(axis=0) > 1]
    words = max(1, -(-informative.shape[1] // _WORD))
    padded = np.full((len(residues) + 1, words * _WORD), (1 << states) - 1, np.uint32)
    padded[:-1, : informative.shape[1]] = informative
    padded = padded.reshape(-1, words, _WORD)
    by_state = [np.packbits(padded & (1 << state) > 0, axis=-1) for state in range(states)]
    return np.stack(by_state, axis=2).view(np.uint32)


@inline
def _meet(states: int, sets: Sets, first: int, second: int, word: int) -> tuple[Rows, Rows]:
    """The set above two others, and the sites at which they share a state."""
    left = load(sets.bits, (first * sets.words + word) * states, states)
    right = load(sets.bits, (second * sets.words + word) * states, states)
    shared = left & right
    agreeing = union(shared)
    return shared | without(left | right, agreeing), agreeing


@inline
def _steps(states: int, sets: Sets, first: int, second: int, third: int, word: int) -> int:
    added = load(sets.bits, (third * sets.words + word) * states, states)
    return unset_bits(union(_meet(states, sets, first, second, word)[0] & added))


@inline
def _merge(states: int, sets: Sets, first: int, second: int, into: int, word: int) -> int:
    merged, agreeing = _meet(states, sets, first, second, word)
    store(sets.bits, (into * sets.words + word) * states, merged)
    return unset_bits(agreeing)


@lean
def merge(sets: Sets, first: int, second: int, into: int) -> int:
    """Write the set above two others, and return the substitutions that it takes."""
    steps = 0
    for word in range(sets.words):
        if sets.states == 4:
            steps += _merge(4, sets, first, second, into, word)
        else:
            steps += _merge(20, sets, first, second, into, word)
    return steps


@lean
def added_steps(sets: Sets, first: int, second: int, third: int) -> int:
    """The substitutions that it takes to join `third` to the edge between `first` and `second`."""
    steps = 0
    for word in range(sets.words):
        if sets.states == 4:
            steps += _steps(4, sets, first, second, third, word)
        else:
            steps += _steps(20, sets, first, second, third, word)
    return steps


@inline
def copy_set(sets: Sets, genes: Masks, gene: int, into: int) -> None:
    rows = sets.words * sets.states
    for row in range(rows):
        store(sets.bits, into * rows + row, load(genes, gene * rows + row, 1))
