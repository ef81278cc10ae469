"""Effective samples of topology per CPU second beside MrBayes', from protein sequences alone under LG+G4.

    python benchmarks/mrbayes.py WORK FASTA,GENERATIONS ...

Each program makes two runs, and loses the first quarter of each with its time. MrBayes starts from
FastTree's tree. Its finished runs stay in WORK and are used again, so a second call repeats only ours.
"""

import argparse
import hashlib
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio import SeqIO
from likelihood import read_alone
from measure import measure
from programs import program, show, starting_tree
from splits import Split, agreement, debated, distance_ess, indicators, split_ess, splits_of

from reconcile.family.start import sequences_alone
from reconcile.inputs.families import Alignment
from reconcile.inputs.substitution import parse_name
from reconcile.model.parameters import LOG_GAMMA_SHAPE
from reconcile.run.convergence import effective_size
from reconcile.trees.newick import read_newick

SEEDS = (1, 2)
BURN_IN = 0.25


class Run(NamedTuple):
    """What is left after burn-in."""

    trees: list[frozenset[Split]]
    seconds: float
    scalars: np.ndarray  # [(the tree's length, the gamma shape), sample]

    def cut_to(self, trees: int) -> "Run":
        return Run(self.trees[-trees:], self.seconds * trees / len(self.trees), self.scalars[:, -trees:])


def after_burn_in(samples):
    return samples[int(BURN_IN * len(samples)) :]


def nexus(folder: Path, generations: int, chains: int) -> str:
    """The input of one run, but for its seed. Priors have the means of ours on the log scale."""
    rows = {record.id: record.seq for record in SeqIO.parse(folder / "family.fasta", "fasta")}
    total_length = 0.1 * (2 * len(rows) - 2)
    matrix = "\n".join(f"{gene} {row}" for gene, row in rows.items())
    return f"""#NEXUS
begin data; dimensions ntax={len(rows)} nchar={len(rows["g0"])}; format datatype=protein gap=-; matrix
{matrix}
; end;
begin trees; tree start = [&U] {starting_tree(folder / "family.fasta", folder / "start.nwk")} end;
begin mrbayes;
set autoclose=yes nowarnings=yes quitonerror=yes seed=SEED swapseed=SEED;
set usebeagle=yes beagleprecision=double beaglesse=yes beaglescaling=dynamic beaglethreads=no;
lset rates=gamma ngammacat=4;
prset aamodelpr=fixed(lg) shapepr=exponential(0.56);
prset brlenspr=unconstrained:gammadir(0.8,{0.38 / total_length:.5f},1,1);
mcmcp ngen={generations} nruns=1 nchains={chains} samplefreq=25 mcmcdiagn=no checkpoint=no;
startvals tau=start V=start;
mcmc;
end;
"""


def run_mrbayes(mb: str, text: str, folder: Path) -> Run:
    """A run that has finished on the same input is only read."""
    stem = folder / f"mb-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    seconds = stem.with_suffix(".seconds")
    if not seconds.exists():
        stem.with_suffix(".nex").write_text(text)
        cost = measure(mb, f"{stem.name}.nex", output=stem.with_suffix(".log"), folder=folder)
        seconds.write_text(str(cost.cpu))

    lines = stem.with_suffix(".nex.t").read_text().splitlines()
    trees = []
    for newick in after_burn_in([line.split()[-1] for line in lines if "tree gen." in line]):
        tree = read_newick(newick)
        leaves = sorted(np.flatnonzero(tree.is_leaf).tolist(), key=lambda leaf: int(tree.names[leaf]))
        trees.append(splits_of(tree.parent.tolist(), leaves))
    trace = after_burn_in(np.genfromtxt(stem.with_suffix(".nex.p"), skip_header=1, names=True))
    return Run(trees, (1 - BURN_IN) * float(seconds.read_text()), np.array([trace["TL"], trace["alpha"]]))


def run_ours(alignment: Alignment, seed: int, seconds: float) -> Run:
    random = np.random.default_rng(seed)
    chain, prior = sequences_alone(alignment, random, parse_name("LG+G4"))
    chain.sweep(prior, random)  # loads the kernels
    samples, clock = [], [time.process_time()]
    while clock[-1] - clock[0] < seconds:
        samples.append(chain.sweep(prior, random).tree)
        clock.append(time.process_time())
    kept = after_burn_in(samples)
    return Run(
        [splits_of(tree.parent.tolist(), range(len(alignment.genes))) for tree in kept],
        clock[-1] - clock[-1 - len(kept)],
        np.array([(tree.length.sum(), np.exp(tree.traits[LOG_GAMMA_SHAPE])) for tree in kept]).T,
    )


def report(name: str, ours: list[Run], theirs: list[Run]) -> None:
    ours = [run.cut_to(min(len(other.trees) for other in ours)) for run in ours]
    samples = [[run.trees for run in runs] for runs in (ours, theirs)]
    splits = debated(*samples)
    if not splits:
        print(f"{name}: both programs are sure of the same tree, so there is no mixing to measure")
        return
    references = [tree for runs in samples for run in runs for tree in run[:: len(run) // 8 + 1]]
    held = [indicators(runs, splits) for runs in samples]
    speeds = []
    for label, runs, trees, found in zip(
        ("Reconcile", "MrBayes"), (ours, theirs), samples, held, strict=True
    ):
        seconds = sum(run.seconds for run in runs)
        sizes = {"split_ess": split_ess(found), "distance_ess": distance_ess(trees, references)}
        speeds.append({key: size / seconds for key, size in sizes.items()})
        figures = {
            "cpu": seconds,
            "trees": sum(map(len, trees)),
            **sizes,
        }
        for scalar, trace in zip(
            ("length", "shape"), np.stack([run.scalars for run in runs], 1), strict=True
        ):
            figures |= {scalar: trace.mean(), f"{scalar}_error": trace.std() / effective_size(trace) ** 0.5}
        show(f"{name}, {label}", figures)
        show(f"{name}, {label}, one run against the other", agreement(found[:, :1], found[:, 1:]))
    show(f"{name}, ratio per CPU second", {key: speeds[0][key] / speeds[1][key] for key in speeds[0]})
    show(f"{name}, one program against the other", agreement(*held))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for MrBayes' runs")
    parser.add_argument("families", nargs="+")
    parser.add_argument("--mrbayes", type=program, default="mb")
    parser.add_argument("--chains", type=int, default=1, help="in a run of MrBayes: all but one are heated")
    parser.add_argument("--seconds", type=float, default=10.0, help="of CPU, for each run of ours")
    options = parser.parse_args()

    for given in options.families:
        path, generations = given.rsplit(",", 1)
        folder = options.work / Path(path).stem
        folder.mkdir(parents=True, exist_ok=True)
        alignment = read_alone(Path(path), folder)
        if alignment.states != 20:
            parser.error(f"{path} is not of proteins")
        text = nexus(folder, int(generations), options.chains)
        theirs = [run_mrbayes(options.mrbayes, text.replace("=SEED", f"={seed}"), folder) for seed in SEEDS]
        ours = [run_ours(alignment, seed, options.seconds) for seed in SEEDS]
        genes, sites = alignment.residues.shape
        report(f"{folder.name} ({genes} genes, {sites} sites)", ours, theirs)


if __name__ == "__main__":
    main()
