"""Whether a run's probabilities hold on a simulated study: python benchmarks/false_calls.py STUDY RESULTS

Errors come in blocks, so the number of false calls is set beside its own posterior: that of drawing
each family's truth from its stored trees. STUDY holds truth/gene_trees.tsv, in NHX with D=Y tags.
"""

import sys
from pathlib import Path

import numpy as np
from truth import Truth, branches_by_species, covers

from reconcile.model.reconciled import CERTAIN, FamilyPosterior
from reconcile.results.calibration import Calibration, true_orthology
from reconcile.results.draws import Draws
from reconcile.results.pairs import Question, all_pairs
from reconcile.run.pairs import pair_probabilities
from reconcile.store.reader import Store

TARGETS = (0.01, 0.05)
BINS = (0.0, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0001)
REPLICATES = 20_000


def false_calls(family: FamilyPosterior, histories: Draws, asked: list) -> np.ndarray:
    """[question, history]"""
    orthologs = np.zeros((len(histories), histories.genes, histories.genes), bool)
    orthologs[:, *np.triu_indices(histories.genes, 1)] = [
        pair_probabilities(parent[None], (position[None] & 1).astype(np.float32), np.ones(1))
        for parent, position in zip(histories.parent, histories.position, strict=True)
    ]
    counts = np.zeros((len(asked), len(histories)), int)
    for pairs in all_pairs(family):
        for row, (paralogs, _, calls) in enumerate(asked):
            called = Question(paralogs).levels(family, pairs) >= calls.level
            counts[row] += (orthologs[:, pairs[0][called], pairs[1][called]] == paralogs).sum(axis=1)
    return counts


def show_reliability(title: str, claimed: np.ndarray, true: np.ndarray, bins: tuple) -> None:
    places = np.searchsorted(bins, claimed, side="right") - 1
    chosen = [places == place for place in range(len(bins) - 1) if place in places]
    print(title, *(f"{claimed[c].mean():.3f}: {true[c].mean():.3f} of {c.sum()}" for c in chosen), sep=" | ")


def main(study: Path, results: Path) -> None:
    store, truth, calibration = Store.open(results), Truth(study), Calibration()
    families = [family for family in store.families() if family.draws]
    true_trees = [truth.tree(family) for family in families]
    for family, tree in zip(families, true_trees, strict=True):
        calibration.add(family, true_orthology(tree))
    asked = [
        (paralogs, target, calibration.pairs.ranking(Question(paralogs)).calls(target))
        for paralogs in (False, True)
        for target in TARGETS
    ]

    counts, clades = [], []
    for family, tree in zip(families, true_trees, strict=True):
        histories = Draws(store.species.tree, [tree._replace(length=family.draws[0].length), *family.draws])
        counts.append(false_calls(family, histories, asked))
        inner = (histories.sizes > 1) & (histories.sizes < histories.genes)
        seen, times = np.unique(histories.keys[1:][inner[1:]], return_counts=True)
        clades += zip(times / len(family.draws), np.isin(seen, histories.keys[0]), strict=True)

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
        by_chain = [f"{np.mean(chain >= real[place, 1]):.2f}" for chain in np.split(drawn[place, 1], 2)]
        print(
            f"{family.name}: {excess[place]:.0f} excess false orthologs, tail {reached:.2f} "
            f"({' and '.join(by_chain)} by chain), {family.status}"
        )

    levels, _, orthologous = map(np.concatenate, zip(*calibration.families, strict=True))
    show_reliability("pairs", levels / CERTAIN, orthologous, (0.0, 0.01, 0.1, *BINS[1:]))
    show_reliability("clades", *np.array(clades).T, (0.0, 0.1, *BINS[1:]))
    show_coverage(study / "truth" / "branches.tsv", results / "branches.tsv")


def show_coverage(true_table: Path, table: Path) -> None:
    true, found = map(branches_by_species, (true_table, table))
    covered = [covers(found[species], row, "duplications") for species, row in true.items()]
    print(f"95% intervals cover the duplications of {sum(covered)} of {len(covered)} branches")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
