"""Accuracy and CPU time beside GeneRax's and AleRax's, on studies laid out as `reconcile simulate` does.

    python benchmarks/compare.py WORK STUDY,FAMILIES[,FASTTREES] ... [--score SCORER] [--generax PATH]

FAMILIES is a count, or a slice such as 6:286:14, of the alignments in file order. A study with a `truth`
folder is scored by SCORER. A peer whose program is given runs on the same families. Without --generax,
GeneRax's trees are the study's `generax_trees.tsv`, and its CPU time is FASTTREES times that of FastTree,
which runs here. Every two seeds are also compared, as by seeds.py.

Run any study once beforehand, or the first time includes compiling.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from math import prod
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import yaml
from measure import RECONCILE, measure
from peers import run_alerax, run_generax
from programs import fasttree, program, show
from seeds import show_agreement

ERRORS = ("tree_error", "pair_error", "brier")
TRUTH = "truth/gene_trees.tsv"


class Choice(NamedTuple):
    study: Path
    files: list[Path]
    fasttrees: float


def choice(given: str) -> Choice:
    path, chosen, *fasttrees = given.split(",")
    study = Path(path).resolve()
    files = sorted(study.glob("alignments/*"))[slice(*map(int, chosen.split(":")))]
    if not files:
        raise argparse.ArgumentTypeError(f"{given} chooses nothing in {study / 'alignments'}")
    return Choice(study, files, float(*fasttrees))


def new_folder(work: Path, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=work)).resolve()


def lay_out(chosen: Choice, folder: Path) -> Path:
    """A study of the chosen families alone."""
    (folder / "alignments").mkdir()
    for file in (*chosen.files, chosen.study / "species.nwk", chosen.study / "mapping.tsv"):
        (folder / file.relative_to(chosen.study)).symlink_to(file)
    if (chosen.study / TRUTH).exists():
        names = {file.stem for file in chosen.files}
        rows = (chosen.study / TRUTH).read_text().splitlines(keepends=True)
        (folder / TRUTH).parent.mkdir()
        (folder / TRUTH).write_text("".join(row for row in rows if row.split("\t")[0] in names))
    return folder


def score(scorer: Path | None, study: Path, trees: Path, folder: Path | None = None) -> dict:
    """`folder` holds the pairs' probabilities. Without any, calls are certain: Brier is the pair error."""
    if not scorer:
        return {}
    tables = ("--calls", folder / "likely.tsv", "--pairs", folder / "pairs.tsv") if folder else ()
    command = [sys.executable, scorer, study, "--trees", trees, *tables]
    scores = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
    scores.setdefault("brier", scores["pair_error"])
    return {name: scores[name] for name in (*ERRORS, "fdr", "claimed_fdr")}


def run_ours(study: Path, settings: dict, scorer: Path | None) -> dict:
    inputs = {"species_tree": "species.nwk", "mapping": "mapping.tsv", "alignments": "alignments"}
    (study / "study.yaml").write_text(yaml.safe_dump(inputs | settings))
    figures = {"cpu": measure(*RECONCILE, "run", study / "study.yaml").cpu}
    results = study / "results"
    header, *rows = (row.split("\t") for row in (results / "families.tsv").read_text().splitlines())
    figures["converged"] = Counter(row[header.index("status")] for row in rows)["converged"] / len(rows)
    if scorer:
        calls = [*RECONCILE, "orthologs", results, "--fdr", "1"]
        measure(*calls, output=study / "likely.tsv")
        measure(*calls, "--min-probability", "0", output=study / "pairs.tsv")
    return figures | score(scorer, study, results / "gene_trees.tsv", study)


def run_peers(chosen: Choice, study: Path, scorer: Path | None, options: argparse.Namespace) -> dict:
    """Each peer's figures. `study` holds the chosen families."""
    peers = {}
    if options.generax:
        folder = new_folder(options.work, f"{chosen.study.name}-generax")
        peers["GeneRax"] = {"cpu": run_generax(options.generax, study, folder)}
        peers["GeneRax"] |= score(scorer, study, folder / "gene_trees.tsv")
    else:
        carried = {"cpu": chosen.fasttrees * sum(map(fasttree, chosen.files))} if chosen.fasttrees else {}
        if (trees := chosen.study / "generax_trees.tsv").exists():
            covered = {row.split("\t")[0] for row in trees.read_text().splitlines()}
            if covered >= {file.stem for file in chosen.files}:  # a missing tree would count as wrong
                carried |= score(scorer, study, trees)
        if carried:
            peers["GeneRax (carried over)"] = carried
    if options.alerax:
        folder = new_folder(options.work, f"{chosen.study.name}-alerax")
        peers["AleRax"] = {"cpu": run_alerax(options.alerax, options.iqtree, study, folder)}
        peers["AleRax"] |= score(scorer, study, folder / "gene_trees.tsv", folder)
    return peers


def compare(chosen: Choice, options: argparse.Namespace) -> dict[str, dict[str, float]]:
    """Our figures as shares of each peer's."""
    name, scorer = chosen.study.name, options.score if (chosen.study / TRUTH).exists() else None
    studies, runs = [], []
    for seed in range(1, options.seeds + 1):
        studies.append(lay_out(chosen, new_folder(options.work, f"{name}-{seed}")))
        runs.append(run_ours(studies[-1], {**options.settings, "seed": seed}, scorer))
        show(studies[-1].name, runs[-1])
    ours = {figure: fmean(run[figure] for run in runs) for figure in runs[0]}
    show(f"{name}, mean", ours)
    show_agreement(f"{name}, seeds", [study / "results" for study in studies])

    shares = {}
    for peer, theirs in run_peers(chosen, studies[0], scorer, options).items():
        show(f"{name}, {peer}", theirs)
        shares[peer] = {key: ours[key] / theirs[key] for key in ("cpu", *ERRORS) if theirs.get(key)}
        show(f"{name}, share of {peer}", shares[peer])
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("studies", type=choice, nargs="+")
    parser.add_argument("--score", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="runs of ours on each study (default: 3)")
    parser.add_argument("--settings", type=yaml.safe_load, default={}, help="study file keys, as YAML")
    parser.add_argument("--generax", type=program, metavar="PATH")
    parser.add_argument("--alerax", type=program, metavar="PATH", help="runs on IQ-TREE's bootstrap trees")
    parser.add_argument("--iqtree", default="iqtree2", metavar="PATH", help="(default: iqtree2)")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        options.iqtree = options.alerax and program(options.iqtree)
    except argparse.ArgumentTypeError as error:
        parser.error(f"--alerax needs IQ-TREE, and {error}")
    options.work.mkdir(parents=True, exist_ok=True)

    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for chosen in options.studies:
        for peer, found in compare(chosen, options).items():
            for figure, share in found.items():
                shares[peer][figure].append(share)
    for peer, found in shares.items():  # a study where the peer has no errors, or no truth, gives no share
        means = {f"{key} (of {len(each)})": prod(each) ** (1 / len(each)) for key, each in found.items()}
        show(f"geometric mean of the shares of {peer}", means)


if __name__ == "__main__":
    main()
