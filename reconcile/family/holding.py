"""An alignment as a new chain holds it, with first guesses at its traits."""

import numpy as np

from reconcile.family.state import Held, History
from reconcile.history.prior import Prior
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import (
    CODONS,
    LOG_EXCHANGEABILITIES,
    LOG_FREQUENCIES,
    LOG_POSITION_RATES,
    NUCLEOTIDE_TRAITS,
    POSITION_TRAITS,
    PROTEIN_TRAITS,
    TRAITS,
)
from reconcile.model.substitution import counted_frequencies, positions_of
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
    traits = prior.trait_mean[:count].copy()
    letters = count_letters(residues, states, positions, positions_of(traits), kept)

    if states == 20:
        part, parts = np.full(len(kept), prior.profile_weight.argmax(), np.int32), len(prior.profile_weight)
    else:
        part, parts = positions[kept], len(letters.lone)
        for position in range(parts):
            logs = np.log(counted_frequencies(residues[:, positions == position], 4))
            traits[LOG_FREQUENCIES + position * POSITION_TRAITS :][:3] = logs[:-1] - logs[-1]
        changes = np.log(letters.evidence[:, 1] + 3.0)
        traits[LOG_POSITION_RATES:] = changes[1:] - changes[0]
    labels = np.array([0, len(prior.events) // 2], np.int32)
    species = np.array(alignment.species, np.int32)
    nodes = np.zeros((2, 2 * genes - 1), np.int32)
    history = History(empty_tree(genes), species, nodes[0], nodes[1], labels, traits, ranked)
    columns = residues[:, kept]
    return Held(history, lay_out(columns, states, part, parts), letters, gene_sets(columns, states))


def guess_exchangeabilities(held: Held) -> None:
    """From where sister genes differ. Steps are too small to come from afar in a long alignment."""
    traits, sites, children = held.history.traits, held.sites, held.history.tree.children
    genes = len(sites.residues)
    sisters = children[genes:][(children[genes:] < genes).all(axis=1)]
    both = sites.residues[sisters[:, 0]] | sites.residues[sisters[:, 1]]
    first, second = np.triu_indices(4, 1)
    for position in range(len(held.letters.lone)):
        own = traits[position * POSITION_TRAITS :]
        counts = np.bincount(both[:, sites.place[sites.part == position]].ravel(), minlength=16)
        frequencies = np.append(own[LOG_FREQUENCIES:NUCLEOTIDE_TRAITS], 0.0)
        logs = np.log(2.0 + counts[1 << first | 1 << second]) - frequencies[first] - frequencies[second]
        own[LOG_EXCHANGEABILITIES:LOG_FREQUENCIES] = logs[:-1] - logs[-1]
