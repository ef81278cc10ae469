"""Moves on the rooted tree, with the reconciliation summed out.

Each move scores its candidates by the sketch, and edits the tree only if it draws another than the
present one. Only then are the exact prior and the sequences consulted.
"""

import math

from numpy.random import Generator

from reconcile.compiled import inline, lean
from reconcile.family.sketch import (
    STEP_COST,
    Guide,
    anything,
    event_score,
    look_outside,
    score_regrafts,
    score_roots,
    settle,
    steer,
)
from reconcile.family.state import LIKELIHOOD, PRIOR, Family, Workspace, setting_of
from reconcile.history.prior import Prior
from reconcile.history.recursion import log_prior
from reconcile.model.draws import accept
from reconcile.sequences.likelihood import begin_proposal, end_proposal, log_likelihood_at
from reconcile.sequences.parsimony import added_steps, merge
from reconcile.trees.edits import (
    Journal,
    attach,
    forget,
    list_changed,
    prune,
    regraft,
    reroot,
    swap_spares,
    take_back,
)
from reconcile.trees.gene import (
    GeneTree,
    children_of,
    is_gene,
    next_in_preorder,
    parent_of,
    root_of,
    sister_of,
)

_NO_MOVE = math.nan  # in place of a log Hastings ratio
INTERCHANGE, REGRAFT, TURN, ROOT = 0, 1, 2, 3


@lean
def _interchange(guide: Guide, tree: GeneTree, journal: Journal, node: int, random: Generator) -> float:
    """NNI: one of `node`'s children trades places with `node`'s sister, and each keeps its edge."""
    parent = parent_of(tree, node)
    if is_gene(tree, node) or parent < 0 or tree.parent[parent] < 0:
        return _NO_MOVE
    sketch, (left, right), sister = guide.sketch, children_of(tree, node), sister_of(tree, node)
    rest, scratch = look_outside(guide, tree, parent), anything(tree) + 1
    for option, (lone, first, second) in enumerate(
        ((left, right, sister), (right, left, sister), (sister, left, right))
    ):
        pair = guide.common_ancestor[sketch.ancestor[first], sketch.ancestor[second]] + 0
        score = event_score(guide, sketch.ancestor[first] + 0, sketch.ancestor[second] + 0)
        score += event_score(guide, pair, sketch.ancestor[lone] + 0)
        # Always `left` is added to the tree of the other three, so that the steps compare.
        partner = rest if option == 0 else sister if option == 1 else right
        merge(guide.sets, sister if option != 1 else rest, right if option != 2 else rest, scratch)
        sketch.scores[option] = score - STEP_COST * added_steps(guide.sets, partner, scratch, left)
    chosen, log_ratio = steer(sketch.scores, sketch.weights, 3 + 0 * node, 2 + 0 * node, random)
    if chosen == 2:
        return _NO_MOVE
    child = right if chosen else left
    attach(tree, journal, node, child, sister, tree.length[sister])
    attach(tree, journal, parent, sister, child, tree.length[child])
    return log_ratio


@lean
def _regraft(guide: Guide, tree: GeneTree, journal: Journal, node: int, random: Generator) -> float:
    """SPR: move `node`'s subtree to a uniform point of another edge, or above the root.

    The candidates are the largest clade of at most `reach` genes around the present edge, in the pruned
    tree. All of its edges have that same clade, which makes the move reversible.
    """
    joint, genes = parent_of(tree, node), guide.sketch.genes
    luck = random.random()
    reach = 8 if luck < 0.5 else 32 if luck > min(0.7, 0.5 + 24.0 / len(tree.parent)) else len(tree.parent)
    if joint < 0 or genes[sister_of(tree, node)] > reach:
        return _NO_MOVE
    at_root = tree.parent[joint] < 0
    top = sister = prune(tree, journal, node)
    merged = tree.length[node if at_root else sister]
    settle(guide, tree, journal)
    while tree.parent[top] >= 0 and genes[tree.parent[top]] <= reach:
        top = parent_of(tree, top)
    count = score_regrafts(guide, tree, node, top, 1.0)
    present = 0
    while guide.sketch.candidates[present] != sister:
        present += 1
    chosen, log_ratio = steer(guide.sketch.scores, guide.sketch.weights, count, present + 0, random)
    if chosen == present:
        take_back(tree, journal)
        settle(guide, tree, journal)
        forget(journal)
        return _NO_MOVE
    target = guide.sketch.candidates[chosen] + 0
    split = tree.length[node if tree.parent[target] < 0 else target]
    regraft(tree, journal, node, target, random.random())
    return log_ratio + math.log(split / merged)


@lean
def _turn(guide: Guide, tree: GeneTree, journal: Journal, top: int, random: Generator) -> float:
    """Root `top`'s subtree at a uniform point of any of its edges. The whole tree's root may also slide."""
    if is_gene(tree, top):
        return _NO_MOVE
    count = score_roots(guide, tree, top)
    chosen, log_ratio = steer(guide.sketch.scores, guide.sketch.weights, count, 0 * top, random)
    if chosen == 0 and tree.parent[top] >= 0:
        return _NO_MOVE
    target = guide.sketch.candidates[chosen] + 0
    if chosen:
        left, right = children_of(tree, top)
        log_ratio += math.log(tree.length[target] / (tree.length[left] + tree.length[right]))
    reroot(tree, journal, top, target, random.random())
    return log_ratio


@inline
def _decide(
    family: Family,
    work: Workspace,
    guide: Guide,
    prior: Prior,
    log_ratio: float,
    same_likelihood: bool,
    random: Generator,
) -> bool:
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
    return accepted


@lean
def tour(family: Family, work: Workspace, guide: Guide, prior: Prior, tally, random: Generator) -> None:
    """Try each move at as many nodes as there are, in preorder, so that each is near the last.

    The node in hand is part of the state. It starts uniform, over a tree whose children are in random
    order; each move keeps that law, and so does a step in preorder, which permutes the nodes. So the
    changing order cannot bias the tree.
    """
    tree, journal = family.history.tree, work.journal
    nodes = len(tree.parent)
    node = int(random.random() * nodes)
    root_chance = min(0.5, 5.0 / nodes + 0.02)
    for _ in range(nodes):
        for move in (INTERCHANGE, REGRAFT, TURN, ROOT):
            if move == INTERCHANGE:
                log_ratio = _interchange(guide, tree, journal, node, random)
            elif move == REGRAFT:
                log_ratio = _regraft(guide, tree, journal, node, random)
            elif random.random() < (root_chance if move == ROOT else 0.5):
                log_ratio = _turn(guide, tree, journal, root_of(tree) if move == ROOT else node, random)
            else:
                continue
            if not math.isnan(log_ratio):
                tally[move, int(_decide(family, work, guide, prior, log_ratio, move == ROOT, random))] += 1
        node = next_in_preorder(tree, node)
