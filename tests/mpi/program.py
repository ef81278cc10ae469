"""A master's program for the tests to launch: `program.py SCENARIO`."""

import json
import operator
import os
import signal
import sys
import time

from mpi.launch import LaunchError
from mpi.team import Queue
from mpi.world import assemble


def own(rank, items):
    rank.state["items"] = items
    return rank.number


def total(rank, factor):
    return factor * sum(rank.state["items"])


def echo(rank, task):
    time.sleep(0.02)
    return task, rank.number, bytes(1_000_000)


def wait_for_stop(rank, _):
    if rank.number == 1:
        os.kill(os.getpid(), signal.SIGUSR1)
    while not rank.stopping():
        time.sleep(0.01)
    return rank.number


def fail(rank, how):
    if rank.number == 1:
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise ValueError("a worker's own fault")
    return wait_for_stop(rank, None)


def cpu(rank):
    return [time.process_time()]


def work(team):
    ranks = team.each(own, [list(range(rank, 100, team.size)) for rank in range(team.size)])
    sums = [team.sum(total, 1), team.sum(total, 2)]
    queue, results = Queue(), []
    for task in range(30):
        queue.add(task, cost=task)
    for task, (echoed, rank, payload) in team.work(echo, queue):
        results.append((task, echoed, rank, len(payload)))
        if task == 29:
            queue.add(100, cost=0)
    return {"spread": team.spread(operator.neg, range(7)), "ranks": ranks, "sums": sums, "results": results}


def stop(team):
    queue = Queue()
    for task in range(10):
        queue.add(task, cost=1)
    return {"stopped": sorted(rank for _, rank in team.work(wait_for_stop, queue)), "left": len(queue)}


def idle(team):
    before = team.sum(cpu)
    time.sleep(1.0)
    return max(map(operator.sub, team.sum(cpu), before))


def master_fails(rank):
    if rank.number == 0:
        raise OSError(28, "No space left on device")
    return wait_for_stop(rank, None)


SCENARIOS = {
    "work": work,
    "stop": stop,
    "idle": idle,
    "master": lambda team: team.sum(master_fails),
    "raises": lambda team: team.each(fail, ["raises"] * team.size),
    "killed": lambda team: team.each(fail, ["killed"] * team.size),
}

if __name__ == "__main__":
    try:
        with assemble() as team:
            print(json.dumps(SCENARIOS[sys.argv[1]](team)))
    except LaunchError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
