"""The chain of a family that is given as an alignment."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Masks, Singles
from reconcile.compiled import inline, kernel
from reconcile.family.lengths import trait_log_density, update_lengths
from reconcile.family.reconciliation import count_history, fill_tables, reconcile, update_rates
from reconcile.family.sketch import Guide, load_genes, score_events, update_sketch
from reconcile.family.starting import grow_tree
from reconcile.family.state import (
    LIKELIHOOD,
    ORIGIN,
    PRIOR,
    RATE_CLASS,
    Family,
    History,
    Workspace,
    borrow_workspace,
    room_for,
)
from reconcile.family.substitution import redraw_categories, update_traits
from reconcile.family.topology import tour
from reconcile.history.prior import Prior
from reconcile.history.recursion import Tables
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import LOG_EXCHANGEABILITIES, LOG_PACE, PROTEIN_TRAITS, TRAITS
from reconcile.model.reconciled import Reconciled, Sample
from reconcile.model.statistics import Statistics
from reconcile.sequences.likelihood import log_likelihood_at, reset_partials
from reconcile.sequences.parsimony import Sets, gene_sets
from reconcile.sequences.sites import lay_out, spectrum_of
from reconcile.trees.gene import empty_tree, list_subtree, root_of

_NO_CHANCES = np.zeros(0, np.float32)


class AlignmentChain:
    def __init__(self, alignment: Alignment, prior: Prior, random: Generator, ranked: bool = True) -> None:
        genes, states = len(alignment.genes), alignment.states
        traits = prior.trait_mean[: TRAITS if states == 4 else PROTEIN_TRAITS].copy()
        if states == 4:
            traits[LOG_EXCHANGEABILITIES:] = _guess_nucleotide_traits(alignment.residues)
        labels = np.array([0, len(prior.events) // 2], np.int32)
        species = np.array(alignment.species, np.int32)
        history = History(
            empty_tree(genes), species, np.zeros(2 * genes - 1, np.int32), labels, traits, ranked
        )
        sites = lay_out(alignment.residues, states)
        sets = gene_sets(sites.residues, states)
        self.family = Family(history, sites, spectrum_of(states, traits), sets, np.zeros(2))
        self._room = room_for(self.family)

        work = borrow_workspace(self._room)
        if genes > 1:
            guide = _guide(self.family, work, prior)
            grow_tree(guide, history.tree, work.journal, sites.columns, random)
            traits[LOG_PACE] = math.log(history.tree.length.sum() / (2 * genes - 2) / prior.free_length)
            reset_partials(work.partials, sites, history.tree)
            redraw_categories(self.family, work.partials, random)
        fill_tables(history, work.tables, prior)
        reconcile(history, work.tables, prior, _NO_CHANCES, random)

    def sweep(self, prior: Prior, random: Generator) -> Sample:
        history = self.family.history
        speciation = np.empty(len(history.position), np.float32)
        log_posterior = _sweep(self.family, borrow_workspace(self._room), prior, speciation, random)
        tree = Reconciled(
            history.tree.parent.copy(),
            history.tree.length.astype(np.float32),
            history.position.copy(),
            int(history.labels[ORIGIN]),
            int(history.labels[RATE_CLASS]),
            history.traits.copy(),
        )
        return Sample(tree, speciation, log_posterior)

    def refresh(self, prior: Prior, random: Generator) -> None:
        _refresh(self.family.history, borrow_workspace(self._room).tables, prior, _NO_CHANCES, random)

    def count(self, prior: Prior, statistics: Statistics, random: Generator) -> None:
        count_history(self.family.history, prior, statistics, random)


def _guess_nucleotide_traits(residues: Masks) -> Floats:
    """From how often letters share a column. Steps are too small to come from afar in a long alignment."""
    counts = np.array([np.count_nonzero(residues == 1 << state, axis=0) for state in range(4)])
    letters = np.log(1.0 + counts.sum(axis=1))
    sharing = np.minimum(counts, 2) @ np.minimum(counts, 2).T
    pairs = (np.log(5.0 + sharing) - letters - letters[:, None])[np.triu_indices(4, 1)]
    return np.append(pairs[:-1] - pairs[-1], letters[:-1] - letters[-1])


@kernel
def _guide(family: Family, work: Workspace, prior: Prior) -> Guide:
    history = family.history
    scores: Floats = np.empty((len(prior.species.parent), 2))
    score_events(prior.events[history.labels[RATE_CLASS]], prior.species.children, scores)
    sets = Sets(work.sketch.bits, family.sites.states, family.gene_sets.shape[1])
    guide = Guide(work.sketch, sets, prior.species.common_ancestor, scores)
    load_genes(guide, history.tree, history.species, family.gene_sets)
    return guide


@kernel
def _refresh(history: History, tables: Tables, prior: Prior, speciation: Singles, random: Generator) -> None:
    update_rates(history, prior, random)
    fill_tables(history, tables, prior)
    reconcile(history, tables, prior, speciation, random)


@kernel
def _sweep(family: Family, work: Workspace, prior: Prior, speciation: Singles, random: Generator) -> float:
    """Return the log posterior, summed over reconciliations and site categories."""
    history, tree = family.history, family.history.tree
    update_rates(history, prior, random)
    log_posterior = prior.class_log_weight[history.labels[RATE_CLASS]]
    if len(history.species) == 1:
        family.logs[PRIOR] = fill_tables(history, work.tables, prior)
        _draw_traits(history, prior, random)
    else:
        for node in range(len(history.species), len(tree.parent)):  # `tour` needs a random order
            if random.random() < 0.5:
                tree.children[node, 0], tree.children[node, 1] = (
                    tree.children[node, 1],
                    tree.children[node, 0],
                )
        reset_partials(work.partials, family.sites, tree)
        update_traits(family, work.partials, prior, random)
        update_lengths(family, work.partials, prior, random)

        family.logs[LIKELIHOOD] = log_likelihood_at(
            work.partials, family.sites, family.spectrum, tree, root_of(tree)
        )
        family.logs[PRIOR] = fill_tables(history, work.tables, prior)
        guide = _guide(family, work, prior)
        update_sketch(
            guide, tree, work.journal.changed, list_subtree(tree, root_of(tree), work.journal.changed)
        )
        tour(family, work, guide, prior, random)
        log_posterior += redraw_categories(family, work.partials, random)
    reconcile(history, work.tables, prior, speciation, random)
    for trait, value in enumerate(history.traits):
        log_posterior += trait_log_density(prior, trait, value)
    return log_posterior + family.logs[PRIOR]


@inline
def _draw_traits(history: History, prior: Prior, random: Generator) -> None:
    """A lone gene says next to nothing about its traits, and is taken to say nothing."""
    for trait in range(len(history.traits)):
        history.traits[trait] = prior.trait_mean[trait] + prior.trait_sd[trait] * random.standard_normal()
