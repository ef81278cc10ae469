"""The simulator of sequences down a gene tree."""

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Flags, Floats, Indices, Masks
from reconcile.compiled import kernel
from reconcile.inputs.families import Alignment
from reconcile.model.draws import choose
from reconcile.model.parameters import TRAITS, Parameters
from reconcile.model.reconciled import Reconciled
from reconcile.model.substitution import CATEGORIES, codon_positions, part_models, rate_matrix
from reconcile.trees.gene import gene_tree, list_subtree


def simulate_alignment(
    name: str,
    tree: Reconciled,
    parameters: Parameters,
    sites: int,
    random: Generator,
    gaps: Flags | None = None,
    categories: Indices | None = None,
) -> Alignment:
    """The tree's traits say what kind. `gaps[gene, site]` hides residues, and `categories` fixes rates."""
    genes, models = (len(tree.parent) + 1) // 2, part_models(tree.traits, parameters)
    states, present = len(models[0].frequencies), np.ones((1, sites), bool) if gaps is None else ~gaps
    if states == 20:
        part = random.choice(len(models), sites, p=parameters.profile_weight).astype(np.int32)
    else:
        part = codon_positions(present) * (len(tree.traits) == TRAITS)
    if categories is None:
        categories = random.integers(CATEGORIES, size=sites, dtype=np.int32)
    shape, nodes = gene_tree(tree.parent, tree.length.astype(float)), np.empty(len(tree.parent), np.int32)
    list_subtree(shape, int(shape.root[0]), nodes)
    residues = np.empty((genes, sites), np.uint32)
    for own in np.unique(part):
        exchangeabilities, frequencies, rates = models[own]
        site_rates = rates[categories[part == own]]
        generator = rate_matrix(exchangeabilities, frequencies)
        letters = _evolve(nodes, shape.parent, shape.length, generator, frequencies, site_rates, random)
        residues[:, part == own] = letters[:genes]
    residues[np.broadcast_to(~present, residues.shape)] = (1 << states) - 1
    names = tuple(f"{name}g{gene + 1}" for gene in range(genes))
    return Alignment(name, names, tree.position[:genes] >> 1, states, residues)


@kernel
def _evolve(
    nodes: Indices,
    parent: Indices,
    length: Floats,
    rates: Floats,
    frequencies: Floats,
    site_rates: Floats,
    random: Generator,
) -> Masks:
    """Residues [node, site] as bit masks, by one substitution at a time. `nodes` lists parents first."""
    states = len(rates)
    residues, letters = np.empty((len(nodes), len(site_rates)), np.uint32), np.empty(len(nodes), np.int64)
    for site in range(len(site_rates)):
        for node in nodes:
            letter = choose(frequencies, states, random) if parent[node] < 0 else letters[parent[node]]
            remaining = min(length[node] * site_rates[site], 200.0)  # far past saturation
            while (remaining := remaining + random.standard_exponential() / rates[letter, letter]) > 0.0:
                target, old = random.random() * -rates[letter, letter], letter
                for other in range(states):
                    if other != old and target >= 0.0:
                        target, letter = target - rates[old, other], other
            letters[node], residues[node, site] = letter, 1 << letter
    return residues
