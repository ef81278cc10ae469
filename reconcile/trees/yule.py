"""Random species trees."""

import numpy as np
from numpy.random import Generator

from reconcile.trees.species import Species, species_tree


def yule_species(count: int, random: Generator) -> Species:
    """A pure-birth tree of height 1, with tips S1, S2 ... padded to one width."""
    nodes = 2 * count - 1
    parent, age, lineages = np.full(nodes, -1), np.zeros(nodes), list(range(count))
    for node in range(count, nodes):
        age[node] = age[node - 1] + random.exponential(1.0 / len(lineages))
        for _ in range(2):
            parent[lineages.pop(random.integers(len(lineages)))] = node
        lineages.append(node)
    width = len(str(count))
    names = [f"S{tip + 1:0{width}}" for tip in range(count)] + [
        f"N{node}" for node in range(count - 1, 0, -1)
    ]
    return Species(species_tree(parent, (age[parent] - age) / age[-1]), tuple(names))
