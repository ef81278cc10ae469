"""Ancestral copy numbers and expansion calls against the truth of `reconcile simulate`.

python benchmarks/gene_content.py STUDY/truth RESULTS
"""

import argparse
from pathlib import Path

import numpy as np
from truth import rows

from reconcile import Results
from reconcile.results.family import families_in
from reconcile.trees.newick import read_newick


def true_content(newick, origin, species):
    """[branch] copies at its end, and its duplications less its losses, by walking up each gene edge."""
    tree, number = read_newick(newick), {name: node for node, name in enumerate(species.names)}
    tags = [tree.tags(node) for node in range(len(tree.parent))]
    branches, above = [number[tag["S"]] for tag in tags], species.tree.parent
    copies = np.zeros(len(above), int)
    for node, parent in enumerate(tree.parent):
        branch, top = branches[node], origin if parent < 0 else branches[parent]
        copies[branch] += tags[node].get("D") != "Y"
        while branch != top:
            branch = above[branch]
            copies[branch] += branch != top or parent < 0 or tags[parent]["D"] == "Y"
    return copies, copies - np.where(above < 0, 0, copies[above]) - (np.arange(len(above)) == origin)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("truth", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    species = results.store.species
    trees, families = (rows(arguments.truth / name) for name in ("gene_trees.tsv", "families.tsv"))
    origins = {family: species.names.index(origin) for family, origin, *_ in families[1:]}
    truth = {family: true_content(newick, origins[family], species) for family, newick in trees}

    table = results.gene_content().columns()
    intervals = {
        (family, branch): (low, high)
        for family, branch, low, high in zip(
            *(table[name] for name in ("family", "branch", "copies_low", "copies_high")), strict=True
        )
    }
    cells = np.array(
        [
            (copies[node], *intervals.get((family, name), (0, 0)))
            for family, (copies, _) in truth.items()
            for node, name in enumerate(species.names)
            if node >= len(species.tips)
        ]
    )
    covered = (cells[:, 1] <= cells[:, 0]) & (cells[:, 0] <= cells[:, 2])
    for label, own in (("all ancestors", covered), ("two or more true copies", covered[cells[:, 0] > 1])):
        print(f"coverage, {label}: {own.mean():.4f} of {len(own)}")

    drawn = {}  # [draw, branch]; errors share the genome's parameters, so they are totalled within a draw
    for family in families_in(results.store):
        drawn[family.name] = family.draws.content.duplications - family.draws.content.losses
    for kind, sign in (("expansions", 1), ("contractions", -1)):
        real = sum(int((sign * change > 0).sum()) for _, change in truth.values())
        for fdr in (0.01, 0.05):
            calls = results.expansions(fdr, contractions=sign < 0).columns()
            places = list(zip(calls["family"], map(species.names.index, calls["branch"]), strict=True))
            false = np.sum([sign * drawn[family][:, branch] <= 0 for family, branch in places], axis=0)
            right = np.array([sign * truth[family][1][branch] > 0 for family, branch in places])
            print(
                f"{kind} at {fdr}: {len(right)} calls, {(~right).sum()} false, FDR {1 - right.mean():.4f}, "
                f"claimed {1 - calls['probability'].mean():.4f}, recall {right.sum() / real:.3f}, "
                f"false in the draws {false.mean():.1f} ± {false.std():.1f}"
            )


if __name__ == "__main__":
    main()
