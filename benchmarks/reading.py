"""Times the reading of inputs: `python benchmarks/reading.py FOLDER [--families N]`.

Writes a study of random protein families on 60 species into a new folder, and times `reconcile check` on
it. Then times the reading of a large sample of trees.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measure import RECONCILE, measure

from reconcile.inputs.families import AMINO_ACIDS
from reconcile.inputs.species import placeholder_tree
from reconcile.trees.forest import read_forest
from reconcile.trees.newick import write_newick

SPECIES = [f"Genus_species{number}" for number in range(60)]


def write_study(folder: Path, families: int, random: np.random.Generator) -> None:
    (folder / "alignments").mkdir(parents=True)
    tree = placeholder_tree(SPECIES, ())
    (folder / "species.nwk").write_text(write_newick(tree.parent, tree.names))
    letters = "".join(random.choice([*AMINO_ACIDS, *"-" * 10], 100_000))
    with (folder / "mapping.tsv").open("w") as mapping:
        for family in range(families):
            species = random.choice(SPECIES, 4 + int(random.lognormal(3.6, 0.9))).tolist()
            sites, starts = random.integers(100, 900), random.integers(0, 99_000, len(species)).tolist()
            genes = [f"{name}_{family}.{gene}" for gene, name in enumerate(species)]
            rows = (f">{gene}\n{letters[at : at + sites]}\n" for gene, at in zip(genes, starts, strict=True))
            (folder / "alignments" / f"F{family}.fa").write_text("".join(rows))
            mapping.writelines(f"{gene}\t{name}\n" for gene, name in zip(genes, species, strict=True))
    by_name = "species_tree: species.nwk\nalignments: alignments\n"
    (folder / "by-name.yaml").write_text(by_name)
    (folder / "by-table.yaml").write_text(by_name + "mapping: mapping.tsv\n")


def time_trees(trees: int, random: np.random.Generator) -> None:
    tree = placeholder_tree([f"gene_{number:05}" for number in range(100)], ())
    line = (write_newick(tree.parent, tree.names, random.random(len(tree.names))) + "\n").encode()
    read_forest(line, tree.leaves)  # compiles
    start = time.process_time()
    read_forest(line * trees, tree.leaves)
    print(f"trees of 100 leaves, with lengths: {trees / (time.process_time() - start):,.0f} a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--families", type=int, default=25_000)
    arguments = parser.parse_args()
    generator = np.random.default_rng(1)
    write_study(arguments.folder, arguments.families, generator)
    for name in ("by-name.yaml", "by-table.yaml"):
        print(f"check {name}", measure(*RECONCILE, "check", arguments.folder / name), sep="\t")
    time_trees(20_000, generator)
