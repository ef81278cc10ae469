"""The schedule of tree moves, and their test against the exact posterior, with reconciliations summed out."""

import math

from numpy.random import Generator

from reconcile.compiled import inline, lean
from reconcile.family.proposals import (
    NO_MOVE,
    any_cousin,
    any_paralog,
    propose_regraft,
    propose_swap,
    propose_turn,
)
from reconcile.family.sketch import Guide, settle
from reconcile.family.state import LIKELIHOOD, PRIOR, Family, Workspace, setting_of
from reconcile.history.prior import Prior
from reconcile.history.recursion import log_prior
from reconcile.model.draws import accept
from reconcile.sequences.likelihood import begin_proposal, end_proposal, log_likelihood_at
from reconcile.trees.edits import Journal, forget, list_changed, swap_spares, take_back
from reconcile.trees.gene import GeneTree, next_in_preorder, root_of, sister_of

_LEFT_NNI, _RIGHT_NNI, _COUSINS, _PARALOGS, _REGRAFT, _TURN, _ROOT = range(7)
_MOST_ROOTS = 25.0  # tried in a tour; each scores every edge


@inline
def _propose(
    move: int, guide: Guide, tree: GeneTree, journal: Journal, node: int, random: Generator
) -> float:
    if move == _REGRAFT:
        return propose_regraft(guide, tree, journal, node, random)
    if move >= _TURN:
        roots = min(5.0 + 0.02 * len(tree.parent), _MOST_ROOTS)
        if random.random() > (0.5 if move == _TURN else min(0.5, roots / len(tree.parent))):
            return NO_MOVE
        return propose_turn(guide, tree, journal, node if move == _TURN else root_of(tree), random)
    carried = move <= _RIGHT_NNI or random.random() < 0.5
    if move == _COUSINS:
        other = any_cousin(tree, node, random)
    elif move == _PARALOGS:
        other = any_paralog(guide, tree, node, random)
    elif tree.parent[node] < 0 or tree.parent[node] == root_of(tree):  # there an NNI only moves the root
        return NO_MOVE
    else:
        node, other = tree.children[node, move] + 0, sister_of(tree, node)
    return propose_swap(guide, tree, journal, node, other, carried, random)


@inline
def _decide(
    family: Family,
    work: Workspace,
    guide: Guide,
    prior: Prior,
    log_ratio: float,
    same_likelihood: bool,
    random: Generator,
) -> None:
    """Keep the journal's edits or take them back."""
    history, tree, journal, tables = family.history, family.history.tree, work.journal, work.tables
    count = list_changed(tree, journal)
    swap_spares(tables.row, tables.spares, journal, 0)
    new_prior = log_prior(tables, prior, setting_of(history), tree, history.species, journal.changed, count)
    focus = begin_proposal(work.partials, journal)
    new_likelihood = family.logs[LIKELIHOOD]
    if not same_likelihood:
        new_likelihood = log_likelihood_at(work.partials, family.sites, family.spectrum, tree, focus)

    accepted = accept(
        log_ratio + new_prior - family.logs[PRIOR] + new_likelihood - family.logs[LIKELIHOOD], random
    )
    end_proposal(work.partials, journal, accepted)
    if accepted:
        family.logs[PRIOR], family.logs[LIKELIHOOD] = new_prior, new_likelihood
    else:
        swap_spares(tables.row, tables.spares, journal, 0)
        take_back(tree, journal)
    settle(guide, tree, journal)
    forget(journal)


@lean
def tour(family: Family, work: Workspace, guide: Guide, prior: Prior, random: Generator) -> None:
    """Try each move at as many nodes as there are, in preorder, so that each is near the last.

    The node in hand is part of the state. It starts uniform, over a tree whose children are in random
    order; each move keeps that law, and so does a step in preorder, which permutes the nodes. So the
    changing order cannot bias the tree.
    """
    tree = family.history.tree
    node = int(random.random() * len(tree.parent))
    for _ in range(len(tree.parent)):
        for move in range(_ROOT + 1):
            log_ratio = _propose(move, guide, tree, work.journal, node, random)
            if not math.isnan(log_ratio):
                _decide(family, work, guide, prior, log_ratio, move == _ROOT, random)
        node = next_in_preorder(tree, node)
