"""Cheap scores that steer tree moves: the most parsimonious reconciliation's prior, and parsimony.

They only choose what to propose. A Hastings ratio corrects for them, so they need not be right.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from reconcile.arrays import Floats, Indices, Masks, Singles
from reconcile.compiled import inline, lean
from reconcile.history.prior import LOG_DESCENT, LOG_DUPLICATION, LOG_EXTINCTION
from reconcile.model.draws import choose, exponentiate
from reconcile.sequences.parsimony import Sets, added_steps, copy_set, merge
from reconcile.sequences.vectors import aligned_rows
from reconcile.trees.edits import Journal, list_changed
from reconcile.trees.gene import GeneTree, children_of, list_subtree, parent_of, root_of, sister_of

STEP = 2.0  # about the log likelihood that one more substitution costs
EVENTS, STEPS = 0, 1  # the columns of `Sketch.totals`
SLACK = 1.2  # handicaps the present tree's score, so that somewhat worse trees get a hearing


class Sketch(NamedTuple):
    """Room for any one family's. Sets are each node's subtree, then each node's outside, then one more."""

    bits: Singles
    ancestor: Indices  # [node] its genes' last common species ancestor
    genes: Indices  # [node] how many are under it
    totals: Floats  # [node, (event scores, substitutions)] of its subtree
    outer_ancestor: Indices  # [node]
    carried: Floats  # [node] the part of a candidate's score that its descendants share
    candidates: Indices
    scores: Floats  # [candidate]
    weights: Floats  # [candidate]


class Guide(NamedTuple):
    """A sketch, set up for one family."""

    sketch: Sketch
    sets: Sets
    common_ancestor: NDArray[np.int16]
    event_scores: Floats  # [branch, (duplication, speciation)]


class Taste(NamedTuple):
    """How a score weighs its two parts."""

    prior: float
    step: float  # the log likelihood that one more substitution is taken to cost


@inline
def draw_taste(random: Generator) -> Taste:
    """A new one for each proposal, so no tree is out of reach: parsimony is far off on long edges."""
    return Taste(0.5 + 0.5 * random.random(), 2.2 * random.random())


def sets_for(nodes: int) -> int:
    return 2 * nodes + 1


def empty_sketch(nodes: int, set_rows: int) -> Sketch:
    ancestor, genes, outer_ancestor, candidates = np.zeros((4, nodes), np.int32)
    carried, scores, weights = np.zeros((3, nodes))
    totals = np.zeros((nodes, 2))
    return Sketch(
        aligned_rows(set_rows), ancestor, genes, totals, outer_ancestor, carried, candidates, scores, weights
    )


@inline
def score_events(events: Floats, daughters: Indices, scores: Floats) -> None:
    """Each node's term in the log prior, once the descents from parent to child have telescoped."""
    for branch in range(len(events)):
        scores[branch, 0] = events[branch, LOG_DUPLICATION] - events[branch, LOG_DESCENT]
        scores[branch, 1] = -events[branch, LOG_DESCENT]
        if daughters[branch, 0] >= 0:
            scores[branch, 1] -= (
                events[daughters[branch, 0], LOG_EXTINCTION] + events[daughters[branch, 1], LOG_EXTINCTION]
            )


@inline
def event_score(guide: Guide, first: int, second: int) -> float:
    """The score of a node whose children have these species ancestors."""
    ancestor = guide.common_ancestor[first, second]
    return guide.event_scores[ancestor, int((ancestor != first) & (ancestor != second))]


@inline
def outside(tree: GeneTree, node: int) -> int:
    return len(tree.parent) + node


@inline
def anything(tree: GeneTree) -> int:
    """The set that allows every state."""
    return 2 * len(tree.parent)


@lean
def load_genes(guide: Guide, tree: GeneTree, species: Indices, gene_sets: Masks) -> None:
    for gene in range(len(species)):
        copy_set(guide.sets, gene_sets, gene, gene)
        guide.sketch.ancestor[gene], guide.sketch.genes[gene] = species[gene], 1
        guide.sketch.totals[gene, 0] = guide.sketch.totals[gene, 1] = 0.0
    copy_set(guide.sets, gene_sets, len(species), anything(tree))


@lean
def update_sketch(guide: Guide, tree: GeneTree, nodes: Indices, count: int) -> None:
    """Recompute `nodes[:count]`, which lists parents first."""
    sketch = guide.sketch
    for place in range(count - 1, -1, -1):
        node = nodes[place] + 0
        left, right = children_of(tree, node)
        if left >= 0:
            own = (
                event_score(guide, sketch.ancestor[left] + 0, sketch.ancestor[right] + 0),
                float(merge(guide.sets, left, right, node)),
            )
            for part in range(2):
                sketch.totals[node, part] = sketch.totals[left, part] + sketch.totals[right, part] + own[part]
            sketch.ancestor[node] = guide.common_ancestor[sketch.ancestor[left], sketch.ancestor[right]]
            sketch.genes[node] = sketch.genes[left] + sketch.genes[right]


@inline
def settle(guide: Guide, tree: GeneTree, journal: Journal) -> None:
    """Follow the journal's edits, or their taking back."""
    update_sketch(guide, tree, journal.changed, list_changed(tree, journal))


@lean
def look_outside(guide: Guide, tree: GeneTree, node: int) -> int:
    """Compute and return the set of all that lies outside `node`'s subtree."""
    depth, above = 0, node
    while tree.parent[above] >= 0:
        guide.sketch.candidates[depth] = sister_of(tree, above)
        depth, above = depth + 1, parent_of(tree, above)
    into = outside(tree, node)
    merge(guide.sets, anything(tree), anything(tree), into)
    for level in range(depth - 1, -1, -1):
        merge(guide.sets, into, guide.sketch.candidates[level] + 0, into)
    return into


@lean
def score_regrafts(guide: Guide, tree: GeneTree, pruned: int, top: int, taste: Taste) -> int:
    """List and score each edge from `top`'s down as a place for `pruned`. Return their number."""
    sketch = guide.sketch
    look_outside(guide, tree, top)
    count = list_subtree(tree, top, sketch.candidates)
    own = sketch.ancestor[pruned] + 0
    sketch.carried[top] = 0.0
    for place in range(count):
        node = sketch.candidates[place] + 0
        ancestor = sketch.ancestor[node] + 0
        if place:
            parent, sister = parent_of(tree, node), sister_of(tree, node)
            merge(guide.sets, outside(tree, parent), sister, outside(tree, node))
            beside, widened = sketch.ancestor[sister] + 0, guide.common_ancestor[ancestor, own] + 0
            change = event_score(guide, widened, beside) - event_score(guide, ancestor, beside)
            sketch.carried[node] = sketch.carried[parent] + change
        steps = added_steps(guide.sets, node, outside(tree, node), pruned)
        sketch.scores[place] = (
            taste.prior * (sketch.carried[node] + event_score(guide, ancestor, own)) - taste.step * steps
        )
    return count


@lean
def score_roots(guide: Guide, tree: GeneTree, top: int, taste: Taste) -> int:
    """List and score each edge under `top` as its root, the present one first. Return their number."""
    sketch = guide.sketch
    rest = look_outside(guide, tree, top)
    count = list_subtree(tree, top, sketch.candidates)
    for place in range(1, count):
        node = sketch.candidates[place] + 0
        parent, sister = parent_of(tree, node), sister_of(tree, node)
        ancestor, beside = sketch.ancestor[node] + 0, sketch.ancestor[sister] + 0
        if parent == top:
            merge(guide.sets, anything(tree), sister, outside(tree, node))
            sketch.outer_ancestor[node], sketch.carried[node] = beside, 0.0
        else:
            merge(guide.sets, outside(tree, parent), sister, outside(tree, node))
            beyond = sketch.outer_ancestor[parent] + 0
            sketch.outer_ancestor[node] = guide.common_ancestor[beside, beyond]
            change = event_score(guide, beside, beyond) - event_score(guide, ancestor, beside)
            sketch.carried[node] = sketch.carried[parent] + change
        score = sketch.carried[node] + event_score(guide, ancestor, sketch.outer_ancestor[node] + 0)
        sketch.scores[place] = taste.prior * score - taste.step * added_steps(
            guide.sets, node, outside(tree, node), rest
        )
    for place in range(count - 2):  # `top` is no edge of its subtree, and its children share one
        sketch.candidates[place], sketch.scores[place] = (
            sketch.candidates[place + 2],
            sketch.scores[place + 2],
        )
    return count - 2


@inline
def score_tree(guide: Guide, tree: GeneTree, taste: Taste) -> float:
    totals = guide.sketch.totals
    return taste.prior * totals[root_of(tree), EVENTS] - taste.step * totals[root_of(tree), STEPS]


@lean
def steer(guide: Guide, count: int, present: int, random: Generator) -> tuple[int, float]:
    """Choose a candidate by its score, and return it with the log Hastings ratio of that choice."""
    scores, weights, stay = guide.sketch.scores, guide.sketch.weights, math.exp(-SLACK)
    exponentiate(scores, weights, count)
    weights[present] *= stay
    chosen = choose(weights, count, random)
    if chosen == present:
        return chosen, 0.0
    others = 0.0
    for place in range(count):
        others += weights[place] if place != chosen and place != present else 0.0
    forward = others + weights[chosen] + weights[present]
    backward = others + weights[chosen] * stay + weights[present] / stay
    return chosen, scores[present] - scores[chosen] + math.log(forward / backward)
