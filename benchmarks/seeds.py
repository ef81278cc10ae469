"""Whether runs of one study with different seeds agree: python benchmarks/seeds.py RESULTS RESULTS ...

Compares the probabilities of cross-species pairs, in the families that converged in both runs. `gap` is
their mean absolute difference, and `far` the share that differ by over 0.2, pooled and by family.
"""

import argparse
import sys
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
from programs import show

from reconcile.errors import InputError
from reconcile.model.reconciled import CERTAIN, FamilyPosterior
from reconcile.results.pairs import Question, all_pairs
from reconcile.store.reader import Store

FAR = 0.2


def probabilities(family: FamilyPosterior) -> np.ndarray:
    return np.concatenate([[], *(Question().levels(family, pairs) for pairs in all_pairs(family))]) / CERTAIN


def gaps_by_family(first: Path, second: Path) -> dict[str, np.ndarray]:
    one, other = Store.open(first), Store.open(second)
    if one.settings.seed == other.settings.seed:
        raise InputError(f"{first} and {second} have the same seed.")
    gaps = {}
    for family in one.families(draws=False):
        twin = other.family(family.name, draws=False)
        if family.genes != twin.genes:
            raise InputError(f"{family.name} has other genes in {first} than in {second}.")
        if family.status == twin.status == "converged" and len(set(family.species)) > 1:
            gaps[family.name] = np.abs(probabilities(family) - probabilities(twin))
    return gaps


def summarise(gaps: list[np.ndarray]) -> dict[str, float]:
    pooled = np.concatenate(gaps)
    return {
        "families": len(gaps),
        "pairs": len(pooled),
        "gap": pooled.mean(),
        "far": np.mean(pooled > FAR),
        "gap_by_family": fmean(family.mean() for family in gaps),
        "far_by_family": fmean(np.mean(family > FAR) for family in gaps),
    }


def show_agreement(label: str, results: list[Path]) -> None:
    """A line for every two runs, with the families that hold most of their far pairs."""
    for (one, first), (other, second) in combinations(enumerate(results, 1), 2):
        title, gaps = f"{label} {one} and {other}", gaps_by_family(first, second)
        if not gaps:
            print(f"{title}: no family with cross-species pairs converged in both")
            continue
        show(title, summarise(list(gaps.values())))
        far = sorted(((np.sum(gap > FAR), name) for name, gap in gaps.items()), reverse=True)
        if far[0][0]:
            show("    most far pairs:", {name: count for count, name in far[:5] if count})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=Path)
    parser.add_argument("others", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        show_agreement("runs", [options.first, *options.others])
    except InputError as error:
        sys.exit(str(error))
