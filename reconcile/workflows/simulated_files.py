"""A simulated study on disk: its inputs, and beside them the truth."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Flags
from reconcile.inputs.families import AMINO_ACIDS, NUCLEOTIDES, Alignment
from reconcile.model.events import DUPLICATIONS, LOSSES, count_events
from reconcile.model.parameters import Parameters
from reconcile.model.reconciled import Reconciled
from reconcile.model.sequences import simulate_alignment
from reconcile.results.rates import Rates
from reconcile.results.species_tree import species_below
from reconcile.results.tables import Table, Text, writing
from reconcile.trees.newick import write_newick
from reconcile.trees.species import Species


class Planned(NamedTuple):
    """A family whose history is drawn, and whose data are not yet."""

    name: str
    tree: Reconciled
    sites: int
    gaps: Flags | None = None  # [gene, site]

    def genes(self, species: Species) -> list[str]:
        """Names that hold the species', where any program could read them back."""
        tips = (self.tree.position[: (len(self.tree.parent) + 1) // 2] >> 1).tolist()
        labels = (species.names[tip] if species.names[tip].replace("_", "").isalnum() else "" for tip in tips)
        return [f"{label}_{self.name}g{gene}".lstrip("_") for gene, label in enumerate(labels, 1)]


class Layout(NamedTuple):
    data: Path  # a folder with a file for each family, or a .tsv table of gene trees
    mapping: Path
    truth: Path


def family_names(count: int) -> list[str]:
    return [f"F{number:0{max(len(str(count)), 4)}}" for number in range(1, count + 1)]


def write_study(
    layout: Layout,
    species: Species,
    parameters: Parameters,
    families: Iterable[Planned],
    states: int,
    random: Generator,
) -> None:
    """`states` is 4 or 20 for alignments, and 0 for single gene trees."""
    in_table = not states and layout.data.suffix == ".tsv"
    for folder in (layout.data.parent if in_table else layout.data, layout.mapping.parent, layout.truth):
        folder.mkdir(parents=True, exist_ok=True)
    events = np.zeros((3, len(species.names)), np.int64)
    names, classes, origins, table = [], [], [], ["family\ttree\n"]
    with writing(layout.mapping) as mapping, writing(layout.truth / "gene_trees.tsv") as truth:
        for family in families:
            name, tree, genes = family.name, family.tree, family.genes(species)
            branches = [species.names[position >> 1] for position in tree.position.tolist()]
            mapping.writelines(f"{gene}\t{tip}\n" for gene, tip in zip(genes, branches, strict=False))
            tags = [
                {"D": "N" if position & 1 else "Y", "S": branch}
                for position, branch in zip(tree.position.tolist(), branches, strict=True)
            ]
            truth.write(f"{name}\t{write_newick(tree.parent, genes, tree.length, tags)}\n")
            if states:
                alignment = simulate_alignment(name, tree, parameters, family.sites, random, family.gaps)
                (layout.data / f"{name}.fasta").write_text(_fasta(alignment, genes), encoding="utf-8")
            elif in_table:
                table.append(f"{name}\t{_seen_tree(family, genes, random)}\n")
            else:
                (layout.data / f"{name}.nwk").write_text(_seen_tree(family, genes, random) + "\n", "utf-8")
            count_events(species.tree, tree.parent, tree.position, tree.origin, events)
            names.append(name)
            classes.append(tree.rate_class)
            origins.append(tree.origin)
    if in_table:
        layout.data.write_text("".join(table), encoding="utf-8")

    rates = {event: Rates.of(event, species.tree, [parameters]) for event in ("duplication", "loss")}
    by_family = {f"{event}_rate": rate.by_class[0, classes] for event, rate in rates.items()}
    Table.of({"family": Text.of(names), "origin": Text(species.names, origins), **by_family}).save(
        layout.truth / "families.tsv"
    )
    Table.of(
        {
            "species": species_below(species),
            "time": species.tree.length,
            **{f"{event}_rate": rate.by_branch[0] for event, rate in rates.items()},
            "duplications": events[DUPLICATIONS],
            "losses": events[LOSSES],
        }
    ).save(layout.truth / "branches.tsv")


def _fasta(alignment: Alignment, genes: list[str]) -> str:
    letters = np.frombuffer((NUCLEOTIDES if alignment.states == 4 else AMINO_ACIDS).encode(), np.uint8)
    residues = alignment.residues
    rows = np.where(np.bitwise_count(residues) == 1, letters[np.log2(residues).astype(int)], ord("-"))
    return "".join(f">{gene}\n{row.tobytes().decode()}\n" for gene, row in zip(genes, rows, strict=True))


def _seen_tree(family: Planned, genes: list[str], random: Generator) -> str:
    """The tree as its sites would show it at best: unrooted, and without the edges that had no change."""
    parent, length = family.tree.parent.tolist(), family.tree.length.astype(float)
    root = len(parent) - 1
    if len(genes) > 2:
        other, inner = (node for node, above in enumerate(parent) if above == root)
        length[other], length[inner] = length[other] + length[inner], 0.0
    changes = random.poisson(np.minimum(length, 100.0) * family.sites)
    kept = (changes > 0) | (np.arange(root + 1) < len(genes))
    kept[root] = True
    for node in reversed(range(root)):
        if not kept[parent[node]]:
            parent[node] = parent[parent[node]]
    place = np.append(np.cumsum(kept) - 1, -1)
    return write_newick(place[np.array(parent)[kept]], genes, changes[kept] / family.sites)
