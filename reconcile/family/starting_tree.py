"""A starting tree of a chain's own: genes join in random order, where the sketch likes them."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.compiled import inline, kernel
from reconcile.family.sketch import (
    STEP,
    Guide,
    Taste,
    anything,
    look_outside,
    score_regrafts,
    score_roots,
    settle,
)
from reconcile.model.draws import choose, exponentiate
from reconcile.sequences.parsimony import added_steps
from reconcile.trees.edits import Journal, forget, prune, regraft, reroot
from reconcile.trees.gene import GeneTree, is_gene, root_of

_POLISHES = 2
_MOST_POLISHED = 2000  # subtrees moved in one polish, each of which scores the whole tree


@inline
def _favourite(guide: Guide, count: int, random: Generator) -> int:
    exponentiate(guide.sketch.scores, guide.sketch.weights, count)
    return guide.sketch.candidates[choose(guide.sketch.weights, count, random)] + 0


@kernel
def grow_tree(guide: Guide, tree: GeneTree, journal: Journal, sites: int, random: Generator) -> None:
    """Fill an empty tree of two genes or more."""
    nodes = len(tree.parent)
    genes = (nodes + 1) // 2
    order = np.arange(genes)
    for place in range(1, genes):
        other = int(random.random() * (place + 1))
        order[place], order[other] = order[other], order[place]
    tree.root[0] = order[0]
    polished = min(nodes, _MOST_POLISHED)
    for step in range(1, genes + _POLISHES * polished):
        adding = step < genes
        if adding:
            node, joint = order[step], genes + step - 1
            tree.parent[node], tree.children[joint, 0], tree.length[node] = joint, node, 1.0
        else:
            if (step - genes) % polished == 0 and not is_gene(tree, root_of(tree)):
                count = score_roots(guide, tree, root_of(tree), Taste(1.0, STEP))
                reroot(tree, journal, root_of(tree), _favourite(guide, count, random), 0.5)
                settle(guide, tree, journal)
                forget(journal)
            node = int(random.random() * nodes)
            if tree.parent[node] < 0:
                continue
            prune(tree, journal, node)
            settle(guide, tree, journal)
        # Until every gene is in, the prior would take the absent ones for losses.
        count = score_regrafts(guide, tree, node, root_of(tree), Taste(0.0 if adding else 1.0, STEP))
        regraft(tree, journal, node, _favourite(guide, count, random), 0.5)
        settle(guide, tree, journal)
        forget(journal)

    for node in range(nodes):
        steps = added_steps(guide.sets, look_outside(guide, tree, node), anything(tree), node)
        tree.length[node] = (
            0.0 if tree.parent[node] < 0 else (1.5 * steps + math.exp(-random.random())) / (sites + 10)
        )
