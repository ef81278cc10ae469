"""`init` and `check`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from reconcile.errors import InputError
from reconcile.workflows.check import checked_study
from reconcile.workflows.init import draft_study

RESULTS = "OrthoFinder/Results_Jan01"
ORTHOFINDER = {
    f"{RESULTS}/Species_Tree/SpeciesTree_rooted.txt": "((Mus.v2:1,Pan:1):1,Gallus:2);",
    f"{RESULTS}/Gene_Trees/OG0000001_tree.txt": "(Mus_v2_Gallus.1 a b:1,Pan_Gallus.1 a b:1,"
    "Gallus_Gallus.1:1);",
    f"{RESULTS}/Resolved_Gene_Trees/OG0000001_tree.txt": "(Mus_v2_x,Pan_x);",
    f"{RESULTS}/Orthogroup_Sequences/OG0000001.fa": ">a\nMKF\n>b\nMKFEE\n>c\nMF\n",
}
ALIGNED = f"{RESULTS}/MultipleSequenceAlignments"


def drafted(folder, files, path, tree=None):
    folder.write(files)
    folder.write({"elsewhere/study.yaml": draft_study(folder.path / path, tree and folder.path / tree)})
    study = checked_study(folder.path / "elsewhere/study.yaml")
    return study, [
        (f.name, f.states, [study.species.names[tip] for tip in f.species]) for f in study.families
    ]


def test_orthofinder_trees(folder):
    assert drafted(folder, ORTHOFINDER, RESULTS)[1] == [("OG0000001", 0, ["Mus.v2", "Pan", "Gallus"])]


def test_orthofinder_alignments_come_first(folder):
    files = {f"{ALIGNED}/OG0000001.fa": ">Pan_Gallus.1 a\nMKF\n>Gallus_Gallus.1 a\nM-F\n"}
    files[f"{ALIGNED}/SpeciesTreeAlignment.fa"] = ">Pan\nMKF\n>Gallus\nM-F\n"
    assert drafted(folder, ORTHOFINDER | files, ".")[1] == [("OG0000001", 20, ["Pan", "Gallus"])]


def test_orthofinder_names_without_their_species(folder):
    files = {f"{ALIGNED}/OG0000001.fa": ">a\nMKF\n>b\nM-F\n"}
    files[f"{RESULTS}/Orthogroups/Orthogroups.tsv"] = "Orthogroup\tGallus\tPan\nOG0000001\tb\ta\n"
    assert drafted(folder, ORTHOFINDER | files, RESULTS)[1] == [("OG0000001", 20, ["Pan", "Gallus"])]


def test_resolved_trees_and_unaligned_sequences_are_never_used(folder):
    with pytest.raises(InputError, match=r"already fitted.*mafft"):
        drafted(
            folder, {name: text for name, text in ORTHOFINDER.items() if "/Gene_Trees" not in name}, RESULTS
        )
    with pytest.raises(InputError, match="mafft"):
        drafted(folder, {"raw/a.fa": ">a\nMKF\n>b\nMKFEE\n>c\nMF\n"}, "raw")


@pytest.mark.parametrize(("line", "states"), [("alignment = families/two.fasta", 20), ("", 0)])
def test_a_families_file_whose_paths_start_further_up(folder, line, states):
    files = {
        "runs/1/families.txt": f"[FAMILIES] # ours\n- kinase\nstarting_gene_tree = t.nwk\n{line}\n"
        f"mapping = t.link\n",
        "t.nwk": "(h2,m2);",
        "t.link": "Pan:h2\nMus:m2\n",
    }
    assert drafted(folder, files, "runs/1/families.txt", "species.nwk")[1] == [
        ("kinase", states, ["Pan", "Mus"])
    ]


def test_a_plain_folder_with_its_neighbours(folder):
    files = {"a: #b/two.fa": ">h2\nWWPQ\n>m2\nWYPQ\n", "species.nwk": "((Homo_sapiens,Pan),Mus,Gallus);"}
    study, families = drafted(folder, files, "a: #b")
    assert (study.infer, families) == ("root", [("two", 20, ["Homo_sapiens", "Mus"])])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"model": "{substitution: LGG}"}, "'LGG' is unknown"),
        ({"model": "{substitution: GTR+G4}"}, "does not suit protein"),
        ({"output": "mapping.tsv/results"}, "not a folder that you can write to"),
    ],
)
def test_checks_beyond_the_files(folder, keys, cause):
    with pytest.raises(InputError, match=cause):
        checked_study(folder.load(**keys).settings)


def reconcile(*arguments, python=()):
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, *python, "-m", "reconcile", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, cwd=Path(__file__).parents[2]
    )


def test_check_describes_a_good_study_and_refuses_a_bad_one(folder):
    good = reconcile("check", folder.path / "study.yaml")
    assert good.returncode == 0
    assert all(text in good.stdout for text in ("protein", "core-hours", "memory", "disk"))
    folder.write({"families/two.fasta": ">größe\nMKF\n"})
    bad = reconcile("check", folder.path / "study.yaml")
    assert (bad.returncode, bad.stdout) == (2, "")
    assert "größe is not in mapping.tsv" in bad.stderr
    assert "Traceback" not in bad.stderr


def test_help_loads_nothing_heavy():
    result = reconcile("--help", python=("-X", "importtime"))
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "check" in result.stdout
    assert not loaded & {"numpy", "numba", "scipy", "pydantic", "mpi4py"}
