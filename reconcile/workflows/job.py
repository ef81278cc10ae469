"""One job of a run, as its master sees it: check, claim the folder, sample, and write the results."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

from mpi.stop import SIGNALS, Stop, handling
from mpi.world import assemble
from reconcile.compiled import announcing
from reconcile.errors import InputError, Stopped
from reconcile.inputs.problems import counted
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import Study
from reconcile.run.driver import Driver
from reconcile.run.genome import GenomeRun
from reconcile.run.progress import Progress
from reconcile.store.claim import check_folder, claim, settings_identity, study_identity
from reconcile.store.progress import clock_time
from reconcile.store.writer import RunStore, Shard
from reconcile.workflows.check import checked_study


def run_job(
    study_file: Path, phase: str, share: tuple[int, int] | None, stop: Stop, began: float, bar: bool
) -> None:
    shard = share and Shard(*share)
    with assemble(stop, InputError) as team:
        settings = read_settings(study_file)
        folder = settings.output
        if settings.time_limit:
            stop.deadline = time.monotonic() - (time.time() - began) + _working_seconds(settings.time_limit)
        check_folder(folder)
        given = None if shard else checked_study(settings, team.spread)
        identity = study_identity(given) if given else settings_identity(settings)
        first = not shard and phase != "merge"
        with (
            claim(folder, identity, shard.number if shard else 0, create=first),
            Progress(folder, team.size, shard, bar) as progress,
            announcing(lambda: progress.say("Compiling, for a minute or so. Later runs start at once.")),
        ):
            driver = Driver(team, RunStore(folder, progress.warn, shard), progress)
            if given and first:
                _introduce(given, team.size, progress)
                study, genome = driver.joint(given)
            else:
                study, genome = driver.after_joint(settings)
            samples = phase in ("all", "sample") and len(driver.store.posteriors) < len(study.families)
            if samples:
                driver.finish(study, genome, shard)
            team.dismiss()
            if shard or phase in ("joint", "sample"):
                progress.say(f"{'This shard' if shard else f'The {phase} phase'} is done.")
                return
            # A job that sampled nothing ignores its time limit here, or none might ever end.
            with _interruptible(stop, by_deadline=samples):
                tally = _write(driver, study, genome)
            progress.say(f"Done in {clock_time(time.time() - began)}: {tally}. Results are in {folder}")


def _introduce(study: Study, ranks: int, progress: Progress) -> None:
    families = counted(len(study.families), "family", "families")
    progress.say(f"{families} of {len(study.species.tips)} species, on {counted(ranks, 'rank')}.")
    for note in study.notes:
        progress.say(note)
    for warning in study.warnings:
        progress.warn(warning)


def _write(driver: Driver, study: Study, genome: GenomeRun) -> str:
    """Write every result, and return a tally of the families."""
    from reconcile.results.write import write_results

    driver.progress.begin("Writing the results")
    statuses = Counter(driver.merge(study, genome))
    for check in write_results(study.settings.output)["checks"]:
        if not check["passed"]:
            driver.progress.warn(check["message"])
    return ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))


def _working_seconds(limit: timedelta) -> float:
    """What is left of a time limit, after a margin for reaching a safe point and saving."""
    seconds = limit.total_seconds()
    return seconds - min(max(seconds / 10, 1.5), 300.0)


@contextmanager
def _interruptible(stop: Stop, by_deadline: bool) -> Iterator[None]:
    """Stop at once, since there is nothing left to save."""

    def leave(*_: object) -> NoReturn:
        raise Stopped("Sampling is done, and the results are still to be written.")

    if by_deadline and stop.wanted:
        leave()
    left = stop.deadline - time.monotonic()
    timed = by_deadline and left < 1e9 and threading.current_thread() is threading.main_thread()
    with handling(leave, (*SIGNALS, signal.SIGALRM) if timed else SIGNALS):
        try:
            if timed:
                signal.setitimer(signal.ITIMER_REAL, max(left, 0.01))
            yield
        finally:
            if timed:
                signal.setitimer(signal.ITIMER_REAL, 0)
