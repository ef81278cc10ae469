"""Accuracy and CPU time beside GeneRax's, on studies laid out as `reconcile simulate` writes them.

    python benchmarks/compare.py WORK STUDY,FAMILIES,FASTTREES ... --score SCORER [--seeds 3]

FAMILIES is a count, or a slice such as 6:286:14, of the alignments in file order. FASTTREES is GeneRax's
CPU time as a multiple of FastTree's on those families: FastTree runs here, so the ratio holds on any
machine. A study with a `truth` folder is scored by SCORER, and so are its `generax_trees.tsv`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, geometric_mean

import yaml

ERRORS = ("tree_error", "pair_error", "brier")
RECONCILE = (sys.executable, "-m", "reconcile")


def cpu_seconds(command: list, output: Path | str = os.devnull) -> float:
    """User and system time of a command and of everything that it starts."""
    before = os.times()
    with Path(output).open("w") as file:
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def fasttree_seconds(files: list[Path]) -> float:
    residues = "".join(line for line in files[0].read_text().splitlines() if not line.startswith(">"))
    model = ["-nt", "-gtr"] if set(residues.upper()) <= set("ACGTN-") else ["-lg"]
    return sum(cpu_seconds(["fasttree", *model, "-gamma", file]) for file in files)


def score(scorer: Path, study: Path, families: int, *tables: str | Path) -> dict:
    command = [sys.executable, scorer, study, "--first", str(families), *tables]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def run(study: Path, files: list[Path], folder: Path, settings: dict, scorer: Path | None) -> dict:
    (folder / "alignments").mkdir()
    for file in files:
        (folder / "alignments" / file.name).symlink_to(file)
    inputs = {"species_tree": str(study / "species.nwk"), "mapping": str(study / "mapping.tsv")}
    (folder / "study.yaml").write_text(yaml.safe_dump({**inputs, "alignments": "alignments", **settings}))
    figures: dict = {"cpu": cpu_seconds([*RECONCILE, "run", folder / "study.yaml"])}
    results = folder / "results"
    rows = [row.split("\t") for row in (results / "families.tsv").read_text().splitlines()]
    figures["converged"] = Counter(row[rows[0].index("status")] for row in rows)["converged"] / len(files)
    if scorer:
        calls = [*RECONCILE, "orthologs", results, "--fdr", "1"]
        cpu_seconds(calls, folder / "likely.tsv")
        cpu_seconds([*calls, "--min-probability", "0"], folder / "pairs.tsv")
        tables = ("--trees", results / "gene_trees.tsv", "--calls", folder / "likely.tsv")
        scores = score(scorer, study, len(files), *tables, "--pairs", folder / "pairs.tsv")
        figures |= {name: scores[name] for name in (*ERRORS, "fdr", "claimed_fdr")}
    return figures


def show(label: str, figures: dict) -> None:
    print(label, *(f"{name} {value:.4g}" for name, value in figures.items()), sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("studies", nargs="+")
    parser.add_argument("--score", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--settings", type=yaml.safe_load, default={}, help="study file keys, as YAML")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    shares: dict[str, list[float]] = {}
    for given in options.studies:
        path, chosen, fasttrees = given.split(",")
        study = Path(path).resolve()
        files = sorted((study / "alignments").iterdir())[slice(*map(int, chosen.split(":")))]
        scorer = options.score if (study / "truth" / "gene_trees.tsv").exists() else None
        runs = []
        for seed in range(1, options.seeds + 1):
            folder = Path(tempfile.mkdtemp(prefix=f"{study.name}-{seed}-", dir=options.work))
            runs.append(run(study, files, folder, {"seed": seed, **options.settings}, scorer))
            show(folder.name, runs[-1])
        ours = {name: fmean(figures[name] for figures in runs) for name in runs[0]}
        peer = {"cpu": float(fasttrees) * fasttree_seconds(files)} if float(fasttrees) else {}
        if scorer and (study / "generax_trees.tsv").exists():
            scores = score(scorer, study, len(files), "--trees", study / "generax_trees.tsv")
            peer |= {name: scores.get(name, scores["pair_error"]) for name in ERRORS}
        show(f"{study.name}, mean", ours)
        show(f"{study.name}, GeneRax", peer)
        peer = {name: value for name, value in peer.items() if value}  # a few families may have no errors
        for name, value in peer.items():
            shares.setdefault(name, []).append(ours[name] / value)
        show(f"{study.name}, share", {name: shares[name][-1] for name in peer})
    show("geometric mean of the shares", {name: geometric_mean(values) for name, values in shares.items()})


if __name__ == "__main__":
    main()
