"""An alignment as a new chain holds it, with first guesses at its traits."""

import numpy as np

from reconcile.arrays import Floats, Masks
from reconcile.family.state import Held, History
from reconcile.history.prior import Prior
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import (
    CODONS,
    LOG_EXCHANGEABILITIES,
    LOG_POSITION_RATES,
    NUCLEOTIDE_TRAITS,
    POSITION_TRAITS,
    PROTEIN_TRAITS,
    TRAITS,
)
from reconcile.model.substitution import counted_frequencies
from reconcile.sequences.parsimony import gene_sets
from reconcile.sequences.sites import coding_positions, count_letters, lay_out, telling_columns
from reconcile.trees.gene import empty_tree


def hold(alignment: Alignment, prior: Prior, ranked: bool) -> Held:
    """Its tree is empty, and its columns are all in the commonest profile."""
    residues, states, genes = alignment.residues, alignment.states, len(alignment.genes)
    positions = coding_positions(residues) if states == 4 and prior.scheme & CODONS else None
    count = PROTEIN_TRAITS if states == 20 else NUCLEOTIDE_TRAITS if positions is None else TRAITS
    if positions is None:
        positions = np.zeros(residues.shape[1], np.int32)
    kept = telling_columns(residues, states)
    letters = count_letters(residues, states, positions, 3 if count == TRAITS else 1, kept)

    traits = prior.trait_mean[:count].copy()
    if states == 20:
        part, parts = np.full(len(kept), prior.profile_weight.argmax(), np.int32), len(prior.profile_weight)
    else:
        part, parts = positions[kept], len(letters.lone)
        for position in range(parts):
            first = LOG_EXCHANGEABILITIES + position * POSITION_TRAITS
            traits[first : first + POSITION_TRAITS - 1] = _guess_nucleotides(
                residues[:, positions == position]
            )
        changes = np.log(letters.evidence[:, 1] + 3.0)
        traits[LOG_POSITION_RATES:] = changes[1:] - changes[0]
    labels = np.array([0, len(prior.events) // 2], np.int32)
    species = np.array(alignment.species, np.int32)
    history = History(empty_tree(genes), species, np.zeros(2 * genes - 1, np.int32), labels, traits, ranked)
    columns = residues[:, kept]
    return Held(history, lay_out(columns, states, part, parts), letters, gene_sets(columns, states))


def _guess_nucleotides(residues: Masks) -> Floats:
    """From how often letters share a column. Steps are too small to come from afar in a long alignment."""
    counts = np.array([np.count_nonzero(residues == 1 << state, axis=0) for state in range(4)])
    letters = np.log(1.0 + counts.sum(axis=1))
    sharing = np.minimum(counts, 2) @ np.minimum(counts, 2).T
    pairs = (np.log(5.0 + sharing) - letters - letters[:, None])[np.triu_indices(4, 1)]
    frequencies = np.log(counted_frequencies(residues, 4))
    return np.append(pairs[:-1] - pairs[-1], frequencies[:-1] - frequencies[-1])
