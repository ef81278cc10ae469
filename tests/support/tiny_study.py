"""A study of four species that runs in a second or two."""

import sys

import numpy as np

COMMAND = [sys.executable, "-m", "reconcile"]
FAMILIES = {
    "single": "ABCD",
    "old": "AABBCCDD",
    "young": "AAABCD",
    "lost": "ABBD",
    "pair": "ABCCD",
    "big": "ABCD" * 3,
}


def write_study(folder, *settings, families=FAMILIES):
    """Write the inputs, with these lines added to the study file, and return that file."""
    (folder / "alignments").mkdir(parents=True, exist_ok=True)
    (folder / "species.nwk").write_text("((A:1,B:1):1,(C:1,D:1):1);")
    for name, species in families.items():
        random = np.random.default_rng(list(name.encode()))

        def mutated(sequence, random=random):
            return np.where(random.random(40) < 0.12, random.choice(list("ACGT"), 40), sequence)

        root = random.choice(list("ACGT"), 40)
        sides = dict.fromkeys("AB", mutated(root)) | dict.fromkeys("CD", mutated(root))
        records = (f">{tip}_{name}{i}\n{''.join(mutated(sides[tip]))}\n" for i, tip in enumerate(species))
        (folder / "alignments" / f"{name}.fasta").write_text("".join(records))
    (folder / "alignments" / "ragged.fasta").write_text(">A_r\nACGT\n>B_r\nACG\n")
    keys = dict(line.split(": ", 1) for line in ("effort: 0.2", *settings))
    lines = ["species_tree: species.nwk", "alignments: alignments", *map(": ".join, keys.items())]
    (folder / "study.yaml").write_text("\n".join(lines) + "\n")
    return folder / "study.yaml"


def tables(study):
    found = {path.name: path.read_bytes() for path in (study.parent / "results").glob("*.tsv")}
    assert {"orthologs.tsv", "gene_trees.tsv", "branches.tsv", "families.tsv", "trace.tsv"} <= found.keys()
    return found
