"""Damaged files end in a message, never in a traceback. FUZZ_SECONDS makes each test run for that long."""

import faulthandler
import itertools
import os
import random
import time
from contextlib import suppress
from pathlib import Path

import pytest

from reconcile.errors import InputError
from reconcile.inputs.settings import read_settings
from reconcile.inputs.study import load_study, read_family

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
TREES = {"alignments": None, "gene_trees": "input"}
# For each parser: the study file's keys, and sound versions of the file that is damaged.
PARSERS = {
    "newick": (TREES, [NEWICK, "(h1,(p1,m1)[90]:1[80],g1)", "h1;"]),
    "nexus": (TREES, [NEXUS.format("h1", "p1", "m1", "g1")]),
    "species": (
        {"species_tree": "input", "outgroup": "Gallus"},
        [
            NEXUS.format("Homo_sapiens", "Pan", "Mus", "Gallus"),
            "4 1\n((Homo_sapiens:1,Pan)A:-1,Mus,(Gallus,X));",
        ],
    ),
    "ale": (TREES, [ALE]),
    "table": (TREES, ["family\ttree\na\t(h1,p1,m1);\nb\t((h1,g1),m1);\n", 'a,"(h1,p1);"\nb,"(m1,g1);"\n']),
    "mapping": (
        {"mapping": "input"},
        [
            'title\ngene,species\nh1,"Homo sapiens"\np1,Pan\nm1,Mus\ng1,Gallus\nh2,Pan\nm2,Mus\n',
            "Pan:h1;p1;h2\nMus:m1;m2;g1\n",
            "Orthogroup\tPan\tMus\nOG1\th1, p1\tm1, g1\nOG2\th2\tm2\n",
        ],
    ),
    "missing": ({"missing": "input"}, ["species;missing;n\nPan;0,1;3\nMus;5%;4\n", "Homo sapiens 0.2\n"]),
    "families": (
        {"alignments": None, "mapping": None, "families": "input"},
        ["[FAMILIES] # all\n- one\nalignment = families/one.fasta\nmapping = mapping.tsv\ngene_tree = x\n"],
    ),
    "alignment": (
        {"alignments": "input"},
        [
            "2 6\nh1\nMKV LEF\np1\n... D..\n",
            "2 4\nh1  AC\np1  AC\n\nGT\nG-\n",
            ">h1 a [Pan]\nMK*\n>m1\nmu-\n",
        ],
    ),
    "study": (
        {},
        [
            "species_tree: infer\nalignments: 'families/*'\nspecies_pattern: ^(.)\nseed: 2\n"
            "time_limit: 1-02:00:00\n"
            "observed: {min_genes: 2}\noutgroup: [h]\nmodel:\n  clock: no\nslurm: &a\n  setup:\n"
            "  - x\nexclude: t*\n"
        ],
    ),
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


def damaged(text, rng):
    data = bytearray(text.encode())
    for _ in range(rng.choice((1, 1, 2, 4, 10))):
        start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        data[start : start + rng.choice((0, 0, 1, 1, 3, 12, len(data) * (rng.random() < 0.2)))] = rng.choice(
            (b"", rng.choice(PIECES).encode(), data[other : other + rng.randint(1, 30)], rng.randbytes(1))
        )
    return bytes(data)


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files_are_read_or_refused(folder, parser):
    keys, samples = PARSERS[parser]
    name = "input" if keys else "study.yaml"
    for sample in samples[:2]:
        assert not folder.load({name: sample}, **keys).families[0].skip_reason
    seconds, rng = float(os.environ.get("FUZZ_SECONDS", "0")), random.Random(os.environ.get("FUZZ_SEED", "1"))
    end = time.process_time() + seconds
    for case in itertools.count(1):
        if seconds:
            faulthandler.dump_traceback_later(300, exit=True)  # a hang
        with suppress(InputError):
            folder.write({name: damaged(rng.choice(samples), rng)})
            settings = read_settings(folder.path / "study.yaml")
            paths = [value for _, value in settings if isinstance(value, Path)]
            inside = all(Path(os.path.normpath(path)).is_relative_to(folder.path) for path in paths)
            for family in load_study(settings).families if inside else ():  # a damaged path may lead anywhere
                assert family.skip_reason or len(read_family(family).genes) == len(family.species)
        if case >= 100 and time.process_time() > end:
            break
    faulthandler.cancel_dump_traceback_later()
    print(f"{parser}: {case} damaged files")
