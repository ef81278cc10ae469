"""What one family says of a species tree, with its gene trees and its rate class summed out."""

import math

import numpy as np

from reconcile.arrays import Counts, Floats
from reconcile.compiled import kernel
from reconcile.history.graph import sum_graph
from reconcile.history.graph_descent import expect
from reconcile.model.draws import exponentiate
from reconcile.model.statistics import FIXED_POINT
from reconcile.trees.clades import CladeGraph
from reconcile.trees.species import SpeciesTree


@kernel
def add_family(
    graph: CladeGraph, species: SpeciesTree, events: Floats, class_log_weight: Floats, totals: Counts
) -> float:
    """Return the family's log likelihood. Unless `totals` is empty, add its expected events, times
    `FIXED_POINT`, to `totals[class, (duplications, speciations or genes, origins), branch]`."""
    classes, genes = len(events), len(graph.gene_species)
    weights, means = np.empty(classes), np.zeros(totals.shape)
    for rate_class in range(classes):
        inside, log_sum = sum_graph(graph, species, events[rate_class])
        weights[rate_class] = class_log_weight[rate_class] + log_sum
        if len(totals):
            expected = expect(graph, species, inside)
            for clade in range(len(graph.length)):
                means[rate_class, 1, inside.ancestor[clade]] += (
                    1.0 if clade < genes else expected.speciation[clade]
                )
            for branch in range(len(species.parent)):
                means[rate_class, 0, branch] = expected.duplications[branch]
                means[rate_class, 2, branch] = inside.founding[branch]
    peak, total = exponentiate(weights, weights, classes), 0.0
    for rate_class in range(classes):
        total += weights[rate_class]
    for rate_class in range(len(totals)):
        for event in range(3):
            for branch in range(len(species.parent)):
                mean = means[rate_class, event, branch] * weights[rate_class] / total
                totals[rate_class, event, branch] += int(mean * FIXED_POINT + 0.5)
    return peak + math.log(total)
