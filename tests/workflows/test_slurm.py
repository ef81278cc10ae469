"""Job scripts, run by a stand-in for SLURM that notes each call and runs each job at once."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from reconcile import run_study
from reconcile.inputs import cost
from reconcile.workflows.slurm import unfinished_shards, write_jobs
from tests.support.tiny_study import tables, write_study

EXAMPLES = Path(__file__).parents[2] / "slurm"
SBATCH = """
echo "sbatch $*" >> "$CALLS"
tasks=1
for word; do
    case $word in
        --array=1-*) tasks=$(seq "${word##*-}") ;;
        --array=*) tasks=$(tr , ' ' <<< "${word#*=}") ;;
        --wrap=*) job=(sh -c "${word#*=}") ;;
        -*) ;;
        *) job+=("$(realpath "$word")") ;;
    esac
done
for task in $tasks; do
    SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task "${job[@]}" >&2
done
echo "7;cluster"
"""
SRUN = """
if [ "${!#}" = true ]; then exit; fi
echo "srun $*" >> "$CALLS"
while [[ $1 = -* ]]; do shift; done
eval "$INSTEAD"
exec "$@"
"""
COMMANDS = {
    "sbatch": SBATCH,
    "srun": SRUN,
    "scontrol": 'echo "scontrol $*" >> "$CALLS"',
    "reconcile": 'echo "reconcile $*" >> "$CALLS"; exit "${STATUS:-0}"',
}


@pytest.fixture
def slurm(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in COMMANDS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(*command, **environment):
        calls = tmp_path / "calls"
        calls.write_text("")
        environment |= {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "CALLS": str(calls)}
        subprocess.run(command, env=os.environ | environment, check=True)
        return calls.read_text()

    return run


def test_an_array_redoes_only_its_unfinished_shards_in_a_folder_of_any_name(tmp_path, slurm):
    study = write_study(tmp_path / "it's a $(touch x) folder")
    submit = write_jobs(study, array=3)
    assert unfinished_shards(study, 3) is None
    run_study(study, phase="joint")
    for shard in ("1/3", "3/3"):
        run_study(study, shard=shard)
    assert re.findall(r"^sbatch .*yes (.*)", slurm(submit), re.MULTILINE) == [
        "--array=2 shard.sbatch",
        "--dependency=afterany:7 merge.sbatch",
    ]
    assert tables(study) and unfinished_shards(study, 3) == []


def test_a_job_takes_the_cluster_from_the_study_and_requeues_when_signalled(tmp_path, slurm):
    cluster = "slurm: {partition: long, account: '0123', setup: ['echo loaded >> $CALLS']}"
    submit = write_jobs(write_study(tmp_path, cluster))
    script = submit.with_name("run.sbatch").read_text()
    assert "#SBATCH --partition=long\n#SBATCH --account=0123\n#SBATCH --ntasks=2\n" in script
    signalled = "trap 'exit 75' USR1; sleep 0.2; kill -USR1 $PPID; for _ in $(seq 300); do sleep 0.1; done"
    calls = slurm(submit, INSTEAD=signalled)
    assert "loaded\nsrun --mpi=pmi" in calls and sys.executable in calls
    assert calls.endswith("scontrol requeue 7\n")
    assert "requeue" not in slurm(submit, INSTEAD="exit 1")


def test_a_large_study_gets_more_ranks_and_a_merge_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "reconcile.workflows.slurm.estimate", lambda study: cost.Estimate(400.0, 1.0, 2e9, 1e9)
    )
    submit = write_jobs(write_study(tmp_path, "time_limit: 3h"))
    script = submit.with_name("run.sbatch").read_text()
    for part in ("--ntasks=200\n", "--time=3:00:00\n", "--mem-per-cpu=3000M\n", "--phase sample"):
        assert part in script
    assert "afterok:$last merge.sbatch" in submit.read_text()


def test_the_examples(slurm):
    assert slurm("sbatch", EXAMPLES / "mpi.sbatch", EXAMPLES, STATUS="75").endswith("scontrol requeue 7\n")
    runs = re.findall(r"^reconcile run (.*)", slurm(EXAMPLES / "array.sh", "a b.yaml", "2"), re.MULTILINE)
    assert runs == [f"a b.yaml --{part}" for part in ("phase joint", "shard 1/2", "shard 2/2", "phase merge")]
