"""The clade graph of a sample of unrooted trees.

A tree's weight is its conditional clade probability: the product of its forks' frequencies in the sample,
over the product of its inner edges' frequencies.
"""

from collections import Counter

import numpy as np

from reconcile.arrays import Flags, Floats, Indices
from reconcile.trees.clades import CladeGraph, CladeTable
from reconcile.trees.forest import Forest
from reconcile.trees.forks import Codes, read_forks
from reconcile.trees.polytomies import MAX_ENUMERATED, all_forks, fork_shares, guide_forks, polytomies
from reconcile.trees.smoothing import Smoothing, smoothed
from reconcile.trees.species import SpeciesTree


def forest_graph(
    forest: Forest, genes: Codes, gene_species: Indices, guide: SpeciesTree, smoothing: Smoothing
) -> CladeGraph:
    """A polytomy shares its count evenly among its resolutions."""
    below, degree, forks = read_forks(forest.parent, genes)
    found = [(forks, np.ones(len(forks)))]
    repeats: Counter[bytes] = Counter()
    resolutions = {}
    for tree in np.flatnonzero((degree > 3).any(axis=1)):
        for arms, branches in polytomies(forest.parent[tree], genes, gene_species, guide):
            key = arms.tobytes()
            repeats[key] += 1
            if key not in resolutions:
                resolutions[key] = _resolve_evenly(arms, branches, guide)
    found += [(forks, shares * repeats[key]) for key, (forks, shares) in resolutions.items()]
    forks, counts = (np.concatenate(column) for column in zip(*found, strict=True))
    table = CladeTable(genes, forks)
    given = (forest.parent >= 0) & (forest.length > 0)
    sampled, frequency = table.clades, table.by_fork(counts) / len(below)
    length = table.by_edge(below[given], forest.length[given]) / (
        len(below) * table.edge_frequency(frequency)
    )
    table, frequency = smoothed(table, frequency, genes, smoothing)
    graph = _conditional_graph(table, frequency, gene_species)
    graph.length[table.find(sampled)] = length
    return graph


def topologies_graph(
    parents: Indices, genes: Codes, gene_species: Indices, smoothing: Smoothing
) -> CladeGraph:
    """The graph of binary `parents[tree, node]`, whose inner nodes may stand in any order."""
    trees, nodes = parents.shape
    rows = np.arange(trees)[:, None]
    depth, ancestor = (parents >= 0).astype(np.int32), np.where(parents < 0, np.arange(nodes), parents)
    for _ in range(nodes.bit_length()):
        depth, ancestor = depth + depth[rows, ancestor], ancestor[rows, ancestor]
    depth[:, : len(genes)] = nodes
    order = np.argsort(-depth, axis=1, kind="stable")
    ordered = np.where(parents < 0, -1, np.argsort(order, axis=1)[rows, parents])[rows, order]
    forks = read_forks(np.ascontiguousarray(ordered, np.int32), genes)[2]
    table = CladeTable(genes, forks)
    frequency = table.by_fork(np.ones(len(forks))) / trees
    return _conditional_graph(*smoothed(table, frequency, genes, smoothing), gene_species)


def counts_graph(
    members: Flags, length: Floats, splits: Indices, counts: Floats, genes: Codes, gene_species: Indices
) -> CladeGraph:
    """The graph of a condensed sample: `members[clade, gene]`, and the counts of (clade, left, right)."""
    clades = np.einsum("cg,g->c", members, genes)
    forks = clades[splits]
    forks[:, 0] = genes.sum() - forks[:, 0]
    table = CladeTable(genes, forks)
    trees = counts.sum() / max(len(genes) - 2, 1)
    graph = _conditional_graph(table, table.by_fork(counts) / trees, gene_species)
    graph.length[table.find(clades)] = np.nan_to_num(length)
    return graph


def _conditional_graph(table: CladeTable, frequency: Floats, gene_species: Indices) -> CladeGraph:
    edge_term = -np.log(table.edge_frequency(frequency))
    return table.graph(np.log(frequency), edge_term, np.zeros(table.size), gene_species)


def _resolve_evenly(arms: Codes, branches: Indices, guide: SpeciesTree) -> tuple[Codes, Floats]:
    """A polytomy's forks, each with its share of one sampled tree."""
    if len(arms) <= MAX_ENUMERATED:
        return all_forks(arms), fork_shares(len(arms))
    guides = guide_forks(arms, branches, guide)
    return np.concatenate(guides), np.full(len(guides) * (len(arms) - 2), 1 / len(guides))
