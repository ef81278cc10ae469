"""How well each substitution model predicts columns that it has not seen, and what it costs.

    python benchmarks/held_out.py WORK STUDY,FAMILIES [--models auto LG+G4] [--settings YAML]

A fifth of each protein alignment's columns is set aside, and the study is run on the rest. A family's score
is the log of those columns' mean likelihood over its sampled trees, each under its own global draw.
"""

import argparse
from pathlib import Path

import numpy as np
import yaml
from Bio import SeqIO
from compare import choice, lay_out, new_folder, run_ours
from likelihood import column_logs
from programs import show
from scipy.special import logsumexp

from reconcile.history.prior import build_prior
from reconcile.inputs.residues import MASKS
from reconcile.store.reader import Store
from reconcile.trees.gene import gene_tree

HELD_OUT, DRAWS = 0.2, 10


def divide(files: list[Path], folder: Path) -> dict[str, dict[str, np.ndarray]]:
    """Write the columns to learn from, and return the others' residues by family and gene."""
    random, held = np.random.default_rng(1), {}
    for file in files:
        rows = {
            record.id: np.frombuffer(bytes(record.seq.upper()), np.uint8)
            for record in SeqIO.parse(file, "fasta")
        }
        aside = random.random(len(next(iter(rows.values())))) < HELD_OUT
        (folder / file.name).write_text(
            "".join(f">{gene}\n{row[~aside].tobytes().decode()}\n" for gene, row in rows.items())
        )
        held[file.stem] = {gene: MASKS[20][row[aside]] for gene, row in rows.items()}
    return held


def scores(store: Store, held: dict[str, dict[str, np.ndarray]]) -> tuple[np.ndarray, int]:
    """By family, and the number of columns with a residue."""
    chosen = np.linspace(0, len(store.global_draws) - 1, DRAWS).astype(int)
    priors, found, columns = [build_prior(store.species.tree, store.global_draws[i]) for i in chosen], [], 0
    for family in store.families():
        residues = np.array([held[family.name][gene] for gene in family.genes])
        columns += np.count_nonzero((np.bitwise_count(residues) < 20).any(axis=0))
        logs = [
            column_logs(
                residues, 20, gene_tree(draw.parent, draw.length), draw.traits.astype(float), prior
            ).sum()
            for draw, prior in zip((family.draws[i] for i in chosen), priors, strict=True)
        ]
        found.append(logsumexp(logs, b=1 / DRAWS))
    return np.array(found), columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("study", type=choice)
    parser.add_argument("--models", nargs="+", default=["LG+G4", "auto"])
    parser.add_argument("--settings", type=yaml.safe_load, default={})
    options = parser.parse_args()
    chosen, learning = options.study, new_folder(options.work, "columns")
    (learning / "alignments").mkdir()
    held = divide(chosen.files, learning / "alignments")
    for name in ("species.nwk", "mapping.tsv"):
        (learning / name).symlink_to(chosen.study / name)

    first = None
    for model in options.models:
        folder = lay_out(
            choice(f"{learning},{len(held)}"), new_folder(options.work, f"{chosen.study.name}-held-out")
        )
        figures = run_ours(folder, {**options.settings, "model": {"substitution": model}}, None)
        found, columns = scores(Store.open(folder / "results"), held)
        first = first or (found, figures["cpu"])
        figures |= {
            "cpu_ratio": figures["cpu"] / first[1],
            "log_likelihood_a_column": found.sum() / columns,
            "gain_a_column": (found - first[0]).sum() / columns,
            "families_that_gain": np.mean(found > first[0]),
        }
        show(model, figures)


if __name__ == "__main__":
    main()
