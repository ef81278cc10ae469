"""The chain of a family that is given as an alignment."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Singles
from reconcile.compiled import inline, kernel
from reconcile.family.allocations import update_columns
from reconcile.family.generators import under
from reconcile.family.histories import sum_histories
from reconcile.family.holding import guess_exchangeabilities, hold
from reconcile.family.leaps.plan import Leaping
from reconcile.family.lengths import trait_log_density, update_lengths
from reconcile.family.reconciliation import count_history, fill_tables, reconcile, shift_class, update_rates
from reconcile.family.sketch import STEP, STEPS, Guide, load_genes, score_events, update_sketch
from reconcile.family.starting_tree import grow_tree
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
from reconcile.family.substitution import update_traits
from reconcile.family.topology import tour
from reconcile.history.prior import Prior
from reconcile.history.recursion import Tables
from reconcile.inputs.families import Alignment
from reconcile.model.mixture import Histories
from reconcile.model.parameters import LOG_PACE, MIXED
from reconcile.model.reconciled import Reconciled, Sample
from reconcile.model.statistics import Statistics
from reconcile.model.substitution import is_free
from reconcile.sequences.likelihood import log_likelihood_at, reset_partials
from reconcile.sequences.parsimony import Sets
from reconcile.trees.gene import list_subtree, root_of

_NO_CHANCES = np.zeros(0, np.float32)
_LEAPING_TOURS = 2  # in a sweep of a family with slow clades


class AlignmentChain:
    def __init__(self, alignment: Alignment, prior: Prior, random: Generator, ranked: bool = True) -> None:
        self.held = hold(alignment, prior, ranked)
        self.leaping: Leaping | None = None
        self._room = room_for(self.held)
        work = borrow_workspace(self._room)
        if len(alignment.genes) > 1:
            self._start(work, prior, random)
        fill_tables(self.held.history, work.tables, prior)
        reconcile(self.held.history, work.tables, prior, _NO_CHANCES, random)

    def _start(self, work: Workspace, prior: Prior, random: Generator) -> None:
        held, tree, columns = self.held, self.held.history.tree, len(self.held.sites.place)
        grow_tree(_guide(under(held, prior), work, prior), tree, work.journal, columns, random)
        held.history.traits[LOG_PACE] = math.log(
            tree.length.sum() / (len(tree.length) - 1) / prior.free_length
        )
        if held.sites.states == 4:
            guess_exchangeabilities(held)
        thorough = prior._replace(scheme=prior.scheme & ~MIXED)  # never skips the categories
        for _ in range(3 if len(prior.profile_weight) > 1 else 1):  # a profile takes a few tries
            reset_partials(work.partials, held.sites, tree)
            update_columns(under(held, prior), work.partials, thorough, np.empty(columns), random)

    def sweep(self, prior: Prior, random: Generator) -> Sample:
        if self.leaping:
            self.leaping.leap(self.held, prior, random)
        speciation = np.empty(len(self.held.history.position), np.float32)
        tours = _LEAPING_TOURS if self.leaping else 1
        log_posterior = _sweep(self.held, borrow_workspace(self._room), prior, tours, speciation, random)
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
        return sum_histories(self.held, borrow_workspace(self._room).partials, prior, random, example_share)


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
def _sweep(
    held: Held, work: Workspace, prior: Prior, tours: int, speciation: Singles, random: Generator
) -> float:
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
        reset_partials(work.partials, family.sites, tree)
        for turn in range(tours):
            if turn:
                reconcile(history, work.tables, prior, speciation[:0], random)
                update_rates(history, prior, random)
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
        log_posterior += -STEP * work.sketch.totals[root_of(tree), STEPS] if prior.scheme & MIXED else fit
        update_traits(family, work.partials, prior, logs, random)
    return log_posterior


@kernel
def move_tree(family: Family, work: Workspace, prior: Prior, random: Generator) -> None:
    history, tree = family.history, family.history.tree
    for node in range(len(history.species), len(tree.parent)):  # `tour` needs a random order
        if random.random() < 0.5:
            tree.children[node, 0], tree.children[node, 1] = tree.children[node, 1], tree.children[node, 0]
    update_lengths(family, work.partials, prior, random)

    family.logs[LIKELIHOOD] = log_likelihood_at(
        work.partials, family.sites, family.spectrum, tree, root_of(tree)
    )
    family.logs[PRIOR] = shift_class(history, work.tables, prior, random)
    guide = _guide(family, work, prior)
    update_sketch(guide, tree, work.journal.changed, list_subtree(tree, root_of(tree), work.journal.changed))
    tour(family, work, guide, prior, random)


@inline
def _draw_traits(history: History, prior: Prior, random: Generator) -> None:
    """A lone gene says next to nothing about its traits, and is taken to say nothing."""
    for trait in range(len(history.traits)):
        history.traits[trait] = prior.trait_mean[trait] + prior.trait_sd[trait] * random.standard_normal()
