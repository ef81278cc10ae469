"""Whole runs, on small studies that are simulated under one model and analysed under another."""

import json
import subprocess

import pytest

from reconcile import InputError, run_study, simulate_study
from tests.inputs.test_substitution import ROWS, paml
from tests.support.tiny_study import COMMAND, tables


def study(
    folder, truth, analysed, *lines, simulate="species: 9, families: 24, sites: 200, substitutions: 1.2"
):
    folder.mkdir(exist_ok=True)
    path = folder / "study.yaml"
    common = [
        "species_tree: species.nwk",
        "alignments: alignments",
        "observed: {max_genes: 20}",
        "effort: 0.1",
    ]
    for model in (truth, analysed):
        path.write_text(
            "\n".join([*common, f"simulate: {{{simulate}}}", f"model: {{substitution: {model}}}", *lines])
        )
        if not (folder / "truth").exists():
            simulate_study(path)
    return path


def summary_of(path):
    run_study(path)
    return json.loads((path.parent / "results" / "summary.json").read_text())


def diversity(summary):
    return next(check for check in summary["checks"] if check["name"] == "site_diversity")


def test_one_matrix_is_learned_with_one_profile(tmp_path):
    simulate = "species: 9, families: 48, sites: 250, substitutions: 1.2"
    summary = summary_of(study(tmp_path, "WAG+G4", "auto", simulate=simulate))
    learned = summary["substitution"]
    assert learned["profiles"][0]["weight"] > 0.95
    assert learned["distances"]["WAG"] < 0.85 * learned["distances"]["LG"]
    assert diversity(summary)["passed"]


def test_profiles_are_found_alike_on_any_number_of_ranks(tmp_path):
    one, two = (study(tmp_path / name, "CAT-GTR", "auto") for name in "ab")
    summary = summary_of(one)
    assert summary["substitution"]["effective_profiles"] > 2
    assert diversity(summary)["passed"]
    assert 'class="logos"' in (one.parent / "results" / "report.html").read_text("utf-8")
    subprocess.run([*COMMAND, "run", two, "--workers", "2"], check=True, capture_output=True)
    assert {"profiles.tsv", "exchangeabilities.tsv"} <= tables(one).keys()
    assert tables(one) == tables(two)


def test_one_matrix_fails_the_check_of_diversity_where_sites_differ(tmp_path):
    check = diversity(summary_of(study(tmp_path, "CAT-GTR", "LG+F+G4")))
    assert not check["passed"]
    assert "substitution: auto" in check["message"]


@pytest.mark.parametrize(("coding", "model"), [("true", "auto"), ("false", "auto"), ("true", "HKY+F")])
def test_codon_positions_are_told_apart_in_coding_dna_under_auto(tmp_path, coding, model):
    simulate = f"species: 6, families: 8, sites: 900, substitutions: 0.3, coding: {coding}"
    learned = summary_of(study(tmp_path, "auto", model, "sequence_type: dna", simulate=simulate))[
        "substitution"
    ]
    if (coding, model) == ("true", "auto"):
        assert learned["coding_families"] == 8
        assert learned["position_rates"] == pytest.approx([0.57, 0.34, 2.09], rel=0.25)
    else:
        assert learned == {"model": "GTR+G4" if model == "auto" else model}


def test_a_run_is_not_resumed_under_a_changed_matrix(tmp_path):
    (tmp_path / "mine.dat").write_text(paml())
    path = study(tmp_path, "mine.dat", "mine.dat", simulate="species: 4, families: 3, sites: 30")
    assert summary_of(path)["substitution"] == {"model": "mine.dat"}
    (tmp_path / "mine.dat").write_text(paml([["9"], *ROWS[1:]]))
    with pytest.raises(InputError, match="substitution matrix"):
        run_study(path)


@pytest.mark.parametrize(("letters", "model"), [("MKLE", "auto"), ("MKLE", "JTT+F"), ("ACGT", "auto")])
def test_families_with_next_to_no_data(tmp_path, letters, model):
    families = {
        "one_gene": [letters * 3],
        "one_column": list(letters),
        "no_overlap": [letters + "----", "----" + letters],
        "identical": [letters[0] * 40] * 4,
        "ambiguous": ["N" + letters, "N" + letters[::-1], "R----"],
    }
    (tmp_path / "alignments").mkdir()
    (tmp_path / "species.nwk").write_text("((A,B),(C,D));")
    for name, rows in families.items():
        text = "".join(f">{'ABCD'[place]}_{name}\n{row}\n" for place, row in enumerate(rows))
        (tmp_path / "alignments" / f"{name}.fasta").write_text(text)
    kind = "dna" if letters == "ACGT" else "protein"
    lines = ["species_tree: species.nwk", "alignments: alignments", f"sequence_type: {kind}", "effort: 0.1"]
    (tmp_path / "study.yaml").write_text("\n".join([*lines, f"model: {{substitution: {model}}}"]))
    summary = summary_of(tmp_path / "study.yaml")
    assert (summary["families"]["skipped"], summary["pairs"]) == (0, 16)
    assert not any(b"nan" in table for table in tables(tmp_path / "study.yaml").values())
