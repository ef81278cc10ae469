"""Calls and probabilities, scored against known histories."""

import numpy as np

from reconcile.arrays import Counts, Flags, Floats
from reconcile.model.reconciled import CERTAIN, FamilyPosterior, Reconciled
from reconcile.results.fdr import Levels
from reconcile.results.pairs import PairCounts, Question, all_pairs
from reconcile.results.tables import Table, Text

_BINS = np.array([0.0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0])
_RESAMPLES = 400


def true_orthology(tree: Reconciled) -> Flags:
    """[gene, gene] for a simulated tree, whose children come before their parents."""
    genes = (len(tree.parent) + 1) // 2
    orthologs = np.zeros((genes, genes), bool)
    members = {gene: [gene] for gene in range(genes)}
    for node, parent in enumerate(tree.parent[:-1].tolist()):
        own, others = members.pop(node), members.setdefault(parent, [])
        orthologs[np.ix_(own, others)] = tree.position[parent] & 1
        others += own
    return orthologs | orthologs.T


class Calibration:
    """Errors come in blocks, so every interval here is from resampling whole families."""

    def __init__(self) -> None:
        self.pairs = PairCounts.zeros()
        self.families: list[tuple[Levels, Levels, Flags]] = []  # as orthologs, as paralogs, and the truth

    def add(self, posterior: FamilyPosterior, orthologs: Flags) -> None:
        """`orthologs` is the truth, with genes in the posterior's order."""
        self.pairs.add(posterior)
        blocks = [
            (
                *(Question(paralogs).levels(posterior, pairs) for paralogs in (False, True)),
                orthologs[pairs[:2]],
            )
            for pairs in all_pairs(posterior)
        ]
        if sum(len(block[0]) for block in blocks):
            as_orthologs, as_paralogs, truth = map(np.concatenate, zip(*blocks, strict=True))
            self.families.append((as_orthologs, as_paralogs, truth))

    @property
    def brier_by_family(self) -> list[float]:
        """The mean squared error of the probabilities, in each family that has pairs."""
        return [float(np.mean((levels / CERTAIN - truth) ** 2)) for levels, _, truth in self.families]

    def calls(self, targets: list[float]) -> Table:
        """Claimed against realised FDR and recall, for each relation at each target."""
        asked = [(paralogs, target) for paralogs in (False, True) for target in targets]
        made = [self.pairs.ranking(Question(paralogs)).calls(target) for paralogs, target in asked]
        counts = np.zeros((3, len(self.families), len(asked)), np.int64)
        for row, (*levels, truth) in enumerate(self.families):
            for column, ((paralogs, _), calls) in enumerate(zip(asked, made, strict=True)):
                chosen, right = levels[paralogs] >= calls.level, truth != paralogs
                counts[:, row, column] = chosen.sum(), (chosen & ~right).sum(), right.sum()
        called, false, true = counts
        return Table.of(
            {
                "relation": Text(("orthologs", "paralogs"), [int(paralogs) for paralogs, _ in asked]),
                "target_fdr": np.array([target for _, target in asked]),
                "calls": called.sum(axis=0),
                "claimed_fdr": np.array([calls.expected_fdr for calls in made]),
                **_share("realised_fdr", false, called),
                "claimed_recall": np.array([calls.expected_recall for calls in made]),
                **_share("realised_recall", called - false, true),
            }
        )

    def reliability(self) -> Table:
        """In each range of probability, the share of pairs that are orthologs."""
        sums = np.zeros((3, len(self.families), len(_BINS) - 1))
        for row, (levels, _, truth) in enumerate(self.families):
            bins = np.searchsorted(_BINS[1:-1], levels / CERTAIN, side="right")
            for total, weights in zip(sums, (None, levels / CERTAIN, truth), strict=True):
                total[row] = np.bincount(bins, weights, len(_BINS) - 1)
        pairs, claimed, true = sums
        return Table.of(
            {
                "from": _BINS[:-1],
                "to": _BINS[1:],
                "pairs": pairs.sum(axis=0).astype(np.int64),
                "mean_probability": _share("", claimed, pairs)[""],
                **_share("orthologs", true, pairs),
            }
        )


def _share(name: str, part: Counts | Floats, whole: Counts | Floats) -> dict[str, Floats]:
    """The ratio of two sums over [family, column], with a 95% Bayesian bootstrap interval."""
    weights = np.random.default_rng(0).standard_exponential((_RESAMPLES, len(part)))
    with np.errstate(invalid="ignore"):
        low, high = np.quantile((weights @ part) / (weights @ whole), [0.025, 0.975], axis=0)
        return {name: part.sum(axis=0) / whole.sum(axis=0), f"{name}_low": low, f"{name}_high": high}
