import csv

import numpy as np
import pytest

from reconcile import InputError, Results, calibrate_results, run_study, simulate_study
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study, read_family
from reconcile.trees.newick import read_newick

SMALL = "simulate: {species: 5, families: 6, sites: 40, gaps: 0.3}"


def study_in(folder, *lines, data="alignments: data/alignments"):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text("\n".join(["species_tree: data/species.nwk", data, *lines]))
    return folder / "study.yaml"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def truth_of(folder):
    lines = (folder / "gene_trees.tsv").read_text().splitlines()
    return {name: read_newick(tree) for name, tree in map(str.split, lines)}


@pytest.mark.parametrize(
    ("data", "kind", "states"),
    [
        ("alignments: data/alignments", "auto", 20),
        ("alignments: data/alignments", "dna", 4),
        ("gene_trees: data/trees", "auto", 0),
        ("gene_trees: data/trees.tsv", "auto", 0),
    ],
)
def test_the_study_reads_back_with_its_truth(tmp_path, data, kind, states):
    path = study_in(
        tmp_path, SMALL, f"sequence_type: {kind}", "observed: {min_species: 4, max_genes: 9}", data=data
    )
    folder = simulate_study(path)
    study, truth = load_study(read_settings(path)), truth_of(folder)
    assert [family.name for family in study.families] == list(truth)
    for source in study.families:
        assert (source.states, source.skip_reason) == (states, "")
        assert sorted(read_family(source).genes) == sorted(truth[source.name].leaves)
        assert 4 <= len(set(source.species)) <= source.genes <= 9
    with (folder / "branches.tsv").open() as table:
        counted = sum(int(row["duplications"]) for row in csv.DictReader(table, delimiter="\t"))
    assert counted == (folder / "gene_trees.tsv").read_text().count("D=Y")


def test_a_seed_gives_one_study_and_nothing_is_overwritten(tmp_path):
    for name in "ab":
        simulate_study(study_in(tmp_path / name, SMALL))
    with pytest.raises(InputError, match="alignments: already exists"):
        simulate_study(study_in(tmp_path / "a", SMALL, "seed: 2"))
    assert contents(tmp_path / "a" / "data") == contents(tmp_path / "b" / "data")


def test_a_given_tree_with_odd_names_and_missing_genes(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "species.nwk").write_text("('Homo sapiens','E. coli (K-12)',(C,D));")
    (tmp_path / "missing.tsv").write_text("D\t0.9\n")
    lines = "outgroup: [C, D]", "missing: missing.tsv", "mapping: map.tsv", "observed: {min_genes: 1}"
    path = study_in(tmp_path, *lines, "simulate: {sites: 20}")
    simulate_study(path)
    study = load_study(read_settings(path))
    genes = np.bincount(np.concatenate([family.species for family in study.families]))
    counts = dict(zip(study.species.tips, genes, strict=True))
    assert counts["D"] < 0.3 * min(counts["C"], counts["Homo sapiens"], counts["E. coli (K-12)"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["observed: {min_species: 13}"], "no family can have"),
        (["observed: {min_genes: 90}", "simulate: {duplications: 0}"], "hardly any family"),
        (["sequence_type: dna", "model: {substitution: LG+G4}"], "cannot simulate"),
        (["simulate: {familes: 3}"], "simulate.families"),
    ],
)
def test_a_refusal_writes_no_file(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        simulate_study(study_in(tmp_path, *lines))
    assert [path.name for path in contents(tmp_path)] == ["study.yaml"]


@pytest.mark.parametrize("data", ["alignments: data/alignments", "gene_trees: data/trees"])
def test_calibrate_scores_a_study_like_the_users(tmp_path, data):
    simulate_study(path := study_in(tmp_path, SMALL, "effort: 0.1", data=data))
    run_study(path)
    before = contents(tmp_path / "results")
    found = calibrate_results(tmp_path / "results", families=10, keep=tmp_path / "kept")
    assert contents(tmp_path / "results") == before

    orthologs = set()
    for tree in truth_of(tmp_path / "kept" / "truth").values():
        above = {}
        for leaf in np.flatnonzero(tree.is_leaf):
            above[tree.names[leaf]] = path = [leaf]
            while tree.parent[path[-1]] >= 0:
                path.append(tree.parent[path[-1]])
        for first, second in ((a, b) for a in above for b in above if a != b):
            if tree.tags(next(node for node in above[first] if node in above[second]))["D"] == "N":
                orthologs.add((first, second))
    calls = Results(tmp_path / "kept" / "results").orthologs().columns()
    right = sum(pair in orthologs for pair in zip(calls["gene_a"], calls["gene_b"], strict=True))
    row = {name: column[1] for name, column in found.calls.columns().items()}
    assert (row["relation"], row["target_fdr"], row["calls"]) == ("orthologs", 0.05, len(calls["gene_a"]))
    assert row["realised_fdr"] == pytest.approx(1 - right / row["calls"])
    assert row["realised_recall"] == pytest.approx(2 * right / len(orthologs))

    if "alignments" in data:
        own, copied = (
            load_study(read_settings(tmp_path / f"{at}study.yaml")).families for at in ("", "kept/")
        )
        assert {family.sites for family in copied} <= {family.sites for family in own}
        assert 0.55 < np.mean([family.residues / (family.genes * family.sites) for family in copied]) < 0.85
    with pytest.raises(InputError, match="already exists"):
        calibrate_results(tmp_path / "results", keep=tmp_path / "kept")
