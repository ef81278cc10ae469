"""Writes a made-up store of a whole genome's size, for `commands.py` to time.

    python benchmarks/results_scale.py FOLDER [--families 25000] [--species 60]

Trees come from the simulator. A family's draws differ in where some of its genes sit, and in their lengths.
"""

import argparse
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from reconcile.genome.master import Master
from reconcile.inputs.observation import Observed
from reconcile.inputs.settings import Settings
from reconcile.model.reconciled import FamilyPosterior
from reconcile.model.simulate import simulate_trees
from reconcile.run.pairs import pair_probabilities
from reconcile.store.index import Genome, write_store
from reconcile.trees.yule import yule_species

DRAWS, DISTINCT, ROUNDS = 100, 500, 200
OBSERVED = Observed(4, 1, 2000)


def made_up_posterior(tree, random):
    genes = (len(tree.parent) + 1) // 2
    species = tree.position[:genes] >> 1
    neighbours = np.flatnonzero(species[1:] == species[:-1])
    doubtful = neighbours[random.random(len(neighbours)) < 0.2].tolist()
    draws = []
    for _ in range(DRAWS):
        parent = tree.parent.copy()
        for gene in doubtful:
            if random.random() < 0.25:
                parent[gene], parent[gene + 1] = parent[gene + 1], parent[gene]
        draws.append(tree._replace(parent=parent, length=tree.length * random.gamma(9, 1 / 9, len(parent))))
    parents = np.array([draw.parent for draw in draws]).reshape(2, DRAWS // 2, -1)
    chances = np.abs((tree.position & 1) - random.beta(0.2, 8, parents.shape)).astype(np.float32)
    orthology = [
        pair_probabilities(*chain, np.ones(DRAWS // 2)) for chain in zip(parents, chances, strict=True)
    ]
    return FamilyPosterior("", (), species, "converged", "", tuple(draws), np.array(orthology), {})


def build(folder, families, species_count):
    random = np.random.default_rng(1)
    species = yule_species(species_count, random)
    settings = Settings(species_tree=folder / "none", alignments=folder / "none", output=folder)
    master = Master(species.tree, np.zeros(species_count), OBSERVED, settings.model, random)
    parameters = master.parameters._replace(
        duplication=np.append(0.45 * species.tree.length[:-1], 0.2), loss=0.3 * species.tree.length
    )
    trees = islice(simulate_trees(species.tree, parameters, OBSERVED, 20, random), min(DISTINCT, families))
    distinct = [made_up_posterior(tree, random) for tree in trees]
    posteriors = (
        replace(
            found, name=f"F{number}", genes=tuple(f"F{number}g{gene}" for gene in range(len(found.species)))
        )
        for number, found in zip(range(families), cycle(distinct))
    )
    rounds = np.tile(np.arange(ROUNDS), 2)
    trace = {"chain": np.repeat([0, 1], ROUNDS), "round": rounds, "warmup": (rounds < 50).astype(int)}
    trace |= {name: random.normal(size=2 * ROUNDS) for name in master.trace()}
    diagnostics = {"converged": True, "reason": "", "rounds": ROUNDS, "warmup": 50, "parameters": {}}
    metadata = {"version": "made up", "warnings": [], "notes": [], "diagnostics": diagnostics}
    metadata |= {"observed": OBSERVED._asdict(), "joint_observed": OBSERVED._asdict()}
    write_store(folder, Genome(settings, species, [parameters] * DRAWS, trace, metadata), posteriors)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--families", type=int, default=25_000)
    parser.add_argument("--species", type=int, default=60)
    arguments = parser.parse_args()
    build(arguments.folder.absolute(), arguments.families, arguments.species)


if __name__ == "__main__":
    main()
