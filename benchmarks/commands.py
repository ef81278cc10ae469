"""Times every command that reads a finished run: `python benchmarks/commands.py RESULTS [STEP ...]`.

It works on a copy of the run's store. Give words of the steps' names to time only those.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from measure import PYTHON, RECONCILE, measure

from reconcile.store.files import STORE
from reconcile.store.reader import Store

EVERY_TABLE = "import sys, reconcile.results.write as w; w.write_results(sys.argv[1])"
ONE_TREE = "import sys, reconcile; reconcile.Results(sys.argv[1]).family(sys.argv[2]).tree()"
EVERY_CALL = "import sys, reconcile; reconcile.Results(sys.argv[1]).orthologs().columns()"


def steps(folder):
    store = Store.open(folder)
    family = next(found for found in store.families(draws=False) if found.status != "skipped")
    tips = store.species.tips
    yield "every table and the report", (*PYTHON, EVERY_TABLE, folder)
    commands = {
        "report": ("report", folder),
        "orthologs": ("orthologs", folder),
        "orthologs --gene": ("orthologs", folder, "--gene", family.genes[0]),
        "relations": ("relations", folder, tips[0], tips[-1]),
        "expansions": ("expansions", folder),
        "groups": ("groups", folder),
        "single-copy": ("single-copy", folder),
        "draw": ("draw", folder, family.name, "--output", folder / "tree.svg"),
    }
    for name in ("orthoxml", "recphyloxml", "nhx", "samples", "itol"):
        commands[f"export {name}"] = ("export", folder, "--format", name, "--output", folder / name)
    yield from ((name, (*RECONCILE, *arguments)) for name, arguments in commands.items())
    yield "Python: one family's tree", (*PYTHON, ONE_TREE, folder, family.name)
    yield "Python: every call as columns", (*PYTHON, EVERY_CALL, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("steps", nargs="*", default=[""])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(arguments.results / STORE, Path(folder) / STORE)
        for name, command in steps(Path(folder)):
            if any(word in name for word in arguments.steps):
                print(name, measure(*command, OPENBLAS_NUM_THREADS="1"), sep="\t", flush=True)


if __name__ == "__main__":
    main()
