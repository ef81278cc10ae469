"""The log likelihood beside IQ-TREE's, on a fixed tree: python benchmarks/likelihood.py FASTA ...

The tree and the family's parameters are those of a chain after a few sweeps. Each alignment is tried under
several named models, and a protein also under a random mixture of profiles. Needs `iqtree2`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from Bio import SeqIO
from scipy.special import logsumexp

from reconcile.family.generators import spectrum_of
from reconcile.family.start import sequences_alone
from reconcile.history.prior import Prior
from reconcile.inputs.families import Alignment
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study, read_family
from reconcile.inputs.substitution import parse_name
from reconcile.model.matrices import PAIRS
from reconcile.model.mixture import Mixture, MixturePriors
from reconcile.model.parameters import LOG_GAMMA_SHAPE
from reconcile.model.substitution import CATEGORIES, counted_frequencies, nucleotide_model
from reconcile.sequences.likelihood import empty_partials, reset_partials, slots_for, whole_log_likelihood
from reconcile.sequences.sites import lay_out, regroup
from reconcile.sequences.spectrum import profile_bases
from reconcile.sequences.vectors import LANES
from reconcile.trees.gene import GeneTree
from reconcile.trees.newick import write_newick

MODELS = {4: ("GTR+G4", "HKY+F"), 20: ("LG+G4", "WAG+F+G4", "JTT", "CAT-GTR")}


def column_logs(residues: np.ndarray, states: int, tree: GeneTree, traits: np.ndarray, prior: Prior):
    """Each column's log likelihood, summed over profiles and categories, by the sampler's own kernels."""
    parts, nodes = len(prior.profile_weight), len(tree.parent)
    sites = lay_out(residues, states, np.zeros(residues.shape[1], np.int32), parts)
    blocks, rows = sites.present.shape[1], sites.present.shape[1] * (states + 1)
    partials = empty_partials(nodes, slots_for(nodes) * blocks, slots_for(nodes) * rows, rows)
    spectrum, logs = spectrum_of(traits, counted_frequencies(residues, states), prior), []
    reset_partials(partials, sites, tree)
    for part in range(parts):
        sites.part[:] = part
        regroup(sites)
        for category in range(CATEGORIES):
            sites.category[:] = category
            whole_log_likelihood(partials, sites, spectrum, tree, 1.0)
            joined = partials.buffers.edge[: 2 * blocks * LANES].reshape(blocks, 2, LANES).astype(float)
            factor, exponent = (joined[:, row].ravel()[sites.place] for row in range(2))
            logs.append(np.log(factor) + exponent * np.log(2))
    weights = np.repeat(prior.profile_weight, CATEGORIES)[:, None] / CATEGORIES
    return logsumexp(logs + np.log(weights.clip(1e-300)), axis=0)


def read_alone(path: Path, folder: Path) -> Alignment:
    rows = [str(record.seq) for record in SeqIO.parse(path, "fasta") if set(record.seq) != {"-"}]
    (folder / "family.fasta").write_text("".join(f">g{gene}\n{row}\n" for gene, row in enumerate(rows)))
    (folder / "mapping.tsv").write_text("".join(f"g{gene}\t{'AB'[gene % 2]}\n" for gene in range(len(rows))))
    (folder / "species.nwk").write_text("(A,B);")
    study = "{species_tree: species.nwk, alignments: '*.fasta', mapping: mapping.tsv}"
    (folder / "study.yaml").write_text(study)
    return read_family(load_study(read_settings(folder / "study.yaml")).families[0])


def listed(values, between: str = ",") -> str:
    return between.join(f"{value:.12f}" for value in values)


def with_mixture(prior: Prior, folder: Path, random: np.random.Generator) -> tuple[Prior, str]:
    """A prior with six random profiles, and their name for IQ-TREE."""
    mixture = Mixture.draw(MixturePriors(6, (3.0, 4.0)), random)
    mixture.logits, weight = np.log(random.gamma(0.4, size=(6, 20))), random.dirichlet(np.full(6, 3.0))
    rates, profiles = mixture.fields()["exchangeabilities"], mixture.fields()["profiles"]
    for number, profile in enumerate(profiles):
        (folder / f"p{number}").write_text(f"{listed(rates[PAIRS], ' ')}\n{listed(profile, ' ')}\n")
    name = ",".join(f"p{number}:1.0:{share:.12f}" for number, share in enumerate(weight))
    return prior._replace(
        profile_basis=profile_bases(rates, profiles), profile_weight=weight
    ), f"MIX{{{name}}}"


def compare(alignment: Alignment, name: str, folder: Path) -> str:
    random, model = np.random.default_rng(1), parse_name(name)
    chain, prior = sequences_alone(alignment, random, model)
    for _ in range(5):
        chain.sweep(prior, random)
    tree, traits, spelled = chain.held.history.tree, chain.held.history.traits, model.matrix
    tree.length[:] = tree.length.clip(1e-5, 9.0)  # IQ-TREE would clip them
    if name == "CAT-GTR":
        prior, spelled = with_mixture(prior, folder, random)
    elif alignment.states == 4:
        exchangeabilities, frequencies = nucleotide_model(traits, prior.scheme, 0)
        rates = (
            exchangeabilities[np.triu_indices(4, 1)][:5] if spelled == "GTR" else exchangeabilities[0, 2:3]
        )
        spelled += f"{{{listed(rates)}}}+F{{{listed(frequencies)}}}"
    elif model.counted:
        spelled += "+F"
    spelled += f"+G4{{{np.exp(traits[LOG_GAMMA_SHAPE])}}}" * model.gamma
    ours = column_logs(alignment.residues, alignment.states, tree, traits, prior).sum()

    (folder / "tree.nwk").write_text(write_newick(tree.parent, alignment.genes, tree.length, digits=12))
    options = ["-te", "tree.nwk", "-blfix", "-keep-ident", "-quiet", "-redo", "-T", "1"]
    subprocess.run(["iqtree2", "-s", "family.fasta", "-m", spelled, *options], cwd=folder, check=True)
    theirs = float(re.findall(r"of the tree: (\S+)", (folder / "family.fasta.iqtree").read_text())[0])
    return f"{name}: ours {ours:.3f}, IQ-TREE {theirs:.3f}, relative difference {abs(ours / theirs - 1):.1e}"


if __name__ == "__main__":
    for given in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            family = read_alone(Path(given), Path(scratch))
            gaps = np.mean(family.residues == (1 << family.states) - 1)
            print(f"{Path(given).name}: {len(family.genes)} genes, {gaps:.0%} gaps")
            for named in MODELS[family.states]:
                print("   ", compare(family, named, Path(scratch)), flush=True)
