"""What one family says of a species tree, with its gene trees summed out."""

from reconcile.arrays import Counts, Floats
from reconcile.compiled import kernel
from reconcile.history.graph import sum_graph
from reconcile.history.graph_descent import expect
from reconcile.model.statistics import FIXED_POINT
from reconcile.trees.clades import CladeGraph
from reconcile.trees.species import SpeciesTree


@kernel
def add_family(graph: CladeGraph, species: SpeciesTree, events: Floats, totals: Counts) -> float:
    """Return the family's log likelihood. Unless `totals` is empty, add its expected events, times
    `FIXED_POINT`, to `totals[(duplications, speciations or genes, origins), branch]`."""
    inside, log_sum = sum_graph(graph, species, events)
    if len(totals):
        expected = expect(graph, species, inside)
        for clade in range(len(graph.length)):
            splits = 1.0 if clade < len(graph.gene_species) else expected.speciation[clade]
            totals[1, inside.ancestor[clade]] += int(splits * FIXED_POINT + 0.5)
        for branch in range(len(species.parent)):
            totals[0, branch] += int(expected.duplications[branch] * FIXED_POINT + 0.5)
            totals[2, branch] += int(inside.founding[branch] * FIXED_POINT + 0.5)
    return log_sum
