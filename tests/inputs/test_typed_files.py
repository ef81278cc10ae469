"""Files as people save them give the clean file's study."""

import gzip

import pytest

from reconcile import run_study
from tests.support.tiny_study import FAMILIES, tables, write_study

SAVINGS = {
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "comment": lambda text: "# Ours (2024), second try\n" + text,
}
TABLES = {
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", ";").replace(".", ","),
    "spaces": lambda text: text.replace("\t", "   "),
    "spaces in names too": lambda text: text.replace("\t", " ").replace("_", " "),
    "one row with a space": lambda text: text.replace("\t", " ", 1),
    "quotes": lambda text: "".join('"{}","{}"\n'.format(*row.split("\t")) for row in text.splitlines()),
    "header": lambda text: "name\tvalue\n" + text,
    "title": lambda text: "Our table, by hand; 2024\n\nname,value\n" + text.replace("\t", ",") + ",\n",
    "reversed": lambda text: "".join("{1}\t{0}\n".format(*row.split("\t")) for row in text.splitlines()),
    "another column": lambda text: text.replace("\n", "\tchecked\n"),
    "letter case": str.upper,
    "padded with tabs": lambda text: text.replace("\t", "\t\t", 1),
    "an empty first column": lambda text: "".join(f"\t{row}\n" for row in text.splitlines()),
}
MISSING = {"missing.tsv": "Homo_sapiens\t0.25\nMus\t0.05\n"}


def assert_same_study(folder, name, save, **keys):
    clean = folder.load(MISSING, missing="missing.tsv", **keys)
    saved = folder.load({name: save((folder.path / name).read_text())})
    assert (saved.checksums, saved.settings, saved.warnings) == (clean.checksums, clean.settings, ())
    assert dict(zip(saved.species.tips, saved.missing, strict=True))["Homo_sapiens"] == 0.25


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "name", ["study.yaml", "species.nwk", "mapping.tsv", "missing.tsv", "families/one.fasta"]
)
def test_any_file(folder, name, saving):
    assert_same_study(folder, name, SAVINGS[saving])


@pytest.mark.parametrize("saving", TABLES)
@pytest.mark.parametrize("name", ["mapping.tsv", "missing.tsv"])
def test_tables(folder, name, saving):
    assert_same_study(folder, name, TABLES[saving])


@pytest.mark.parametrize("saving", [name for name in TABLES if "names" not in name and "case" not in name])
def test_a_mapping_with_no_species_tree_to_go_by(folder, saving):
    assert_same_study(folder, "mapping.tsv", TABLES[saving], species_tree="infer")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Mus\t35\nPan\t0.1\n",
            "line 1: Mus 35 is not a fraction from 0 up to below 1. Divide percentages by 100",
        ),
        ("Mus\t1\n", "Mus 1 is not a fraction"),
        ("Mus\t-0.1\n", "Mus -0.1 is not a fraction"),
        ("Mus,0,35\n", "Mus has '0 35'"),
        ("Pan\t0.1\nMus\tn/a\n", "line 2: Mus has 'n/a'"),
        ("Mus\t0.1\nmus\t0.2\n", "a second, different value"),
        ("species,missing,duplicated\nPan,0.2,0.1\nMus,,0.3\n", "line 3: Mus has ''"),
        ("note\tspecies\tmissing\tn\nx\tPan\t0.2\t0\n\tMus\t\t0.3\n", "line 3: Mus has ''"),
        ("species\tBUSCO complete\nMus\t95%\n", "Give the share that is missing"),
        ("species,missing (%)\nMus,0.5\n", "may be a fraction or a percentage"),
        ("Mus\t0.1\nGalus\t0.2\n", "'Galus' is no species, and 'Gallus' has no row"),
    ],
)
def test_missing_fractions_are_never_guessed(folder, text, cause):
    assert cause in folder.refusal({"missing.tsv": text}, missing="missing.tsv")


@pytest.mark.parametrize(
    "text",
    [
        "Pan\t12.5%\n",
        "species,genes,missing\nPan,20000,0.125\nDanio,3,0.5\n",
        '"","species","missing"\n"1","Pan",0.125\n',
        "species\tmissing\n1\tPan\t0.125\n",
        "\tspecies\tmissing\n0\tPan\t0.125\n",
        "species,Complete,Missing\nPan,80%,12.5%\n",
    ],
)
def test_missing_fractions_that_say_what_they_are(folder, text):
    assert folder.load({"missing.tsv": text}, missing="missing.tsv").missing.tolist() == [0, 0.125, 0, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("(a,\nb\xe9);".encode("cp1252"), "line 2: not UTF-8"),
        ("((Homo_sapiens:1,5,Pan:1,25):2,(Mus:3,Gallus:7));", "1,5 has a decimal comma"),
        (gzip.compress(b"(a,b);" * 99)[:-12], "damaged or cut short"),
        (gzip.compress(b" " * (51 << 20), 1), "more than 50 MB"),
    ],
    ids=["encoding", "decimal comma", "cut", "inflating"],
)
def test_unreadable_species_trees(folder, content, cause):
    assert cause in folder.refusal({"species.nwk": content})


@pytest.mark.parametrize(
    "text",
    [
        "family,note,tree\na,x,{0}\nb,,{0}\n",
        '"","family","tree"\n"1","a","{0}"\n"2","b","{0}"\n',
        "family\ttree\n1\ta\t{0}\n2\tb\t{0}\n",
        "\tfamily\ttree\n0\ta\t{0}\n1\tb\t{0}\n",
        "a: {0}\nb: {0}\n",
    ],
)
def test_tables_of_trees_as_programs_write_them(folder, text):
    tree, keys = "((h1:1,p1:2):1,m1:3,g1:5);", {"alignments": None, "gene_trees": "trees"}
    clean = folder.load({"trees": f"a\t{tree}\nb\t{tree}\n"}, **keys)
    assert folder.load({"trees": text.format(tree)}).checksums == clean.checksums


def test_a_study_file_typed_with_tabs(folder):
    text = (folder.path / "study.yaml").read_text().replace(": ", ":\t") + "observed:\n\tmin_genes: 2\n"
    assert folder.load({"study.yaml": text}).settings.observed.min_genes == 2


def test_the_tables_of_a_run_do_not_depend_on_how_its_files_were_saved(tmp_path):
    clean, saved = (
        write_study(tmp_path / name, "mapping: mapping.tsv", "missing: missing.tsv") for name in ("a", "b")
    )
    genes = [f"{tip}_{name}{i}" for name, tips in FAMILIES.items() for i, tip in enumerate(tips)]
    for study in (clean, saved):
        (study.parent / "mapping.tsv").write_text("".join(f"{gene}\t{gene[0]}\n" for gene in genes))
        (study.parent / "missing.tsv").write_text("A\t0.25\nC\t0.05\n")
    for path in [*saved.parent.glob("*.*"), *saved.parent.glob("alignments/*")]:
        text = path.read_text()
        text = (
            TABLES[{"mapping.tsv": "title", "missing.tsv": "semicolons"}[path.name]](text)
            if "\t" in text
            else text
        )
        for saving in ("comment", "empty rows", "windows", "byte-order mark"):
            text = SAVINGS[saving](text)
        path.write_bytes(text.encode())
    run_study(clean)
    run_study(saved)
    assert tables(saved) == tables(clean)
