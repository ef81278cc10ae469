"""Projects a large study's efficiency on many ranks, from the costs that a smaller run measured.

    python benchmarks/ranks.py MEASURED_RESULTS LARGE_STUDY.yaml

Each large family borrows the sweeps, CPU time and stored bytes of a measured family of about its size. The
joint phase and the queue are then played through with the run's own placing. Tables are left out: they
are a job of their own.
"""

import argparse
import heapq
import math
import pickle
import time
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpi.partition import partition
from reconcile.inputs.cost import family_seconds, sweep_seconds
from reconcile.model.statistics import Statistics
from reconcile.run import schedule
from reconcile.run.finish import SPLIT_SECONDS
from reconcile.run.shards import resume_after_joint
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


def load_timed(study_file):
    """The study, and the CPU seconds of checking it that ranks can share and that they cannot."""
    shared = 0.0

    def mapper(function, items):
        nonlocal shared
        began = time.process_time()
        surveys = pickle.dumps(list(map(function, items)))
        shared = time.process_time() - began
        return pickle.loads(surveys)

    began = time.process_time()
    study = checked_study(study_file, mapper)
    return study, shared, time.process_time() - began - shared


def borrow_costs(store, measured, large):
    done = [place for place, family in enumerate(measured.families) if place in store.chains]
    sizes = np.log([measured.families[place].genes for place in done])
    joint = set(schedule.joint_families(large.families, large.settings.seed))
    random = np.random.default_rng(1)
    for place, family in enumerate(large.families):
        if not family.skip_reason:
            twin = done[random.choice(np.argsort(np.abs(sizes - math.log(family.genes)))[:3])]
            label = store.posteriors[twin].label
            seconds = label.seconds * sweep_seconds(family) / sweep_seconds(measured.families[twin])
            size = store.posteriors[twin].size + store.chains[twin].size
            size *= family.genes / measured.families[twin].genes
            sweep = schedule.CHAINS * seconds / label.sweeps
            yield Cost(family_seconds(family), seconds, sweep, size, place in joint)


def joint_seconds(costs, ranks, genome, sum_seconds):
    """With no credit for the master's updating one chain while the others sweep."""
    sweeps = [cost.sweep for cost in costs if cost.joint]
    slowest = max(sum(sweeps[item] for item in share) for share in partition(sweeps, ranks))
    sums = schedule.CHAINS * (1 + schedule.REFRESHES) * math.ceil(math.log(ranks, FAN_OUT))
    saved = 3 * sum(cost.size for cost in costs if cost.joint)  # with all of their samples
    moving = 3 * saved / BYTES_A_SECOND
    return genome.rounds * (slowest + sums * FAN_OUT * sum_seconds) + genome.update_seconds + moving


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
    store = RunStore(arguments.measured, print)
    measured, genome = resume_after_joint(store, Store.open(arguments.measured).settings)
    large, shared, serial = load_timed(arguments.large)
    costs = list(borrow_costs(store, measured, large))

    zeros = Statistics.zeros(len(genome.parameters[0].class_weight), len(large.species.names))
    message = pickle.dumps(zeros)
    adding = min(timeit.repeat(lambda: zeros.plus(pickle.loads(message)), number=1, repeat=50))
    sum_seconds = MESSAGE_SECONDS + adding + len(message) / BYTES_A_SECOND / FAN_OUT
    total = sum(cost.seconds for cost in costs)
    print(
        f"{len(costs):,} families, {total / 3600:.1f} core-hours; checking {shared:.0f} s shared and "
        f"{serial:.0f} s serial; {genome.rounds} rounds, master {genome.update_seconds:.1f} s; "
        f"statistics {len(message) / 1e3:.0f} kB"
    )
    print("ranks", "families", "check_s", "joint_s", "finish_s", "efficiency", sep="\t")
    for ranks in (64, 512):
        for chosen in ([cost for cost in costs if cost.seconds <= total / ranks], costs):
            parts = (
                START_SECONDS + serial + shared / ranks,
                joint_seconds(chosen, ranks, genome, sum_seconds),
                finish_seconds(chosen, ranks, genome.rounds),
            )
            alone = START_SECONDS + serial + shared + genome.update_seconds + sum(c.seconds for c in chosen)
            seconds = (f"{part:.0f}" for part in parts)
            print(ranks, len(chosen), *seconds, f"{alone / ranks / sum(parts):.0%}", sep="\t")


if __name__ == "__main__":
    main()
