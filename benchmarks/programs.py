"""Run and time other programs, for the benchmarks against peers."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ete3 import Tree


def program(name: str) -> str:
    """A command line's program, as a path that holds in any folder."""
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return str(Path(found).absolute())


def cpu_seconds(command: list, output: Path | str = os.devnull, folder: Path | None = None) -> float:
    """User and system time of a command and of everything that it starts."""
    before = os.times()
    with Path(output).open("w") as file:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, text=True, cwd=folder
        )
    if done.returncode:
        where = "" if output == os.devnull else f" Its output is in {output}."
        sys.exit(f"{done.stderr}{command[0]} failed with status {done.returncode}.{where}")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def is_dna(alignment: Path) -> bool:
    residues = "".join(line for line in alignment.read_text().splitlines() if not line.startswith(">"))
    return set(residues.upper()) <= set("ACGTN-")


def fasttree(alignment: Path, tree: Path | str = os.devnull) -> float:
    model = ["-nt", "-gtr"] if is_dna(alignment) else ["-lg"]
    return cpu_seconds(["fasttree", *model, "-gamma", alignment], tree)


def starting_tree(alignment: Path, file: Path) -> str:
    """Write and return FastTree's tree, resolved and without empty edges, as the peers need it."""
    fasttree(alignment, file)
    tree = Tree(str(file))
    tree.resolve_polytomy()
    tree.unroot()
    for node in tree.iter_descendants():
        node.dist = max(node.dist, 1e-3)
    file.write_text(newick := tree.write(format=5))
    return newick


def show(label: str, figures: dict) -> None:
    cells = (f"{name} {value:{'.4g' if value < 1000 else '.0f'}}" for name, value in figures.items())
    print(label, *cells, sep="  ", flush=True)
