import math
from collections import Counter

import numpy as np
import pytest

from reconcile.trees.forks import gene_codes
from reconcile.trees.samples import counts_graph, topologies_graph
from reconcile.trees.smoothing import THOROUGH, UNSMOOTHED, Smoothing
from tests.support.graphs import (
    genes_in,
    graph_of,
    inner_nodes,
    nested,
    newick_of,
    random_tree,
    species_of,
    trees_in,
)

SPECIES = species_of("((((A,B),(C,D)),((E,F),G)),((H,I),(J,K)));")
GENES = ["A1", "A2", "B1", "C1", "D1", "E1"]


def forks_of(tree):
    everything = genes_in(tree)
    return [frozenset([*map(genes_in, node), everything - genes_in(node)]) for node in inner_nodes(tree)[1:]]


def edges_of(tree):
    everything = genes_in(tree)
    sides = (genes_in(node) for node in inner_nodes(tree)[1:])
    return {frozenset([side, everything - side]) for side in sides if len(everything - side) > 1}


def has_edge(tree, *genes):
    return any(frozenset(genes) in edge for edge in edges_of(tree))


def share_with(weights, *genes):
    return sum(weight for tree, weight in weights.items() if has_edge(tree, *genes)) / sum(weights.values())


def weights_of(text):
    return trees_in(*graph_of(text, SPECIES))


@pytest.fixture
def sample():
    random = np.random.default_rng(1)
    return [random_tree(GENES, random) for _ in range(100)]


def text_of(sample):
    return "".join(f"{newick_of(tree)};\n" for tree in sample)


def test_weights_are_conditional_clade_probabilities(sample):
    forks = Counter(fork for tree in sample for fork in forks_of(tree))
    edges = Counter(edge for tree in sample for edge in edges_of(tree))
    weights = weights_of(text_of(sample))
    for tree, weight in weights.items():
        expected = math.prod(forks[fork] for fork in forks_of(tree)) / math.prod(
            map(edges.get, edges_of(tree))
        )
        assert weight == pytest.approx(expected / len(sample), rel=1e-5)
    assert sum(weights.values()) == pytest.approx(2 * len(GENES) - 3, rel=1e-5)  # 1 for each root
    sampled, assembled = ({frozenset(edges_of(tree)) for tree in trees} for trees in (sample, weights))
    assert sampled < assembled


def test_smoothing_gives_a_doubtful_edge_its_unseen_alternative_and_keeps_a_certain_one():
    text = "((A:1,B:1):2,C,(D,(E,F)));" * 3 + "((A:1,C:1),B,(D,(E,F)));"
    graph, genes = graph_of(text, SPECIES, THOROUGH)
    weights, shares = trees_in(graph, genes), np.array([0.75, 0.25, 0.0])
    for _ in range(THOROUGH.rounds):
        moved = THOROUGH.spread * shares * (1 - shares)
        shares += (moved.sum() - moved) / 2 - moved
    assert [share_with(weights, *pair) for pair in ("AB", "AC", "BC")] == pytest.approx(shares, rel=1e-5)
    assert share_with(weights, "E", "F") == share_with(weights, "D", "E", "F") == pytest.approx(1)
    assert sum(weights.values()) == pytest.approx(2 * 6 - 3, rel=1e-5)
    assert graph.length.max() == 2


def test_an_edge_that_every_tree_has_gives_up_the_least_share_once():
    smoothing = Smoothing(2, spread=0.0, least=0.02)
    weights = trees_in(*graph_of("((A,B),C,D);" * 2, SPECIES, smoothing))
    assert [share_with(weights, *pair) for pair in ("AB", "AC", "BC")] == pytest.approx([0.98, 0.01, 0.01])


@pytest.mark.parametrize("smoothing", [THOROUGH, Smoothing(2, 0.3, 0.002, 0.05)])
def test_a_smoothed_sample_is_a_law_on_unrooted_trees(sample, smoothing):
    weights = trees_in(*graph_of(text_of(sample[:10]), SPECIES, smoothing))
    assert sum(weights.values()) == pytest.approx(2 * len(GENES) - 3, rel=1e-5)
    by_topology = {frozenset(edges_of(tree)): weight for tree, weight in weights.items()}
    assert weights == pytest.approx(
        {tree: by_topology[frozenset(edges_of(tree))] for tree in weights}, rel=1e-5
    )


def test_condensed_samples_give_the_same_graph(sample):
    splits = Counter(
        (genes_in(tree) - side, *sorted(fork - {side}, key=sorted))
        for tree in sample
        for fork in forks_of(tree)
        for side in fork
    )
    clades = sorted({clade for split in splits for clade in split}, key=len)
    graph = counts_graph(
        np.array([[gene in clade for gene in GENES] for clade in clades]),
        np.ones(len(clades)),
        np.array([[clades.index(clade) for clade in split] for split in splits]),
        np.array(list(splits.values()), float),
        gene_codes(GENES),
        np.zeros(len(GENES), np.int32),
    )
    assert trees_in(graph, GENES) == pytest.approx(weights_of(text_of(sample)), rel=1e-5)


def test_parent_arrays_may_come_in_any_order():
    parents = np.array([[6, 6, 7, 7, 8, 5, 9, 9, 10, 10, -1], [6, 7, 6, 8, 7, 9, 9, 8, 10, 10, -1]])
    parents[0, 5] = 8
    sample = [nested(parent, GENES)[-1] for parent in parents]
    renamed = np.array([0, 1, 2, 3, 4, 5, 9, 10, 6, 8, 7, -1])
    shuffled = renamed[parents][:, np.argsort(renamed[:-1])].astype(np.int32)
    graph = topologies_graph(shuffled, gene_codes(GENES), np.zeros(6, np.int32), UNSMOOTHED)
    assert trees_in(graph, GENES) == pytest.approx(weights_of(text_of(sample)))


def test_lengths_are_means_over_the_trees_that_have_the_edge():
    text = "((A:1,B:1):1,(C:1,D:1):2);((A:4,B:1):5,C:1,D:1);((A:1,C:1):7,B:1,D:1);"
    graph, _ = graph_of(text, SPECIES)
    assert graph.length[:4].tolist() == [2, 1, 1, 1]
    assert sorted(graph.length[4:8]) == [4, 4, 7, 7]


@pytest.mark.parametrize("text", ["(A,B,C,D,E);", "((A:1,B:1):0,(C:1,D:1):1e-6,E:1);", "(A,B,C,D,E);" * 3])
def test_a_star_holds_every_tree_equally(text):
    weights = weights_of(text)
    assert len(weights) == 105
    assert np.ptp(np.log(list(weights.values()))) < 1e-5


def test_a_sampled_polytomy_shares_its_count():
    assert share_with(weights_of("(A,B,C,D,E);((A,B),(C,D),E);"), "A", "B") == pytest.approx((1 + 1 / 5) / 2)


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("((A,B)80,C,D);", 0.8),
        ("((A,B)0.8:1,(C,D):1);", 0.8),
        ("((A,B)80:1,(C,D)80:1);", 0.8),
        ("(A:1,(B:1,(C,D)0.8:1):1);", 0.8),
        ("((A,B)10,C,D);", 1 / 3),
        ("((A,B)99,C,D);", 1.0),
        ("((A,B),C,D);", 1.0),
        ("((A:0,B:0):0,C:0,D:0);", 1.0),
        ("((A,B):0,(C,D):1);", 1.0),
        ("((A,B)100:0,(C,D):0);", 1 / 3),
    ],
)
def test_an_edge_is_kept_as_often_as_its_support_says(text, share):
    assert share_with(weights_of(text), "A", "B") == pytest.approx(share, rel=1e-5)


@pytest.mark.parametrize("text", ["A;", "A;A;", "(A,B);", "(A,B);(B,A);", "(A,B,C);", "((A,B),C);(A,(B,C));"])
def test_tiny_families(text):
    weights = weights_of(text)
    assert list(weights.values()) == pytest.approx([1.0] * (3 if "C" in text else 1))


def contains(graph, genes, tree):
    """Whether a graph can assemble a rooted tree."""
    clades = {frozenset([gene]): number for number, gene in enumerate(genes)}
    members, splits = list(clades), set()
    for clade in range(len(genes), len(graph.length)):
        parts = graph.parts[graph.first[clade] : graph.first[clade + 1]]
        members.append(members[parts[0, 0]] | members[parts[0, 1]])
        splits |= {frozenset([members[left], members[right]]) for left, right in parts}
    return all(frozenset(map(genes_in, node)) in splits for node in inner_nodes(tree))


def test_a_large_polytomy_holds_the_species_tree_whatever_the_order():
    first, second = (graph_of(f"({','.join(order)});", SPECIES) for order in ("AKCIEGFHDJB", "JIHGFEDCBAK"))
    assert contains(*first, nested(SPECIES.tree.parent, SPECIES.tips)[-1])
    assert np.array_equal(first[0].first, second[0].first)
    ranks = [
        np.append(np.argsort(np.argsort(genes)), range(11, len(graph.length)))
        for graph, genes in (first, second)
    ]
    assert np.array_equal(
        *(
            np.sort(rank[graph.parts], axis=None)
            for rank, (graph, _) in zip(ranks, (first, second), strict=True)
        )
    )


def test_a_tree_of_weak_edges_holds_itself_and_keeps_its_strong_edge():
    graph, genes = graph_of("(((((((((A,K)50,C)50,I)50,E)99,G)50,F)50,H)50,D)50,J,B);", SPECIES)
    ladder = "A"
    for gene in "KCIEGFHDJB":
        ladder = frozenset([ladder, gene])
    assert contains(graph, genes, ladder)
    graph, genes = graph_of("((((((((A,K)99,C)50,I)50,E)50,G)50,F)50,H)50,D,J);", SPECIES)
    assert all(len(pair) == 2 and not contains(graph, genes, frozenset(pair)) for pair in ("AC", "KC"))
    assert contains(graph, genes, frozenset("CI"))


def test_a_fork_pays_for_each_weak_edge_whose_sides_it_shuffles():
    random = np.random.default_rng(3)
    tree = random_tree([f"{SPECIES.tips[number % 11]}{number}" for number in range(70)], random)
    everything, log_odds = genes_in(tree), {}

    def written(node):
        if isinstance(node, str):
            return node
        support = round(random.uniform(0.4, 0.9), 2)
        log_odds[genes_in(node)] = math.log(2 * support / (1 - support))
        return f"({','.join(map(written, sorted(node, key=newick_of)))}){support}"

    graph, genes = graph_of(f"(Ax,Bx,{written(tree)});", SPECIES)
    everything |= {"Ax", "Bx"}
    members, paid = [frozenset([gene]) for gene in genes], 0
    for clade in range(len(genes), len(graph.length) - 1):
        for split in range(graph.first[clade], graph.first[clade + 1]):
            left, right = (members[part] for part in graph.parts[split])
            sides = left, right, everything - left - right
            price = sum(odds for edge, odds in log_odds.items() if all(s & edge and s - edge for s in sides))
            kept = log_odds.get(left | right, log_odds.get(sides[2], 0.0))
            assert math.isclose(graph.log_weight[split], kept - price, abs_tol=1e-4)
            paid += price > 0
        members.append(left | right)
    assert paid > 100


def test_the_graph_of_a_huge_star_grows_with_its_genes():
    genes = [f"{SPECIES.tips[number % 11]}{number}" for number in range(10_000)]
    assert len(graph_of(f"({','.join(genes)});", SPECIES)[0].parts) < 50 * len(genes)
