"""The chain of a family that is given as an alignment."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices, Singles
from reconcile.compiled import inline, kernel
from reconcile.family.allocations import redraw_categories, redraw_profiles, weigh_columns
from reconcile.family.generators import positions_of, spectrum_of
from reconcile.family.holding import guess_exchangeabilities, hold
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
    Held,
    History,
    Workspace,
    borrow_workspace,
    room_for,
)
from reconcile.family.substitution import lone_log_likelihood, update_traits
from reconcile.family.topology import tour
from reconcile.history.prior import Prior
from reconcile.history.recursion import Tables
from reconcile.inputs.families import Alignment
from reconcile.model.mixture import Histories
from reconcile.model.parameters import GAMMA, LOG_PACE, MIXED
from reconcile.model.reconciled import Reconciled, Sample
from reconcile.model.statistics import FIXED_POINT, Statistics
from reconcile.model.substitution import CATEGORIES, category_rates, is_free
from reconcile.sequences.histories import ARRIVALS, WAITING, draw_histories
from reconcile.sequences.likelihood import Partials, log_likelihood_at, reset_partials
from reconcile.sequences.parsimony import Sets
from reconcile.trees.gene import list_subtree, root_of

_NO_CHANCES = np.zeros(0, np.float32)
_STEP = 2.0  # about the log likelihood that one more substitution costs
_CATEGORY_SWEEPS = 0.5  # the share of a mixture's sweeps that redraw the rate categories


class AlignmentChain:
    def __init__(self, alignment: Alignment, prior: Prior, random: Generator, ranked: bool = True) -> None:
        self.held = held = hold(alignment, prior, ranked)
        self._room = room_for(held)
        work, tree = borrow_workspace(self._room), held.history.tree
        if len(alignment.genes) > 1:
            grow_tree(
                _guide(under(held, prior), work, prior), tree, work.journal, len(held.sites.place), random
            )
            held.history.traits[LOG_PACE] = math.log(
                tree.length.sum() / (len(tree.length) - 1) / prior.free_length
            )
            if alignment.states == 4:
                guess_exchangeabilities(held)
            family = under(held, prior)
            thorough = prior._replace(scheme=prior.scheme & ~MIXED)  # never skips the categories
            for _ in range(3 if len(prior.profile_weight) > 1 else 1):  # a profile takes a few tries
                reset_partials(work.partials, held.sites, tree)
                update_columns(family, work.partials, thorough, np.empty(len(held.sites.place)), random)
        fill_tables(held.history, work.tables, prior)
        reconcile(held.history, work.tables, prior, _NO_CHANCES, random)

    def sweep(self, prior: Prior, random: Generator) -> Sample:
        speciation = np.empty(len(self.held.history.position), np.float32)
        log_posterior = _sweep(self.held, borrow_workspace(self._room), prior, speciation, random)
        return Sample(self.tree(), speciation, log_posterior)

    def tree(self) -> Reconciled:
        history = self.held.history
        return Reconciled(
            history.tree.parent.copy(),
            history.tree.length.astype(np.float32),
            history.position.copy(),
            int(history.labels[ORIGIN]),
            int(history.labels[RATE_CLASS]),
            history.traits.copy(),
        )

    def refresh(self, prior: Prior, random: Generator) -> None:
        _refresh(self.held.history, borrow_workspace(self._room).tables, prior, _NO_CHANCES, random)

    def count(self, prior: Prior, statistics: Statistics, random: Generator) -> None:
        count_history(self.held.history, prior, statistics, random)

    def draw_histories(self, prior: Prior, random: Generator, example_share: float = 0.0) -> Histories:
        """Of every column of a protein, or of a random share of them that are also listed one by one."""
        part, histories = self.held.sites.part, Histories.zeros(len(prior.profile_weight))
        columns = np.argsort(self.held.sites.place).astype(np.int32)
        if example_share:
            columns = columns[random.random(len(columns)) < example_share]
        if not len(columns):
            return histories
        pairs = np.zeros((20, 20))
        drawn = _draw_histories(
            self.held, borrow_workspace(self._room).partials, prior, columns, pairs, random
        )
        rows = np.rint(drawn * [[1.0], [FIXED_POINT]]).astype(np.int64)
        profiles, starts, counts = np.unique(part[columns], return_index=True, return_counts=True)
        sums = np.add.reduceat(rows, starts)
        histories.columns[profiles], histories.pairs[:] = counts, pairs
        histories.arrivals[profiles], histories.waiting[profiles] = sums[:, ARRIVALS], sums[:, WAITING]
        return histories._replace(examples=rows) if example_share else histories


@kernel
def under(held: Held, prior: Prior) -> Family:
    spectrum = spectrum_of(held.history.traits, held.letters.frequencies, prior)
    return Family(held.history, held.sites, held.letters, held.gene_sets, spectrum, np.zeros(2))


@kernel
def _draw_histories(
    held: Held, partials: Partials, prior: Prior, columns: Indices, pairs: Floats, random: Generator
) -> Floats:
    tree, spectrum = held.history.tree, under(held, prior).spectrum
    reset_partials(partials, held.sites, tree)
    log_likelihood_at(partials, held.sites, spectrum, tree, root_of(tree))
    rates = category_rates(held.history.traits, prior.scheme, 0 * prior.scheme)
    return draw_histories(partials, held.sites, spectrum, rates, tree, columns, pairs, random)


@kernel
def update_columns(
    family: Family, partials: Partials, prior: Prior, logs: Floats, random: Generator
) -> float:
    """Leave in `logs` each column's log likelihood in its new state, and return the alignment's
    summed over categories, which a mixture does not need."""
    if prior.scheme & MIXED and random.random() > _CATEGORY_SWEEPS:
        weigh_columns(family, partials, logs)
        fit = 0.0
    else:
        fit = redraw_categories(family, partials, CATEGORIES if prior.scheme & GAMMA else 1, logs, random)
    if family.sites.states == 20 and len(prior.profile_weight) > 1:
        redraw_profiles(family, partials, prior.profile_weight, logs, random)
    for position in range(positions_of(family.history.traits)):
        fit += lone_log_likelihood(family, position + 0)
    return fit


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
def _sweep(held: Held, work: Workspace, prior: Prior, speciation: Singles, random: Generator) -> float:
    """Return the log posterior after the tree moves, summed over reconciliations and the columns' states.

    It is the density of the lengths' logarithms. That of the lengths would mostly trace the tree's scale,
    times the number of edges, and hide everything else. In a mixture parsimony stands in for the likelihood,
    which given the profiles would trace little but their draws, and takes a pass for each to sum over.
    """
    family, history, tree = under(held, prior), held.history, held.history.tree
    update_rates(history, prior, random)
    if len(history.species) == 1:
        _draw_traits(history, prior, random)
        family.logs[PRIOR] = fill_tables(history, work.tables, prior)
    else:
        move_tree(family, work, prior, random)
    reconcile(history, work.tables, prior, speciation, random)

    log_posterior = family.logs[PRIOR] + prior.class_log_weight[history.labels[RATE_CLASS]]
    for trait, value in enumerate(history.traits):
        log_posterior += trait_log_density(prior, trait, value) if is_free(trait, prior.scheme) else 0.0
    for length in tree.length:
        log_posterior += math.log(length) if length > 0.0 else 0.0
    if len(tree.parent) > 1:
        logs = np.empty(len(held.sites.place))
        fit = update_columns(family, work.partials, prior, logs, random)
        log_posterior += -_STEP * work.sketch.totals[root_of(tree), 1] if prior.scheme & MIXED else fit
        update_traits(family, work.partials, prior, logs, random)
    return log_posterior


@kernel
def move_tree(family: Family, work: Workspace, prior: Prior, random: Generator) -> None:
    history, tree = family.history, family.history.tree
    for node in range(len(history.species), len(tree.parent)):  # `tour` needs a random order
        if random.random() < 0.5:
            tree.children[node, 0], tree.children[node, 1] = tree.children[node, 1], tree.children[node, 0]
    reset_partials(work.partials, family.sites, tree)
    update_lengths(family, work.partials, prior, random)

    family.logs[LIKELIHOOD] = log_likelihood_at(
        work.partials, family.sites, family.spectrum, tree, root_of(tree)
    )
    family.logs[PRIOR] = fill_tables(history, work.tables, prior)
    guide = _guide(family, work, prior)
    update_sketch(guide, tree, work.journal.changed, list_subtree(tree, root_of(tree), work.journal.changed))
    tour(family, work, guide, prior, random)


@inline
def _draw_traits(history: History, prior: Prior, random: Generator) -> None:
    """A lone gene says next to nothing about its traits, and is taken to say nothing."""
    for trait in range(len(history.traits)):
        history.traits[trait] = prior.trait_mean[trait] + prior.trait_sd[trait] * random.standard_normal()
