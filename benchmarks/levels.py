"""What each level of the model gains and costs, and what an undeclared filter does to the rates.

python benchmarks/levels.py {plain,varied,filter} FOLDER [--seeds N]

`plain` data have no variation and no clock, and `varied` data every level. Studies are simulated into
FOLDER, and those already there are used again. Run any study first, or the first time includes compiling.

A Brier score rests on a few mistakes, so ratios of two are noisy. Each is therefore also given as expected
under the true model's posterior, which averages over the mistakes that the same data could have held.
"""

import argparse
import contextlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from truth import Truth, branches_by_species, covers

from reconcile import run_study, simulate_study
from reconcile.model.reconciled import CERTAIN
from reconcile.results.calibration import true_orthology
from reconcile.results.pairs import Question, all_pairs
from reconcile.store.reader import Store

LEVELS = ("branch_rates", "family_rates", "clock")
SIMPLE = dict.fromkeys(LEVELS, False)
# Many small DNA families: the most independent mistakes for the time.
HARD = {"species": 8, "families": 500, "sites": 100, "duplications": 0.6, "losses": 0.7}
SMALL = {"observed": {"min_genes": 4, "min_species": 1, "max_genes": 30}, "sequence_type": "dna"}
VARIED = HARD | {"branch_sd": 0.5, "family_sd": 0.7}
FILTERED = {"species": 16, "families": 400, "sites": 1000, "duplications": 0.4, "losses": 1.0}


def study_file(folder: Path, name: str, seed: int, data: str = "alignments", **keys: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    inputs = {"species_tree": "species.nwk", data: data, "mapping": "mapping.tsv", "effort": 0.5}
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump({**inputs, "output": name, "seed": seed, **keys}))
    return path


def simulate(study: Path) -> None:
    if not (study.parent / "truth").exists():
        simulate_study(study)


def run(study: Path) -> float:
    """Returns the CPU seconds."""
    summary = study.with_suffix("") / "summary.json"
    if not summary.exists():
        with contextlib.redirect_stderr(io.StringIO()):
            run_study(study)
    return json.loads(summary.read_text())["timings"]["cpu_seconds"]


def table(path: Path) -> np.ndarray:
    return np.genfromtxt(path, delimiter="\t", names=True)


def brier_by_family(folder: Path, name: str, true_model: str) -> list[np.ndarray]:
    """Each family's (realised, expected) score."""
    truth, scores = Truth(folder), []
    runs = (Store.open(folder / model).families(draws=False) for model in (name, true_model))
    for family, reference in zip(*runs, strict=True):
        (pairs,), (true_pairs,) = all_pairs(family), all_pairs(reference)
        if len(pairs.first):
            claimed = Question().levels(family, pairs) / CERTAIN
            realised = (claimed - true_orthology(truth.tree(family))[pairs[:2]]) ** 2
            first, second = true_pairs.orthology / CERTAIN
            chance = (first + second) / 2
            expected = (claimed - chance) ** 2 + chance * (1 - chance)
            if name == true_model:  # judged by itself, a run would not pay for its own Monte Carlo error
                expected += (first - second) ** 2 / 2
            scores.append(np.mean([realised, expected], axis=1))
    return scores


def compare(root: Path, seeds: int, data: dict[str, object], models: dict[str, dict[str, bool]]) -> None:
    """Each model's Brier score and time, against those of the first, which is the true one."""
    briers: dict[str, list[np.ndarray]] = {name: [] for name in models}
    seconds, first = dict.fromkeys(models, 0.0), next(iter(models))
    for seed in range(1, seeds + 1):
        folder = root / str(seed)
        simulate(study_file(folder, "truth", seed, **SMALL, **data))
        for number, (name, model) in enumerate(models.items()):  # runs must not share their random numbers
            seconds[name] += run(study_file(folder, name, 100 * seed + number, **SMALL, model=model))
            briers[name] += brier_by_family(folder, name, first)
    weights = np.random.default_rng(0).standard_exponential((2000, len(briers[first])))
    print("model\tbrier\tratio\tlow\thigh\texpected_ratio\tlow\thigh\tcpu_ratio")
    for name, scores in briers.items():
        ratios = np.mean(scores, axis=0) / np.mean(briers[first], axis=0)
        bounds = np.quantile((weights @ scores) / (weights @ briers[first]), [0.025, 0.975], axis=0)
        figures = *np.vstack([ratios, bounds]).T.ravel(), seconds[name] / seconds[first]
        brier = np.mean(scores, axis=0)[0]
        print(name, f"{brier:.4f}", *(f"{figure:.3f}" for figure in figures), sep="\t", flush=True)


def measure_plain(root: Path, seeds: int) -> None:
    compare(root, seeds, {"simulate": HARD, "model": SIMPLE}, {"simple": SIMPLE, "full": {}})


def measure_varied(root: Path, seeds: int) -> None:
    without = {f"no_{level}": {level: False} for level in LEVELS}
    compare(root, seeds, {"simulate": VARIED}, {"full": {}, **without, "simple": SIMPLE})
    for rate in ("duplication_rate", "loss_rate"):
        covered = []
        for folder in (root / str(seed) for seed in range(1, seeds + 1)):
            found, truth = table(folder / "full" / "families.tsv"), table(folder / "truth" / "families.tsv")
            covered += list((found[f"{rate}_low"] <= truth[rate]) & (truth[rate] <= found[f"{rate}_high"]))
        print(f"95% intervals of a family's {rate} cover {np.mean(covered):.1%} of {len(covered)}")


def measure_filter(root: Path, seeds: int) -> None:
    """Rates are summed over the branches and set against the truth; intervals are by branch."""
    true_filter = {"min_genes": 8, "min_species": 8, "max_genes": 100}
    print("seed\tobserved\tduplication_ratio\tloss_ratio\tduplication_coverage\tloss_coverage")
    for seed in range(1, seeds + 1):
        folder = root / str(seed)
        simulate(study_file(folder, "truth", seed, "gene_trees", observed=true_filter, simulate=FILTERED))
        *truth, _ = branches_by_species(folder / "truth" / "branches.tsv").values()  # the stem has no rates
        for name, observed in (("declared", true_filter), ("undeclared", {"max_genes": 100})):
            run(study_file(folder, name, seed, "gene_trees", observed=observed))
            by_species = branches_by_species(folder / name / "branches.tsv")
            pairs = [(by_species[true["species"]], true) for true in truth]
            ratios, covered = [], []
            for rate in ("duplication_rate", "loss_rate"):
                events = [[float(row[rate]) * float(pair[1]["time"]) for row in pair] for pair in pairs]
                ratios.append(np.divide(*np.sum(events, axis=0)))
                covered.append(np.mean([covers(*pair, rate) for pair in pairs]))
            print(seed, name, *(f"{figure:.2f}" for figure in (*ratios, *covered)), sep="\t", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {"plain": measure_plain, "varied": measure_varied, "filter": measure_filter}
    parser.add_argument("what", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    measures[arguments.what](arguments.folder / arguments.what, arguments.seeds)
