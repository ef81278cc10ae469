import pytest

from reconcile.inputs.study import read_family

ALL = ["Homo_sapiens", "Pan", "Mus", "Gallus"]


def family(*labels):
    return {
        "families/one.fasta": "".join(f">{label}\nMKVLEF\n" for label in labels),
        "families/two.fasta": None,
    }


@pytest.mark.parametrize(
    "labels",
    [
        ("Homo_sapiens_1", "Pan@x", "mus|7", "Gallus"),
        ("a_HOMO_SAPIENS", "b.Pan", "c_Mus_2", "Pancake_Gallus"),
        ("Homo sapiens 1", "Pan 1", "Mus 1", "Gallus 1"),
        ("a like Mus [Homo sapiens]", "b [Pan]", "c OS=Mus OX=1", "d OS=Gallus"),
    ],
)
def test_species_within_names(folder, labels):
    assert folder.species_of(family(*labels), mapping=None) == ALL


def test_the_longest_species_wins(folder):
    files = family("Mus_1", "Mus_caroli_1", "Pan_Mus_caroli", "x_Pan") | {
        "species.nwk": "((Mus,Mus_caroli),Pan);"
    }
    assert folder.species_of(files, mapping=None) == ["Mus", "Mus_caroli", "Mus_caroli", "Pan"]


@pytest.mark.parametrize(
    ("gene", "both"), [("x_Pan_Mus", "Pan or to Mus"), ("Pan_Gallus.1", "Pan or to Gallus")]
)
def test_two_readings_are_both_named(folder, gene, both):
    assert f"line 3: {gene} may belong to {both}" in folder.refusal(family("Mus_1", gene), mapping=None)


@pytest.mark.parametrize(
    ("keys", "species"),
    [
        ({"species_in_name": "start"}, "Pan"),
        ({"species_in_name": "end"}, "Mus"),
        ({"species_pattern": "_(.*)"}, "Mus"),
    ],
)
def test_saying_where_settles_it(folder, keys, species):
    assert folder.species_of(family("Pan_Mus", "Gallus_Gallus"), mapping=None, **keys) == [species, "Gallus"]


def test_a_description_does_not_give_the_species(folder):
    assert "holds no species' name" in folder.refusal(family("x like Mus kinase", "Pan_1"), mapping=None)


def test_names_are_first_words_unless_only_whole_headers_differ(folder):
    study = folder.load(family("h1 kinase (part), X1 [Mus]", "p1\tkinase"))
    assert read_family(study.families[0]).genes == ("h1", "p1")
    files = {
        "families/one.fasta": ">gene 1\nMKF\n>gene 2\nMKF\n",
        "mapping.tsv": "gene 1\tPan\ngene_2\tMus\n",
    }
    assert read_family(folder.load(files).families[0]).genes == ("gene 1", "gene 2")


@pytest.mark.parametrize(
    "text",
    [
        "Homo_sapiens:h1;h2\nPan:p1\nMus:m1;m2\nGallus:g1\n",
        "Orthogroup\tPan\tMus\tGallus\tHomo sapiens\nOG1\tp1 a kinase\tm1, m2\tg1\th1\nOG2\t\t\t\th2\n",
        'Ours\n"ORTHOGROUP";Pan;Mus;Gallus;Homo sapiens\nOG1;p1;"m1, m2";g1;h1\nOG2;;;;h2\n',
        "Homo_sapiens:h1,h2\nPan:p1\nMus:m1,m2\nGallus:g1\n",
        ">h1 Homo_sapiens\n>p1 Pan\n>m1 Mus\n>g1 Gallus\n>h2 Pan\n>m2 Mus\n",
        "gene,note,species,hit\nh1,x,Homo_sapiens,Mus\np1,,Pan,Mus\nm1,,Mus,\ng1,,Gallus,Pan\nh2,,Pan,\nm2,,Mus,\n",
        "family,species,gene\n1,Homo_sapiens,h1\n1,Pan,p1\n1,Mus,m1\n1,Gallus,g1\n2,Mus,m2\n2,Pan,h2\n3,Danio,d\n",
    ],
)
def test_other_kinds_of_table(folder, text):
    assert folder.species_of({"mapping.tsv": text}) == ALL


def test_each_family_may_have_its_own_table(folder):
    files = {"families/two.fasta": ">h1\nMKF\n>p1\nMKF\n", "links/two.link": "Mus:h1\nGallus:p1\n"}
    files["links/one.link"] = (folder.path / "mapping.tsv").read_text()
    study = folder.load(files, mapping="links/")
    assert [[study.species.names[tip] for tip in f.species] for f in study.families] == [ALL, ALL[2:]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("p1\tPan\n", "", "one.fasta, line 3: p1 is not in mapping.tsv"),
        ("p1\tPan\n", "p1\tPan\np1\tMus\n", "p1 may belong to Pan or to Mus"),
        ("p1\tPan\n", "p1\tPann\n", "'Pann' is not a species of the study (the nearest is 'Pan')"),
    ],
)
def test_no_gene_is_dropped_or_guessed(folder, old, new, cause):
    assert cause in folder.refusal(
        {"mapping.tsv": (folder.path / "mapping.tsv").read_text().replace(old, new)}
    )


def test_an_empty_cell_does_not_take_the_value_beside_it(folder):
    text = (folder.path / "mapping.tsv").read_text().replace("\n", "\tMus\n").replace("Pan", "")
    assert "p1 is not in mapping.tsv" in folder.refusal({"mapping.tsv": "gene\tspecies\thit\n" + text})


def test_with_no_tree_names_are_split_only_where_one_way_fits(folder):
    keys = {"species_tree": "infer", "mapping": None}
    study = folder.load(family("Mus_caroli_1", "Mus_caroli_2", "Pan_paniscus_1", "Pan_paniscus_2"), **keys)
    assert study.species.tips == ("Mus_caroli", "Pan_paniscus")
    genes = "".join(f">{name}_{copy}\nMKF\n" for name in ("Mus_a", "Mus_b", "Pan_a") for copy in "12")
    assert "species_pattern" in folder.refusal({"families/one.fasta": genes})
