"""Starting ranks, and telling whether a launcher has started this process."""

import ctypes
import importlib.metadata
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from mpi.stop import STOPPED, handling

_OPEN_MPI_LIBRARY = "libmpi.so.40" if sys.platform == "linux" else "libmpi.40.dylib"
_SET_PARENT_DEATH_SIGNAL = 1  # Linux's PR_SET_PDEATHSIG

# Open MPI's defaults refuse more ranks than cores and a container's root user, and pin two runs to the
# same cores. MPICH ignores these.
_OPEN_MPI_SETTINGS = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_orte_execute_quiet": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


class LaunchError(Exception):
    """Ranks cannot be started or joined. The message gives the remedy."""


def launched_ranks() -> int:
    """How many copies of this process a launcher started. SLURM_NTASKS is no guide: any batch job has it."""
    names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]
    if "SLURM_PTY_PORT" not in os.environ:  # an interactive shell is one task of its step
        names.append("SLURM_STEP_NUM_TASKS")
    return next((int(os.environ[name]) for name in names if name in os.environ), 1)


def wheel_launcher() -> str | None:
    """The `mpiexec` of the `mpich` wheel, whose library mpi4py takes over any other unless it is told."""
    try:
        files = importlib.metadata.files("mpich") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    found = (os.path.normpath(str(file.locate())) for file in files if file.name == "mpiexec")
    return None if "MPI4PY_LIBMPI" in os.environ else next(found, None)


def choose_library() -> None:
    """Under Open MPI's launcher or PMIx the wheel's library would abort, so take Open MPI's."""
    if "PMIX_RANK" in os.environ and "PMI_SIZE" not in os.environ and wheel_launcher():
        os.environ["MPI4PY_LIBMPI"] = _OPEN_MPI_LIBRARY


def launch(command: Sequence[str], ranks: int, environment: Mapping[str, str]) -> int:
    """Run a command as MPI ranks, and return its exit status. Signals to stop are passed on as SIGUSR1."""
    launcher = wheel_launcher() or shutil.which("mpiexec") or shutil.which("mpirun")
    if launcher is None:
        raise LaunchError(
            f"{ranks} workers need MPI, and there is no `mpiexec` on the PATH. "
            "Run `pip install mpich`, or load your cluster's MPI module."
        )
    signals: list[int] = []
    with handling(lambda number, _: signals.append(number)):
        process = subprocess.Popen(
            [launcher, "-n", str(ranks), *command],
            env={**_OPEN_MPI_SETTINGS, **os.environ, **environment},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # on Ctrl-C, a launcher kills its ranks before they have saved
            preexec_fn=_dying_with_parent() if sys.platform == "linux" else None,
        )
        passed_on = False
        while True:
            try:
                status = process.wait(0.1)
            except subprocess.TimeoutExpired:
                if signals.count(signal.SIGINT) > 1:
                    process.terminate()
                elif signals and not passed_on:
                    process.send_signal(signal.SIGUSR1)
                    passed_on = True
            else:
                # Ranks that had only just started die of the signal, with nothing to save.
                return STOPPED if signals and status not in (0, 1, 2) else status


def _dying_with_parent() -> Callable[[], None]:
    """A call for the new process to make. Without it a killed run's ranks would go on, and hold its lock."""
    return partial(ctypes.CDLL(None).prctl, _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
