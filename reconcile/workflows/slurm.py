"""Job scripts for SLURM, sized from the study: one MPI job, or a joint phase, an array and a merge."""

import math
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from reconcile.errors import InputError
from reconcile.inputs.cost import estimate, family_seconds
from reconcile.inputs.settings import Settings, read_settings
from reconcile.inputs.study import Study
from reconcile.run import schedule
from reconcile.store.claim import check_folder, check_identity, study_identity
from reconcile.store.files import JOBS
from reconcile.workflows.check import checked_study

_AIMED_HOURS = 2.0  # of a job, when choosing its ranks
_MOST_RANKS = 512
_MOST_JOINT_RANKS = 32
_MOST_SHARDS = 1000  # SLURM's usual MaxArraySize
_MOST_IDLE_RANKS = 16  # more than this should not wait for one rank to write the tables
_SAFETY = 3.0  # times the expected time; a job that still runs out requeues itself
_SHORTEST_MINUTES, _LONGEST_MINUTES = 10, 24 * 60
_MERGE_SECONDS_A_GENE, _MERGE_SECONDS_A_PAIR = 3e-4, 2e-6

_PYTHON = f"{shlex.quote(sys.executable)} -P -m"

_JOB = """\
#!/bin/bash
{directives}

{setup}{choice}

# The launcher passes SIGUSR1 on, and the run then saves and exits with 75.
"${{launcher[@]}}" {command} &
step=$!
trap 'kill -USR1 $step' USR1
while kill -0 $step 2>/dev/null; do wait $step; done
wait $step
status=$?
if [ $status = 75 ] && [ "${{SLURM_RESTART_COUNT:-0}}" -lt 100 ]; then
    scontrol requeue "{job_id}"
fi
exit $status
"""

_MPI_CHOICE = """\
mpi=${{SLURM_MPI_TYPE:-$({python} mpi)}} || exit
launcher=(srun --mpi="$mpi" --kill-on-bad-exit --wait=0)
srun --mpi="$mpi" --ntasks=1 --nodes=1 true 2>/dev/null || launcher=(mpirun)  # where SLURM lacks that type"""

_SUBMIT = """\
#!/bin/bash
# Submits the study. Submitting again redoes only what is unfinished.
set -euo pipefail
cd "$(dirname "$0")"
submit() {{
    local job
    job=$(sbatch --parsable --kill-on-invalid-dep=yes "$@") || exit
    echo "Submitted batch job ${{job%%;*}} (${{!#}})"
    last=${{job%%;*}}
}}

{steps}
"""

_ARRAY_STEPS = """\
last=
shards=$({python} reconcile slurm --array {total} --unfinished {study})
if [ "$shards" = joint ]; then
    submit joint.sbatch
    shards=1-{total}
fi
if [ -n "$shards" ]; then
    submit ${{last:+--dependency=afterok:$last}} --array="$shards" shard.sbatch
fi
# After any outcome, so that its log names the shards that failed.
submit ${{last:+--dependency=afterany:$last}} merge.sbatch"""


class _Job(NamedTuple):
    name: str
    options: str  # of `reconcile run`
    ranks: int
    hours: float  # expected


def write_jobs(study_file: Path | str, array: int | None = None, ranks: int | None = None) -> Path:
    """Write job scripts into the study's output folder, and return the script that submits them.

    `array` is the number of shards. `ranks` overrides the size of the job that uses MPI.
    """
    if array is not None and not 1 <= array <= _MOST_SHARDS:
        raise InputError(f"--array {array}: give from 1 to {_MOST_SHARDS} shards.")
    settings = read_settings(study_file)
    check_folder(settings.output)
    study = checked_study(settings)
    check_identity(settings.output, study_identity(study))
    quoted = shlex.quote(str(Path(study_file).absolute()))
    jobs = _array_jobs(study, array, ranks) if array else _mpi_jobs(study, ranks)
    if array:
        steps = _ARRAY_STEPS.format(python=_PYTHON, total=array, study=quoted)
    else:
        steps = "submit run.sbatch" + "\nsubmit --dependency=afterok:$last merge.sbatch" * (len(jobs) - 1)

    folder = settings.output / JOBS
    folder.mkdir(parents=True, exist_ok=True)
    scripts = {f"{job.name}.sbatch": _job_script(job, study, quoted) for job in jobs}
    for name, text in {**scripts, "submit.sh": _SUBMIT.format(steps=steps)}.items():
        (folder / name).write_text(text, encoding="utf-8", errors="surrogateescape")
        (folder / name).chmod(0o755)
    return folder / "submit.sh"


def unfinished_shards(study_file: Path | str, total: int) -> list[int] | None:
    """The shards of an array that have work left, or None if the joint phase has."""
    from reconcile.run.shards import resume_after_joint, short_shards
    from reconcile.store.writer import RunStore

    settings = read_settings(study_file)
    store = RunStore(settings.output, lambda warning: print(f"Warning: {warning}", file=sys.stderr))
    resumed = resume_after_joint(store, settings)
    return resumed and short_shards(resumed[0], store, total)


def _mpi_jobs(study: Study, ranks: int | None) -> list[_Job]:
    cost, merge = estimate(study), _merge_job(study)
    ranks = ranks or _ranks_for(cost.core_hours, _MOST_RANKS, cost.longest_family_hours)
    hours = max(cost.core_hours / ranks, cost.longest_family_hours / schedule.CHAINS)
    if ranks > _MOST_IDLE_RANKS:
        return [_Job("run", "--phase sample", ranks, hours), merge]
    return [_Job("run", "", ranks, hours + merge.hours)]


def _array_jobs(study: Study, shards: int, ranks: int | None) -> list[_Job]:
    cost, settings = estimate(study), study.settings
    places = schedule.joint_families(study.families, settings.seed)
    family_hours = [family_seconds(family, settings.effort) / 3600 for family in study.families]
    search = cost.core_hours - sum(family_hours)  # for the species tree, which the joint job also does
    joint = search + sum(family_hours[place] for place in places)
    ranks = ranks or _ranks_for(8 * joint, _MOST_JOINT_RANKS, 0.0)  # every shard waits for this job
    share = max(sum(family_hours) / shards, cost.longest_family_hours)
    return [
        _Job("joint", "--phase joint", ranks, joint / ranks),
        _Job("shard", f'--shard "$SLURM_ARRAY_TASK_ID/{shards}"', 1, share),
        _merge_job(study),
    ]


def _merge_job(study: Study) -> _Job:
    seconds = sum(
        f.genes * (_MERGE_SECONDS_A_GENE + f.genes / 2 * _MERGE_SECONDS_A_PAIR) for f in study.families
    )
    return _Job("merge", "--phase merge", 1, seconds / 3600)


def _ranks_for(core_hours: float, most: int, longest_family_hours: float) -> int:
    """No more than can be kept busy while the longest family's chains run."""
    hours = max(_AIMED_HOURS, longest_family_hours / schedule.CHAINS)
    return min(max(math.ceil(core_hours / hours), 2), most)


def _minutes(job: _Job, settings: Settings) -> int:
    longest = math.ceil(settings.time_limit.total_seconds() / 60) if settings.time_limit else _LONGEST_MINUTES
    return max(min(math.ceil(60 * _SAFETY * job.hours) + _SHORTEST_MINUTES, longest), _SHORTEST_MINUTES)


def _job_script(job: _Job, study: Study, quoted_study: str) -> str:
    cluster, is_array = study.settings.slurm, job.name == "shard"
    minutes = _minutes(job, study.settings)
    directives = {
        "job-name": f"reconcile-{job.name}",
        "partition": cluster.partition,
        "account": cluster.account,
        "ntasks": job.ranks,
        "cpus-per-task": 1,
        "mem-per-cpu": f"{100 * math.ceil(max(1.5 * estimate(study).memory_bytes, 1e9) / 1e8)}M",
        "time": f"{minutes // 60}:{minutes % 60:02}:00",
        "signal": "B:USR1@180",
        "output": f"{job.name}-%a.log" if is_array else f"{job.name}.log",
        "open-mode": "append",
    }
    return _JOB.format(
        directives="".join(f"#SBATCH --{key}={value}\n" for key, value in directives.items() if value)
        + "#SBATCH --requeue",
        setup="".join(f"{line}\n" for line in cluster.setup),
        choice=_MPI_CHOICE.format(python=_PYTHON) if job.ranks > 1 else "launcher=(srun --mpi=none)",
        command=f"{_PYTHON} reconcile run {quoted_study} {job.options}".rstrip(),
        job_id="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" if is_array else "$SLURM_JOB_ID",
    )
