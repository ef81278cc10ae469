import pytest

from reconcile.inputs.families import MAX_GENES
from reconcile.workflows.check import checked_study

SMALL = ">h2\nWWPQ\n>m2\nWYPQ\n"


def test_every_problem_is_in_one_message(folder):
    files = {
        "species.nwk": "((Homo_sapiens,Pan),Mus,Gallus);",
        "families/two.fasta": SMALL.replace("h2", "x2"),
        "families/three.fasta": ">h1\nM-F\n>p1\nMF\n",
        "missing.tsv": "Pan\t12\n",
    }
    message = folder.refusal(files, missing="missing.tsv")
    assert all(
        cause in message for cause in ("3 problems", "unrooted", "x2 is not in", "Pan 12", "p1 has 2 columns")
    )


def test_every_absent_path_is_named(folder):
    message = folder.refusal(species_tree="a.nwk", alignments="b/", mapping="c.tsv", missing="d.tsv")
    assert all(
        f"{folder.path / name}: does not exist" in message for name in ("a.nwk", "b", "c.tsv", "d.tsv")
    )


def test_families_are_named_after_their_files(folder):
    names = [
        "AT1G010.1.fa",
        "AT1G010.2.mafft.fas",
        "x.A.fa",
        "x.B.fa",
        ".hidden",
        "README.txt",
        "one.fasta.fai",
    ]
    study = folder.load(
        {f"families/{name}": SMALL for name in [*names, "SpeciesTreeAlignment.fa"]}, exclude="t*"
    )
    assert [family.name for family in study.families] == ["AT1G010.1", "AT1G010.2", "one", "x.A", "x.B"]


def test_files_of_one_name_take_their_folders_names(folder):
    study = folder.load({"[v2]/a/aln.msa": SMALL, "[v2]/b/aln.msa": SMALL}, alignments="'[v2]/*/aln.msa'")
    assert [family.name for family in study.families] == ["a", "b"]


def test_one_family_in_two_files_is_refused(folder):
    assert "two.fasta, two.phy would be one family" in folder.refusal({"families/two.phy": SMALL})


def test_the_filter_is_read_off_the_data(folder):
    assert folder.load().observed == (2, 2, MAX_GENES)
    assert folder.load({"families/two.fasta": None}, observed="{max_genes: 50}").observed == (4, 4, 50)


@pytest.mark.parametrize(
    ("limit", "skipped"), [("min_genes: 3", 1), ("min_species: 3", 1), ("max_genes: 3", 0)]
)
def test_families_outside_the_stated_filter_are_skipped(folder, limit, skipped):
    study = folder.load(observed=f"{{{limit}}}")
    assert f"observed.{limit.partition(':')[0]}" in study.families[skipped].skip_reason
    assert not study.families[1 - skipped].skip_reason


def test_a_family_past_our_limit_is_skipped(folder):
    genes = "".join(f">Pan_{number}\nMKF\n" for number in range(MAX_GENES + 1))
    study = folder.load(
        {"families/one.fasta": genes, "families/two.fasta": ">Pan\nMF\n>Mus\nMF\n"}, mapping=None
    )
    assert "10,001 genes, and the limit is 10,000" in study.families[0].skip_reason


def test_a_study_that_looks_filtered_is_warned_of(folder):
    genes = "".join(f">{gene}\nMKF\n" for gene in ("h1", "h2", "m1", "m2", "p1", "g1"))
    assert (
        "min_genes: 6"
        in folder.load({f"many/{n}.fa": genes for n in range(20)}, alignments="many").warnings[0]
    )
    assert not folder.load(alignments="many", observed="{min_genes: 6}").warnings


def test_no_usable_family_is_no_success(folder):
    assert "No family can be analysed" in folder.refusal(observed="{min_genes: 9}")


@pytest.mark.parametrize(
    ("key", "name", "old", "new"),
    [
        ("families", "families/two.fasta", "WYPQ", "WYPE"),
        ("mapping", "mapping.tsv", "h2\tHomo_sapiens", "h2\tPan"),
        ("species_tree", "species.nwk", ":7", ":8"),
    ],
)
def test_checksums_name_what_changed(folder, key, name, old, new):
    before = folder.load().checksums
    after = folder.load({name: (folder.path / name).read_text().replace(old, new)}).checksums
    assert [part for part in before if before[part] != after[part]] == [key]


@pytest.mark.parametrize(
    ("sizes", "warned"), [((251, 300, 4), True), ((251, 4), True), ((251, 4, 4), False), ((250, 250), False)]
)
def test_a_study_of_giants_is_warned_of_its_ancestral_counts(folder, sizes, warned):
    for number, genes in enumerate(sizes):
        rows = (f">{('Pan', 'Mus')[gene % 2]}_{number}_{gene}\nMKVLEF\n" for gene in range(genes))
        folder.write({f"giants/{number}.fasta": "".join(rows)})
    folder.set_keys({"alignments": "giants", "mapping": None})
    warnings = checked_study(folder.path / "study.yaml").warnings
    assert any("ancestral copies" in warning for warning in warnings) == warned
