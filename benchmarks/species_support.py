"""Whether the supports of inferred species trees hold, over many small simulated studies.

    python benchmarks/species_support.py STUDIES SIMULATE [--model MODEL] [--resamples N]

SIMULATE and MODEL are those blocks of a study file, as in "{species: 8, families: 20, from_prior: true}".
With --resamples, the whole search is repeated on resampled families, as a check of `resampling`.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from species_tree import named_clades, open_run

from reconcile import simulate_study
from reconcile.inputs.species import read_species

BINS = (0.0, 0.6, 0.95, 1.01)
STUDY = """
species_tree: infer
gene_trees: trees.tsv
mapping: mapping.tsv
observed: {{min_genes: 4, min_species: 1, max_genes: 100}}
seed: {seed}
simulate: {simulate}
model: {model}
"""


def features(species):
    """Each inner edge and the root, by the two sides."""
    everything, clades = frozenset(species.tips), named_clades(species)
    sides = [frozenset([clade, everything - clade]) for clade in sorted(clades - {everything}, key=len)]
    return {("edge", pair) for pair in sides if min(map(len, pair)) > 1} | {("root", sides[-1])}


def judge(study_file, resamples):
    """For each feature of the best tree: its kind, both supports, its truth, and its share of repeats."""
    truth = features(read_species(simulate_study(study_file) / "species.nwk"))
    run = open_run(study_file)
    found, description = run.search()
    places, random, repeats = run.places, np.random.default_rng(0), Counter()
    for _ in range(resamples):
        run.places = random.choice(places, len(places)).tolist()
        repeats.update(features(run.search()[0]))
    supports = {}
    for kind, prefix in (("edge", "unrooted_"), ("root", "")):
        for row in description["roots" if kind == "root" else "clades"]:
            pair = frozenset([frozenset(row["species"]), frozenset(found.tips) - {*row["species"]}])
            supports[kind, pair] = row[f"{prefix}posterior"], row[f"{prefix}resampling"]
    rows = [
        (own[0] == "root", *supports[own], own in truth, repeats[own] / max(resamples, 1))
        for own in features(found)
    ]
    return rows, description["guided_families"] / description["families"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", type=int)
    parser.add_argument("simulate")
    parser.add_argument("--model", default="{}")
    parser.add_argument("--resamples", type=int, default=0)
    arguments, judged = parser.parse_args(), []
    for seed in range(1, arguments.studies + 1):
        with TemporaryDirectory() as folder:
            (study_file := Path(folder, "study.yaml")).write_text(STUDY.format(seed=seed, **vars(arguments)))
            judged.append(judge(study_file, arguments.resamples))
    is_root, posterior, resampling, true, repeated = np.array([row for rows, _ in judged for row in rows]).T
    print(f"{np.mean([share for _, share in judged]):.0%} of the families have guided polytomies")
    for kind, own in (("edges", is_root == 0), ("roots", is_root == 1)):
        for name, claimed in (("posterior", posterior), ("resampling", resampling)):
            bins = [own & (np.digitize(claimed, BINS) == place) for place in range(1, len(BINS))]
            cells = [f"{claimed[b].mean():.3f}: {true[b].sum():.0f} of {b.sum()}" for b in bins if b.any()]
            print(f"{kind}, {name}", *cells, sep=" | ")
    if arguments.resamples:
        gap = (resampling - repeated)[np.minimum(resampling, repeated) < 0.99]
        print(f"resampling less repeats, over {len(gap)}: mean {gap.mean():.3f}, sd {gap.std():.3f}")


if __name__ == "__main__":
    main()
