from itertools import combinations

import numpy as np
import pytest

from reconcile.inputs.study import read_family

TREES = {"alignments": None, "gene_trees": "trees/"}
APES, OTHER = "((h1,p1),m1,g1);\n", "((h1,m1),p1,g1);\n"


def mrbayes(genes, trees):
    table = ",\n".join(f"  {number} {gene}" for number, gene in enumerate(genes, 1))
    for number, gene in enumerate(genes, 1):
        trees = trees.replace(gene, str(number))
    rows = "".join(f" tree gen.{step} = [&U] {tree}\n" for step, tree in enumerate(trees.split()))
    return f"#NEXUS\n[ID: 7]\nbegin trees;\n translate\n{table};\n{rows}"


def has_apes(sample):
    parent = sample.trees.parent
    return (parent[:, sample.genes.index("h1")] == parent[:, sample.genes.index("p1")]).tolist()


def test_runs_are_pooled_each_without_its_burn_in(folder):
    files = {
        "trees/fam.nex.run1.t": mrbayes(["h1", "p1", "m1", "g1"], OTHER + 3 * APES) + "end;\n",
        "trees/fam.nex.run2.t": mrbayes(["g1", "m1", "h1", "p1"], "(m1,g1,(p1,h1));\n" + OTHER + 2 * APES),
        "trees/fam.nex.con.tre": OTHER,
        "trees/fam.nex.run1.p": "Gen\tLnL\n",
        "trees/fam.nex": "#NEXUS\n",
    }
    (source,) = folder.load(files, **TREES).families
    assert (source.name, source.trees) == ("fam", 8)
    assert has_apes(read_family(source)) == [True] * 3 + [False, True, True]
    assert has_apes(read_family(folder.load(**TREES, burn_in=0.5).families[0])) == [True] * 4


@pytest.mark.parametrize(
    ("name", "kept"),
    [("fam.fa.ufboot", 4), ("RAxML_bootstrap.fam", 4), ("fam_chain1.treelist", 3), ("fam.nwk", 4)],
)
def test_only_mcmc_output_has_a_burn_in(folder, name, kept):
    (source,) = folder.load({f"trees/{name}": 4 * APES}, **TREES).families
    assert (source.name, len(read_family(source).trees.size)) == ("fam", kept)


@pytest.mark.parametrize("note", ["70:1", ":1[70]", ":1[&&NHX:B=70:D=N]", "[&prob=7.0e-01,prob_stddev=0]:1"])
def test_a_single_tree_keeps_support_and_polytomies(folder, note):
    forest = read_family(
        folder.load({"trees/f.tre": f"((h1,p1,h2){note},m1,g1);"}, **TREES).families[0]
    ).trees
    assert forest.parent[0, : forest.size[0]].tolist() == [5, 5, 5, 6, 6, 6, -1]
    assert (forest.support[0, 5], forest.length[0, 5]) == (np.float32(0.7), 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (APES + "((h1,p1),m1", "a.t, line 2: a ( is never closed"),
        (APES + "\n((h1,p1),m1,m2);", "a.t, line 3: the gene 'm2' is not in the first tree"),
        (mrbayes(["h1", "p1", "m1", "g1"], APES + "((h1,p1),m1);"), "a.t, line 10: tree 2 lacks the gene"),
        ("(h1,h1,p1);", "more than one leaf is named h1"),
    ],
)
def test_a_bad_tree_skips_its_family(folder, text, reason):
    bad, good = folder.load({"trees/a.t": text, "trees/b.t": APES}, **TREES).families
    assert reason in bad.skip_reason
    assert not good.skip_reason


@pytest.mark.parametrize("row", ["{}\t{}\n", '{},"{}"\n', "{},{}\n", "{} {}\n"])
@pytest.mark.parametrize("header", [False, True])
def test_a_table_of_trees(folder, row, header):
    rows = [("family", "tree")] * header + [("b", APES), ("a", "(h1,p1;"), ("b", OTHER), ("c", "h1;")]
    table = "".join(row.format(name, tree.strip()) for name, tree in rows)
    b, a, c = folder.load({"trees.tsv": table}, alignments=None, gene_trees="trees.tsv").families
    assert has_apes(read_family(b)) == [True, False]
    assert a.skip_reason.startswith(f"trees.tsv, line {2 + header}: a ( is never closed")
    assert read_family(c).genes == ("h1",)


def test_an_ale_file(folder):
    """Three trees with h1 beside p1, and one with h1 beside m1."""
    genes = ["h1", "p1", "m1", "g1"]
    pairs = {(0, 1): 3, (2, 3): 3, (0, 2): 1, (1, 3): 1}
    clades = [*combinations(range(4), 3), *pairs, *combinations(range(4), 1)]
    key = {clade: number for number, clade in enumerate(clades, 1)}
    splits = [(pair, pair[:1], pair[1:], count) for pair, count in pairs.items()] + [
        (tuple(sorted((*pair, gene))), pair, (gene,), count)
        for pair, count in pairs.items()
        for gene in set(range(4)) - set(pair)
    ]
    sections = {
        "constructor_string": [[APES.strip()]],
        "observations": [[4]],
        "Bip_counts": [[key[clade], pairs.get(clade, 4)] for clade in clades[:8]],
        "Bip_bls": [[key[clade], 0.5 * pairs.get(clade, 4)] for clade in clades],
        "Dip_counts": [[*(key[clade] for clade in split[:3]), split[3]] for split in splits],
        "leaf-id": [[gene, number + 1] for number, gene in enumerate(genes)],
        "set-id": [[key[clade], ":", *(gene + 1 for gene in clade)] for clade in clades],
        "END": [],
    }
    text = "".join(
        f"#{name}\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows)
        for name, rows in sections.items()
    )
    whole, cut = folder.load({"trees/a.ale": text, "trees/b.ale": text[:-20]}, **TREES).families
    sample = read_family(whole)
    members = [tuple(np.flatnonzero(row)) for row in sample.clades.members]
    assert (sample.genes, members[:4]) == (tuple(genes), [(0,), (1,), (2,), (3,)])
    assert dict(zip(members, sample.clades.count, strict=True)) == {c: pairs.get(c, 4) for c in clades}
    assert set(sample.clades.length) == {0.5}
    assert {
        (members[clade], frozenset({members[left], members[right]}), count)
        for (clade, left, right), count in zip(sample.clades.splits, sample.clades.split_count, strict=True)
    } == {(clade, frozenset({left, right}), count) for clade, left, right, count in splits}
    assert "lacks the section #END" in cut.skip_reason
