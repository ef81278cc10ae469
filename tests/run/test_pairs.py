from itertools import combinations

import numpy as np
import pytest

from reconcile.model.reconciled import CERTAIN
from reconcile.run.pairs import pair_probabilities


def random_parents(genes, random):
    parent, roots = np.full(2 * genes - 1, -1), list(range(genes))
    for node in genes + random.permutation(genes - 1):
        for _ in range(2):
            parent[roots.pop(random.integers(len(roots)))] = node
        roots.append(node)
    return parent


def common_ancestor(parent, a, b):
    above = set()
    while a >= 0:
        above.add(a)
        a = parent[a]
    while b not in above:
        b = parent[b]
    return b


@pytest.mark.parametrize("genes", [1, 2, 3, 17, 40])
def test_pairs_equal_their_slow_twin(genes):
    random = np.random.default_rng(genes)
    parents = np.array([random_parents(genes, random) for _ in range(5)])
    chances, weights = random.random(parents.shape, np.float32), random.integers(1, 9, 5)
    slow = [
        np.average(
            [row[common_ancestor(tree, *pair)] for tree, row in zip(parents, chances, strict=True)],
            weights=weights,
        )
        for pair in combinations(range(genes), 2)
    ]
    assert pair_probabilities(parents, chances, weights) == pytest.approx(CERTAIN * np.array(slow), abs=0.51)


def test_certainty_stays_exact_in_a_deep_ladder():
    genes = 2000
    parent = np.concatenate(
        [[genes], np.arange(genes, 2 * genes - 1), np.arange(genes + 1, 2 * genes - 1), [-1]]
    )
    parents = np.tile(parent, (7, 1))
    assert (pair_probabilities(parents, np.ones(parents.shape, np.float32), np.ones(7)) == CERTAIN).all()
