import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from reconcile.history.graph import sum_graph
from reconcile.history.graph_descent import draw_tree, expect
from reconcile.history.recursion import Setting, empty_tables, log_prior
from reconcile.model.events import DUPLICATIONS, count_events
from reconcile.trees.clades import CladeGraph
from reconcile.trees.gene import gene_tree
from tests.support.graphs import (
    genes_in,
    graph_of,
    inner_nodes,
    nested,
    newick_of,
    prior_of,
    random_tree,
    species_of,
    trees_in,
)

SPECIES = species_of("((((A:0.3,B:0.3):0.2,C:0.5):0.1,D:0.6):0.4,(E:0.2,F:0.2):0.8);")


def rooted_graph(tree, species):
    """The graph of one rooted tree, and its parent array."""
    genes = sorted(genes_in(tree))
    nodes = [*genes, *reversed(inner_nodes(tree))]
    parts = np.array([[nodes.index(child) for child in node] for node in nodes[len(genes) :]], np.int32)
    parent = np.full(len(nodes), -1, np.int32)
    parent[parts] = np.arange(len(genes), len(nodes))[:, None]
    first = (np.arange(len(nodes) + 1) - len(genes)).clip(0).astype(np.int32)
    tips = np.array([species.tips.index(gene[0]) for gene in genes], np.int32)
    return CladeGraph(
        first, parts, np.zeros(len(parts), np.float32), np.zeros(len(nodes), np.float32), tips
    ), parent


def tree_recursion(tree, species, prior):
    graph, parent = rooted_graph(tree, species)
    nodes = np.arange(len(parent), dtype=np.int32)[::-1].copy()
    plain = gene_tree(parent, np.zeros(len(parent)))  # at length 0 and mean 1, every edge has density 1
    return log_prior(
        empty_tables(len(parent)), prior, Setting(0, 1.0, True), plain, graph.gene_species, nodes, len(nodes)
    )


def pair(*parts):
    return frozenset(parts)


@pytest.mark.parametrize(
    ("tree", "log_weight", "root_speciation"),
    [
        (pair(pair("A", "B"), "C"), -3.184324, 0.941389),
        (pair(pair(pair("A1", "B"), "A2"), "C"), -6.051916, 0.931272),
        (pair(pair("A", "C"), pair("B1", "B2")), -8.178703, 0.0),
        (pair(pair(pair("A1", "B1"), pair("A2", "B2")), "C"), -5.632493, 0.931028),
    ],
)
def test_known_values(tree, log_weight, root_speciation):
    species = species_of("((A:0.6,B:0.6):0.4,C:1.0);")
    events = prior_of(species, origin=np.eye(5)[-1]).events[0]
    graph = rooted_graph(tree, species)[0]
    inside, found = sum_graph(graph, species.tree, events)
    assert found == pytest.approx(log_weight, abs=2e-6)
    assert expect(graph, species.tree, inside).speciation[-1] == pytest.approx(root_speciation, abs=2e-6)


@pytest.mark.parametrize(("duplication", "loss"), [(0.02, 0.03), (0.5, 0.8), (2.0, 5.0)])
def test_a_graph_of_one_tree_equals_the_tree_recursion(duplication, loss):
    random, prior = np.random.default_rng(2), prior_of(SPECIES, duplication, loss)
    for letters, size in [*[("ABCDEF", size) for size in range(2, 30)], ("A", 40), ("AB", 40)]:
        tree = random_tree([f"{random.choice(list(letters))}{gene}" for gene in range(size)], random)
        found = sum_graph(rooted_graph(tree, SPECIES)[0], SPECIES.tree, prior.events[0])[1]
        assert found == pytest.approx(tree_recursion(tree, SPECIES, prior), abs=1e-3)


@pytest.fixture(scope="module")
def enumerated():
    """A small sample's graph, and the joint probability of each of its rooted trees."""
    random, prior = np.random.default_rng(3), prior_of(SPECIES)
    sample = [random_tree(["A1", "A2", "B1", "B2", "C1", "D1"], random) for _ in range(60)]
    graph, genes = graph_of("".join(f"{newick_of(tree)};" for tree in sample), SPECIES)
    trees = trees_in(graph, genes)
    joint = {tree: weight * math.exp(tree_recursion(tree, SPECIES, prior)) for tree, weight in trees.items()}
    return graph, genes, *sum_graph(graph, SPECIES.tree, prior.events[0]), joint


def test_the_sum_equals_enumeration(enumerated):
    *_, log_sum, joint = enumerated
    assert len(joint) > 100
    assert log_sum == pytest.approx(math.log(sum(joint.values())), abs=1e-5)


def test_draws_follow_the_enumerated_posterior_and_the_expected_events(enumerated):
    graph, genes, inside, _, joint = enumerated
    random, draws = np.random.default_rng(4), 6000
    seen, counts, origins = Counter(), np.zeros((3, len(SPECIES.names)), np.int64), Counter()
    for _ in range(draws):
        drawn = draw_tree(graph, SPECIES.tree, inside, random)
        seen[nested(drawn.parent, genes)[-1]] += 1
        origins[drawn.origin] += 1
        count_events(SPECIES.tree, drawn.parent, drawn.position, drawn.origin, counts)
    wanted = np.array(list(joint.values())) * draws / sum(joint.values())
    found, common = np.array([seen[tree] for tree in joint]), wanted > 5
    pooled = [[*values[common], values[~common].sum()] for values in (found, wanted)]
    assert chisquare(*pooled).pvalue > 1e-3
    assert counts[DUPLICATIONS] / draws == pytest.approx(
        expect(graph, SPECIES.tree, inside).duplications, abs=0.04
    )
    assert [origins[branch] / draws for branch in range(11)] == pytest.approx(inside.founding, abs=0.03)


def test_split_chances_equal_enumeration(enumerated):
    graph, genes, inside, _, joint = enumerated
    wanted = Counter()
    for tree, weight in joint.items():
        wanted.update(
            {frozenset(map(genes_in, node)): weight / sum(joint.values()) for node in inner_nodes(tree)}
        )
    members = [frozenset([gene]) for gene in genes]
    for left, right in graph.parts[graph.first[len(genes) : -1]]:
        members.append(members[left] | members[right])
    splits = [frozenset([members[left], members[right]]) for left, right in graph.parts]
    assert expect(graph, SPECIES.tree, inside).split == pytest.approx(
        [wanted[split] for split in splits], abs=1e-5
    )


@pytest.mark.parametrize("letters", ["A", "ABCDEF"])
def test_a_ladder_of_ten_thousand_genes_stays_finite(letters):
    genes = [f"{letters[gene % len(letters)]}{gene}" for gene in range(10_000)]
    graph, _ = graph_of("(" * 9999 + genes[0] + "".join(f",{gene})" for gene in genes[1:]) + ";", SPECIES)
    inside, log_sum = sum_graph(graph, SPECIES.tree, prior_of(SPECIES).events[0])
    assert math.isfinite(log_sum)
    assert expect(graph, SPECIES.tree, inside).split.sum() == pytest.approx(9999, rel=1e-3)
    drawn = draw_tree(graph, SPECIES.tree, inside, np.random.default_rng(5))
    assert np.bincount(drawn.parent[:-1])[10_000:].tolist() == [2] * 9999
