import json
import shutil
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from reconcile import InputError, Results
from reconcile.model.reconciled import CERTAIN
from reconcile.results import pairs
from reconcile.results.changes import Changes
from reconcile.results.fdr import LEVELS, Ranking


def slow_calls(candidates, fdr, floor):
    """Each called candidate's probability and q-value, by sorting them all."""
    q_value = {}
    for probability in set(candidates.values()):
        above = [other for other in candidates.values() if other >= probability]
        q_value[probability] = float(sum(1 - other for other in above) / len(above))
    return {key: (p, q_value[p]) for key, p in candidates.items() if q_value[p] <= fdr and p >= floor}


def slow_pairs(store, paralogs, cautious):
    found = {}
    for family in store.families():
        if cautious and family.status != "converged":
            continue
        for index, (a, b) in enumerate(combinations(range(len(family.genes)), 2)):
            if family.species[a] != family.species[b]:
                chains = family.orthology[:, index].tolist()
                mean = (sum(chains) + 1) // 2
                chains, mean = ([CERTAIN - c for c in chains], CERTAIN - mean) if paralogs else (chains, mean)
                level = min(chains) if cautious or family.status == "unconverged" else mean
                found[family.genes[a], family.genes[b]] = Fraction(level, CERTAIN)
    return found


@pytest.mark.parametrize("paralogs", [False, True])
@pytest.mark.parametrize("cautious", [False, True])
@pytest.mark.parametrize(("fdr", "floor"), [(0.05, 0.5), (0.1, 0.5), (1, 0.5), (0.3, 0), (1, 0), (0, 0.5)])
def test_calls_equal_those_of_sorting_every_pair(results, monkeypatch, paralogs, cautious, fdr, floor):
    monkeypatch.setattr(pairs, "_BLOCK", 20)
    expected = slow_calls(slow_pairs(results.store, paralogs, cautious), fdr, floor)
    table = results.orthologs(fdr, floor, paralogs=paralogs, cautious=cautious).columns()
    assert list(zip(table["gene_a"], table["gene_b"], strict=True)) == list(expected)
    assert table["probability"] == pytest.approx([float(p) for p, _ in expected.values()])
    assert table["q_value"] == pytest.approx([q for _, q in expected.values()])
    calls = results.calls(fdr, floor, paralogs=paralogs, cautious=cautious)
    assert calls.count == len(expected)
    assert calls.expected_fdr == pytest.approx(max((q for _, q in expected.values()), default=0))


def test_ties_are_called_together_or_not_at_all():
    levels = [CERTAIN] * 10 + [CERTAIN * 4 // 5] * 10
    ranking = Ranking(np.bincount(levels, minlength=LEVELS), 18.0)
    assert ranking.calls(0.099).count == 10
    assert ranking.calls(0.1).count == 20
    assert ranking.calls(0.099).expected_recall == pytest.approx(10 / 18)


def test_recall_counts_the_orthologs_that_caution_leaves_out(results):
    assert results.calls(1, 0, cautious=True).expected_recall < results.calls(1, 0).expected_recall < 1


def test_the_table_and_the_summary_hold_the_calls_at_the_studys_fdr(results, folder, read):
    rows, summary = read(folder / "orthologs.tsv"), json.loads((folder / "summary.json").read_text())
    assert len(rows) == results.calls(0.05).count > 0
    assert summary["expected_fdr"] == pytest.approx(
        np.mean([1 - float(r["probability"]) for r in rows]), 1e-4
    )
    assert summary["families"] == {"converged": 10, "unconverged": 1, "skipped": 1}


def test_one_genes_calls_are_its_share_of_the_studys(results):
    def calls(table):
        columns = table.columns()
        rows = zip(columns["gene_a"], columns["gene_b"], columns["q_value"], strict=True)
        return {frozenset((a, b)): q for a, b, q in rows}

    own = results.orthologs(1, 0, gene="F7_g6")
    assert set(own.columns()["gene_a"]) == {"F7_g6"}
    assert calls(own) == {pair: q for pair, q in calls(results.orthologs(1, 0)).items() if "F7_g6" in pair}
    (gene,) = results.gene("F7_g6")
    assert gene.family == "F7"
    assert calls(gene.paralogs) == calls(results.orthologs(gene="F7_g6", paralogs=True))


@pytest.mark.parametrize("asked", [{"fdr": 5}, {"fdr": float("nan")}, {"min_probability": -1}, {"gene": "x"}])
def test_a_bad_question_is_refused_before_any_row(results, asked):
    with pytest.raises(InputError):
        results.orthologs(**asked)


def test_another_stores_counts_are_not_trusted(folder, make, tmp_path):
    other = make(tmp_path, sizes=(4, 6))
    expected = Results(other).calls(1, 0)
    shutil.copy(folder / "store/pair_counts.npz", other / "store")
    assert Results(other).calls(1, 0) == expected


def test_the_command_prints_the_runs_table_without_loading_the_compiler(folder):
    script = "import sys; from reconcile.cli.main import main; sys.modules['numba'] = None; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "orthologs", folder], capture_output=True, check=True
    )
    assert done.stdout == (folder / "orthologs.tsv").read_bytes()
    assert b"expected recall" in done.stderr


@pytest.mark.parametrize(
    ("contractions", "branch"), [(False, None), (True, None), (False, "A,C"), (True, "A,B")]
)
def test_expansions_follow_the_same_rule(results, families, contractions, branch):
    species, candidates = results.store.species, {}
    for family in families:
        copies, *_, origins = family.draws.content
        change = copies - origins - np.where(species.tree.parent < 0, 0, copies[:, species.tree.parent])
        chains = (change < 0 if contractions else change > 0).reshape(2, -1, 9).mean(axis=1)
        chance = chains.mean(axis=0) if family.posterior.status == "converged" else chains.min(axis=0)
        names = species.names if branch is None else [{"A,B": "AB", "A,C": "ABC"}[branch]]
        candidates |= {(family.name, name): chance[species.names.index(name)].round(6) for name in names}
    expected = slow_calls(candidates, 0.11, 0.5)
    table = results.expansions(0.11, branch=branch, contractions=contractions).columns()
    assert list(zip(table["family"], table["branch"], strict=True)) == list(expected) != []
    assert table["q_value"] == pytest.approx([q for _, q in expected.values()], abs=1e-4)
    assert table["copies_after"] - table["copies_before"] == pytest.approx(table["change"])


def test_no_contraction_is_called_in_an_incomplete_genome(results, families):
    called = []
    for missing in (np.zeros(5), np.full(5, 0.2)):
        changes = Changes(results.store.species, missing, contractions=True)
        for family in families:
            changes.add(family)
        called.append(changes.by_branch(1.0))
    assert called[0][:5].any()
    assert called[1].tolist() == [0] * 5 + called[0][5:].tolist()
