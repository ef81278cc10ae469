"""The time and memory of a command, for the benchmarks beside this file."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from reconcile.inputs.settings import read_settings

RECONCILE = (sys.executable, "-m", "reconcile")
PYTHON = (sys.executable, "-c")


class Cost(NamedTuple):
    cpu: float  # user and system seconds, of all its processes
    wall: float
    megabytes: float  # of its largest process, but never less than this script's own
    messages: str

    def __str__(self):
        return f"{self.cpu:.2f} CPU s\t{self.wall:.2f} s\t{self.megabytes:.0f} MB"


def measure(*command, output=os.devnull, folder=None, **environment):
    """Run a command in `folder`, with its standard output to `output`. Its failure ends the benchmark."""
    with tempfile.TemporaryFile("w+") as log, Path(output).open("w") as out:
        began = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=log,
            cwd=folder,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - began
        log.seek(0)
        messages = log.read()
    if status:
        where = "" if output == os.devnull else f"\nIts output is in {output}."
        sys.exit(f"{messages}\nFailed: {' '.join(map(str, command))}{where}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, messages)


def copy_study(study, folder, **changes):
    """A study file in `folder` with the same inputs, so that the study's own results are left alone."""
    settings = read_settings(study).model_dump(mode="json", exclude_unset=True)
    copy = Path(folder) / "study.yaml"
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(yaml.safe_dump(settings | {"output": "results"} | changes))
    return copy
