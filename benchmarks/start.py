"""Times compiling and starting: `python benchmarks/start.py STUDY.yaml [--cold]`.

With `--cold`, the study runs twice at its shortest, first with an empty compile cache: give a small one.
"""

import argparse
import tempfile
from pathlib import Path

from measure import PYTHON, RECONCILE, copy_study, measure

UNTIL_A_SWEEP = """
import os
from reconcile.cli.main import main
from reconcile.run.walk import Walk

def sweep_once(*arguments, sweep=Walk.sweep):
    sweep(*arguments)
    os._exit(0)

Walk.sweep = sweep_once
main()
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--cold", action="store_true", help="also time the first run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, cache = Path(temporary), {}
        if arguments.cold:
            cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
            first, second = (
                measure(*RECONCILE, "run", copy_study(arguments.study, folder / name, effort=0.03), **cache)
                for name in ("first", "second")
            )
            print(f"first run\t{first}\nsecond run\t{second}")
            print(f"compiling\t{first.cpu - second.cpu:.2f} CPU s\t{first.wall - second.wall:.2f} s")
        print("--help", measure(*RECONCILE, "--help"), sep="\t")
        study = copy_study(arguments.study, folder / "stopped")
        print("check", measure(*RECONCILE, "check", study, **cache), sep="\t")
        print("until the first sweep ends", measure(*PYTHON, UNTIL_A_SWEEP, "run", study, **cache), sep="\t")


if __name__ == "__main__":
    main()
