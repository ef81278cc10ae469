"""What the benchmarks against other programs share."""

import argparse
import os
import shutil
from pathlib import Path

from ete3 import Tree
from measure import measure


def program(name: str) -> str:
    """A command line's program, as a path that holds in any folder."""
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return str(Path(found).absolute())


def is_dna(alignment: Path) -> bool:
    residues = "".join(line for line in alignment.read_text().splitlines() if not line.startswith(">"))
    return set(residues.upper()) <= set("ACGTN-")


def fasttree(alignment: Path, tree: Path | str = os.devnull) -> float:
    model = ["-nt", "-gtr"] if is_dna(alignment) else ["-lg"]
    return measure("fasttree", *model, "-gamma", alignment, output=tree).cpu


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
