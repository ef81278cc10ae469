import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mpi.launch import LaunchError, launch, launched_ranks
from mpi.partition import partition

PROGRAM = [sys.executable, str(Path(__file__).with_name("program.py"))]


@pytest.fixture
def ranks(capfd):
    def run(count, scenario):
        status = launch([*PROGRAM, scenario], count, {})
        return status, *capfd.readouterr()

    return run


@pytest.mark.parametrize("count", [1, 3, 11])  # 11 ranks are two levels of the tree
def test_sums_and_tasks_are_the_same_on_any_team(ranks, count):
    status, out, _ = ranks(count, "work")
    found = json.loads(out)
    assert (status, found["ranks"], found["sums"]) == (0, list(range(count)), [4950, 9900])
    assert found["spread"] == list(range(0, -7, -1))
    tasks, echoed, owners, sizes = zip(*found["results"], strict=True)
    assert tasks == echoed and sorted(tasks) == [*range(30), 100]
    assert set(owners) == set(range(count)) and set(sizes) == {1_000_000}
    assert count > 1 or tasks == (*range(29, -1, -1), 100)


def test_a_signal_to_one_worker_stops_all_and_leaves_the_queue(ranks):
    status, out, _ = ranks(3, "stop")
    assert (status, json.loads(out)) == (0, {"stopped": [0, 1, 2], "left": 7})


def test_waiting_ranks_do_not_spin(ranks):
    assert json.loads(ranks(2, "idle")[1]) < 0.3  # CPU seconds, in a second of waiting


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [("raises", "ValueError: a worker's own fault"), ("master", "No space left"), ("killed", "")],
)
def test_a_failure_on_any_rank_ends_the_job(ranks, scenario, cause):
    status, _, errors = ranks(3, scenario)
    assert status not in (0, 75) and cause in errors


@pytest.mark.parametrize(
    ("environment", "message"),
    [({}, "each is in a world of 1"), ({"MPI4PY_LIBMPI": "no-such-library"}, "no MPI library")],
)
def test_launch_mistakes_get_a_remedy(environment, message):
    environment = {**os.environ, "SLURM_STEP_NUM_TASKS": "4", **environment}
    done = subprocess.run([*PROGRAM, "work"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_batch_job_alone_is_not_a_launch(monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "8")
    assert launched_ranks() == 1


def test_workers_without_a_launcher_get_a_remedy(monkeypatch):
    monkeypatch.setenv("MPI4PY_LIBMPI", "libmpi.so")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LaunchError, match="pip install mpich"):
        launch(["true"], 2, {})


def test_partition_balances():
    assert partition([1, 5, 2, 4], 2) == [[1, 0], [3, 2]]
