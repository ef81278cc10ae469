"""Times a study on one rank and on two: `python benchmarks/speedup.py STUDY.yaml`.

It needs two idle cores. The study's own `output` folder is left alone.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from reconcile.inputs.settings import read_settings


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_run(settings, workers):
    """The wall time of the whole command, and its tables."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder) / "study.yaml"
        study.write_text(yaml.safe_dump(settings | {"output": "results"}))
        command = [sys.executable, "-m", "reconcile", "run", study, "--workers", str(workers)]
        began, cpu = time.monotonic(), cpu_seconds()
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        wall = time.monotonic() - began
        if done.returncode or "Compiling" in done.stderr:
            sys.exit(f"{done.stderr}\nThat run failed or compiled, so its time says nothing. Try again.")
        print(f"--workers {workers}: {wall:.1f} s, {cpu_seconds() - cpu:.1f} CPU s", flush=True)
        return wall, {path.name: path.read_bytes() for path in Path(folder).glob("results/*.tsv")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    settings = read_settings(parser.parse_args().study).model_dump(mode="json", exclude_unset=True)
    (two, shared), (one, alone) = timed_run(settings, 2), timed_run(settings, 1)
    print(f"speed-up {one / two:.2f}; the tables are {'the same' if shared == alone else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
