"""Joining the ranks that a launcher started, and leaving together: in order, or by abort."""

import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

from mpi.launch import LaunchError, choose_library, launched_ranks
from mpi.link import Link
from mpi.stop import SIGNALS, STOPPED, Stop, handling
from mpi.team import Team
from mpi.worker import MASTER, serve


@contextmanager
def assemble(stop: Stop | None = None, usage_error: type[Exception] = LaunchError) -> Iterator[Team]:
    """Give the master its team. Every other rank serves it, and then ends its process.

    An error on any rank ends them all: one that simply left would keep the others waiting for ever.
    The status is then 1, or 2 and no traceback for a `usage_error`.
    """
    stop = stop or Stop()
    with handling(stop.on_signal), threadpool_limits(1):  # ranks are the parallelism
        link = Link(_world())
        if link.rank != MASTER:
            _serve_and_exit(link, stop, usage_error)
        team = Team(link, stop)
        try:
            yield team
        except BaseException as error:
            if not team.idle:
                _abort(link, error, usage_error)
            team.dismiss()
            if link.world:
                time.sleep(1.0)  # or `srun -K` kills the workers as they leave, and reports their status
            raise
        team.dismiss()


def _world() -> Any:
    expected = launched_ranks()
    if expected == 1:
        return None
    choose_library()
    import mpi4py

    mpi4py.rc.thread_level = "funneled"
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise LaunchError(
            f"Started as {expected} ranks, but no MPI library could be loaded "
            f"({str(error).splitlines()[0]}). Load your cluster's MPI module, or `pip install mpich`."
        ) from error
    if (found := MPI.COMM_WORLD.Get_size()) != expected:
        raise LaunchError(
            f"Started as {expected} copies, but each is in a world of {found}: the launcher does not match "
            f"the MPI library ({MPI.get_vendor()[0]}). Use that library's own `mpiexec`, or "
            "`srun --mpi=pmi2` for MPICH and `srun --mpi=pmix` for Open MPI. On one machine, "
            "`--workers N` chooses for you."
        )
    return MPI.COMM_WORLD


def _serve_and_exit(link: Link, stop: Stop, usage_error: type[Exception]) -> NoReturn:
    for number in SIGNALS:  # the master alone speaks to the user
        signal.signal(number, lambda *_: stop.request())
    try:
        serve(link, stop)
    except BaseException as error:
        _abort(link, error, usage_error)
    sys.exit(0)  # so that the job's status is the master's


def _abort(link: Link, error: BaseException, usage_error: type[Exception]) -> NoReturn:
    status = STOPPED if isinstance(error, KeyboardInterrupt) else 2 if isinstance(error, usage_error) else 1
    with suppress(OSError):  # standard error may be on the disk that is full
        if status == 1 and not isinstance(error, OSError):
            traceback.print_exception(error)
        cause = "".join(traceback.format_exception_only(error)).strip()
        print(f"Error on rank {link.rank} ({os.uname().nodename}): {cause}", file=sys.stderr, flush=True)
    time.sleep(0.3)  # launchers drop what they have not yet passed on
    link.world.Abort(status)
    os._exit(status)
