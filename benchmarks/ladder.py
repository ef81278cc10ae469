"""Times one family whose true tree is a ladder, the deepest that a tree of its size can be.

python benchmarks/ladder.py FOLDER GENES [--trees] [--effort X]
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from reconcile import run_study
from reconcile.model.reconciled import CERTAIN
from reconcile.store.reader import Store

SITES, CHANGES = 100, 3  # of an alignment, and on each edge


def write_ladder(folder, genes, trees):
    random = np.random.default_rng(1)
    names = [f"{'ABCD'[gene % 4]}_{gene}" for gene in range(genes)]
    (folder / "data").mkdir(parents=True)
    (folder / "species.nwk").write_text("((A:1,B:1):1,(C:1,D:1):1);")
    if trees:
        rungs = "".join(f",{name}:0.03):0.03" for name in names[1:])
        (folder / "data/ladder.nwk").write_text(f"{'(' * (genes - 1)}{names[0]}:0.03{rungs};")
        return

    def mutated(sequence):
        changed = sequence.copy()
        changed[random.integers(SITES, size=CHANGES)] = random.choice(list("ACGT"), CHANGES)
        return changed

    spine = random.choice(list("ACGT"), SITES)
    with (folder / "data/ladder.fasta").open("w") as fasta:
        for name in names:
            spine = mutated(spine)
            print(f">{name}", "".join(mutated(spine)), sep="\n", file=fasta)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("genes", type=int)
    parser.add_argument("--trees", action="store_true", help="give the tree, and not an alignment")
    parser.add_argument("--effort", default="0.03", help="by default, the shortest run")
    arguments = parser.parse_args()
    write_ladder(arguments.folder, arguments.genes, arguments.trees)
    study = arguments.folder / "study.yaml"
    kind = "gene_trees" if arguments.trees else "alignments"
    study.write_text(f"species_tree: species.nwk\n{kind}: data\neffort: {arguments.effort}\n")
    run_study(study)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    store = Store.open(arguments.folder / "results")
    family = store.family("ladder")
    print(
        f"{arguments.genes} genes: {time.process_time():.0f} CPU s, of which sampling "
        f"{store.metadata['timings']['cpu_seconds']:.0f}; {peak:.0f} MB; {family.status} {family.reason}; "
        f"{family.orthology.sum() / CERTAIN / 2:.0f} expected orthologous pairs; {family.diagnostics}"
    )


if __name__ == "__main__":
    main()
