"""How CPU time grows with families, sites, genes and species, on simulated studies at default settings.

    python benchmarks/growth.py [--families 25] [--sites 200] [--type dna] [--seed 1]

The base study is the first tenth of the families and of the sites of one simulation, so the two tenfold
studies have the same trees. The last two are simulated apart: one has four times the genes, from more
duplications, and one four times the species, with as many more genes as come with them.
"""

import argparse
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml
from Bio import AlignIO
from measure import RECONCILE, measure

from reconcile import simulate_study
from reconcile.store.reader import Store

SPECIES = 12
TENFOLD, FOURFOLD = 10, 4


class Run(NamedTuple):
    families: int
    sites: float  # this and `genes` are means over the families
    genes: float
    species: int
    converged: int
    sweeps: float  # a chain
    cpu_seconds: float  # of the whole command
    sampling_seconds: float  # less starting, reading and writing
    sweep_milliseconds: float  # the families' time over their sweeps


def simulate(folder, arguments, genes, **scenario):
    """The settings of a new study whose families have between half and twice so many genes."""
    settings = {
        "species_tree": str(folder / "species.nwk"),
        "alignments": str(folder / "alignments"),
        "mapping": str(folder / "mapping.tsv"),
        "sequence_type": arguments.type,
        "seed": arguments.seed,
        "observed": {"min_genes": genes // 2, "min_species": 1, "max_genes": 2 * genes},
    }
    scenario = {"species": SPECIES, "families": arguments.families, "sites": arguments.sites} | scenario
    folder.mkdir()
    (folder / "study.yaml").write_text(yaml.safe_dump(settings | {"simulate": scenario}))
    simulate_study(folder / "study.yaml")
    return settings


def run(settings, folder, families, site_share=1.0, effort=1):
    """Run the first so many families, on the first share of their sites."""
    (folder / "alignments").mkdir(parents=True)
    sites = 0
    for path in sorted(Path(settings["alignments"]).iterdir())[:families]:
        whole = AlignIO.read(path, "fasta")
        kept = math.ceil(site_share * whole.get_alignment_length())
        AlignIO.write(whole[:, :kept], folder / "alignments" / path.name, "fasta")
        sites += kept
    study = folder / "study.yaml"
    study.write_text(yaml.safe_dump(settings | {"alignments": "alignments", "effort": effort}))
    cost = measure(*RECONCILE, "run", study)
    store = Store.open(folder / "results")
    found, timings = list(store.families(draws=False)), store.metadata["timings"]
    sweeps = sum(family.diagnostics["sweeps"] for family in found)
    chains = len(found[0].orthology)
    return Run(
        families,
        sites / families,
        sum(len(family.genes) for family in found) / families,
        len(store.species.tips),
        sum(family.status == "converged" for family in found),
        sweeps / families,
        cost.cpu,
        timings["cpu_seconds"],
        1000 * (timings["cpu_seconds"] - timings["master_seconds"]) / (chains * sweeps),
    )


def runs(folder, arguments):
    """Each study's run, by the field in which it is larger than the base."""
    few, many, tenth = arguments.families, TENFOLD * arguments.families, 1 / TENFOLD
    whole = simulate(folder / "whole", arguments, SPECIES, families=many, sites=TENFOLD * arguments.sites)
    run(whole, folder / "compiling", 2, tenth, effort=0.03)
    yield "base", run(whole, folder / "base", few, tenth)
    yield "families", run(whole, folder / "families", many, tenth)
    yield "sites", run(whole, folder / "sites", few)
    copies = simulate(folder / "copies", arguments, FOURFOLD * SPECIES, duplications=0.3 + math.log(FOURFOLD))
    yield "genes", run(copies, folder / "genes", few)
    taxa = simulate(folder / "taxa", arguments, FOURFOLD * SPECIES, species=FOURFOLD * SPECIES)
    yield "species", run(taxa, folder / "species", few)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--families", type=int, default=25)
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--type", choices=["dna", "protein"], default="dna")
    parser.add_argument("--seed", type=int, default=1)
    arguments, done = parser.parse_args(), {}
    print("study", *Run._fields, sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        for name, found in runs(Path(folder), arguments):
            done[name] = found
            print(name, *(f"{value:.4g}" for value in found), sep="\t", flush=True)

    base, times = done.pop("base"), Run._fields[-3:]
    print("\nOver the base, and as a power of the size:\nmore\tsize", *times, sep="\t")
    for name, found in done.items():
        size, *ratios = (getattr(found, field) / getattr(base, field) for field in (name, *times))
        print(
            name, f"{size:.1f}", *(f"{ratio:.2f} ({math.log(ratio, size):.2f})" for ratio in ratios), sep="\t"
        )


if __name__ == "__main__":
    main()
