from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from reconcile.model.reconciled import Reconciled
from reconcile.results.draws import Draws
from reconcile.results.groups import cut, groups_at
from reconcile.results.history import unfold
from reconcile.results.summary_tree import summary_tree
from reconcile.trees.newick import child_lists
from reconcile.trees.species import species_tree
from tests.results.conftest import clades_of

TWO = species_tree([2, 2, -1], [1, 1, 0])


def tree_of(parent, position):
    parent, position = np.array(parent, np.int32), np.array(position, np.int32)
    return Reconciled(parent, np.ones(len(parent), np.float32), position, 2, 0, np.zeros(2))


def test_the_summary_tree_is_the_best_of_all_that_the_splits_can_build(families, clades):
    for family in families:
        lengths, splits = defaultdict(list), defaultdict(set)
        for tree in family.posterior.draws:
            own = clades(tree)
            for node, children in enumerate(child_lists(tree.parent)):
                lengths[own[node]].append(tree.length[node])
                splits[own[node]].add(tuple(own[child] for child in children))

        @cache
        def best(clade, lengths=lengths, splits=splits):
            return len(lengths[clade]) + max(sum(map(best, split)) for split in splits[clade])

        summary, draws = family.summary, len(family.draws)
        chosen = clades(summary.tree)
        assert summary.support == pytest.approx([len(lengths[clade]) / draws for clade in chosen])
        assert summary.support.sum() == pytest.approx(best(chosen[-1]) / draws)
        assert summary.tree.length == pytest.approx([np.mean(lengths[clade]) for clade in chosen], 1e-5)


def test_the_summary_tree_need_not_have_been_sampled(clades):
    def tree(left, right):  # two triplets, each with the named gene outside its pair
        parent = [6, 6, 6, 7, 7, 7, 8, 9, 10, 10, -1]
        parent[left], parent[right] = 8, 9
        return tree_of(parent, [1] * 6 + [0] * 5)

    summary = summary_tree(Draws(TWO, [tree(0, 4), tree(0, 5), tree(1, 3), tree(2, 3)]))
    assert {frozenset({1, 2}), frozenset({4, 5})} < set(clades(summary.tree))


def test_a_speciation_above_a_likely_duplication_becomes_one():
    three = species_tree([3, 3, 4, 4, -1], [1] * 5)
    old, young = [1, 3, 3, 5, 8, 8, 8], [1, 3, 3, 5, 7, 6, 9]
    # The clade (a, b, b') is mostly a duplication on the stem; its pair (a, b) is so only where it is seen.
    draws = [tree_of([4, 4, 5, 6, 5, 6, -1], old)] * 2 + [tree_of([4, 4, 5, 6, 5, 6, -1], young)]
    draws += [tree_of([4, 5, 4, 6, 5, 6, -1], young), tree_of([5, 4, 4, 6, 5, 6, -1], [1, 3, 3, 5, 2, 7, 9])]
    assert summary_tree(Draws(three, draws)).tree.position[4:].tolist() == [8, 8, 8]


def test_a_deep_ladder_needs_no_recursion():
    genes = 5000
    parent = [genes, *range(genes, 2 * genes - 1), *range(genes + 1, 2 * genes - 1), -1]
    draws = Draws(TWO, [tree_of(parent, [1] * genes + [0] * (genes - 1))] * 2)
    summary = summary_tree(draws)
    assert summary.support.min() == 1
    assert len(unfold(TWO, summary.tree)) == 2 * genes + 1
    assert len(np.unique(draws.founders(2))) == 1


def test_counts_equal_the_spelled_out_history_and_balance_in_every_tree(families):
    for family in families:
        species, trees = family.species.tree, [*family.posterior.draws, family.summary.tree]
        copies, duplications, losses, origins = Draws(species, trees).content
        inherited = np.where(species.parent < 0, 0, copies[:, species.parent])
        assert np.array_equal(copies, inherited + origins + duplications - losses)
        assert (copies[:, :5] == np.bincount(family.posterior.species, minlength=5)).all()
        for draw, tree in enumerate(trees):
            events = unfold(species, tree)
            assert sorted(event.node for event in events if event.node >= 0) == list(range(len(tree.parent)))
            seen = Counter((event.kind, event.branch) for event in events)
            for branch in range(9):
                assert seen["duplication", branch] == duplications[draw, branch]
                assert seen["loss", branch] == losses[draw, branch]
                assert seen["leaf", branch] + seen["speciation", branch] == copies[draw, branch]


def slow_groups(species, tree, ancestor):
    """Each group's genes and whether it holds a duplication, by walking up from each event."""
    events, genes, duplicated = unfold(species, tree), defaultdict(set), set()
    for index, event in enumerate(events):
        top = index
        while top and (events[top].branch != ancestor or events[top].kind == "duplication"):
            top = events[top].parent
        if species.common_ancestor[ancestor, event.branch] == ancestor:
            if event.kind == "leaf":
                genes[top].add(event.node)
            elif event.kind == "duplication" and event.branch != ancestor:
                duplicated.add(top)
    return {frozenset(members): top in duplicated for top, members in genes.items()}


def slow_cut(species, tree, ancestor):
    """Two copies' genes are joined unless the clade of both has an older duplication within a species."""
    clades, copies = clades_of(tree), slow_groups(species, tree, ancestor)
    shown = [
        clades[node]
        for node, position in enumerate(tree.position)
        if position % 2 == 0
        and species.common_ancestor[ancestor, position // 2] == position // 2
        and set.intersection(
            *({*tree.position[list(clades[c])]} for c in np.flatnonzero(tree.parent == node))
        )
    ]

    def joined(first, second):
        both = min((clade for clade in clades if clade >= first | second), key=len)
        return not any(clade <= both for clade in shown)

    return {first.union(*(second for second in copies if joined(first, second))) for first in copies}


@pytest.mark.parametrize(("second", "groups"), [(2, [[0, 1, 2]]), (0, [[0, 1], [2]])])
def test_only_a_duplication_seen_within_a_species_parts_groups(families, second, groups):
    """((A,B),C) with a duplication above ABC, and the same with a second A in C's place."""
    position = np.array([1, 3, 2 * second + 1, 11, 12], np.int32)
    tree = Reconciled(np.array([3, 3, 4, 4, -1], np.int32), np.zeros(5), position, 8, 0, np.zeros(0))
    nodes = cut(families[0].species.tree, tree, 6)
    assert sorted(np.flatnonzero(nodes == node).tolist() for node in set(nodes)) == groups


@pytest.mark.parametrize("ancestor", [0, 5, 6, 8])
def test_groups_and_their_support_equal_a_slow_count(families, ancestor):
    for family in families:
        species = family.species.tree
        sampled = [slow_groups(species, tree, ancestor) for tree in family.posterior.draws]
        groups = groups_at(family, ancestor)
        assert {frozenset(g.genes) for g in groups} == slow_cut(species, family.summary.tree, ancestor)
        clades = clades_of(family.summary.tree)
        for group in groups:
            assert clades[group.node] == min((c for c in clades if c >= set(group.genes)), key=len)
        for group in groups if family.posterior.status == "converged" else ():
            genes = frozenset(group.genes)
            assert group.support == pytest.approx(np.mean([genes in draw for draw in sampled]))
            assert group.single_copy == pytest.approx(
                np.mean([not draw.get(genes, True) for draw in sampled])
            )
            shared = [any({a, b} <= g for g in draw) for draw in sampled for a, b in combinations(genes, 2)]
            assert group.pair_support == pytest.approx(np.mean(shared) if shared else group.support)
