"""The chain of a family that is given as trees.

A sweep is a Gibbs step: the tree, its root and its reconciliation are drawn at once from the clade graph,
given the rate class, and then the class given their events.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Counts, Flags, Floats, Indices, Singles
from reconcile.compiled import kernel
from reconcile.history.classes import add_events, draw_class
from reconcile.history.graph import sum_graph
from reconcile.history.graph_descent import draw_tree, expect
from reconcile.history.prior import Prior
from reconcile.inputs.families import TreeSample
from reconcile.model.events import count_events
from reconcile.model.reconciled import Reconciled, Sample
from reconcile.model.statistics import Statistics
from reconcile.trees.clades import CladeGraph, pruned
from reconcile.trees.forks import gene_codes
from reconcile.trees.samples import counts_graph, forest_graph
from reconcile.trees.single import single_tree_graph
from reconcile.trees.smoothing import THOROUGH, UNSMOOTHED, Smoothing
from reconcile.trees.species import SpeciesTree

# Most of a sample's splits have no chance under the prior, so sweeps leave them out. Reviews of the whole
# graph, ever further apart, bring in each split whose chance is above this under the prior of the moment.
NEGLIGIBLE_SPLIT = 1e-5
_FIRST_LASTING_REVIEW = 3  # sweeps; the review before it is under a random class
_REVIEW_GROWTH = 4

_NO_TRAITS: Floats = np.zeros(0)
_GRAPHS: WeakKeyDictionary[TreeSample, CladeGraph] = WeakKeyDictionary()  # shared by a family's chains


def family_graph(sample: TreeSample, guide: SpeciesTree, smoothing: Smoothing) -> CladeGraph:
    genes = gene_codes(sample.genes)
    if counts := sample.clades:
        return counts_graph(
            counts.members, counts.length, counts.splits, counts.split_count, genes, sample.species
        )
    assert sample.trees
    if len(sample.trees.size) == 1:
        return single_tree_graph(sample.trees, genes, sample.species, guide)
    return forest_graph(sample.trees, genes, sample.species, guide, smoothing)


def start_graph_chain(sample: TreeSample, prior: Prior, random: Generator) -> "GraphChain":
    if sample not in _GRAPHS:
        smoothing = UNSMOOTHED if sample.from_mcmc else THOROUGH  # a posterior is taken at its word
        _GRAPHS[sample] = family_graph(sample, prior.species, smoothing)
    return GraphChain(_GRAPHS[sample], prior, random)


class GraphChain:
    def __init__(self, graph: CladeGraph, prior: Prior, random: Generator) -> None:
        self._whole = self._graph = graph
        self._kept = np.zeros(len(graph.parts), bool)
        self._sweeps = self._next_review = 0
        self._rate_class = int(random.integers(len(prior.events)))
        self._origin = 0
        self._counts: Counts = np.zeros((3, len(prior.species.parent)), np.int64)
        self.sweep(prior, random)

    def sweep(self, prior: Prior, random: Generator) -> Sample:
        parent, length, position, speciation, log_posterior = self._step(prior, True, random)
        tree = Reconciled(parent, length, position, self._origin, self._rate_class, _NO_TRAITS)
        return Sample(tree, speciation, log_posterior)

    def refresh(self, prior: Prior, random: Generator) -> None:
        self._step(prior, False, random)

    def count(self, prior: Prior, statistics: Statistics, random: Generator) -> None:
        add_events(statistics, self._counts, self._origin, self._rate_class)

    def _step(self, prior: Prior, scored: bool, random: Generator) -> list[Any]:
        if self._sweeps == self._next_review:
            self._review(prior)
        self._sweeps += 1
        self._origin, self._rate_class, *sample = _draw(
            self._graph, prior, self._rate_class, self._counts, scored, random
        )
        return sample

    def _review(self, prior: Prior) -> None:
        likely = _likely_splits(self._whole, prior, self._rate_class)
        self._kept = likely | (self._kept & (self._sweeps > _FIRST_LASTING_REVIEW))
        self._graph = pruned(self._whole, self._kept)
        self._next_review = max(_FIRST_LASTING_REVIEW, _REVIEW_GROWTH * self._sweeps)


@kernel
def _likely_splits(graph: CladeGraph, prior: Prior, rate_class: int) -> Flags:
    """The splits that are not negligible, with what it takes for each to be in a whole tree."""
    inside = sum_graph(graph, prior.species, prior.events[rate_class])[0]
    chance = expect(graph, prior.species, inside).split
    keep, needed = np.zeros(len(chance), np.bool_), np.zeros(len(graph.length), np.bool_)
    needed[-1] = True
    for clade in range(len(needed) - 1, len(graph.gene_species) - 1, -1):
        if needed[clade]:
            least = 0.0
            for split in range(graph.first[clade], graph.first[clade + 1]):
                least = min(max(least, chance[split]), NEGLIGIBLE_SPLIT)
            for split in range(graph.first[clade], graph.first[clade + 1]):
                if chance[split] >= least:
                    keep[split] = needed[graph.parts[split, 0]] = needed[graph.parts[split, 1]] = True
    return keep


@kernel
def _draw(
    graph: CladeGraph, prior: Prior, rate_class: int, counts: Counts, scored: bool, random: Generator
) -> tuple[int, int, Indices, Singles, Indices, Singles, float]:
    """One Gibbs step, whose events replace `counts`. Returns a `Sample`'s fields: the last two if `scored`.

    The log posterior is the tree's, normalised, so that it does not follow the global parameters' drift.
    """
    species, events = prior.species, prior.events[rate_class]
    inside, log_sum = sum_graph(graph, species, events)
    tree, parent, position, origin = draw_tree(graph, species, inside, random)
    counts.fill(0)
    count_events(species, parent, position, origin, counts)
    rate_class = draw_class(prior, counts, random)

    speciation, log_weight = np.empty(len(parent), np.float32), np.nan
    if scored:
        inside, log_weight = sum_graph(tree, species, events)
        chance = expect(tree, species, inside).speciation
        for node in range(len(parent)):
            speciation[node] = 1.0 if node < len(graph.gene_species) else chance[node]
    return origin, rate_class, parent, tree.length, position, speciation, log_weight - log_sum
