"""How sure the best species tree is: by its posterior, and by resampling families.

With thousands of families the posterior is 1 even where the model is wrong. Resampling shows whether the
families themselves agree. Each resample reweighs their likelihoods, and refits nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.genome.species_fit import Fit
from reconcile.inputs.problems import some
from reconcile.trees.newick import write_newick
from reconcile.trees.species import Species
from reconcile.trees.topologies import Topology, clades_of, edge, members, parents, unrooted

RESAMPLES = 1000
SURE = 0.95
_MANY_GUIDED = 0.1  # of the families
_NOTABLE = 0.005
_TIE = 0.1  # scores are no more precise than this, and a tie is half a win


class Support(NamedTuple):
    posterior: float
    resampling: float  # the share of resamples in which no tree without the feature beats all those with it


class Verdicts:
    def __init__(self, best: Fit, contenders: Sequence[Fit], visits: Counter[Topology], random: Generator):
        self.best, self.contenders, self.visits = best, contenders, visits
        families = len(best.log_likelihood)
        weights = random.multinomial(families, np.full(families, 1 / families), RESAMPLES)
        # Not a matrix product, whose rounding may depend on the number of threads.
        self._scores = np.array(
            [np.einsum("rf,f->r", weights, fit.log_likelihood) + fit.log_prior for fit in contenders]
        )
        self._visits = np.array([visits[fit.tree] for fit in contenders]) / visits.total()

    def notable(self, features: Callable[[Topology], Iterable[int]]) -> list[int]:
        """The features with a share of the posterior or of the resamples' winners, likeliest first."""
        winners = np.bincount(self._scores.argmax(axis=0), minlength=len(self._scores)) / RESAMPLES
        shares: dict[int, Floats] = defaultdict(lambda: np.zeros(2))
        for fit, both in zip(self.contenders, np.column_stack([self._visits, winners]), strict=True):
            for feature in features(fit.tree) if both.any() else ():
                shares[feature] += both
        ranked = sorted(shares, key=lambda feature: (-shares[feature]).tolist())
        return [feature for feature in ranked if shares[feature].max() >= _NOTABLE]

    def support(self, holds: Callable[[int], bool]) -> Support:
        """For a feature that `holds` in some contenders. One of the best tree's is tested against that tree
        alone: its contenders lack most of the trees that differ from it in two distant places."""
        has = np.array([holds(place) for place in range(len(self.contenders))])
        own = [place for place, fit in enumerate(self.contenders) if fit is self.best and has[place]]
        rival = self._scores[~has].max(axis=0, initial=-np.inf)
        lead = self._scores[own or has].max(axis=0) - rival
        wins = np.where(np.abs(lead) < _TIE, 0.5, lead > 0)
        return Support(round(float(self._visits[has].sum()), 4), float(wins.mean()))


def describe(verdicts: Verdicts, species: Species, guided: int = 0) -> dict[str, Any]:
    """All that the results say of the search, as JSON has it. `species` is the best tree, whose clades
    and root come first in their lists. `guided` families had polytomies resolved along the starting tree."""
    trees = [fit.tree for fit in verdicts.contenders]
    clade_sets, edge_sets = list(map(frozenset, trees)), list(map(unrooted, trees))
    own, everything = clades_of(species.tree), trees[0][-1]
    roots = [edge(tree[-2], everything) for tree in trees]

    def names(clade: int) -> list[str]:
        return sorted(species.tips[tip] for tip in members(clade))

    def clade_row(clade: int) -> dict[str, Any]:
        split = edge(clade, everything)
        return {
            "branch": species.names[own.index(clade)] if clade in own else "",
            "species": names(clade),
            **verdicts.support(lambda place: clade in clade_sets[place])._asdict(),
            **{
                f"unrooted_{name}": value
                for name, value in verdicts.support(lambda place: split in edge_sets[place])._asdict().items()
            },
        }

    def root_row(root: int) -> dict[str, Any]:
        return {
            "species": names(min(root, everything ^ root, key=int.bit_count)),
            **verdicts.support(lambda place: roots[place] == root)._asdict(),
        }

    rivals = [clade for clade in verdicts.notable(lambda tree: tree) if clade not in own]
    likely_roots = verdicts.notable(lambda tree: [edge(tree[-2], everything)])
    return {
        "families": len(verdicts.best.log_likelihood),
        "guided_families": guided,
        "steps": verdicts.visits.total(),
        "clades": [*map(clade_row, own[len(species.tips) : -1]), *map(clade_row, rivals)],
        "roots": list(
            map(root_row, dict.fromkeys([edge(verdicts.best.tree[-2], everything), *likely_roots]))
        ),
        "trees": [
            {
                "posterior": round(verdicts.visits[fit.tree] / verdicts.visits.total(), 4),
                "log_score": round(fit.score - verdicts.best.score, 2),
                "tree": write_newick(parents(fit.tree), species.tips),
            }
            for fit in sorted(verdicts.contenders, key=lambda fit: -fit.score)
            if verdicts.visits[fit.tree] or fit is verdicts.best
        ],
    }


def doubts(description: dict[str, Any]) -> list[str]:
    """What is in doubt, in plain words."""
    found = []
    root = description["roots"][0]
    if min(root["posterior"], root["resampling"]) < SURE:
        found.append(
            f"The root of the species tree is in doubt. It has {some(root['species'], 4)} on one side, with "
            f"posterior {root['posterior']:.2f} and resampling support {root['resampling']:.2f}; "
            "species_roots.tsv lists the others. An `outgroup` would settle it."
        )
    if weak := [
        "{branch} (posterior {unrooted_posterior:.2f}, resampling {unrooted_resampling:.2f})".format(**row)
        for row in description["clades"]
        if row["branch"] and min(row["unrooted_posterior"], row["unrooted_resampling"]) < SURE
    ]:
        found.append(
            f"The species tree is in doubt at {some(weak)}; species_clades.tsv lists the rival clades."
        )
    if found:
        found.append(
            "Probabilities take the best species tree as true. The calls that depend on its doubtful parts "
            f"have a `species_support` below {SURE} in orthologs.tsv, and the false discovery rate does not "
            "cover that doubt. Events on the branches around those parts depend on it too."
        )
    if description["guided_families"] > _MANY_GUIDED * description["families"]:
        found.append(
            f"{description['guided_families']:,} of {description['families']:,} gene trees have polytomies "
            "or weak parts too large to resolve in every way. They lean toward the search's starting tree, "
            "so the species tree and its root are less sure than their supports say. Alignments avoid this."
        )
    return found
