"""Search for a study's species tree, and compare what is found with a reference.

    python benchmarks/species_tree.py STUDY.yaml REFERENCE.nwk [quick] [balanced] [random]

The study file says `species_tree: infer`. Gene trees sampled from alignments are kept in its `output`
folder and serve every start. No gene tree is reconciled afterwards.
"""

import sys
import time
from pathlib import Path

import numpy as np

from mpi.team import Team
from reconcile.inputs.settings import read_settings
from reconcile.inputs.species import read_species
from reconcile.inputs.study import load_study
from reconcile.run.progress import Progress
from reconcile.run.species import SpeciesRun
from reconcile.store.files import STORE
from reconcile.store.writer import RunStore
from reconcile.trees.species import Species
from reconcile.trees.topologies import clades_of, members, random_topology, topology


def named_clades(species: Species) -> set[frozenset[str]]:
    return {frozenset(species.tips[tip] for tip in members(clade)) for clade in clades_of(species.tree)}


def compare(found: Species, description: dict, reference: Species) -> None:
    ours, theirs, everything = named_clades(found), named_clades(reference), frozenset(found.tips)
    strangers = [clade for clade in ours - theirs if everything - clade not in theirs]
    print(f"  {len(ours - theirs)} rooted clades and {len(strangers)} edges are not in the reference")
    for row in description["clades"]:
        clade = frozenset(row["species"])
        if clade in ours ^ theirs:
            print(f"  {'inferred ' if clade in ours else 'reference'} {row}")
    for row in description["roots"]:
        print(f"  root {row}")
    print(f"  {description['trees'][0]}")


def open_run(study_file: Path | str) -> SpeciesRun:
    study = load_study(read_settings(study_file))
    (study.settings.output / STORE).mkdir(parents=True, exist_ok=True)
    progress = Progress(study.settings.output)
    return SpeciesRun(study, Team(), RunStore(study.settings.output, progress.warn), progress)


def main(study_file: str, reference_file: str, *starts: str) -> None:
    run = open_run(study_file)
    study, tips = run.study, len(run.study.species.tips)
    run.load_families(study.species)
    print(f"start-up, reading and clade graphs: {time.process_time():.1f} CPU s")
    trees = {
        "quick": None,
        "balanced": topology(clades_of(study.species.tree)),
        "random": random_topology(tips, np.random.default_rng(study.settings.seed)),
    }
    for start in starts or ["quick"]:
        run.store.save("species-contests", None)
        began = time.process_time()
        found, description = run.search(trees[start])
        print(f"{start} start: {time.process_time() - began:.1f} CPU s")
        compare(found, description, read_species(Path(reference_file)))


if __name__ == "__main__":
    main(*sys.argv[1:])
