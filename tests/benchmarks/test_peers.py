"""The peers' inputs and outputs. Mocks stand in for the programs, and write files of their layout."""

import os

import pytest
from ete3 import Tree
from peers import greedy_consensus, run_alerax, run_generax

from reconcile.trees.newick import read_newick

GENES = {"a1": "A", "a2": "A", "b1": "B", "b2": "B", "c": "C"}
NHX = "(((a1,b1)[&&NHX:D=N],(a2,b2)[&&NHX:D=N])[&&NHX:D=Y],c)[&&NHX:D=N];"


def mock(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\nset -e\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


@pytest.fixture
def study(tmp_path, monkeypatch):
    study = tmp_path / "a study"
    (study / "alignments").mkdir(parents=True)
    (study / "alignments" / "one.fa").write_text("".join(f">{gene}\nMKLV\n" for gene in GENES))
    (study / "mapping.tsv").write_text("".join(f"{gene}\t{tip}\n" for gene, tip in GENES.items()))
    (study / "species.nwk").write_text("((A,B),C);")
    mock(study, "fasttree", "echo '((a1:0,a2:0,b1:0)0.9:0.1,b2:0.1,c:0.2);'")
    monkeypatch.setenv("PATH", f"{study}{os.pathsep}{os.environ['PATH']}")
    return study


def test_generax_gets_a_resolved_tree_and_its_own_is_kept(study, tmp_path):
    script = f"mkdir -p output/reconciliations; echo '{NHX}' > output/reconciliations/one_reconciliated.nhx"
    run_generax(mock(study, "generax", script), study, tmp_path)
    assert (tmp_path / "gene_trees.tsv").read_text() == f"one\t{NHX}\n"
    assert "subst_model = LG+G\n" in (tmp_path / "families.txt").read_text()
    assert "b2 B\n" in (tmp_path / "one.map").read_text()
    start = read_newick((tmp_path / "one.start").read_text())
    assert len(start.parent) == 2 * len(GENES) - 2 and start.length[1:].min() > 0


@pytest.mark.parametrize(("script", "message"), [("true", "was not written"), ("exit 3", "output is in")])
def test_a_peer_that_fails_or_skips_a_family_stops_the_benchmark(study, tmp_path, script, message):
    with pytest.raises(SystemExit, match=message):
        run_generax(mock(study, "generax", script), study, tmp_path)


def test_alerax_s_probabilities_are_shares_of_its_samples(study, tmp_path):
    samples = 3 * ["(((a1:1,b1:1)S:1,(b2:1,a2:1)S:1)D:1,c:1)S;"] + ["(((a1,a2)D,(b1,b2)D)S,c)S;"]
    script = "test -s one.fasta.ufboot; mkdir -p output/reconciliations/all; cd output/reconciliations/all; "
    script += "echo '{}' > one_samples.newick".format("\n".join(samples))
    run_alerax(mock(study, "alerax", script), mock(study, "iqtree", "echo x > $2.ufboot"), study, tmp_path)

    pairs, likely = (
        {
            a + b: float(share)
            for a, b, share in map(str.split, (tmp_path / name).read_text().splitlines()[1:])
        }
        for name in ("pairs.tsv", "likely.tsv")
    )
    assert likely == dict.fromkeys(("a1b1", "a2b2", "a1c", "a2c", "b1c", "b2c"), 1.0)
    assert pairs == likely | {"a1b2": 0.25, "a2b1": 0.25}
    consensus = Tree((tmp_path / "gene_trees.tsv").read_text().split()[1])
    assert consensus.robinson_foulds(Tree(NHX), unrooted_trees=True)[0] == 0


def test_the_consensus_takes_minority_splits_that_fit_whatever_the_roots():
    newicks = ["((a,b),(c,(d,e)));", "(e,(d,(b,(a,c))));", "(((a,b),d),(c,e));", "(a,(b,(e,(c,d))));"]
    newicks += ["(d,(a,(c,(b,e))));"]
    consensus = greedy_consensus([Tree(newick) for newick in newicks])
    assert consensus.robinson_foulds(Tree(newicks[0]), unrooted_trees=True)[0] == 0
