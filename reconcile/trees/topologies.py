"""Rooted species topologies, and the moves between them.

A *clade* is an integer with one bit for each of its species, and a *topology* is all of a tree's clades in
`SpeciesTree`'s order: by size, and then by value. Equal trees are equal tuples.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.trees.species import Species, SpeciesTree, species_tree

Topology = tuple[int, ...]


def topology(clades: Iterable[int]) -> Topology:
    return tuple(sorted(sorted(set(clades)), key=int.bit_count))


def clades_of(species: SpeciesTree) -> list[int]:
    """The clade below each branch."""
    clades: list[int] = []
    for node, (left, right) in enumerate(species.children.tolist()):
        clades.append(1 << node if left < 0 else clades[left] | clades[right])
    return clades


def members(clade: int) -> list[int]:
    return [species for species in range(clade.bit_length()) if clade >> species & 1]


@lru_cache(maxsize=8)  # a search asks about the best tree and its challenger several times each
def parents(tree: Topology) -> tuple[int, ...]:
    parent = [-1] * len(tree)
    largest: dict[int, int] = {}  # so far, of the clades that begin with a species
    for node, clade in enumerate(tree):
        first = clade & -clade
        if clade != first:
            rest = clade ^ tree[largest[first]]
            parent[largest[first]] = parent[largest[rest & -rest]] = node
        largest[first] = node
    return tuple(parent)


def species_on(tree: Topology, given: Species, keep_edges: bool = False) -> Species:
    """A topology over the `given` tips, with branches of length 1. With `keep_edges` it is the given tree
    under another root, which halves its edge, and lengths and the names of unbroken clades are kept."""
    old = clades_of(given.tree)
    if keep_edges and topology(old) == tree:
        return given
    names = dict(zip(old, given.names if keep_edges else given.tips, strict=False))
    names.pop(tree[-1], None)
    spare = (name for number in count() if (name := f"N{number}") not in names.values())
    length = np.ones(len(tree))
    if keep_edges and np.ptp(given.tree.length[:-1]) > 0:
        edges: dict[int, float] = defaultdict(float)
        for clade, part in zip(old, given.tree.length.tolist(), strict=True):
            edges[edge(clade, tree[-1])] += part
        sides = (tree[-2], tree[-1] ^ tree[-2])
        length[:] = [edges[edge(clade, tree[-1])] / (2 if clade in sides else 1) for clade in tree]
    from_the_root = [names.get(clade) or next(spare) for clade in reversed(tree)]
    return Species(species_tree(parents(tree), length), tuple(reversed(from_the_root)))


def unrooted(tree: Topology) -> frozenset[int]:
    return frozenset(edge(clade, tree[-1]) for clade in tree[:-1])


def edge(clade: int, everything: int) -> int:
    """One name for both sides of an edge."""
    return min(clade, everything ^ clade)


def rerooted(tree: Topology, side: int) -> Topology:
    """The tree with its root on the edge above a clade."""
    everything = tree[-1]
    turned = (everything ^ clade if clade & side == side else clade for clade in tree[:-1])
    return topology([*turned, side, everything])


def other_roots(tree: Topology) -> list[int]:
    """The clades whose edges do not hold the root."""
    return [clade for clade, above in zip(tree, parents(tree), strict=True) if 0 <= above < len(tree) - 1]


def regrafted(tree: Topology, moved: int, target: int) -> Topology:
    """The tree with a clade cut off, and joined above `target`, a clade of what is left."""
    left = {clade & ~moved if clade & moved == moved != clade else clade for clade in tree}
    return topology([*(clade | moved if clade & target == target else clade for clade in left), target])


def targets(tree: Topology, moved: int, radius: int) -> Iterator[int]:
    """Where a clade can be regrafted within some edges of its place, the nearest first. Those one edge
    away are its nearest-neighbour interchanges."""
    outside = (clade & ~moved for clade in tree)
    rest = topology(clade for clade in outside if clade)
    around: list[list[int]] = [[] for _ in rest]
    sons: dict[int, int] = {}
    for node, above in enumerate(parents(rest)[:-1]):
        for other in (above, sons.setdefault(above, node)):
            if other != node:
                around[node].append(other)
                around[other].append(node)
    sister = next(clade for clade in tree if clade & moved == moved != clade) ^ moved
    ring = seen = {rest.index(sister)}
    for _ in range(radius):
        ring = {other for node in ring for other in around[node]} - seen
        seen = seen | ring
        yield from (rest[node] for node in sorted(ring))


def interchanged(tree: Topology, random: Generator) -> Topology:
    """A random nearest-neighbour interchange. Like the three moves below, it is as likely as its reverse."""
    parent = parents(tree)
    movable = [node for node, above in enumerate(parent) if 0 <= above < len(tree) - 1]
    node = movable[random.integers(len(movable))]
    return regrafted(tree, tree[node], tree[parent[parent[node]]] ^ tree[parent[node]])


def randomly_rerooted(tree: Topology, random: Generator) -> Topology:
    sides = other_roots(tree)
    return rerooted(tree, sides[random.integers(len(sides))])


def randomly_regrafted(tree: Topology, random: Generator) -> Topology:
    moved = tree[random.integers(len(tree) - 1)]
    places = list(targets(tree, moved, len(tree)))
    return regrafted(tree, moved, places[random.integers(len(places))]) if places else tree


def toggled(differences: Sequence[frozenset[int]], tree: Topology, random: Generator) -> Topology:
    """Turn one of the `differences` between two trees' clades the other way, if that gives a tree."""
    difference = differences[int(random.integers(len(differences)))]
    clades, added = difference ^ {*tree}, difference - {*tree}
    nested = all(new & clade in (0, new, clade) for new in added for clade in clades)
    return topology(clades) if nested and len(clades) == len(tree) else tree


def random_topology(species: int, random: Generator) -> Topology:
    clades = [1 << tip for tip in range(species)]
    unjoined = list(clades)
    while len(unjoined) > 1:
        unjoined.append(sum(unjoined.pop(random.integers(len(unjoined))) for _ in range(2)))
        clades.append(unjoined[-1])
    return topology(clades)


def neighbour_joining(distances: Floats) -> Topology:
    """Saitou and Nei's tree, rooted where its last two parts meet."""
    clades = [1 << tip for tip in range(len(distances))]
    unjoined, distances = list(clades), distances.copy()
    for size in range(len(distances), 1, -1):
        active = distances[:size, :size]
        sums = active.sum(axis=0)
        criterion = (size - 2) * active - (sums + sums[:, None])
        np.fill_diagonal(criterion, np.inf)
        kept, gone = sorted(divmod(int(criterion.argmin()), size))
        active[kept] = active[:, kept] = (active[kept] + active[gone] - active[kept, gone]) / 2
        active[gone], unjoined[kept] = active[-1], unjoined[kept] | unjoined[gone]
        active[:, gone], unjoined[gone] = active[:, -1], unjoined[size - 1]
        clades.append(unjoined[kept])
    return topology(clades)
