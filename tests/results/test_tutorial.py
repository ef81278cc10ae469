"""The commands and the code that the manual shows, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reconcile import InputError, Results

ROOT = Path(__file__).parents[2]


def code_of(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def fasta(path):
    lines = path.read_text().splitlines()
    return dict(zip(lines[::2], lines[1::2], strict=True))


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    (folder / "configs").symlink_to(ROOT / "configs")
    script = (
        f'reconcile() {{ {shlex.quote(sys.executable)} -m reconcile "$@"; }}\n{code_of("tutorial.md", "sh")}'
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return folder / "tutorial"


def test_the_tutorial_ends_in_tables_and_a_figure(tutorial, read):
    assert 0 < len(read(tutorial / "strict.tsv")) <= len(read(tutorial / "results/orthologs.tsv"))
    assert all(read(tutorial / name) for name in ("S01_S07.tsv", "groups.tsv", "markers.tsv"))
    assert "S01_F0002g1" in (tutorial / "F0002.svg").read_text(encoding="utf-8")


def test_a_markers_alignment_is_its_genes_rows(tutorial, read):
    markers = read(tutorial / "markers.tsv")
    assert len(list((tutorial / "markers").iterdir())) == len(markers)
    for marker in markers:
        source = fasta(tutorial / "alignments" / f"{marker['family']}.fasta")
        genes = {species: gene for species, gene in list(marker.items())[4:] if gene}
        expected = {f">{species} {gene}": source[f">{gene}"] for species, gene in genes.items()}
        assert fasta(tutorial / "markers" / f"{marker['group']}.fasta") == expected


def test_markers_are_not_cut_from_changed_alignments(tutorial, tmp_path):
    path = tutorial / "alignments/F0002.fasta"
    shutil.copy(path, tmp_path / "kept")
    path.write_text(path.read_text().replace("A", "C"))
    try:
        with pytest.raises(InputError, match="has changed"):
            Results(tutorial / "results").single_copy(alignments=tmp_path / "markers")
    finally:
        shutil.move(tmp_path / "kept", path)
    assert not list(tmp_path.iterdir())


def test_the_python_page_runs(tutorial, monkeypatch, capsys):
    monkeypatch.chdir(tutorial)
    exec(code_of("python.md", "python"), {})
    assert "Two or more copies at the root:" in capsys.readouterr().out
