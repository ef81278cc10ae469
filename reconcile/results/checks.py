"""Posterior predictive checks: do families simulated from the fitted model look like the study's?

Probabilities that are calibrated under the model say nothing where the model is wrong. Each check is a
mean over families, set against the range in which simulated studies of the same size put it.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from reconcile.arrays import Flags, Floats, Indices
from reconcile.compiled import kernel
from reconcile.errors import InputError
from reconcile.inputs.problems import some
from reconcile.inputs.study import Observed
from reconcile.model.gene_counts import RAREST
from reconcile.model.parameters import Parameters
from reconcile.model.reconciled import FamilyPosterior
from reconcile.model.simulate import simulate_trees
from reconcile.trees.species import Species

_SIZE_BINS = 16  # each twice as wide as the last, with one gene a species in the middle of one
_FAMILY_DRAWS = 10
_GLOBAL_DRAWS = 25
_FALSE_ALARMS = 0.005  # of each check, over all its items
_WORTH_SAYING = 1.25  # the least ratio of observed to expected: a large study detects any misfit


class Comparison(NamedTuple):
    """Means over families, by item."""

    observed: Floats
    expected: Floats
    low: Floats
    high: Floats

    @property
    def excess(self) -> Flags:
        return self.observed > np.maximum(self.high, _WORTH_SAYING * self.expected)

    @property
    def lack(self) -> Flags:
        return self.observed < np.minimum(self.low, self.expected / _WORTH_SAYING)


class PredictiveChecks:
    """`observed` is the filter that the draws' class weights refer to. Larger families are left out."""

    def __init__(self, species: Species, draws: Sequence[Parameters], observed: Observed, seed: int) -> None:
        self.species, self.draws, self.observed, self.seed = species, draws, observed, seed
        tips = len(species.tips)
        self.bounds = np.unique(np.ceil(tips * 2.0 ** (np.arange(_SIZE_BINS) - 7.5)).astype(np.int32))
        self.bounds = self.bounds[(self.bounds > observed.min_genes) & (self.bounds <= observed.max_genes)]
        self.starts = np.cumsum([len(self.bounds) + 1, tips, tips])  # of absent, multiple and disjoint
        self.total = np.zeros(self.starts[-1] + len(species.names))
        self.families = 0

    def add(self, posterior: FamilyPosterior) -> None:
        if posterior.draws and len(posterior.genes) <= self.observed.max_genes:
            trees = posterior.draws[:: max(len(posterior.draws) // _FAMILY_DRAWS, 1)]
            self.total += np.mean([self._features(tree.parent, tree.position) for tree in trees], axis=0)
            self.families += 1

    def summary(self) -> list[dict[str, Any]]:
        """Each check's name, verdict and message, and by item its figures and whether it is flagged."""
        rare = [draw.class_weight @ (draw.class_log_pass < np.log(3 * RAREST)) for draw in self.draws]
        if np.mean(rare) < 0.5:
            with suppress(InputError):
                sizes, absent, multiple, disjoint = self._compare()
                return [
                    self._sizes(sizes),
                    self._absent(absent),
                    self._multiple(multiple),
                    self._disjoint(disjoint),
                ]
        message = (
            f"Under the fitted model, fewer than {3 * RAREST:.3%} of families would pass the filter in "
            "`observed`. So strict a filter cannot be corrected for, and rates, above all of loss, are "
            "unreliable. Check `observed` and `missing`, or include more of the genome's families."
        )
        return [describe_check("filter", "The filter", [], Comparison(*np.zeros((4, 0))), [], "", message)]

    def _features(self, parent: Indices, position: Indices) -> Floats:
        features = np.zeros(len(self.total))
        _describe(np.asarray(parent, np.int32), np.asarray(position, np.int32), self.bounds, features)
        return features

    def _compare(self) -> list[Comparison]:
        random, families = np.random.default_rng(self.seed), max(self.families, 1)
        each = min(max(families // 2, 40), 160)
        moments = []
        for parameters in self.draws[:: max(len(self.draws) // _GLOBAL_DRAWS, 1)]:
            trees = islice(simulate_trees(self.species.tree, parameters, self.observed, 0, random), each)
            features = np.array([self._features(tree.parent, tree.position) for tree in trees])
            moments.append((features.mean(axis=0), features.var(axis=0, ddof=1)))
        means, variances = np.swapaxes(moments, 0, 1)
        expected, within = means.mean(axis=0), variances.mean(axis=0)
        between = np.maximum(means.var(axis=0) - within / each, 0.0)  # the parameters' own uncertainty
        sampling = 1 / families + 1 / (each * len(means))  # of the study, and of the simulation
        variance = between + within * sampling
        # On the scale of square roots, a rare event's count is nearly normal too.
        root, root_sd = np.sqrt(expected), np.sqrt(variance / np.maximum(4 * expected, 1e-12))
        root_sd = np.maximum(root_sd, 0.5 * np.sqrt(sampling))
        comparisons = []
        for items in np.split(np.arange(len(expected)), self.starts):
            reach = -ndtri(_FALSE_ALARMS / (2 * len(items))) * root_sd[items]
            low, high = np.maximum(root[items] - reach, 0.0) ** 2, (root[items] + reach) ** 2
            low = np.maximum(low - 1.5 / families, 0.0)  # except near a count of 0
            comparisons.append(Comparison(self.total[items] / families, expected[items], low, high))
        return comparisons

    def _sizes(self, found: Comparison) -> dict[str, Any]:
        starts = [self.observed.min_genes, *self.bounds.tolist()]
        ends = [*(self.bounds - 1).tolist(), self.observed.max_genes]
        labels = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
        flagged = found.excess | found.lack
        return describe_check(
            "family_sizes",
            "Share of families, by genes",
            labels,
            found,
            flagged,
            "Family sizes are as the model predicts.",
            f"The share of families with so many genes is not as the model predicts: "
            f"{_listed(labels, found, flagged, '.1%')}. If the families were chosen by size or by number of "
            "species, say so under `observed`. Otherwise rates and ancestral counts are the results most "
            "affected, and the calls less so.",
        )

    def _absent(self, found: Comparison) -> dict[str, Any]:
        flagged = found.excess | found.lack
        return describe_check(
            "absent_species",
            "Share of families that lack a species",
            self.species.tips,
            found,
            flagged,
            "Each species is absent from as many families as the model predicts.",
            "Some species are not absent from as many families as the model predicts: "
            f"{_listed(self.species.tips, found, flagged, '.1%')}. Give incomplete genomes under `missing`, "
            "and any filter under `observed`. Until then loss rates near them are unreliable, and so is the "
            "choice between orthology and a duplication followed by losses.",
        )

    def _multiple(self, found: Comparison) -> dict[str, Any]:
        flagged = found.excess | found.lack
        return describe_check(
            "multiple_copies",
            "Share of families with several copies in a species",
            self.species.tips,
            found,
            flagged,
            "Each species has several copies in as many families as the model predicts.",
            "Some species do not have several copies in as many families as the model predicts: "
            f"{_listed(self.species.tips, found, flagged, '.1%')}. A whole-genome duplication does this, and "
            "so do isoforms or alleles annotated as genes. Ancestral counts near them are less sure than "
            "their intervals say.",
        )

    def _disjoint(self, found: Comparison) -> dict[str, Any]:
        return describe_check(
            "disjoint_duplications",
            "Duplications whose sides share no species, per family",
            self.species.names,
            found,
            found.excess,
            "Duplications whose two sides share no species are no more common than the model predicts.",
            "Too many duplications have two sides that share no species, on the branches above "
            f"{_listed(self.species.names, found, found.excess, '.2g')} (per family). Incomplete lineage "
            "sorting, transfer or a wrong species tree does this: the model explains such gene trees by a "
            "duplication and losses. True orthologs across these branches are then called paralogs, so "
            "recall is lower and the FDR of paralogs higher than stated, and duplications and losses there "
            "are overcounted. `species_tree: infer` tests the tree.",
        )


def _listed(labels: Sequence[str], found: Comparison, flagged: Flags, style: str) -> str:
    items = sorted(
        np.flatnonzero(flagged).tolist(), key=lambda item: -abs(found.observed[item] - found.expected[item])
    )
    return some(
        (f"{labels[i]} ({found.observed[i]:{style}}, not {found.expected[i]:{style}})" for i in items), 8
    )


def describe_check(
    name: str,
    title: str,
    labels: Sequence[str],
    found: Comparison,
    flagged: Flags | list[bool],
    if_passed: str,
    if_failed: str,
) -> dict[str, Any]:
    passed = bool(if_passed) and not any(flagged)
    return {
        "name": name,
        "title": title,
        "passed": passed,
        "message": if_passed if passed else if_failed,
        "flagged": [label for label, flag in zip(labels, flagged, strict=True) if flag],
        "labels": list(labels),
        **{key: values.round(6).tolist() for key, values in found._asdict().items()},
    }


@kernel
def _describe(parent: Indices, position: Indices, bounds: Indices, features: Floats) -> None:
    """Mark the size's bin, the absent and the multi-copy species, and count disjoint duplications."""
    genes, tips = (len(parent) + 1) // 2, (len(features) - len(bounds)) // 4
    absent = len(bounds) + 1
    multiple, disjoint = absent + tips, absent + 2 * tips
    size_bin = 0
    while size_bin < len(bounds) and bounds[size_bin] <= genes:
        size_bin += 1
    features[size_bin] = 1.0
    for tip in range(tips):
        features[absent + tip] = 1.0

    below = np.zeros((len(parent), tips // 62 + 1), np.int64)  # sets of species, as bits
    half_done = np.zeros(len(parent), np.int64)
    for gene in range(genes):
        node, tip = gene, position[gene] >> 1
        features[multiple + tip], features[absent + tip] = 1.0 - features[absent + tip], 0.0
        below[gene, tip // 62] = 1 << (tip % 62)
        while parent[node] >= 0:
            above, shared = parent[node], 0
            for word in range(below.shape[1]):
                shared |= below[above, word] & below[node, word]
                below[above, word] |= below[node, word]
            if not half_done[above]:  # its other child will carry on upward
                half_done[above] = 1
                break
            if not shared and not position[above] & 1:
                features[disjoint + (position[above] >> 1)] += 1.0
            node = above
