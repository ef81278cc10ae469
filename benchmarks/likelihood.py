"""The log likelihood beside IQ-TREE's, on a fixed tree: python benchmarks/likelihood.py FASTA ...

The tree and the model's parameters are those of a chain after a few sweeps. Needs `iqtree2`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from Bio import SeqIO

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.start import sequences_alone
from reconcile.family.state import borrow_workspace, room_for
from reconcile.family.substitution import redraw_categories
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study, read_family
from reconcile.model.parameters import LOG_GAMMA_SHAPE
from reconcile.model.substitution import substitution_model
from reconcile.sequences.likelihood import reset_partials
from reconcile.trees.gene import GeneTree, list_subtree


def newick(tree: GeneTree) -> str:
    nodes, text = np.empty_like(tree.parent), {}
    list_subtree(tree, int(tree.root[0]), nodes)
    for node in nodes[::-1]:
        left, right = tree.children[node]
        subtree = f"g{node}" if left < 0 else f"({text.pop(left)},{text.pop(right)})"
        text[node] = subtree + (f":{tree.length[node]:.12f}" if tree.parent[node] >= 0 else ";")
    return text[nodes[0]]


def compare(path: Path, folder: Path) -> None:
    rows = [str(record.seq) for record in SeqIO.parse(path, "fasta") if set(record.seq) != {"-"}]
    (folder / "family.fasta").write_text("".join(f">g{gene}\n{row}\n" for gene, row in enumerate(rows)))
    (folder / "mapping.tsv").write_text("".join(f"g{gene}\t{'AB'[gene % 2]}\n" for gene in range(len(rows))))
    (folder / "species.nwk").write_text("(A,B);")
    (folder / "study.yaml").write_text(
        "{species_tree: species.nwk, alignments: '*.fasta', mapping: mapping.tsv}"
    )
    alignment = read_family(load_study(read_settings(folder / "study.yaml")).families[0])

    random = np.random.default_rng(1)
    chain, prior = sequences_alone(alignment, random)
    for _ in range(5):
        chain.sweep(prior, random)
    print(
        path.name,
        f"{len(rows)} genes, {np.mean([row.count('-') / len(row) for row in rows]):.0%} gaps",
        end=": ",
    )
    report(chain, alignment.genes, folder, random)


def report(chain: AlignmentChain, genes: tuple[str, ...], folder: Path, random: np.random.Generator) -> None:
    family, tree, traits = chain.family, chain.family.history.tree, chain.family.history.traits
    tree.length[:] = tree.length.clip(1e-5, 9.0)  # IQ-TREE would clip them
    partials = borrow_workspace(room_for(family)).partials
    reset_partials(partials, family.sites, tree)
    ours = redraw_categories(family, partials, random)

    model = "LG"
    if family.sites.states == 4:
        exchangeabilities, frequencies = substitution_model(4, traits)
        rates = exchangeabilities[np.triu_indices(4, 1)][:5]
        model = "GTR{{{}}}+F{{{}}}".format(*(",".join(map(str, values)) for values in (rates, frequencies)))
    (folder / "tree.nwk").write_text(re.sub(r"g(\d+)", lambda gene: genes[int(gene[1])], newick(tree)))
    model += f"+G4{{{np.exp(traits[LOG_GAMMA_SHAPE])}}}"
    command = [
        "iqtree2",
        "-s",
        "family.fasta",
        "-te",
        "tree.nwk",
        "-m",
        model,
        "-blfix",
        "-keep-ident",
        "-quiet",
    ]
    subprocess.run([*command, "-T", "1"], cwd=folder, check=True)
    theirs = float(re.findall(r"of the tree: (\S+)", (folder / "family.fasta.iqtree").read_text())[0])
    print(f"ours {ours:.3f}, IQ-TREE {theirs:.3f}, relative difference {abs(ours / theirs - 1):.1e}")


if __name__ == "__main__":
    for given in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(given), Path(scratch))
