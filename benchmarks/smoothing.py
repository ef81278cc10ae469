"""Score ways to smooth bootstrap samples, against the truth of `reconcile simulate`.

    python benchmarks/smoothing.py STUDY.yaml ROUNDS,SPREAD,RAREST[,LEAST] ...

The study lies beside truth/, has bootstraps of the alignments as `gene_trees`, and has been run.
Each row has Brier scores, averaged over families, with the standard error of the difference from the first.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from truth import Truth

from reconcile.family.graph_chain import GraphChain, family_graph
from reconcile.history.prior import build_prior
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study, read_family
from reconcile.model.reconciled import CERTAIN
from reconcile.run.pairs import pair_probabilities
from reconcile.store.reader import Store
from reconcile.trees.forks import gene_codes, read_forks
from reconcile.trees.smoothing import Smoothing

WARM_UP, SWEEPS = 13, 150


def chances(sample, parents, speciation):
    """Of each inner edge, and of orthology for each cross-species pair."""
    genes = gene_codes(sample.genes)
    below = read_forks(parents.astype(np.int32), genes)[0]
    names = np.minimum(below, genes.sum() - below)[:, :-1].tolist()
    edges = Counter(edge for tree in names for edge in set(tree))
    first, second = np.triu_indices(len(genes), 1)
    pairs = pair_probabilities(parents, speciation, np.ones(len(parents))) / CERTAIN
    apart = sample.species[first] != sample.species[second]
    return Counter({edge: count / len(parents) for edge, count in edges.items()}), pairs[apart]


def score(sample, true, smoothing, priors):
    random = np.random.default_rng(1)
    graph = family_graph(sample, priors[0].species, smoothing)
    chain = GraphChain(graph, priors[0], random)
    draws = [chain.sweep(priors[sweep % len(priors)], random) for sweep in range(WARM_UP + SWEEPS)][WARM_UP:]
    edges, pairs = chances(
        sample, np.array([draw.tree.parent for draw in draws]), np.array([draw.speciation for draw in draws])
    )
    true_edges, true_pairs = chances(sample, true.parent[None], (true.position[None] & 1).astype(np.float32))
    edges.subtract(true_edges)
    edge_brier = sum(error**2 for error in edges.values()) / (2 * (len(sample.genes) - 3))
    return edge_brier, ((pairs - true_pairs) ** 2).sum() / max(len(pairs), 1), len(graph.parts)


def main(study_file, *settings):
    study = load_study(read_settings(study_file))
    draws = Store.open(study.settings.output).global_draws
    priors = [build_prior(study.species.tree, draw) for draw in draws[::5]]
    truth = Truth(Path(study_file).parent)
    samples, first = list(map(read_family, study.families)), None
    print("smoothing\tedges\tse\tpairs\tse\tsplits")
    for setting in settings:
        rounds, *shares = setting.split(",")
        smoothing = Smoothing(int(rounds), *map(float, shares))
        scores = np.array([score(sample, truth.tree(sample), smoothing, priors) for sample in samples])
        first = scores if first is None else first
        means, errors = scores.mean(axis=0), (scores - first).std(axis=0) / np.sqrt(len(scores))
        cells = [f"{value:.4f}" for column in (0, 1) for value in (means[column], errors[column])]
        print(setting, *cells, round(means[2]), sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
