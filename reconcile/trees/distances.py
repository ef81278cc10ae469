"""A quick species tree, from how near each pair of species comes in each family's best tree."""

import numpy as np

from reconcile.arrays import Counts, Floats, Indices
from reconcile.compiled import kernel
from reconcile.trees.clades import CladeGraph
from reconcile.trees.topologies import Topology, members, neighbour_joining, rerooted


def add_distances(graph: CladeGraph, totals: Counts) -> None:
    """Add one family to `totals[(edges, families), species, species]`. Of a pair's copies, the nearest
    are the likeliest to be orthologs."""
    order = np.argsort(graph.gene_species, kind="stable")
    present, first = np.unique(graph.gene_species[order], return_index=True)
    between = _gene_distances(graph)[np.ix_(order, order)]
    pairs = np.ix_(present, present)
    totals[0][pairs] += np.minimum.reduceat(np.minimum.reduceat(between, first, axis=0), first, axis=1)
    totals[1][pairs] += 1


def quick_topology(totals: Counts, outgroup: int = 0) -> Topology:
    distances: Floats = totals[0] / np.maximum(totals[1], 1)
    distances[totals[1] == 0] = distances.max()
    outside = np.isin(np.arange(len(distances)), members(outgroup))
    distances += (outside[:, None] != outside) * len(distances) * (1.0 + distances.max())
    np.fill_diagonal(distances, 0.0)
    tree = neighbour_joining(distances)
    return rerooted(tree, outgroup if outgroup in tree else tree[-1] ^ outgroup) if outgroup else tree


@kernel
def _gene_distances(graph: CladeGraph) -> Indices:
    """The edges between genes in the tree of highest weight, which are the first nodes of the result."""
    genes, clades = len(graph.gene_species), len(graph.length)
    best, choice = np.zeros(clades), np.zeros(clades, np.int32)
    for clade in range(genes, clades):
        best[clade] = -np.inf
        for split in range(graph.first[clade], graph.first[clade + 1]):
            weight = graph.log_weight[split] + best[graph.parts[split, 0]] + best[graph.parts[split, 1]]
            if weight > best[clade]:
                best[clade], choice[clade] = weight, split

    nodes = 2 * genes - 1
    distance, clade_at = np.zeros((nodes, nodes), np.int32), np.empty(nodes, np.int32)
    unused = nodes - 1
    clade_at[unused] = clades - 1
    for node in range(nodes - 1, genes - 1, -1):
        for side in range(2):
            child = clade = graph.parts[choice[clade_at[node]], side] + 0
            if child >= genes:
                child = unused = unused - 1
            clade_at[child] = clade
            step = 0 if side and node == nodes - 1 else 1  # the root's two edges are one
            for other in range(nodes):  # those not placed yet are overwritten when they are
                distance[child, other] = distance[other, child] = distance[node, other] + step
            distance[child, child] = 0
            distance[child, node] = distance[node, child] = step
    return distance
