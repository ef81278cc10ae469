"""Whole runs: the same tables however the work is shared out or interrupted."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from mpi.launch import launch
from reconcile import InputError, Stopped, run_study
from reconcile.run import finish, joint, schedule
from reconcile.run.walk import Walk
from reconcile.store import journal
from reconcile.store.reader import Store
from reconcile.workflows.status import run_status
from tests.support.tiny_study import COMMAND, FAMILIES, tables, write_study


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("finished"))
    run_study(study)
    return study


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.parent, tmp_path / "moved") / "study.yaml"


@pytest.fixture
def sweeps(monkeypatch):
    """Counts this process's sweeps, and calls `action` before each."""

    class Counter:
        count, action = 0, staticmethod(lambda count: None)

    sweep = Walk.sweep

    def counted(*arguments):
        Counter.count += 1
        Counter.action(Counter.count)
        sweep(*arguments)

    monkeypatch.setattr(Walk, "sweep", counted)
    return Counter


def test_a_run_stores_every_family_with_a_draw_for_each_global_one(finished):
    store = Store.open(finished.parent / "results")
    assert len(store.global_draws) == 100
    for family in store.families():
        if family.name == "ragged":
            assert family.status == "skipped" and family.reason and len(family.species) > 0
        else:
            genes = len(FAMILIES[family.name])
            assert len(family.draws) == 100 and family.orthology.shape == (2, genes * (genes - 1) // 2)
            assert family.status == "converged" or "sweeps" in family.reason
    assert [row["state"] for row in run_status(store.folder)] == ["done"]
    assert "Done in" in (store.folder / "run.log").read_text()


def test_ranks_give_the_same_tables(finished, study):
    run_study(study, workers=2)
    assert tables(study) == tables(finished)


def test_giants_outside_the_joint_phase_give_the_same_tables_with_their_chains_apart(tmp_path, monkeypatch):
    alone, apart = write_study(tmp_path / "alone"), write_study(tmp_path / "apart")
    monkeypatch.setattr(schedule, "GIANT", 7)
    run_study(alone)
    metadata = Store.open(alone.parent / "results").metadata
    assert (metadata["diagnostics"]["joint_families"], metadata["joint_observed"]["max_genes"]) == (4, 7)
    run_study(apart, phase="joint")
    code = (
        "import sys; from reconcile.run import finish, schedule; from reconcile import run_study\n"
        "schedule.GIANT, finish.SPLIT_SECONDS, finish.CHECKPOINT_SECONDS = 7, 1e-4, 0.005\n"
        "run_study(sys.argv[1])"
    )
    assert launch([sys.executable, "-c", code, str(apart)], 2, {}) == 0
    assert tables(apart) == tables(alone)


def test_shards_give_the_same_tables_and_a_merge_names_those_missing(finished, study):
    with pytest.raises(InputError, match="--phase joint"):
        run_study(study, shard="1/3")
    run_study(study, phase="joint")
    run_study(study, shard="3/3")
    with pytest.raises(InputError, match="shard 1, shard 2, of 3"):
        run_study(study, phase="merge")
    assert not list(study.parent.glob("results/*.tsv"))
    for shard in ("1/3", "2/3"):
        run_study(study, shard=shard)
    run_study(study, phase="merge")
    assert tables(study) == tables(finished)


def test_signals_stop_a_run_in_either_phase_and_nothing_is_redone(finished, study, sweeps):
    total = 2 * sum(
        f.diagnostics.get("sweeps", 0) for f in Store.open(finished.parent / "results").families()
    )
    stops = {100: signal.SIGUSR1, 700: signal.SIGINT, total - 5: signal.SIGTERM}

    def interrupt(count):
        if count in stops:
            os.kill(os.getpid(), stops[count])
            time.sleep(0.05)

    sweeps.action = interrupt
    for message in ("joint phase", "joint phase", "families are done"):
        with pytest.raises(Stopped, match=message):
            run_study(study)
        assert run_status(study.parent / "results")[0]["state"] == "stopped"
    with pytest.raises(InputError, match="has not finished"):
        Store.open(study.parent / "results")
    run_study(study)
    assert (sweeps.count, tables(study)) == (total, tables(finished))


def test_a_time_limit_stops_a_run_but_each_gets_somewhere(tmp_path):
    study = write_study(tmp_path, "time_limit: 1s")
    for round_ in (1, 2):
        with pytest.raises(Stopped, match=f"round {round_}"):
            run_study(study)


def test_a_crash_and_a_full_disk_lose_only_the_work_since_a_checkpoint(finished, study, sweeps, monkeypatch):
    def crash(count):
        if count == 65:
            raise ZeroDivisionError

    def fill_disk(file, label, payload):
        file.write(b"\x01 half of a record")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sweeps.action = crash
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError, match="in family"):
        patch.setattr(joint, "CHECKPOINT_SECONDS", 0.0)
        run_study(study)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*\.journal"):
        patch.setattr(journal, "write_record", fill_disk)
        run_study(study)
    assert run_status(study.parent / "results")[0]["state"] == "failed"
    monkeypatch.setattr(finish, "CHECKPOINT_SECONDS", 0.0)  # a checkpoint after every sweep
    run_study(study)
    log = (study.parent / "results/run.log").read_text()
    assert "from round 6" in log and "truncated" in log
    assert tables(study) == tables(finished)


def test_a_truncated_checkpoint_is_detected_and_redone(finished, copy, capfd):
    checkpoint = copy.parent / "results/store/joint.checkpoint"
    os.truncate(checkpoint, checkpoint.stat().st_size - 1)
    run_study(copy)
    assert "joint.checkpoint is truncated" in capfd.readouterr().err
    assert tables(copy) == tables(finished)


def test_a_finished_run_is_not_sampled_again_even_after_a_move(finished, copy, sweeps):
    run_study(copy)
    assert tables(copy) == tables(finished)
    run_study(write_study(copy.parent, "fdr: 0.001", "effort: 0.1"))
    assert sweeps.count == 0 and tables(copy)["orthologs.tsv"] != tables(finished)["orthologs.tsv"]


def test_a_larger_effort_extends_a_finished_run(copy, sweeps):
    def lengths():
        families = Store.open(copy.parent / "results").families()
        return np.array([family.diagnostics["sweeps"] for family in families if family.draws])

    before = lengths()
    sweeps.action = lambda count: count == 50 and os.kill(os.getpid(), signal.SIGUSR1)
    with pytest.raises(Stopped):
        run_study(write_study(copy.parent, "effort: 0.6"))
    assert (lengths() == before).all()  # the earlier results can still be read
    run_study(copy)
    assert (lengths() > before).all() and sweeps.count == 2 * (lengths() - before).sum()
    assert len(list(copy.parent.glob("results/store/*.journal"))) == 1


@pytest.mark.parametrize(
    ("setting", "families", "message"),
    [
        ("seed: 2", {}, "seed changed from 1 to 2"),
        ("model: {clock: false}", {}, "model.clock changed from true to false"),
        ("seed: 1", {"lost": "ABCD"}, "families changed: lost"),
        ("seed: 1", {"new": "ABCD"}, "families added: new"),
        ("exclude: pair", {}, "families removed: pair"),
    ],
)
def test_another_study_is_refused_by_name_and_overwrites_nothing(finished, copy, setting, families, message):
    with pytest.raises(InputError, match=message):
        run_study(write_study(copy.parent, setting, families=FAMILIES | families))
    assert tables(copy) == tables(finished)


def test_a_folder_of_other_files_is_refused(study):
    (study.parent / "results").mkdir()
    (study.parent / "results/orthologs.tsv").write_text("someone's work")
    with pytest.raises(InputError, match=r"orthologs\.tsv"):
        run_study(study)
    assert os.listdir(study.parent / "results") == ["orthologs.tsv"]  # noqa: PTH208


def start(study, *options):
    """Start the command, and return once it has claimed the folder."""
    process = subprocess.Popen([*COMMAND, "run", study, *options], stderr=subprocess.PIPE, text=True)
    assert "families of 4 species" in process.stderr.readline()
    return process


def test_a_live_run_keeps_its_folder_and_a_killed_one_does_not(finished, study):
    process = start(study)
    process.send_signal(signal.SIGSTOP)
    try:
        assert run_status(study.parent / "results")[0]["state"] == "running"
        with pytest.raises(InputError, match="another run"):
            run_study(study)
    finally:
        process.kill()
        process.communicate()
    assert run_status(study.parent / "results")[0]["state"] == "died"
    run_study(study)
    assert tables(study) == tables(finished)


def test_ctrl_c_stops_workers_cleanly(finished, tmp_path):
    process = start(write_study(tmp_path, "effort: 100"), "--workers", "2")
    process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 75 and "saved at round" in errors and "Traceback" not in errors


@pytest.mark.validation
def test_twenty_kills_at_random_moments_change_nothing(finished, study, monkeypatch):
    def run_until_killed(cpu_seconds):
        """In a fork, which starts at once, so that the kill lands in the work."""
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGPROF, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
                signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
                run_study(study)
                os._exit(0)
            finally:
                os._exit(1)
        _, status, usage = os.wait4(child, 0)
        assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL)
        return bool(status), usage.ru_utime + usage.ru_stime

    monkeypatch.setattr(joint, "CHECKPOINT_SECONDS", 0.02)
    monkeypatch.setattr(finish, "CHECKPOINT_SECONDS", 0.005)
    moments, kills, stages = random.Random(1), 0, set()
    whole = run_until_killed(1000)[1]
    while kills < 20 or len(stages) < 3:
        shutil.rmtree(study.parent / "results")
        while run_until_killed(moments.uniform(0.01, whole / 3))[0]:
            kills += 1
            stages |= {path.suffix for path in study.parent.glob("results/**/*")} & {
                ".checkpoint",
                ".journal",
                ".npz",
            }
        assert tables(study) == tables(finished)
