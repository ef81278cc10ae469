"""Hierarchical orthologous groups against curated ones, beside ete3's species overlap on FastTree's trees.

    python benchmarks/groups.py STUDY RESULTS --node Homo_sapiens,Drosophila_melanogaster --trees FOLDER

STUDY holds alignments/, mapping.tsv, and truth/refog_members.tsv (Orthobench) or truth/homeodb_families.tsv
(HomeoDB), or it is one of `reconcile simulate`. FastTree's trees are kept in FOLDER. Pairs of genes that
share a group are scored, each curated group's divided by its size less one, as Orthobench does so that large
groups do not decide. For Orthobench it also counts the ortholog calls between a member and a non-member,
which should be paralogs.
"""

import argparse
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import ete3
from truth import Truth, rows

from reconcile import Results
from reconcile.results.draws import Draws

OUTSIDER = ""  # the label of a gene that is known to be in none of its family's curated groups


def curated(study, species):
    """{family: {gene: its curated group}}, for the genes whose group is known."""
    labels = defaultdict(dict)
    if (study / "truth/homeodb_families.tsv").exists():
        for family, gene, group in rows(study / "truth/homeodb_families.tsv")[1:]:
            labels[family][gene] = group
        return labels
    members = {tuple(row) for row in rows(study / "truth/refog_members.tsv")}
    unsure = {tuple(row) for row in rows(study / "truth/low_certainty.tsv")}
    judged = {species.get(gene) for _, gene in members}
    for path in sorted((study / "alignments").iterdir()):
        for gene in (line[1:].split()[0] for line in path.read_text().splitlines() if line[:1] == ">"):
            if species[gene] in judged and (path.stem, gene) not in unsure:
                labels[path.stem][gene] = path.stem if (path.stem, gene) in members else OUTSIDER
    return labels


def simulated(study, store, ancestor):
    """The same, from the true histories."""
    truth, labels = Truth(study), {}
    for family in store.families(draws=False):
        tree = truth.tree(family, store.species.names)
        founders = Draws(store.species.tree, [tree]).founders(store.species.names.index(ancestor))[0]
        labels[family.name] = {
            gene: top for gene, top in zip(family.genes, founders, strict=True) if top >= 0
        }
    return labels


def score(labels, groups):
    """Precision, recall, F and the number of curated groups found exactly."""
    right = wrong = missed = exact = 0
    for family, label in labels.items():
        sizes = Counter(label.values())
        parts = [Counter(label[gene] for gene in group if gene in label) for group in groups[family]]
        for name, size in sizes.items():
            if name != OUTSIDER and size > 1:
                together = sum(part[name] * (part[name] - 1) / 2 for part in parts)
                right += together / (size - 1)
                missed += size / 2 - together / (size - 1)
                wrong += sum(part[name] * (part.total() - part[name]) for part in parts) / (size - 1)
                exact += any(part[name] == size == part.total() for part in parts)
    precision, recall = right / (right + wrong), right / (right + missed)
    return precision, recall, 2 * precision * recall / (precision + recall), exact


def show_outsiders(results, labels, species):
    pairs = sum(
        species[member] != species[other]
        for label in labels.values()
        for member, other in product(label, repeat=2)
        if label[member] != OUTSIDER == label[other]
    )
    print(
        f"\n{pairs} pairs of a member and a non-member\nfdr\tcautious\tcalled\tof_calls_with_a_member\tworst"
    )
    for fdr, cautious in ((0.01, False), (0.05, False), (0.05, True)):
        calls, members, mixed = results.orthologs(fdr, cautious=cautious).columns(), 0, Counter()
        for family, *genes in zip(calls["family"], calls["gene_a"], calls["gene_b"], strict=True):
            groups = {labels[family].get(gene) for gene in genes}
            if None not in groups and groups != {OUTSIDER}:
                members += 1
                mixed[family] += OUTSIDER in groups
        worst = ", ".join(f"{family} {count}" for family, count in (+mixed).most_common(5))
        print(fdr, cautious, mixed.total(), members, worst, sep="\t")


def fasttree(alignment, folder, species):
    path = folder / f"{alignment.stem}.nwk"
    if not path.exists():
        command = ["fasttree", "-quiet", "-lg", "-gamma", alignment]
        path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    tree = ete3.PhyloTree(path.read_text(), sp_naming_function=species.get)
    tree.resolve_polytomy()
    tree.set_outgroup(tree.get_midpoint_outgroup())
    return tree


def overlap_components(tree, inside):
    """Genes of the clade that a chain of species-overlap orthologs links."""
    group = {leaf.name: {leaf.name} for leaf in tree if leaf.species in inside}
    for event in tree.get_descendant_evol_events():
        sides = [[gene for gene in side if gene in group] for side in (event.in_seqs, event.out_seqs)]
        if event.etype == "S" and all(sides):
            merged = set().union(*(group[gene] for side in sides for gene in side))
            group.update(dict.fromkeys(merged, merged))
    return {frozenset(genes) for genes in group.values()}


def overlap_clades(tree, daughters):
    """The tree, cut at each species-overlap duplication that is older than the node, and above those."""
    tree.get_descendant_evol_events()
    inside, old = set().union(*daughters), set()
    for node in tree.traverse("postorder"):
        spans = node.children and all(node.get_species() & daughter for daughter in daughters)
        if (spans and node.evoltype == "D") or any(child in old for child in node.children):
            old.add(node)
    tops = tree.iter_leaves(is_leaf_fn=lambda node: node not in old)
    return [{leaf.name for leaf in top if leaf.species in inside} for top in tops]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--node", required=True, help="two species whose ancestor the curated groups are at")
    parser.add_argument("--trees", type=Path, required=True)
    arguments = parser.parse_args()
    sys.setrecursionlimit(100_000)  # for ete3
    arguments.trees.mkdir(parents=True, exist_ok=True)

    species = dict(rows(arguments.study / "mapping.tsv"))
    results = Results(arguments.results)
    ancestor = results.species_tree().get_common_ancestor(arguments.node.split(","))
    if (arguments.study / "truth/gene_trees.tsv").exists():
        labels = simulated(arguments.study, results.store, ancestor.name)
    else:
        labels = curated(arguments.study, species)
    daughters = [set(child.get_leaf_names()) for child in ancestor.children]
    found = defaultdict(lambda: defaultdict(list))
    _, families, _, *members = results.groups(arguments.node).columns().values()
    for family, *cells in zip(families, *members, strict=True):
        found["Reconcile"][family].append([gene for cell in cells if cell for gene in cell.split(", ")])
    for path in sorted((arguments.study / "alignments").iterdir()):
        tree = fasttree(path, arguments.trees, species)
        found["species overlap, components"][path.stem] = overlap_components(tree, set().union(*daughters))
        found["species overlap, clades"][path.stem] = overlap_clades(tree, daughters)

    print("method\tprecision\trecall\tF\texact")
    for method, groups in found.items():
        print("{}\t{:.3f}\t{:.3f}\t{:.3f}\t{}".format(method, *score(labels, groups)))
    if any(OUTSIDER in label.values() for label in labels.values()):
        show_outsiders(results, labels, species)


if __name__ == "__main__":
    main()
