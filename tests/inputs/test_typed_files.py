"""Files as people save them give the clean file's study."""

import gzip

import pytest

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
        ("Mus\t0.1\nGalus\t0.2\n", "'Galus' is no species, and 'Gallus' has no row"),
    ],
)
def test_missing_fractions_are_never_guessed(folder, text, cause):
    assert cause in folder.refusal({"missing.tsv": text}, missing="missing.tsv")


@pytest.mark.parametrize("text", ["Pan\t12.5%\n", "species,genes,missing\nPan,20000,0.125\nDanio,3,0.5\n"])
def test_missing_fractions_that_say_what_they_are(folder, text):
    assert folder.load({"missing.tsv": text}, missing="missing.tsv").missing.tolist() == [0, 0.125, 0, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("(a,\nb\xe9);".encode("cp1252"), "line 2: not UTF-8"),
        (gzip.compress(b"(a,b);" * 99)[:-12], "damaged or cut short"),
        (gzip.compress(b" " * (51 << 20), 1), "more than 50 MB"),
    ],
    ids=["encoding", "cut", "inflating"],
)
def test_unreadable_bytes(folder, content, cause):
    assert cause in folder.refusal({"species.nwk": content})
