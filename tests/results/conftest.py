"""Stores of made-up posteriors, in which every kind of disagreement between draws occurs."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from reconcile.inputs.settings import Settings
from reconcile.model.parameters import TRAITS, Parameters
from reconcile.model.reconciled import CERTAIN, FamilyPosterior, Reconciled
from reconcile.results.write import write_results
from reconcile.store.index import Genome, write_store
from reconcile.trees.species import Species, species_tree

DRAWS = 40
TREE = species_tree([5, 5, 6, 7, 7, 6, 8, 8, -1], [1, 1, 2, 1.5, 1.5, 1, 1, 1.5, 0])  # (((A,B),C),(D,E))
PLAIN = ("A", "B", "C", "D", "E", "AB", "ABC", "DE", "root")
HOSTILE = ("=1+1", "<script>alert(1)</script>", "it's", '"q" [x]', "a:b;(c) $x$", "é&", "@x", "]]>", "-->")


def random_tree(tips, random, shape_seed):
    """Join near genes first, with some nodes raised above where parsimony would put them."""
    shape = np.random.default_rng(shape_seed)
    position, parent = [2 * int(tip) + 1 for tip in tips], [-1] * (2 * len(tips) - 1)
    roots = list(range(len(tips)))
    while len(roots) > 1:
        pairs = list(combinations(roots, 2))
        meets = np.array([TREE.common_ancestor[position[a] >> 1, position[b] >> 1] for a, b in pairs])
        pick = int(
            np.argmax(TREE.depth[meets] + 3 * shape.random(len(pairs)) + 0.3 * random.random(len(pairs)))
        )
        (a, b), branch = pairs[pick], int(meets[pick])
        place = 2 * branch + (branch not in (position[a] >> 1, position[b] >> 1))
        if random.random() < 0.1:
            place = 2 * branch if place & 1 or branch == 8 else 2 * int(TREE.parent[branch])
        parent[a] = parent[b] = len(position)
        roots = [node for node in roots if node not in (a, b)] + [len(position)]
        position.append(place)
    origin = position[-1] >> 1 if random.random() < 0.6 else 8
    # Inner nodes come in no particular order.
    number = np.concatenate([np.arange(len(tips)), len(tips) + random.permutation(len(tips) - 1), [-1]])
    order = np.argsort(number[:-1])
    length = np.where(np.array(parent) < 0, 0, random.exponential(0.1, len(parent))).astype(np.float32)
    parent, position = number[parent][order].astype(np.int32), np.array(position, np.int32)[order]
    return Reconciled(parent, length[order], position, origin, int(random.integers(2)), np.zeros(2))


def clades_of(tree):
    clades = [set() for _ in tree.parent]
    for gene in range((len(tree.parent) + 1) // 2):
        node = gene
        while node >= 0:
            clades[node].add(gene)
            node = tree.parent[node]
    return [frozenset(clade) for clade in clades]


def orthology_of(tree):
    clades = clades_of(tree)
    return [
        tree.position[min((len(clade), node) for node, clade in enumerate(clades) if {a, b} <= clade)[1]] & 1
        for a, b in combinations(range((len(clades) + 1) // 2), 2)
    ]


def random_family(name, tips, random, status="converged", prefix=""):
    seed = random.integers(1 << 30)
    seeds = [seed + (status == "unconverged" and draw >= DRAWS // 2) for draw in range(DRAWS)]
    draws = tuple(random_tree(tips, random, seed) for seed in seeds)
    orthology = np.array([orthology_of(tree) for tree in draws]).reshape(2, DRAWS // 2, -1).mean(axis=1)
    genes = tuple(f"{prefix}{name}_g{gene}" for gene in range(len(tips)))
    levels = np.rint(orthology * CERTAIN).astype(np.uint16)
    return FamilyPosterior(name, genes, np.array(tips, np.int32), status, "", draws, levels, {"sweeps": 200})


def make_results(folder, names=PLAIN, prefixes=("",), sizes=(1, 2, 3, 5, 7, 9, 12, 14)):
    random = np.random.default_rng(1)
    tips = [random.integers(5, size=size) for size in sizes] + [range(5)] * 3 * bool(sizes)
    families = [
        random_family(
            f"{prefixes[index % len(prefixes)]}F{index}",
            own,
            random,
            "unconverged" if index == 5 else "converged",
        )
        for index, own in enumerate(tips)
    ]
    nothing = np.zeros(0, np.int32), "skipped", "rows of 3 and 4 sites", (), np.zeros((0, 0), np.uint16), {}
    families.append(FamilyPosterior(f"{prefixes[0]}ragged", (), *nothing))
    draws = [
        Parameters(
            duplication=np.append(TREE.length[:-1] * random.uniform(0.1, 0.3), 0.5),
            loss=TREE.length * random.uniform(0.3, 0.5),
            missing=np.zeros(5),
            origin=np.full(9, 1 / 9),
            class_duplication=np.array([0.5, 2.0]),
            class_loss=np.array([1.0, 3.0]),
            class_weight=np.array([0.75, 0.25]),
            class_log_pass=np.log([0.8, 0.4]),
            clock_length=np.full(9, 0.1),
            clock_shape=5.0,
            clock_weight=0.9,
            free_length=0.1,
            trait_mean=np.zeros(TRAITS),
            trait_sd=np.ones(TRAITS),
        )
        for _ in range(DRAWS)
    ]
    trace = {
        "chain": np.repeat([0, 1], 30),
        "round": np.tile(np.arange(30), 2),
        "warmup": np.tile(np.arange(30) < 10, 2).astype(int),
        "duplication_rate": random.uniform(0.1, 0.3, 60),
    }
    settings = Settings(species_tree=Path("/species.nwk"), alignments=Path("/alignments"), output=folder)
    metadata = {
        "version": "0.1.0",
        "checksums": {},
        "observed": {"min_genes": 1, "min_species": 1, "max_genes": 100},
        "joint_observed": {"min_genes": 1, "min_species": 1, "max_genes": 100},
        "warnings": [f"{prefixes[0]} looks odd"],
        "notes": [],
        "diagnostics": {
            "converged": True,
            "reason": "",
            "rounds": 30,
            "warmup": 10,
            "joint_families": len(families),
            "parameters": {"duplication_rate": {"rhat": 1.0, "ess": 40.0}},
        },
    }
    write_store(folder, Genome(settings, Species(TREE, names), draws, trace, metadata), families)
    write_results(folder)
    return folder


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return make_results(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="session")
def hostile_folder(tmp_path_factory):
    return make_results(tmp_path_factory.mktemp("hostile"), HOSTILE, HOSTILE)


@pytest.fixture(scope="session")
def results(folder):
    from reconcile import Results

    return Results(folder)


@pytest.fixture(scope="session")
def families(results):
    return [results.family(found.name) for found in results.store.families() if found.status != "skipped"]


@pytest.fixture(scope="session")
def clades():
    return clades_of


@pytest.fixture(scope="session")
def make():
    return make_results


@pytest.fixture(scope="session")
def read():
    import csv

    def rows(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return rows
