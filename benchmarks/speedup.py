"""Times a study on one rank and on two: `python benchmarks/speedup.py STUDY.yaml`.

It needs two idle cores. The study's own `output` folder is left alone.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import RECONCILE, copy_study, measure


def timed_run(study, workers):
    """The wall time of the whole command, and its tables."""
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(*RECONCILE, "run", copy_study(study, folder), "--workers", workers)
        if "Compiling" in cost.messages:
            sys.exit("That run compiled, so its time says nothing. Try again.")
        print(f"--workers {workers}\t{cost}", flush=True)
        return cost.wall, {path.name: path.read_bytes() for path in Path(folder).glob("results/*.tsv")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    study = parser.parse_args().study
    (two, shared), (one, alone) = timed_run(study, 2), timed_run(study, 1)
    print(f"speed-up {one / two:.2f}; the tables are {'the same' if shared == alone else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
