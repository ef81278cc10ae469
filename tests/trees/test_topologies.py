from collections import Counter
from functools import partial

import numpy as np
import pytest

from reconcile.trees.distances import add_distances, quick_topology
from reconcile.trees.species import species_tree
from reconcile.trees.topologies import (
    clades_of,
    interchanged,
    neighbour_joining,
    other_roots,
    parents,
    random_topology,
    randomly_regrafted,
    randomly_rerooted,
    regrafted,
    rerooted,
    species_on,
    targets,
    toggled,
    topology,
    unrooted,
)
from tests.support.graphs import all_topologies, graph_of, species_of

DIFFERENCES = [frozenset(tree) ^ {*all_topologies(4)[0]} for tree in all_topologies(4)[1:]]


def test_regrafts_reach_every_rooted_tree():
    assert [len(all_topologies(species)) for species in (2, 3, 4, 5)] == [1, 3, 15, 105]


def test_a_topology_survives_indexing():
    tree = random_topology(70, np.random.default_rng(1))
    assert tuple(clades_of(species_tree(parents(tree), np.ones(len(tree))))) == tree


def test_rerooting_keeps_the_edges_and_gives_each_root_once():
    tree = random_topology(9, np.random.default_rng(2))
    rootings = {tree, *(rerooted(tree, side) for side in other_roots(tree))}
    assert len(rootings) == 2 * 9 - 3
    assert {unrooted(each) for each in rootings} == {unrooted(tree)}


def test_the_nearest_regrafts_are_the_interchanges():
    tree = random_topology(9, np.random.default_rng(3))
    near = {regrafted(tree, moved, target) for moved in tree[:-1] for target in targets(tree, moved, 1)}
    assert len(near) == 2 * (9 - 2)
    assert all(len(set(tree) - set(each)) == 1 for each in near)


@pytest.mark.parametrize(
    "move", [interchanged, randomly_rerooted, randomly_regrafted, partial(toggled, DIFFERENCES)]
)
def test_each_move_is_as_likely_as_its_reverse(move):
    random = np.random.default_rng(4)
    moves = Counter((tree, move(tree, random)) for tree in all_topologies(4) for _ in range(200))
    for (old, new), count in moves.items():
        assert abs(count - moves[new, old]) < 4 * (count + moves[new, old]) ** 0.5


def test_neighbour_joining_recovers_a_tree_from_its_path_lengths():
    random = np.random.default_rng(5)
    tree = random_topology(25, random)
    below = np.array([[clade >> tip & 1 for tip in range(25)] for clade in tree])
    distances = np.einsum(
        "e,eij->ij", random.exponential(size=len(tree)), below[:, :, None] != below[:, None]
    )
    assert unrooted(neighbour_joining(distances)) == unrooted(tree)


def test_distances_are_between_the_nearest_copies_in_the_best_tree():
    species = species_of("(((A,B),C),(D,E));")
    totals = np.zeros((2, 5, 5), np.int64)
    add_distances(
        graph_of("((A1,B1),C1,(A2,(D1,E1)));" * 3 + "((A1,E1),C1,(A2,(D1,B1)));", species)[0], totals
    )
    assert totals[0].tolist() == [
        [0, 2, 3, 3, 3],
        [2, 0, 3, 5, 5],
        [3, 3, 0, 4, 4],
        [3, 5, 4, 0, 2],
        [3, 5, 4, 2, 0],
    ]
    assert {0b00110, 0b11001} <= set(quick_topology(totals, outgroup=0b00110))


def test_another_root_keeps_lengths_and_the_names_of_unbroken_clades():
    given = species_of("(((A:1,B:2)Pair:3,C:4)Trio:5,D:6);")
    moved = species_on(rerooted(topology(clades_of(given.tree)), 0b0011), given, keep_edges=True)
    lengths = dict(zip(moved.names, moved.tree.length.tolist(), strict=True))
    assert lengths == {"A": 1, "B": 2, "C": 4, "D": 11, "Pair": 1.5, "N1": 1.5, "N0": 0}
