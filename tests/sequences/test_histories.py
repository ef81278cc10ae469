"""Sampled histories against their exact expectations, which are derivatives of the likelihood."""

import numpy as np
import pytest
from scipy.linalg import expm

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.history.prior import build_prior
from reconcile.inputs.families import Alignment
from reconcile.model.statistics import FIXED_POINT
from reconcile.sequences.sites import telling_columns
from tests.sequences.test_likelihood import ragged_residues
from tests.support import slow

GAP, DRAWS, STEP = (1 << 20) - 1, 4000, 1e-6


def likelihood(tree, column, start, generator):
    """Over the edges between a column's residues only. `generator` need not be a proper one."""
    paths = [slow.lineage(tree.parent, gene) for gene in np.flatnonzero(column != GAP)]
    top = next(node for node in paths[0] if all(node in path for path in paths))
    covered = {node for path in paths for node in path}

    def below(node):
        if node < len(column):
            return (column[node] >> np.arange(20)) & 1
        children = [child for child in tree.children[node] if child in covered]
        return np.prod([expm(generator * tree.length[child]) @ below(child) for child in children], axis=0)

    return start @ below(top)


def expectations(tree, column, exchangeabilities, frequencies, rate, tags):
    """Of sums of `tags` over the first state, over each substitution's pair, and over waiting."""
    changes = exchangeabilities * frequencies
    changes *= rate / (frequencies @ changes.sum(axis=1))
    generator = changes - np.diag(changes.sum(axis=1))
    arrivals, pairs, waiting = tags
    tilted = [
        (frequencies * (1 + STEP * arrivals), generator + STEP * changes * arrivals),
        (frequencies, generator + STEP * changes * pairs),
        (frequencies, generator + STEP * rate * np.diag(waiting)),
    ]
    plain = likelihood(tree, column, frequencies, generator)
    return np.array([likelihood(tree, column, *tilt) / plain - 1 for tilt in tilted]) / STEP


@pytest.mark.parametrize("stretch", [0.02, 1.0, 12.0])
def test_histories_have_the_right_expected_counts(stretch):
    random = np.random.default_rng(5)
    parameters = slow.random_parameters(slow.THREE_SPECIES, random, **slow.random_mixture(3, random))
    prior, residues = build_prior(slow.THREE_SPECIES, parameters), ragged_residues(6, 36, 20, random)
    chain = AlignmentChain(Alignment("", ("a",) * 6, np.arange(6) % 3, 20, residues), prior, random)
    tree, sites = chain.held.history.tree, chain.held.sites
    tree.length[:] *= stretch
    models = slow.part_models(chain.held.history.traits, parameters)
    draws = [chain.draw_histories(prior, random) for _ in range(DRAWS)]
    assert draws[0].columns.tolist() == np.bincount(sites.part, minlength=3).tolist()

    ones = np.ones(20), np.ones((20, 20)), np.ones(20)
    for tags in (ones, [random.normal(size=one.shape) for one in ones]):
        expected = np.zeros((3, 3))
        columns = residues[:, telling_columns(residues, 20)].T
        for column, part, site in zip(columns, sites.part, sites.place, strict=True):
            *matrix, rates = models[part]
            expected[part] += expectations(tree, column, *matrix, rates[sites.category[site]], tags)
        found = np.array(
            [
                [*own.arrivals @ tags[0], np.vdot(own.pairs, tags[1]), *own.waiting @ tags[2] / FIXED_POINT]
                for own in draws
            ]
        )
        exact = [*expected[:, 0], expected[:, 1].sum(), *expected[:, 2]]
        error = found.std(axis=0) / np.sqrt(DRAWS) + 1e-4 * np.abs(exact) + 1e-6
        assert np.abs((found.mean(axis=0) - exact) / error).max() < 4.0
