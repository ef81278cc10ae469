"""What each level of the model gains and costs, and what an undeclared filter does to the rates.

python benchmarks/levels.py {plain,varied,filter} FOLDER [--seeds N]

`plain` data have no variation and no clock, and `varied` data every level. Studies are simulated into
FOLDER, and those already there are used again. Run any study first, or the first time includes compiling.
"""

import argparse
import contextlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from reconcile import run_study, simulate_study
from reconcile.model.reconciled import Reconciled
from reconcile.results.calibration import Calibration, true_orthology
from reconcile.store.reader import Store
from reconcile.trees.newick import read_newick

LEVELS = ("branch_rates", "family_rates", "clock")
SIMPLE = dict.fromkeys(LEVELS, False)
HARD = {"species": 12, "families": 40, "sites": 80, "duplications": 0.6, "losses": 0.7}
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


def brier_by_family(folder: Path, name: str) -> list[float]:
    store, calibration = Store.open(folder / name), Calibration()
    for line in (folder / "truth" / "gene_trees.tsv").read_text().splitlines():
        family, newick = line.split("\t")
        tree, posterior = read_newick(newick), store.family(family, draws=False)
        inner = np.flatnonzero(~tree.is_leaf)
        inner = inner if tree.parent[inner[-1]] < 0 else inner[::-1]
        order = [*map(tree.names.index, posterior.genes), *inner]
        parent = np.append(np.argsort(order), -1)[tree.parent[order]]
        speciation = np.array([tree.tags(node)["D"] == "N" for node in order], np.int32)
        known = Reconciled(parent, np.zeros(0, np.float32), speciation, 0, 0, np.zeros(0))
        calibration.add(posterior, true_orthology(known))
    return calibration.brier_by_family


def compare(root: Path, seeds: int, data: dict[str, object], models: dict[str, dict[str, bool]]) -> None:
    """Each model's Brier score and time, against the first's on the same families."""
    briers: dict[str, list[float]] = {name: [] for name in models}
    seconds = dict.fromkeys(models, 0.0)
    observed = {"min_genes": 4, "min_species": 1, "max_genes": 100}
    for seed in range(1, seeds + 1):
        folder = root / str(seed)
        simulate(study_file(folder, "truth", seed, observed=observed, **data))
        for name, model in models.items():
            seconds[name] += run(study_file(folder, name, seed, observed=observed, model=model))
            briers[name] += brier_by_family(folder, name)
    first = next(iter(models))
    weights = np.random.default_rng(0).standard_exponential((2000, len(briers[first])))
    print("model\tbrier\tratio\tlow\thigh\tcpu_ratio")
    for name, scores in briers.items():
        ratios = np.quantile((weights @ scores) / (weights @ briers[first]), [0.025, 0.975])
        figures = np.mean(scores) / np.mean(briers[first]), *ratios, seconds[name] / seconds[first]
        print(name, f"{np.mean(scores):.4f}", *(f"{figure:.2f}" for figure in figures), sep="\t", flush=True)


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
        simulate_study(
            study_file(folder, "truth", seed, "gene_trees", observed=true_filter, simulate=FILTERED)
        )
        truth = table(folder / "truth" / "branches.tsv")[:-1]
        for name, observed in (("declared", true_filter), ("undeclared", {"max_genes": 100})):
            run(study_file(folder, name, seed, "gene_trees", observed=observed))
            found = table(folder / name / "branches.tsv")[:-1]
            rows = _clades(folder / name / "branches.tsv", 1)
            found = found[[rows.index(clade) for clade in _clades(folder / "truth" / "branches.tsv", 0)[:-1]]]
            rates = ("duplication_rate", "loss_rate")
            ratios = [found[rate] @ truth["time"] / (truth[rate] @ truth["time"]) for rate in rates]
            covered = [
                np.mean((found[f"{r}_low"] <= truth[r]) & (truth[r] <= found[f"{r}_high"])) for r in rates
            ]
            print(seed, name, *(f"{figure:.2f}" for figure in (*ratios, *covered)), sep="\t", flush=True)


def _clades(path: Path, column: int) -> list[str]:
    return [line.split("\t")[column] for line in path.read_text().splitlines()[1:]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {"plain": measure_plain, "varied": measure_varied, "filter": measure_filter}
    parser.add_argument("what", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    measures[arguments.what](arguments.folder / arguments.what, arguments.seeds)
