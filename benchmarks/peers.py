"""Run GeneRax, or IQ-TREE and AleRax, on a study, and turn their output into tables like ours.

Each takes a study's folder and an empty one to work in. It returns its CPU time, and leaves
gene_trees.tsv there, and where it has probabilities likely.tsv and pairs.tsv.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

from Bio import SeqIO
from ete3 import Tree
from measure import measure
from programs import is_dna, starting_tree

SAMPLES = 100  # of AleRax's reconciliations


def species_of(study: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in (study / "mapping.tsv").read_text().splitlines())


def prepare(study: Path, folder: Path) -> dict[str, str]:
    """Copy the inputs, and give each family's model. Paths are relative: the peers drop spaces in them."""
    species, models = species_of(study), {}
    (folder / "species.nwk").write_text((study / "species.nwk").read_text())
    for file in sorted((study / "alignments").iterdir()):
        (folder / f"{file.stem}.fasta").write_text(file.read_text())
        genes = [record.id for record in SeqIO.parse(file, "fasta")]
        (folder / f"{file.stem}.map").write_text("".join(f"{gene} {species[gene]}\n" for gene in genes))
        models[file.stem] = "GTR" if is_dna(file) else "LG"
    return models


def write_families(folder: Path, families: dict[str, dict[str, str]]) -> None:
    lines = ["[FAMILIES]"]
    for name, keys in families.items():
        lines += [f"- {name}", f"mapping = {name}.map", *(f"{key} = {value}" for key, value in keys.items())]
    (folder / "families.txt").write_text("\n".join(lines) + "\n")


def run_in(folder: Path, *command: str) -> float:
    return measure(*command, output=folder / "peer.log", folder=folder).cpu


def output_of(folder: Path, name: str) -> str:
    """A peer skips a family that it dislikes and still succeeds, which would flatter its time."""
    file = folder / "output" / "reconciliations" / name
    if not file.exists():
        sys.exit(f"{file} was not written: see {folder / 'peer.log'}.")
    return file.read_text().strip()


def run_generax(generax: str, study: Path, folder: Path) -> float:
    """It starts from FastTree's trees, whose time is not counted."""
    families = {}
    for name, model in prepare(study, folder).items():
        starting_tree(folder / f"{name}.fasta", folder / f"{name}.start")
        families[name] = {
            "alignment": f"{name}.fasta",
            "starting_gene_tree": f"{name}.start",
            "subst_model": f"{model}+G",
        }
    write_families(folder, families)
    options = "-f families.txt -s species.nwk -r UndatedDL --strategy SPR -p output"
    seconds = run_in(folder, generax, *options.split())
    rows = (f"{name}\t{output_of(folder, f'{name}_reconciliated.nhx')}\n" for name in families)
    (folder / "gene_trees.tsv").write_text("".join(rows))
    return seconds


def run_alerax(alerax: str, iqtree: str, study: Path, folder: Path) -> float:
    """IQ-TREE's time is counted. A pair's probability is its share of the samples."""
    seconds, models = 0.0, prepare(study, folder)
    for name, model in models.items():
        options = f"-m {model}+G4 -B 1000 --wbt -T 1 -keep-ident -seed 1"
        seconds += run_in(folder, iqtree, "-s", f"{name}.fasta", *options.split())
    write_families(folder, {name: {"gene_tree": f"{name}.fasta.ufboot"} for name in models})
    options = f"-f families.txt -s species.nwk --rec-model UndatedDL -g {SAMPLES} --min-covered-species 1"
    seconds += run_in(folder, alerax, *options.split(), "-p", "output")

    species, trees, shares = species_of(study), [], {}
    for name in models:
        newicks = output_of(folder, f"all/{name}_samples.newick").split(";")[:-1]
        samples = [Tree(f"{newick.strip()};", format=1) for newick in newicks]
        trees.append(f"{name}\t{greedy_consensus(samples).write(format=9)}\n")
        counts = Counter(pair for sample in samples for pair in orthologs(sample, species))
        shares |= {pair: count / len(samples) for pair, count in counts.items()}
    (folder / "gene_trees.tsv").write_text("".join(trees))
    for table, least in (("pairs.tsv", 0.0), ("likely.tsv", 0.5)):
        rows = (f"{a}\t{b}\t{share}\n" for (a, b), share in shares.items() if share >= least)
        (folder / table).write_text("gene_a\tgene_b\tprobability\n" + "".join(rows))
    return seconds


def orthologs(tree: Tree, species: dict[str, str]) -> Iterator[tuple[str, str]]:
    """AleRax names an inner node after its event: S or D."""
    below = tree.get_cached_content(store_attr="name")
    for node in tree.traverse():
        for left, right in combinations(node.children if node.name == "S" else (), 2):
            for a, b in product(below[left], below[right]):
                if species[a] != species[b]:
                    yield min(a, b), max(a, b)


def greedy_consensus(samples: list[Tree]) -> Tree:
    """Unrooted: splits join in order of frequency, where they fit those before them."""
    genes = frozenset(samples[0].get_leaf_names())
    counts: Counter[frozenset[str]] = Counter()
    for sample in samples:
        clades = map(frozenset, sample.get_cached_content(store_attr="name").values())
        counts.update({genes - clade if min(genes) in clade else clade for clade in clades})
    kept = [genes]
    for side in sorted(counts, key=lambda side: (-counts[side], sorted(side))):
        if 1 < len(side) < len(genes) - 1 and all(side & k in (side, k, frozenset()) for k in kept):
            kept.append(side)

    top = {gene: Tree(name=gene) for gene in genes}
    for side in sorted(kept, key=len):
        node = Tree()
        for child in dict.fromkeys(top[gene] for gene in sorted(side)):
            node.add_child(child)
        top |= dict.fromkeys(side, node)
    return top[min(genes)]
