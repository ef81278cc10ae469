"""Projects a large study's efficiency on many ranks, from the costs that a smaller run measured.

    python benchmarks/ranks.py MEASURED_RESULTS LARGE_RESULTS

The large run, which may be from trees, gives only its species and its families' sizes. Each family borrows
the sweeps, and the costs per gene, of a measured one of about its size; one that is larger than any runs to
the cap. The joint phase and the queue are then played through with the run's own placing. Tables are left
out: they are a job of their own.
"""

import argparse
import heapq
import math
import pickle
import time
import timeit
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpi.partition import partition
from reconcile.inputs.cost import family_seconds
from reconcile.model.statistics import Statistics
from reconcile.run import schedule
from reconcile.run.finish import SPLIT_SECONDS
from reconcile.store.files import JOURNAL, STORE
from reconcile.store.journal import scan
from reconcile.store.reader import Store
from reconcile.store.writer import RunStore
from reconcile.workflows.check import checked_study

# Assumed, not measured.
START_SECONDS = 5.0
BYTES_A_SECOND = 500e6  # through the master, over the network or to disk
MESSAGE_SECONDS = 2e-4
TASK_WAIT_SECONDS = 2e-3  # from a rank's result to its next task, while the master is free
FAN_OUT, WORKING_MASTER = 8, 64  # as in mpi/


class Cost(NamedTuple):
    priority: float
    seconds: float
    sweep: float  # seconds, of both chains
    size: float  # bytes
    joint: bool


def load_timed(settings):
    """The study, and the CPU seconds of checking it that ranks can share and that they cannot."""
    shared = 0.0

    def mapper(function, items):
        nonlocal shared
        began = time.process_time()
        surveys = pickle.dumps(list(map(function, items)))
        shared = time.process_time() - began
        return pickle.loads(surveys)

    began = time.process_time()
    study = checked_study(settings, mapper)
    return study, shared, time.process_time() - began - shared


def borrow_costs(folder, measured, sizes):
    records = [record for path in (folder / STORE).glob(f"*{JOURNAL}") for record in scan(path, verify=False)]
    labels = {record.label.family: record.label for record in records if record.label.sweeps}
    stored = Counter()
    for record in records:
        stored[record.label.family] += record.size
    places = np.array(list(labels))
    known = np.array([measured.families[place].genes for place in places])
    random = np.random.default_rng(1)
    nearest = {genes: places[np.argsort(np.abs(np.log(known / genes)))[:10]] for genes in set(sizes)}
    families, costs = [], []
    for number, genes in enumerate(sizes):
        place = nearest[genes][random.integers(len(nearest[genes]))]
        twin, label = measured.families[place], labels[place]
        scale = genes / twin.genes
        families.append(replace(twin, name=str(number), genes=genes, residues=twin.residues * scale))
        sweep = schedule.CHAINS * scale * label.seconds / label.sweeps
        sweeps = (
            label.sweeps / schedule.CHAINS
            if genes <= known.max()
            else schedule.most_sweeps(families[-1], 1.0)
        )
        costs.append(Cost(family_seconds(families[-1]), sweeps * sweep, sweep, scale * stored[place], False))
    for place in schedule.joint_families(families, 1):
        costs[place] = costs[place]._replace(joint=True)
    return costs


def joint_seconds(costs, ranks, rounds, master, sum_seconds):
    """Both chains' statistics travel together. No credit is taken for updating the chains at once."""
    sweeps = [cost.sweep for cost in costs if cost.joint]
    slowest = max(sum(sweeps[item] for item in share) for share in partition(sweeps, ranks))
    sums = schedule.CHAINS * (1 + schedule.REFRESHES) * math.ceil(math.log(ranks, FAN_OUT))
    saved = 3 * sum(cost.size for cost in costs if cost.joint)  # with all of their samples
    moving = 3 * saved / BYTES_A_SECOND
    return rounds * (slowest + sums * FAN_OUT * sum_seconds) + master + moving


def finish_seconds(costs, ranks, rounds):
    """Ranks take tasks from one master, which serves one at a time."""
    tasks = []
    for cost in sorted(costs, reverse=True):
        left = max(cost.seconds - cost.joint * rounds * cost.sweep, 0.0)
        # Checks are a fifth of the run apart, and only legs beyond a threshold are split.
        whole = min(left, SPLIT_SECONDS / (1 - 1 / schedule.CHECK_GROWTH)) if ranks > 1 else left
        apart = (left - whole) / schedule.CHAINS
        tasks += [(whole + apart, cost.size), *([(apart, 10 * cost.size)] if apart else [])]
    free, master = [0.0] * (ranks - (ranks > WORKING_MASTER)), 0.0
    for seconds, size in tasks:
        master = max(master, free[0]) + 2 * MESSAGE_SECONDS + 2 * size / BYTES_A_SECOND
        heapq.heapreplace(free, master + TASK_WAIT_SECONDS + seconds)
    return max(free)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measured", type=Path)
    parser.add_argument("large", type=Path)
    arguments = parser.parse_args()
    store, large = Store.open(arguments.measured), RunStore(arguments.large, print).load("study")
    checked_study(store.settings)  # so that imports are not timed
    measured, *checking = load_timed(store.settings)
    sizes = [family.genes for family in large.families if not family.skip_reason]
    costs = borrow_costs(arguments.measured, measured, sizes)
    shared, serial = np.array(checking) * sum(sizes) / sum(family.genes for family in measured.families)
    rounds = store.metadata["diagnostics"]["rounds"]
    master = store.metadata["timings"]["master_seconds"] * len(large.species.tips) / len(store.species.tips)

    zeros = Statistics.zeros(len(store.global_draws[0].class_weight), len(large.species.names))
    message = pickle.dumps(zeros)
    adding = min(timeit.repeat(lambda: zeros.plus(pickle.loads(message)), number=1, repeat=50))
    sum_seconds = MESSAGE_SECONDS + adding + len(message) / BYTES_A_SECOND / FAN_OUT
    total = sum(cost.seconds for cost in costs)
    print(
        f"{len(costs):,} families, {total / 3600:.1f} core-hours; checking {shared:.0f} s shared and "
        f"{serial:.0f} s serial; {rounds} rounds, master {master:.1f} s; "
        f"statistics {len(message) / 1e3:.0f} kB"
    )
    print("ranks", "families", "check_s", "joint_s", "finish_s", "efficiency", sep="\t")
    for ranks in (64, 512):
        for chosen in ([cost for cost in costs if cost.seconds <= total / ranks], costs):
            parts = (
                START_SECONDS + serial + shared / ranks,
                joint_seconds(chosen, ranks, rounds, master, sum_seconds),
                finish_seconds(chosen, ranks, rounds),
            )
            alone = START_SECONDS + serial + shared + master + sum(c.seconds for c in chosen)
            seconds = (f"{part:.0f}" for part in parts)
            print(ranks, len(chosen), *seconds, f"{alone / ranks / sum(parts):.0%}", sep="\t")


if __name__ == "__main__":
    main()
