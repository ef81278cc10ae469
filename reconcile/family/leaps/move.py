"""The leap: to gain or lose a clade, a patch of the tree takes its shape in one of the atlas's trees.

The rate class leaps along, since distant trees often differ in how many events they need.
"""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices
from reconcile.compiled import inline, kernel
from reconcile.family.leaps.atlas import Atlas
from reconcile.family.leaps.ensemble import Ensemble, narrow, sum_copies
from reconcile.family.leaps.lengths import draw_lengths, standardise, unrooted_length
from reconcile.family.leaps.patch import (
    ABOVE,
    CLADE,
    INNER,
    NODE,
    Side,
    empty_side,
    locate,
    outline,
    set_side,
    shared_above,
)
from reconcile.family.reconciliation import fill_tables, reconcile
from reconcile.family.state import RATE_CLASS, Family, History, Workspace, setting_of
from reconcile.history.classes import weigh_classes
from reconcile.history.prior import Prior
from reconcile.history.recursion import log_prior
from reconcile.model.draws import accept, choose
from reconcile.model.events import count_events
from reconcile.sequences.likelihood import begin_proposal, end_proposal, log_likelihood_at, reset_partials
from reconcile.sequences.sites import regroup
from reconcile.trees.edits import Journal, attach, forget, hang, list_changed, swap_spares, take_back
from reconcile.trees.gene import GeneTree, children_of, list_subtree, parent_of, root_of

_WITH_CLASS = 0.8  # the share of leaps that propose a class


@inline
def _any_tree(atlas: Atlas, clade: int, holding: bool, random: Generator) -> tuple[int, float]:
    """One that holds the clade, or that lacks it, and the log ratio of such trees to the others."""
    first, end = atlas.first[clade], atlas.first[clade + 1]
    odds = math.log((end - first) / (len(atlas.parent) - end + first))
    if holding:
        return atlas.holder[first + int(random.random() * (end - first))] + 0, odds
    tree = int(random.random() * (len(atlas.parent) - end + first))
    for entry in range(first, end):
        tree += atlas.holder[entry] <= tree
    return tree, -odds


@kernel
def _propose(
    atlas: Atlas,
    tree: GeneTree,
    journal: Journal,
    here: Side,
    there: Side,
    slow: int,
    most_rows: int,
    random: Generator,
) -> float:
    """Edit the tree and return the log Hastings ratio, or leave it and return not a number."""
    model, log_ratio = _any_tree(atlas, slow, here.node[slow] < 0, random)
    set_side(there, atlas.parent[model], atlas.clade[model])
    top = shared_above(there, here, slow) if here.node[slow] < 0 else shared_above(here, there, slow)
    rows, ways_back = outline(atlas, here, there, top, most_rows)
    if ways_back == 0:
        return math.nan
    log_ratio += math.log(ways_back / outline(atlas, there, here, top, most_rows)[1])

    scores, lengths = np.empty(len(tree.parent)), np.ones(rows)
    log_ratio += standardise(atlas, tree, here, rows, scores)
    log_ratio -= draw_lengths(atlas, here, there, rows, scores, lengths, random)
    top = here.patch[0, NODE] + 0
    if tree.parent[top] >= 0:
        lengths[0] -= unrooted_length(tree, top) - tree.length[top]
    for row in range(rows):
        if not lengths[row] > 0.0:
            log_ratio = math.nan
    if math.isnan(log_ratio):
        return log_ratio

    if tree.parent[top] >= 0:
        attach(tree, journal, parent_of(tree, top), top, top, lengths[0])
    patch, reused = there.patch, 0
    patch[0, NODE] = top
    for row in range(1, rows):
        node = here.node[patch[row, CLADE]] + 0
        while node < 0:
            reused += 1
            node = here.patch[reused, NODE] + 0 if here.patch[reused, INNER] else -1
        patch[row, NODE] = node
        hang(tree, journal, patch[patch[row, ABOVE], NODE] + 0, row & 1, node, lengths[row])
    return log_ratio


@kernel
def _guess_classes(history: History, prior: Prior) -> Floats:
    """Their chances under the most parsimonious reconciliation."""
    tree, species = history.tree, prior.species
    nodes, position = np.empty(len(tree.parent), np.int32), np.empty(len(tree.parent), np.int32)
    for place in range(list_subtree(tree, root_of(tree), nodes) - 1, -1, -1):
        left, right = children_of(tree, nodes[place])
        if left < 0:
            position[nodes[place]] = 2 * history.species[nodes[place]] + 1
        else:
            first, second = position[left] >> 1, position[right] >> 1
            ancestor = species.common_ancestor[first, second]
            position[nodes[place]] = 2 * ancestor + ((ancestor != first) & (ancestor != second))
    counts = np.zeros((3, len(species.parent)), np.int64)
    count_events(species, tree.parent, position, position[root_of(tree)] >> 1, counts)
    return weigh_classes(prior, counts)


@kernel
def leap(
    family: Family,
    ensemble: Ensemble,
    work: Workspace,
    prior: Prior,
    atlas: Atlas,
    clades: Indices,
    most_rows: int,
    random: Generator,
) -> None:
    """Reconciliations and the touchy columns' states are summed out, and drawn again at the end."""
    history, tree, journal, partials = family.history, family.history.tree, work.journal, work.partials
    sites, spectrum, tables = ensemble.sites, family.spectrum, work.tables
    here, there = empty_side(atlas), empty_side(atlas)
    locate(atlas, tree, here)
    weights, new_weights = np.empty(len(sites.place)), np.empty(len(sites.place))
    reset_partials(partials, sites, tree)
    product = log_likelihood_at(partials, sites, spectrum, tree, root_of(tree))
    current = sum_copies(ensemble, partials.buffers, product, weights)
    current += fill_tables(history, tables, prior)
    guesses = _guess_classes(history, prior)
    for clade in clades:
        log_ratio = _propose(atlas, tree, journal, here, there, clade + 0, most_rows, random)
        if math.isnan(log_ratio):
            continue
        old, new_guesses = history.labels[RATE_CLASS] + 0, _guess_classes(history, prior)
        if random.random() < _WITH_CLASS:
            new = history.labels[RATE_CLASS] = choose(new_guesses, len(guesses), random)
            log_ratio += prior.class_log_weight[new] - prior.class_log_weight[old]
            log_ratio += math.log(guesses[old] / new_guesses[new])
        count = list_changed(tree, journal)
        product = log_likelihood_at(partials, sites, spectrum, tree, begin_proposal(partials, journal))
        proposed = sum_copies(ensemble, partials.buffers, product, new_weights)
        same_class = history.labels[RATE_CLASS] == old
        swap_spares(tables.row, tables.spares, journal, 0)
        if same_class:
            proposed += log_prior(
                tables, prior, setting_of(history), tree, history.species, journal.changed, count
            )
        else:
            proposed += fill_tables(history, tables, prior)
        accepted = accept(log_ratio + proposed - current, random)
        end_proposal(partials, journal, accepted)
        if accepted:
            current, guesses, weights, new_weights = proposed, new_guesses, new_weights, weights
            locate(atlas, tree, here)
        else:
            history.labels[RATE_CLASS] = old
            swap_spares(tables.row, tables.spares, journal, 0)
            take_back(tree, journal)
            if not same_class:
                fill_tables(history, tables, prior)
        forget(journal)
    narrow(ensemble, weights, family.sites, random)
    regroup(family.sites)
    reconcile(history, tables, prior, np.empty(0, np.float32), random)
