"""Whether a run's probabilities hold on a simulated study: python benchmarks/false_calls.py STUDY RESULTS

Errors come in blocks, so the number of false calls is set beside its own posterior: that of drawing
each family's truth from its stored trees. STUDY holds truth/gene_trees.tsv, in NHX with D=Y tags.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from ete3 import Tree

from reconcile.model.reconciled import CERTAIN, FamilyPosterior, Reconciled
from reconcile.results.calibration import Calibration
from reconcile.results.pairs import Question, all_pairs
from reconcile.store.reader import Store

TARGETS = (0.01, 0.05)
BINS = (0.0, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0001)
REPLICATES = 20_000


def read_trees(path: Path) -> dict:
    rows = (line.split("\t") for line in path.read_text().splitlines() if "(" in line)
    return {row[0]: Tree(row[-1], format=1) for row in rows}


def true_orthology(tree, genes: tuple[str, ...]) -> np.ndarray:
    place, orthologs = {gene: index for index, gene in enumerate(genes)}, np.zeros((len(genes),) * 2, bool)
    for node in tree.traverse():
        if node.children and getattr(node, "D", "N") == "N":
            orthologs[np.ix_(*([place[leaf.name] for leaf in child] for child in node.children))] = True
    return orthologs | orthologs.T


def members(draw: Reconciled) -> np.ndarray:
    """[node, gene] whether the gene is under the node."""
    genes = (len(draw.parent) + 1) // 2
    under, nodes = np.zeros((len(draw.parent) + 1, genes), bool), np.arange(genes)
    while (nodes >= 0).any():
        under[nodes, np.arange(genes)] = True
        nodes = np.append(draw.parent, -1)[nodes]
    return under[:-1]


def drawn_orthology(draw: Reconciled, under: np.ndarray) -> np.ndarray:
    sisters = np.argsort(draw.parent, kind="stable")[1:].reshape(-1, 2)
    sisters = sisters[draw.position[draw.parent[sisters[:, 0]]] % 2 == 1]
    orthologs = under[sisters[:, 0]].T.astype(np.float32) @ under[sisters[:, 1]] > 0
    return orthologs | orthologs.T


def false_calls(family: FamilyPosterior, histories: np.ndarray, asked: list) -> np.ndarray:
    """[question, history]"""
    counts = np.zeros((len(asked), len(histories)), int)
    for pairs in all_pairs(family):
        for row, (paralogs, _, calls) in enumerate(asked):
            called = Question(paralogs).levels(family, pairs) >= calls.level
            counts[row] += (histories[:, pairs[0][called], pairs[1][called]] == paralogs).sum(axis=1)
    return counts


def show_reliability(title: str, claimed: np.ndarray, true: np.ndarray, bins: tuple) -> None:
    places = np.searchsorted(bins, claimed, side="right") - 1
    chosen = [places == place for place in range(len(bins) - 1) if place in places]
    print(title, *(f"{claimed[c].mean():.3f}: {true[c].mean():.3f} of {c.sum()}" for c in chosen), sep=" | ")


def main(study: Path, results: Path) -> None:
    truth, calibration = read_trees(study / "truth" / "gene_trees.tsv"), Calibration()
    families = [family for family in Store.open(results).families() if family.draws]
    for family in families:
        calibration.add(family, true_orthology(truth[family.name], family.genes))
    asked = [
        (paralogs, target, calibration.pairs.ranking(Question(paralogs)).calls(target))
        for paralogs in (False, True)
        for target in TARGETS
    ]

    counts, clades = [], []
    for family in families:
        tree, under = truth[family.name], [members(draw) for draw in family.draws]
        histories = [true_orthology(tree, family.genes), *map(drawn_orthology, family.draws, under)]
        counts.append(false_calls(family, np.array(histories), asked))
        true = {np.isin(family.genes, node.get_leaf_names()).tobytes() for node in tree.traverse()}
        seen = Counter(row.tobytes() for rows in under for row in rows if 1 < row.sum() < len(row))
        clades += [(times / len(under), clade in true) for clade, times in seen.items()]

    real, drawn = np.array(counts)[..., 0], np.array(counts)[..., 1:]
    choices = np.random.default_rng(1).integers(drawn.shape[2], size=(len(drawn), 1, REPLICATES))
    totals = np.take_along_axis(drawn, choices, axis=2).sum(axis=0)
    for row, (paralogs, target, calls) in enumerate(asked):
        false = real[:, row].sum()
        print(
            f"{'paralogs' if paralogs else 'orthologs'} at {target}: {calls.count} calls, claimed FDR "
            f"{calls.expected_fdr:.4f}, {false} false, posterior mean {totals[row].mean():.0f}, 99.7th "
            f"percentile {np.quantile(totals[row], 0.997):.0f}, tail {np.mean(totals[row] >= false):.3f}"
        )
    excess = real[:, 1] - drawn[:, 1].mean(axis=1)
    for place in np.argsort(-excess)[:5]:
        family, reached = families[place], np.mean(drawn[place, 1] >= real[place, 1])
        print(
            f"{family.name}: {excess[place]:.0f} excess false orthologs, tail {reached:.2f}, {family.status}"
        )

    levels, _, orthologous = map(np.concatenate, zip(*calibration.families, strict=True))
    show_reliability("pairs", levels / CERTAIN, orthologous, (0.0, 0.01, 0.1, *BINS[1:]))
    show_reliability("clades", *np.array(clades).T, (0.0, 0.1, *BINS[1:]))
    show_coverage(study / "truth" / "branches.tsv", results / "branches.tsv")


def show_coverage(true_table: Path, table: Path) -> None:
    true, found = (
        {row["species"]: row for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")}
        for path in (true_table, table)
    )
    covered = [
        float(found[key]["duplications_low"])
        <= float(row["duplications"])
        <= float(found[key]["duplications_high"])
        for key, row in true.items()
    ]
    print(f"95% intervals cover the duplications of {sum(covered)} of {len(covered)} branches")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
