"""Slow, obvious views of clade graphs, and small inputs to build them from.

A rooted tree is a nested frozenset of gene names. A gene's species is its name's first letter.
"""

import math
from functools import cache

import numpy as np

from reconcile.family.graph_chain import family_graph
from reconcile.history.prior import build_prior
from reconcile.inputs.families import TreeSample
from reconcile.inputs.species import index_species
from reconcile.model.parameters import TRAITS, Parameters
from reconcile.trees.forest import read_forest
from reconcile.trees.newick import read_next
from reconcile.trees.smoothing import UNSMOOTHED
from reconcile.trees.topologies import random_topology, regrafted, targets


def species_of(newick):
    return index_species(read_next(newick.encode())[0], [])


def sample_of(text, species, name="family"):
    genes = read_next(text.encode())[0].leaves
    tips = np.array([species.tips.index(gene[0]) for gene in genes], np.int32)
    return TreeSample(name, genes, tips, read_forest(text.encode(), genes))


def graph_of(text, species, smoothing=UNSMOOTHED):
    sample = sample_of(text, species)
    return family_graph(sample, species.tree, smoothing), sample.genes


def prior_of(species, duplication=0.5, loss=0.8, multipliers=((1.0, 1.0),), origin=None):
    length = species.tree.length.copy()
    length[-1] = 0.5
    classes, branches = len(multipliers), len(length)
    parameters = Parameters(
        duplication * length,
        loss * length,
        np.zeros(len(species.tips)),
        np.full(branches, 1 / branches) if origin is None else origin,
        *np.array(multipliers).T.copy(),
        np.full(classes, 1 / classes),
        np.zeros(classes),
        length,
        1.0,
        0.0,
        1.0,
        np.zeros(TRAITS),
        np.ones(TRAITS),
    )
    return build_prior(species.tree, parameters)


def random_tree(genes, random):
    parts = list(genes)
    while len(parts) > 1:
        parts.append(frozenset(parts.pop(random.integers(len(parts))) for _ in range(2)))
    return parts[0]


def newick_of(tree):
    return tree if isinstance(tree, str) else f"({','.join(sorted(map(newick_of, tree)))})"


def genes_in(tree):
    return frozenset([tree]) if isinstance(tree, str) else frozenset().union(*map(genes_in, tree))


def inner_nodes(tree):
    return [] if isinstance(tree, str) else [tree, *(node for child in tree for node in inner_nodes(child))]


def nested(parent, genes):
    """Each node's subtree, from a parent array whose children come first."""
    nodes = list(genes)
    for node in range(len(genes), len(parent)):
        nodes.append(frozenset(nodes[child] for child in np.flatnonzero(parent == node)))
    return nodes


def trees_in(graph, genes):
    """Every rooted tree of a graph, with its weight."""

    @cache
    def below(clade):
        if clade < len(genes):
            return {genes[clade]: 1.0}
        return {
            frozenset([left, right]): math.exp(graph.log_weight[split]) * left_weight * right_weight
            for split in range(graph.first[clade], graph.first[clade + 1])
            for left, left_weight in below(graph.parts[split, 0]).items()
            for right, right_weight in below(graph.parts[split, 1]).items()
        }

    return below(len(graph.length) - 1)


def all_topologies(species):
    found = [random_topology(species, np.random.default_rng(0))]
    for tree in found:  # grows as it is read
        near = {regrafted(tree, moved, to) for moved in tree[:-1] for to in targets(tree, moved, species)}
        found += sorted(near - set(found))
    return found
