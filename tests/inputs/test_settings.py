from datetime import timedelta
from pathlib import Path

import pytest

from reconcile.inputs.reference import reference_page
from reconcile.inputs.settings import Settings, read_settings

PROJECT = Path(__file__).parents[2]


def test_paths_start_from_the_file_and_settings_survive_storage(folder):
    settings = folder.load(time_limit="90m", outgroup="Gallus").settings
    assert settings.output == folder.path / "results"
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("text", "hours"), [("23h", 23), ("1h 30min", 1.5), ("23:00:00", 23), ("2-01:00:00", 49)]
)
def test_time_limits(folder, text, hours):
    assert folder.load(time_limit=text).settings.time_limit == timedelta(hours=hours)


def test_text_is_not_taken_for_a_number_or_a_truth_value(folder):
    settings = folder.load(slurm="{account: 0123, partition: no}", model="{clock: off}").settings
    assert (settings.slurm.account, settings.slurm.partition, settings.model.clock) == ("0123", "no", False)


def test_keys_and_keywords_take_any_case(folder):
    settings = folder.load(species_tree="Infer", sequence_type="Protein", FDR=0.1).settings
    assert (settings.species_tree, settings.sequence_type, settings.fdr) == ("infer", "protein", 0.1)


def test_every_fault_is_listed_with_its_line(folder):
    message = folder.refusal(sead=1, clock="true", fdr=5, time_limit=23, observed="{min_gene: 2}")
    assert "line 4: unknown key `sead`. Did you mean `seed`?" in message
    assert "line 5: unknown key `clock`. Did you mean `model.clock`?" in message
    assert "line 6: `fdr` is '5'" in message
    assert "line 7: `time_limit` is '23': give a time with its unit" in message
    assert "`observed.min_genes`?" in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a study file"),
        ("seed: 1\nseed: 2\n", "line 2: `seed` is given twice"),
        ("alignments: *.fa\n", "line 1: not valid YAML"),
        ("alignments: x\n", "`species_tree` is missing"),
        ("species_tree: x\n", "exactly one of"),
        ("seed: " + "[" * 5000, "not valid YAML"),
        ("model: &loop {model: *loop}\n", "unknown key `model.model`"),
        ("#" * 2_000_000, "more than 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_study_files(folder, text, cause):
    assert cause in folder.refusal({"study.yaml": text})


def test_the_reference_page_is_current():
    page = (PROJECT / "docs" / "study-file.md").read_text(encoding="utf-8")
    assert page == reference_page(), "run: python -m reconcile.inputs.reference > docs/study-file.md"


@pytest.mark.parametrize("name", ["laptop", "cluster", "tree-samples", "unknown-species-tree"])
def test_the_examples_fit_the_schema(name):
    assert read_settings(PROJECT / "configs" / f"{name}.yaml").output.name == "results"
