import math
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from reconcile.family.graph_chain import GraphChain, start_graph_chain
from reconcile.history.graph import sum_graph
from reconcile.history.graph_descent import expect
from reconcile.model.statistics import Statistics
from tests.support.graphs import genes_in, graph_of, nested, prior_of, sample_of, species_of

SPECIES = species_of("(((A:0.3,B:0.3):0.3,C:0.6):0.4,D:1);")
PRIOR = prior_of(SPECIES, 0.1, 0.2, multipliers=[(0.3, 0.3), (1.0, 1.0), (4.0, 1.0), (4.0, 4.0)])
SAMPLE = "(((A1,B1),(A2,C1)),B2,D1);" * 6 + "(((A1,B1),(A2,B2)),C1,D1);" + "(((A1,A2),(B1,C1)),B2,D1);" * 3


def test_the_chain_has_the_exact_law_of_classes_and_events():
    graph, genes = graph_of(SAMPLE, SPECIES)
    tables = [sum_graph(graph, SPECIES.tree, events) for events in PRIOR.events]
    classes = np.exp([log_sum for _, log_sum in tables] + PRIOR.class_log_weight)
    classes /= classes.sum()
    expected = [expect(graph, SPECIES.tree, inside) for inside, _ in tables]

    random, sweeps = np.random.default_rng(1), 8000
    chain, statistics = GraphChain(graph, PRIOR, random), Statistics.zeros(4, 7)
    speciations = 0.0
    for _ in range(sweeps):
        speciations += chain.sweep(PRIOR, random).speciation[len(genes) :].sum() / sweeps
        chain.count(PRIOR, statistics, random)
    assert statistics.families / sweeps == pytest.approx(classes, abs=0.03)
    duplications = classes @ [each.duplications for each in expected]
    assert statistics.duplications.sum(axis=0) / sweeps == pytest.approx(duplications, abs=0.04)
    assert speciations == pytest.approx(classes @ [each.speciation.sum() for each in expected], abs=0.03)


def test_a_polytomy_favours_neither_copy():
    graph, genes = graph_of("((A1,B1,A2,B2),C1,D1);", SPECIES)
    random = np.random.default_rng(2)
    chain, clades = GraphChain(graph, PRIOR, random), Counter()
    for _ in range(2000):
        clades.update(map(genes_in, nested(chain.sweep(PRIOR, random).tree.parent, genes)))
    first, second = (clades[frozenset(["A1", other])] for other in ("B1", "B2"))
    assert first > 400 and abs(first - second) < 4 * math.sqrt(first + second)


@pytest.mark.parametrize("from_mcmc", [False, True])
def test_only_bootstraps_are_smoothed(from_mcmc):
    sample = replace(sample_of("((A,C),B,D);((B,C),A,D);", SPECIES), from_mcmc=from_mcmc)
    random = np.random.default_rng(6)
    chain = start_graph_chain(sample, PRIOR, random)
    trees = [nested(chain.sweep(PRIOR, random).tree.parent, sample.genes) for _ in range(50)]
    assert any(frozenset("AB") in tree for tree in trees) != from_mcmc


def test_a_pickled_chain_goes_on_alike():
    chain = GraphChain(graph_of(SAMPLE, SPECIES)[0], PRIOR, np.random.default_rng(3))
    traces = []
    for each in (pickle.loads(pickle.dumps(chain)), chain):
        random = np.random.default_rng(4)
        traces.append([each.sweep(PRIOR, random).log_posterior for _ in range(60)])
    assert traces[0] == traces[1] and len(set(traces[0])) > 3


@pytest.mark.parametrize(("text", "length"), [("A1;", [0]), ("(A1:1,B1:3);", [2, 2, 0])])
def test_tiny_families(text, length):
    random = np.random.default_rng(5)
    sample = GraphChain(graph_of(text, SPECIES)[0], PRIOR, random).sweep(PRIOR, random)
    assert math.isfinite(sample.log_posterior)
    assert sample.tree.length.tolist() == length
