"""Whole runs from gene trees, with the species tree or its root inferred."""

import csv
import json
import subprocess

import pytest

from reconcile import Stopped, run_study
from reconcile.genome.species_search import Search
from reconcile.inputs.species import read_species
from reconcile.run import schedule
from reconcile.run.species import SpeciesRun
from reconcile.trees.topologies import clades_of, members
from tests.support import tiny_study
from tests.support.tiny_study import COMMAND, tables

PLAIN = "(((A_1,B_1),C_1),(D_1,E_1));"
SWAPPED = "(((A_1,C_1),B_1),(D_1,E_1));"
ROOTING = ["((((A_1,B_1),C_1),((A_2,B_2),C_2)),(D_1,E_1));", "(((A_1,B_1),C_1),((D_1,E_1),(D_2,E_2)));"]
CLEAR = [PLAIN, PLAIN * 3 + SWAPPED, *ROOTING] * 6


def write_study(folder, trees, *settings):
    (folder / "trees").mkdir(parents=True)
    for number, text in enumerate(trees):
        (folder / "trees" / f"f{number:02}.nwk").write_text(
            text.replace("_", f"_{number}g").replace(";", ";\n")
        )
    keys = {"species_tree": "infer", "effort": "0.2"} | dict(line.split(": ") for line in settings)
    (folder / "study.yaml").write_text("\n".join(["gene_trees: trees", *map(": ".join, keys.items())]))
    return folder / "study.yaml"


def clades(study):
    species = read_species(study.parent / "results" / "species_tree.nwk")
    inner = clades_of(species.tree)[len(species.tips) : -1]
    return {"".join(sorted(species.tips[tip] for tip in members(clade))) for clade in inner}


def rows(study, name):
    with (study.parent / "results" / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def warnings(study):
    return " ".join(json.loads((study.parent / "results" / "summary.json").read_text())["warnings"])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("clear"), [*CLEAR, PLAIN + "((A_1,B_1),C_1,D_1);"])
    run_study(study)
    return study


def test_a_clear_study_gives_its_rooted_tree_without_doubt(finished):
    assert clades(finished) == {"AB", "ABC", "DE"}
    assert rows(finished, "species_roots.tsv")[0]["species"] == "D,E"
    assert float(rows(finished, "species_trees.tsv")[0]["posterior"]) > 0.95
    assert "doubt" not in warnings(finished)
    assert min(float(row["species_support"]) for row in rows(finished, "orthologs.tsv")) > 0.95
    assert (finished.parent / "results" / "species_support.nhx").read_text().count("resampling=") == 4


def test_a_sample_whose_genes_differ_is_skipped_with_its_line(finished):
    *others, last = rows(finished, "families.tsv")
    assert last["status"] == "skipped" and "f24.nwk" in last["reason"] and "line 2" in last["reason"]
    assert {row["status"] for row in others} == {"converged"}


def test_two_ranks_give_the_same_tables(finished, tmp_path):
    study = write_study(tmp_path, [*CLEAR, PLAIN + "((A_1,B_1),C_1,D_1);"])
    subprocess.run([*COMMAND, "run", study, "--workers", "2"], check=True, capture_output=True)
    assert same_tables(study, finished)


def same_tables(study, other):
    """But for the skipped family's reason, which names its folder."""
    return tables(study) | {"families.tsv": b""} == tables(other) | {"families.tsv": b""}


def test_a_stopped_search_resumes_and_repeats_nothing(finished, tmp_path, monkeypatch):
    study, raced = write_study(tmp_path, [*CLEAR, PLAIN + "((A_1,B_1),C_1,D_1);"]), []
    race, before_contest = Search._race, SpeciesRun._before_contest

    def stopping(run, journal, stage):
        if len(journal.outcomes) == 20:
            run.team.stop.request()
        before_contest(run, journal, stage)

    monkeypatch.setattr(
        Search, "_race", lambda search, tree: raced.append((search._refits, tree)) or race(search, tree)
    )
    with monkeypatch.context() as patch:
        patch.setattr(SpeciesRun, "_before_contest", stopping)
        with pytest.raises(Stopped, match="species tree"):
            run_study(study)
    before = len(raced)
    run_study(study)
    after = len(raced)
    run_study(study)
    assert len(raced) == after > before > 0
    assert same_tables(study, finished)

    raced.clear()
    run_study(write_study(tmp_path / "whole", CLEAR), phase="joint")
    assert len(raced) == after


def test_conflict_is_reported_with_the_calls_that_depend_on_it(tmp_path):
    study = write_study(tmp_path, [PLAIN] * 9 + [SWAPPED] * 8, "outgroup: [D, E]")
    run_study(study)
    assert clades(study) == {"AB", "ABC", "DE"}
    assert "species tree is in doubt" in warnings(study) and "root" not in warnings(study)
    assert "A,C" in [row["species"] for row in rows(study, "species_clades.tsv") if not row["branch"]]
    pairs = rows(study, "orthologs.tsv")
    doubted = {row["species_a"] + row["species_b"] for row in pairs if float(row["species_support"]) < 0.95}
    assert {"".join(sorted(pair)) for pair in doubted} == {"AB", "AC", "BC"}


@pytest.mark.parametrize(("trees", "doubt"), [(CLEAR, False), ([PLAIN] * 8, True)])
def test_the_root_of_a_given_topology(tmp_path, trees, doubt):
    study = write_study(tmp_path, trees, "species_tree: given.nwk", "root: infer")
    (tmp_path / "given.nwk").write_text("(A:1,B:1,(C:2,(D:1,E:1):4):1);")
    run_study(study)
    assert ("root of the species tree is in doubt" in warnings(study)) == doubt
    assert doubt or clades(study) == {"AB", "ABC", "DE"}


@pytest.mark.parametrize("tree", ["(A_1,B_1);", "(A_1,B_1,C_1);"])
def test_two_or_three_species(tmp_path, tree):
    run_study(study := write_study(tmp_path, [tree] * 2))
    assert len(rows(study, "species_trees.tsv")) == (3 if "C" in tree else 1)


def test_large_polytomies_are_said_to_lean_toward_the_start(tmp_path, capsys):
    trees = [*CLEAR[:8], *["(A_1,B_1,C_1,D_1,E_1,A_2,B_2,D_2);"] * 2]
    run_study(write_study(tmp_path, trees, "outgroup: [D, E]"), phase="joint")
    assert "2 of 10 gene trees have polytomies" in capsys.readouterr().err


def test_from_alignments(tmp_path):
    study = tiny_study.write_study(tmp_path, families={f"f{number}": "ABCD" for number in range(6)})
    study.write_text(study.read_text().replace("species.nwk", "infer"))
    run_study(study)
    assert clades(study) & {"AB", "CD"}
    assert all(
        float(row["unrooted_resampling"]) > 0.95 for row in rows(study, "species_clades.tsv") if row["branch"]
    )


def test_families_that_start_in_the_finish_agree_with_those_of_the_joint_phase(tmp_path, monkeypatch):
    """They skip most of their warm-up."""
    monkeypatch.setattr(schedule, "FEWEST_JOINT_TREES", 6)
    study = write_study(tmp_path, [SWAPPED * 2] * 12, "species_tree: given.nwk", "effort: 1")
    (tmp_path / "given.nwk").write_text("(((A,B),C),(D,E));")
    run_study(study)
    families = rows(study, "families.tsv")
    assert {row["status"] for row in families} == {"converged"}
    duplications = [float(row["duplications"]) for row in families]
    assert min(duplications) >= 1 and max(duplications) - min(duplications) < 0.4
