import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile.trees.forest import read_forest
from reconcile.trees.newick import MAX_NODES, NewickError, read_newick, write_newick
from reconcile.trees.rooting import pruned, rooted_above

seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)
any_names = st.text(
    st.sampled_from("()[],:;'\" \t\n_=&%a") | st.characters(codec="utf-8"), min_size=1, max_size=6
)


@st.composite
def trees(draw):
    """Parents, distinct names and lengths, with polytomies and nodes of one child."""
    size = draw(st.integers(1, 14))
    parent = [-1] + [draw(st.integers(0, node - 1)) for node in range(1, size)]
    names = draw(st.lists(any_names, min_size=size, max_size=size, unique=True))
    return parent, names, draw(st.lists(st.floats(1e-30, 1e30), min_size=size, max_size=size))


def edges(parent, names, length):
    """Each edge's length, by the leaves below it."""
    below = [set() for _ in parent]
    for leaf in set(range(len(parent))) - set(parent):
        node = leaf
        while node >= 0:
            below[node].add(names[leaf])
            node = parent[node]
    total = {}
    for node, leaves in enumerate(below):
        total[frozenset(leaves)] = total.get(frozenset(leaves), 0.0) + float(length[node])
    return total


@seeded
@given(trees())
def test_any_tree_and_any_names_survive_writing_and_reading(tree):
    parent, names, length = tree
    read = read_newick(write_newick(parent, names, length, [{"S": name} for name in names], digits=17))
    order = [names.index(name) for name in read.names]
    assert sorted(order) == list(range(len(names)))
    assert [order[node] for node in read.parent[1:]] == [parent[node] for node in order[1:]]
    assert read.length == pytest.approx([length[node] for node in order], rel=1e-14, abs=0)
    assert [read.tags(node) for node in range(len(order))] == [{"S": name} for name in read.names]


@seeded
@given(trees())
def test_a_forest_holds_the_edges_that_were_written(tree):
    parent, names, length = tree
    leaves = sorted(name for node, name in enumerate(names) if node not in parent)
    forest = read_forest((write_newick(parent, names, length, digits=17) + "\n").encode() * 2, leaves)
    size = forest.size[1]
    assert len(forest.size) == 2
    assert all(node < forest.parent[1, node] for node in range(size - 1))
    assert edges(forest.parent[1, :size], leaves, forest.length[1]) == pytest.approx(edges(*tree), rel=1e-6)


@seeded
@given(trees(), st.data())
def test_rooting_keeps_the_unrooted_tree(tree, data):
    def unrooted(tree):
        total, leaves = {}, frozenset(tree.leaves)
        for side, length in edges(tree.parent, tree.names, tree.length).items():
            if side != leaves:
                split = frozenset({side, leaves - side})
                total[split] = total.get(split, 0.0) + length
        return total

    before = pruned(read_newick(write_newick(*tree)))
    if len(before.names) > 1:
        node = data.draw(st.integers(1, len(before.names) - 1))
        after = rooted_above(before, node)
        assert unrooted(after) == pytest.approx(unrooted(before))
        assert (after.parent == 0).sum() == 2
        if before.is_leaf[node]:
            assert after.parent[after.names.index(before.names[node])] == 0


def test_programs_habits():
    tree = read_newick("[&R] (\n(a b : 1E-001,'it''s'[&h={1,2}]:[x[y]]2)95/100,5'-end:.5)root:0")
    assert tree.names == ("root", "95/100", "a b", "it's", "5'-end")
    np.testing.assert_array_equal(tree.length, [0, np.nan, 0.1, 2, 0.5])


@pytest.mark.parametrize(("label", "support"), [("0.9", 0.9), ("90", 0.9), ("71.5/90", 0.9), ("n7", np.nan)])
def test_supports_are_shares(label, support):
    forest = read_forest(f"((a,b){label},c,d);".encode(), "abcd")
    np.testing.assert_allclose(forest.support[0, 4], support)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("((a,b),c", "never closed"),
        ("(a,b),c);", "outside"),
        ("(a,b(x),c);", "lacks quotes"),
        ("(a,'b,c);", "quote is never closed"),
        ("(a,b[,c);", "comment is never closed"),
        ("(a:x,b,c);", "not a branch length"),
        ("(a:1e999,b,c);", "not a branch length"),
        ("(a,b,d);", "'d' is not in the first tree"),
        ("(a,b,b);", "'b' stands twice"),
        ("(a,c);", "lacks the gene 'b'"),
    ],
)
def test_a_fault_is_named_with_its_line(second, cause):
    with pytest.raises(NewickError, match=f"line 3: .*{cause}"):
        read_forest(f"(a,b,c);\n\n{second}\n".encode(), "abc")


def test_depth_is_limited_only_by_size():
    ladder = "(" * 20_000 + "g" + "".join(f",g{leaf})" for leaf in range(20_000)) + ";"
    tree = read_newick(ladder)
    assert write_newick(tree.parent, tree.names) == ladder
    with pytest.raises(NewickError, match="too many nodes"):
        read_newick("(" * (MAX_NODES + 1))
