"""Proposals for the rooted tree.

Each tries the sketch first. If that favours another tree, the edits stay in the journal and the log
Hastings ratio is returned. Otherwise the tree is as it was, and the result is `NO_MOVE`.
"""

import math

from numpy.random import Generator

from reconcile.compiled import inline, lean
from reconcile.family.sketch import (
    SLACK,
    Guide,
    draw_taste,
    score_regrafts,
    score_roots,
    score_tree,
    settle,
    steer,
)
from reconcile.model.draws import accept
from reconcile.trees.edits import Journal, attach, forget, prune, regraft, reroot, take_back
from reconcile.trees.gene import GeneTree, are_nested, children_of, is_gene, parent_of, sister_of

NO_MOVE = math.nan


@inline
def _give_up(guide: Guide, tree: GeneTree, journal: Journal) -> float:
    take_back(tree, journal)
    settle(guide, tree, journal)
    forget(journal)
    return NO_MOVE


@lean
def propose_regraft(guide: Guide, tree: GeneTree, journal: Journal, node: int, random: Generator) -> float:
    """SPR: move `node`'s subtree to a uniform point of another edge, or above the root.

    The candidates are the largest clade of at most `reach` genes around the present edge, in the pruned
    tree. All of its edges have that same clade, which makes the move reversible.
    """
    joint, genes = parent_of(tree, node), guide.sketch.genes
    luck = random.random()
    reach = 8 if luck < 0.5 else 32 if luck > min(0.7, 0.5 + 24.0 / len(tree.parent)) else len(tree.parent)
    if joint < 0 or genes[sister_of(tree, node)] > reach:
        return NO_MOVE
    at_root = tree.parent[joint] < 0
    top = sister = prune(tree, journal, node)
    merged = tree.length[node if at_root else sister]
    settle(guide, tree, journal)
    while tree.parent[top] >= 0 and genes[tree.parent[top]] <= reach:
        top = parent_of(tree, top)
    count = score_regrafts(guide, tree, node, top, draw_taste(random))
    present = 0
    while guide.sketch.candidates[present] != sister:
        present += 1
    chosen, log_ratio = steer(guide, count, present + 0, random)
    if chosen == present:
        return _give_up(guide, tree, journal)
    target = guide.sketch.candidates[chosen] + 0
    split = tree.length[node if tree.parent[target] < 0 else target]
    regraft(tree, journal, node, target, random.random())
    return log_ratio + math.log(split / merged)


@lean
def propose_turn(guide: Guide, tree: GeneTree, journal: Journal, top: int, random: Generator) -> float:
    """Root `top`'s subtree at a uniform point of any of its edges. The whole tree's root may also slide."""
    if is_gene(tree, top):
        return NO_MOVE
    count = score_roots(guide, tree, top, draw_taste(random))
    chosen, log_ratio = steer(guide, count, 0 * top, random)  # a literal 0 would compile `steer` again
    if chosen == 0 and tree.parent[top] >= 0:
        return NO_MOVE
    target = guide.sketch.candidates[chosen] + 0
    if chosen:
        left, right = children_of(tree, top)
        log_ratio += math.log(tree.length[target] / (tree.length[left] + tree.length[right]))
    reroot(tree, journal, top, target, random.random())
    return log_ratio


@inline
def any_cousin(tree: GeneTree, node: int, random: Generator) -> int:
    parent = parent_of(tree, node)
    if parent < 0 or tree.parent[parent] < 0:
        return -1
    return tree.children[sister_of(tree, parent), int(random.random() < 0.5)] + 0


@inline
def any_paralog(guide: Guide, tree: GeneTree, node: int, random: Generator) -> int:
    """Another node with the same species ancestor. Swapping two such nodes changes no ancestor."""
    ancestor, count = guide.sketch.ancestor, 0
    for _ in range((len(tree.parent) - 500) // 16):  # in a giant, guessing finds one sooner than listing
        other = int(random.random() * len(tree.parent))
        if ancestor[other] == ancestor[node] and other != node:
            return other
    for other in range(len(tree.parent)):
        guide.sketch.candidates[count] = other
        count += (ancestor[other] == ancestor[node]) & (other != node)
    return guide.sketch.candidates[int(random.random() * count)] + 0 if count else -1


@lean
def propose_swap(
    guide: Guide, tree: GeneTree, journal: Journal, node: int, other: int, carried: bool, random: Generator
) -> float:
    """Two subtrees trade places, with their edges' lengths if these are `carried`.

    A node and its aunt make an NNI. Cousins turn one old duplication into two young ones, and paralogs
    trade subfamilies: one subtree at a time, both would have to pass through trees with more events.
    """
    if min(node, other) < 0 or tree.parent[node] == tree.parent[other] or are_nested(tree, node, other):
        return NO_MOVE
    taste = draw_taste(random)
    before = score_tree(guide, tree, taste)
    parents = parent_of(tree, node), parent_of(tree, other)
    lengths = tree.length[node], tree.length[other]
    attach(tree, journal, parents[1], other, node, lengths[0 if carried else 1])
    attach(tree, journal, parents[0], node, other, lengths[1 if carried else 0])
    settle(guide, tree, journal)
    gain = score_tree(guide, tree, taste) - before
    if not accept(SLACK + gain, random):
        return _give_up(guide, tree, journal)
    return min(0.0, SLACK - gain) - min(0.0, SLACK + gain)
