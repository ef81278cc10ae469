"""Damaged files end in a message, never in a traceback. FUZZ_SECONDS gives each test that much CPU time."""

import faulthandler
import itertools
import os
import random
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from reconcile.errors import InputError
from reconcile.inputs.discovery import FamilyFiles
from reconcile.inputs.generax import read_families_file
from reconcile.inputs.mapping import GeneTable
from reconcile.inputs.missing import read_missing
from reconcile.inputs.names import Names
from reconcile.inputs.settings import read_settings
from reconcile.inputs.species import read_species
from reconcile.inputs.study import load_study, read_family
from reconcile.inputs.survey import survey_alignment
from reconcile.inputs.tree_samples import read_table_trees, read_trees, tree_table

NEWICK = "[&R] ((h1:1e-2,'p1':0.5[&&NHX:B=9])80/95:1,(m1),g1)[&prob=1,x={1,2}];\n((h1,m1)1,(p1,g1));\n"
NEXUS = (
    "#NEXUS\n[ID: 1]\nbegin trees;\n translate\n 1 {0},\n 2 '{1}',\n 3 {2},\n 4 {3};\n"
    " tree gen.0 = [&U] (((1:1,2:1):1,3:2):1,4:3);\n tree gen.1 [&lnP=-1] = (((1:2,2:1):1,3:2):1,"
    "4:3);\nend;\n"
)
ALE = (
    "#constructor_string\n(h1,p1,m1);\n#observations\n2\n#Bip_counts\n4\t2\n5\t2\n6\t2\n"
    "#Bip_bls\n1\t1\n2\t1\n3\t1\n#Dip_counts\n4\t1\t2\t2\n5\t1\t3\t2\n6\t2\t3\t2\n#last_leafset_id\n6\n"
    "#leaf-id\nh1\t1\np1\t2\nm1\t3\n#set-id\n1\t:\t1\n2\t:\t2\n3\t:\t3\n4\t:\t1\t2\n5\t:\t1\t3\n"
    "6\t:\t2\t3\n#END\n"
)
SPECIES = Names(dict.fromkeys(["Homo_sapiens", "Pan", "Mus", "Gallus"]))
GENES = Names({"h1", "p1", "m1", "g1", "h2", "m2"})


def assert_sound(trees):
    genes = len(trees.labels)
    assert len(set(trees.labels)) == genes and all(trees.labels)
    if trees.clades:
        whole, left, right = (trees.clades.members[part] for part in trees.clades.splits.T)
        assert (whole == left ^ right).all() and (trees.clades.count > 0).all()
        return
    assert len(trees.forest.size) and not np.isinf(trees.forest.length).any()
    for size, parent in zip(trees.forest.size, trees.forest.parent.tolist(), strict=True):
        assert all(max(node, genes - 1) < parent[node] < size for node in range(size - 1))


def gene_trees(path):
    assert_sound(read_trees((path,), None))


def species_tree(path):
    assert np.isfinite(read_species(path).tree.length).all()


def table_of_trees(path):
    for family in tree_table(path):
        assert_sound(read_table_trees(path, family, None))


def mapping(path):
    for species in (SPECIES, None):
        assert all(GeneTable([path], species, GENES).species_of("H1"))


def missing(path):
    assert all(0 <= fraction < 1 for fraction in read_missing(path, SPECIES)[0].values())


def alignment(path):
    survey = survey_alignment(FamilyFiles("input", (path,)))
    if survey.fault:
        raise InputError(survey.fault)


class Use(NamedTuple):
    """One kind of file that a parser reads."""

    read: Callable
    keys: dict  # of the study file
    samples: list[str]  # the first makes a sound study


TREES = {"alignments": None, "gene_trees": "input"}
SPECIES_TREE = {"species_tree": "input", "outgroup": "Gallus"}
PARSERS = {
    "newick": [
        Use(gene_trees, TREES, [NEWICK, "(h1,(p1,m1)[90]:1[80],g1)", "h1;"]),
        Use(species_tree, SPECIES_TREE, ["4 1\n((Homo_sapiens:1,Pan)A:-1,(Mus,(Gallus,X))'>.1<.2');"]),
    ],
    "nexus": [
        Use(gene_trees, TREES, [NEXUS.format("h1", "p1", "m1", "g1")]),
        Use(species_tree, SPECIES_TREE, [NEXUS.format(*SPECIES.names)]),
    ],
    "ale": [Use(gene_trees, TREES, [ALE])],
    "table": [
        Use(
            table_of_trees,
            TREES,
            ["family\ttree\na\t(h1,p1,m1);\nb\t((h1,g1),m1);\n", 'a,"(h1,p1);"\nb,"(m1,g1);"\n'],
        ),
        Use(
            mapping,
            {"mapping": "input"},
            [
                'title\ngene,species\nh1,"Homo sapiens"\np1,Pan\nm1,Mus\ng1,Gallus\nh2,Pan\nm2,Mus\n',
                "Pan:h1;p1;h2\nMus:m1;m2;g1\n",
                "Orthogroup\tPan\tMus\nOG1\th1, p1\tm1, g1\nOG2\th2\tm2\n",
            ],
        ),
        Use(
            missing, {"missing": "input"}, ["species;missing;n\nPan;0,1;3\nMus;5%;4\n", "Homo sapiens 0.2\n"]
        ),
    ],
    "families": [
        Use(
            read_families_file,
            {"alignments": None, "mapping": None, "families": "input"},
            [
                "[FAMILIES] # all\n- one\nalignment = families/one.fasta\nmapping = mapping.tsv\n"
                "gene_tree = x\n",
                "- a\nstarting_gene_tree = species.nwk\n- b\ngene_tree='species.nwk'\nsubst_model = GTR+G\n",
            ],
        )
    ],
    "alignment": [
        Use(
            alignment,
            {"alignments": "input"},
            [
                "2 6\nh1\nMKV LEF\np1\n... D..\n",
                "2 4\nh1  AC\np1  AC\n\nGT\nG-\n",
                ">h1 a [Pan]\nMK*\n>m1\nmu-\n",
                "#NEXUS\nbegin data;\ndimensions ntax=2 nchar=4;\n"
                "format datatype=dna matchchar=. interleave;\n"
                "matrix\nh1 AC\n'p1' .{AG}\n\nh1 GT [x]\n'p1' G-\n;\nend;\n",
                "CLUSTAL W\n\n\nh1   MKV\np1   MK-\n     ** \n",
                "# STOCKHOLM 1.0\n#=GS h1 AC x\nh1 MK.V\np1 MKaV\n#=GC RF xx.x\n//\n",
            ],
        )
    ],
    "study": [
        Use(
            read_settings,
            {},
            [
                "species_tree: infer\nalignments: 'families/*'\nspecies_pattern: ^(.)\nseed: 2\n"
                "time_limit: 1-02:00:00\nobserved: {min_genes: 2}\noutgroup: [h]\nmodel:\n  clock: no\n"
                "slurm: &a\n  setup:\n  - x\nexclude: t*\n"
            ],
        )
    ],
}
PIECES = [
    *"()[]{},:;'\"\t\n\r #=->.&*!|%\\/~0\0é",
    *(
        "1e999",
        "-1",
        "nan",
        "9" * 30,
        "\ufeff",
        "\u2028",
        "*a",
        "(" * 2000,
        "[" * 2000,
        " " * 2000,
        "x" * 5000,
    ),
]


WHOLE_STUDY_CASES, WHOLE_STUDY_EVERY = 100, 101  # the other cases go to the parser alone, which is quicker
POOL = 300
HANG_SECONDS = 30


def damaged(sound, rng):
    data = bytearray(sound)
    for _ in range(rng.choice((1, 1, 2, 4, 10))):
        start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        data[start : start + rng.choice((0, 0, 1, 1, 3, 12, len(data) * (rng.random() < 0.2)))] = rng.choice(
            (b"", rng.choice(PIECES).encode(), data[other : other + rng.randint(1, 30)], rng.randbytes(1))
        )
    return bytes(data)


def read_study(folder, keys):
    folder.set_keys(keys)
    settings = read_settings(folder.path / "study.yaml")
    paths = [value for _, value in settings if isinstance(value, Path)]
    inside = all(Path(os.path.normpath(path)).is_relative_to(folder.path) for path in paths)
    for family in load_study(settings).families if inside else ():  # a damaged path may lead anywhere
        assert family.skip_reason or len(read_family(family).genes) == len(family.species)


@pytest.fixture
def ending_on_a_hang():
    """By CPU time, and also inside compiled code."""
    faulthandler.register(signal.SIGVTALRM, sys.__stderr__, chain=True)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    faulthandler.unregister(signal.SIGVTALRM)


@pytest.mark.usefixtures("ending_on_a_hang")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files_are_read_or_refused(folder, parser):
    """Files that were still read are damaged further, which leads deeper into a parser."""
    uses = PARSERS[parser]
    path = folder.path / ("input" if uses[0].keys else "study.yaml")
    for use in uses:
        assert not folder.load({path.name: use.samples[0]}, **use.keys).families[0].skip_reason
        use.read(path)
    pools = [[sample.encode() for sample in use.samples] * POOL for use in uses]
    seconds, rng = float(os.environ.get("FUZZ_SECONDS", "0")), random.Random(os.environ.get("FUZZ_SEED", "1"))
    began, slowest, read = time.process_time(), 0.0, 0
    with path.open("wb", buffering=0) as file:
        for case in itertools.count(1):
            use, pool = uses[case % len(uses)], pools[case % len(uses)]
            data = damaged(rng.choice(use.samples).encode() if rng.random() < 0.3 else rng.choice(pool), rng)
            os.pwrite(file.fileno(), data, 0)
            file.truncate(len(data))
            os.utime(path, ns=(case, case))  # or a table could pass for the last one
            start = time.process_time()
            with suppress(InputError):
                use.read(path)
                read += 1
                if len(data) < 3000:
                    pool[rng.randrange(len(pool))] = data
            if case <= WHOLE_STUDY_CASES or case % WHOLE_STUDY_EVERY == 0:
                signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS if seconds else 0)
                with suppress(InputError):
                    read_study(folder, use.keys)
            now = time.process_time()
            slowest = max(slowest, now - start)
            done = case >= 3 * WHOLE_STUDY_CASES and now > began + seconds
            if done or case % 200_000 == 0:
                print(
                    f"{parser}: {case:,} files, {read:,} read, {now - began:.0f} s, slowest {slowest:.2f} s"
                )
            if done:
                break
