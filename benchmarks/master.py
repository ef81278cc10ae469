"""The master's time for one update, and the error in the chance to pass the filter.

python -m benchmarks.master
"""

import time

import numpy as np

from reconcile.genome.master import Master
from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed
from reconcile.model.observation import Observation
from reconcile.model.scenario import scenario_parameters
from reconcile.trees.yule import yule_species
from tests.genome.studies import families, statistics_of
from tests.support.birth_death import passing_by_subsets

TIMED = [
    (16, 50, 1, 10_000),
    (16, 50, 4, 10_000),
    (40, 60, 4, 10_000),
    (16, 300, 8, 100),
    (200, 100, 4, 10_000),
    (1000, 50, 4, 10_000),
]
FILTERS = [(4, 1, 30), (4, 1, 100), (4, 4, 100), (15, 4, 100), (4, 6, 100), (4, 10, 100)]


def time_updates() -> None:
    print("species\tfamilies\tgenes\tmin_species\tmax_genes\tms_an_update\tmoved")
    for tips, count, min_species, max_genes in TIMED:
        random, observed = np.random.default_rng(0), Observed(4, min_species, max_genes)
        species, missing = yule_species(tips, random).tree, np.zeros(tips)
        truth = scenario_parameters(species, missing, observed, ModelSettings(), SimulateSettings(), random)
        trees = families(species, truth, observed, count, random)
        statistics, moved = statistics_of(species, truth, trees, random), set()
        master = Master(species, missing, observed, ModelSettings(), random)
        for step in range(60):
            master.update(statistics, random, step / 60)
        began, updates = time.process_time(), 40
        for _ in range(updates):
            master.update(statistics, random, 1.0)
            moved.add(round(master.state.rates.log_stem, 12))
        milliseconds = 1000 * (time.process_time() - began) / updates
        genes = sum((len(tree.parent) + 1) // 2 for tree in trees)
        figures = f"{milliseconds:.1f}", f"{len(moved) / updates:.0%}"
        print(tips, count, genes, min_species, max_genes, *figures, sep="\t", flush=True)


def measure_errors() -> None:
    """Against inclusion and exclusion over every set of ten species, for each class, over origins."""
    print("rates\tmin_genes\tmin_species\tmax_genes\tmean_error\tworst_class")
    for rate in (0.3, 1.0):
        for observed in map(Observed._make, FILTERS):
            random, missing = np.random.default_rng(0), np.zeros(10)
            species, scenario = (
                yule_species(10, random).tree,
                SimulateSettings(duplications=rate, losses=rate),
            )
            truth = scenario_parameters(species, missing, observed, ModelSettings(), scenario, random)
            likely = truth.class_weight > 1e-3
            multipliers = np.stack([truth.class_duplication, truth.class_loss], axis=1)[likely]
            rates = np.array([truth.duplication, truth.loss])
            fast = Observation(species, missing, observed, multipliers).chances(rates).passing
            slow = [
                passing_by_subsets(species, missing, *(rates * m[:, None]), observed) for m in multipliers
            ]
            errors = np.abs(np.log(fast @ truth.origin / (slow @ truth.origin)))
            mean = np.average(errors, weights=truth.class_weight[likely])
            print(rate, *observed, f"{mean:.1e}", f"{errors.max():.1e}", sep="\t", flush=True)


if __name__ == "__main__":
    time_updates()
    measure_errors()
