"""The tables, exports and pictures: that they agree with each other, and that names stay text in them."""

import re
from collections import Counter
from itertools import combinations, product
from xml.etree import ElementTree

import ete3
import numpy as np
import pytest

from reconcile import InputError, Results
from reconcile.inputs.settings import Settings
from reconcile.inputs.study import load_study
from reconcile.results.draws import Draws
from reconcile.results.family import families_in
from reconcile.results.single_copy import Marker, write_alignments
from reconcile.results.tables import with_interval
from reconcile.trees.newick import read_newick

ORTHO = "{http://orthoXML.org/2011/}"


@pytest.fixture(params=["folder", "hostile_folder"])
def either(request):
    return Results(request.getfixturevalue(request.param))


def analysed(results):
    return [results.family(found.name) for found in results.store.families() if found.status != "skipped"]


def orthologs_in(tree):
    return {
        frozenset(pair)
        for node in tree.traverse()
        if node.children and node.D == "N"
        for pair in product(*(child.get_leaf_names() for child in node.children))
    }


def test_branch_totals_are_taken_within_each_draw(results, families, folder, read):
    rows = read(folder / "branches.tsv")
    for name in ("duplications", "losses", "origins", "copies"):
        totals = sum(getattr(family.draws.content, name) for family in families)
        assert [float(row[name]) for row in rows] == pytest.approx(totals.mean(axis=0), 1e-5)
        assert [int(row[f"{name}_high"]) for row in rows] == totals.max(axis=0).tolist()  # of 40 draws
        by_family = Counter()
        for row in read(folder / "gene_content.tsv"):
            by_family[row["branch"]] += float(row[name])
        assert [by_family[row["branch"]] for row in rows] == pytest.approx(totals.mean(axis=0), 1e-5)
    assert (rows[0]["origins_low"], rows[-1]["losses"]) == ("0", "0")
    assert (rows[-1]["species"], rows[-1]["duplication_rate"], rows[-1]["loss_rate_high"]) == (
        "A,B,C,D,E",
        "",
        "",
    )


def test_rates_are_per_unit_length_with_the_families_multipliers(results, folder, read):
    draws = results.store.global_draws
    rate = np.array([draw.duplication[2] / 2 for draw in draws])
    assert float(read(folder / "branches.tsv")[2]["duplication_rate"]) == pytest.approx(
        np.median(rate) * 0.875, 1e-5
    )
    multiplier = np.array([0.5, 2])[results.family("F4").draws.rate_class]
    row = read(folder / "families.tsv")[4]
    assert float(row["duplication_rate"]) == pytest.approx((rate * multiplier).mean(), 1e-5)
    assert float(row["duplication_rate_high"]) == pytest.approx((rate * multiplier).max(), 1e-5)


@pytest.mark.parametrize("draws", [40, 100, 400])
def test_an_interval_from_few_draws_still_covers_95_percent(draws):
    sample = np.random.default_rng(0).random((draws, 2000))
    interval = with_interval("x", sample)
    assert 0.948 < (interval["x_high"] - interval["x_low"]).mean() < 0.965


def test_every_input_family_has_a_row(folder, read):
    rows = read(folder / "families.tsv")
    assert [row["genes"] for row in rows[:4]] == ["1", "2", "3", "5"]
    assert [rows[-1][key] for key in ("status", "reason", "losses")] == [
        "skipped",
        "rows of 3 and 4 sites",
        "",
    ]


def test_nhx_loads_in_ete3_as_the_tree_that_python_gives(results, folder, read, tmp_path):
    results.export("nhx", tmp_path / "trees.nhx")
    rows = read(folder / "gene_trees.tsv")
    assert (tmp_path / "trees.nhx").read_text().splitlines() == [row["tree"] for row in rows]
    for row in rows:
        loaded, built = ete3.Tree(row["tree"]), results.family(row["family"]).tree()
        for one, other in zip(loaded.traverse(), built.traverse(), strict=True):
            assert (one.name, one.D, one.S, one.support) == (other.name, other.D, other.S, other.support)


def test_samples_are_the_stored_draws(results, read, tmp_path):
    results.export("samples", tmp_path / "samples.tsv", ["F6"])
    rows = read(tmp_path / "samples.tsv")
    assert Counter(row["chain"] for row in rows) == {"0": 20, "1": 20}
    counts = results.family("F6").draws.content.duplications.sum(axis=1)
    assert [row["tree"].count("D=Y") for row in rows] == counts.tolist()


def test_all_draws_at_once_are_written_as_each_is_alone(either):
    for family in families_in(either.store):
        assert list(family.sampled_nhx()) == [family.nhx(draw) for draw in range(len(family.draws))]


def test_orthoxml_holds_the_summary_trees_orthologs(either, tmp_path):
    either.export("orthoxml", tmp_path / "groups.xml")
    root = ElementTree.parse(tmp_path / "groups.xml").getroot()
    genes = {gene.get("id"): gene.get("geneId") for gene in root.iter(f"{ORTHO}gene")}
    found = set()
    for group in root.iter(f"{ORTHO}orthologGroup"):
        parts = [[genes[ref.get("id")] for ref in child.iter(f"{ORTHO}geneRef")] for child in group]
        assert sum(map(bool, parts)) == 2
        found |= {frozenset(pair) for a, b in combinations(parts, 2) for pair in product(a, b)}
    assert found == set().union(*(orthologs_in(family.tree()) for family in analysed(either)))
    assert {group.tag for group in root.find(f"{ORTHO}groups")} == {f"{ORTHO}orthologGroup"}
    assert [species.get("name") for species in root.iter(f"{ORTHO}species")] == list(
        either.store.species.tips
    )


def test_recphyloxml_holds_the_summary_trees_events(either, tmp_path):
    either.export("recphyloxml", tmp_path / "trees.xml")
    root, names = ElementTree.parse(tmp_path / "trees.xml").getroot(), either.store.species.names
    assert {name.text for name in root.find("spTree").iter("name")} == set(names)
    for tree, family in zip(root.findall("recGeneTree/phylogeny"), analysed(either), strict=True):
        assert tree.findtext("name") == family.name
        leaves = [clade.findtext("name") for clade in tree.iter("clade") if clade.findall("eventsRec/leaf")]
        assert sorted(leaves) == sorted(family.genes)
        assert {len(clade.findall("clade")) for clade in tree.iter("clade")} <= {0, 2}
        content = Draws(family.species.tree, [family.summary.tree]).content
        for tag, counts in (("duplication", content.duplications[0]), ("loss", content.losses[0])):
            seen = Counter(event.get("speciesLocation") for event in tree.iter(tag))
            assert [seen[name] for name in names] == counts.tolist()


def test_itol_files_annotate_their_trees_nodes(either, tmp_path):
    either.export("itol", tmp_path / "itol")
    nodes = set(read_newick((tmp_path / "itol/species_tree.nwk").read_text()).names)
    for path in (tmp_path / "itol").glob("*.txt"):
        text = path.read_text(encoding="utf-8")
        assert {line.split("\t")[0] for line in text.split("\nDATA\n")[1].splitlines()} <= nodes
        assert "<" not in text
    last = (tmp_path / "itol/events.txt").read_text().splitlines()[-1].split("\t")
    assert float(last[3]) == pytest.approx(either.branches().columns()["duplications"][-1], 1e-5)
    with pytest.raises(InputError, match="already exists"):
        either.export("itol", tmp_path / "itol")


def test_a_picture_shows_every_name_and_the_trees_counts(either, tmp_path):
    family = analysed(either)[7]
    either.draw(family.name, tmp_path / "tree.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "tree.svg").iterfind(".//{*}text")]
    assert set(texts) >= {*family.genes, *family.species.names}
    assert any(f"14 genes, {family.nhx().count('D=Y')} duplications" in text for text in texts)


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("new/a.PNG", b"\x89PNG")])
def test_pictures_in_other_formats(results, tmp_path, name, start):
    results.draw("F0", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_export_leaves_the_old_file(results, tmp_path):
    (tmp_path / "old").write_text("kept")
    for name, cause in (("F99", "Did you mean F9"), ("ragged", "rows of 3 and 4")):
        with pytest.raises(InputError, match=cause):
            results.export("nhx", tmp_path / "old", ["F1", name])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
    for output in (tmp_path, tmp_path / "old/new.svg", tmp_path / "tree.jpg"):
        with pytest.raises(InputError):
            results.draw("F1", output)


def test_groups_have_orthofinders_layout_and_every_gene_once(results, families, folder, read):
    rows, support = read(folder / "groups.tsv"), read(folder / "group_support.tsv")
    assert list(rows[0]) == ["HOG", "OG", "Gene Tree Parent Clade", *"ABCDE"]
    members = [[gene for tip in "ABCDE" if row[tip] for gene in row[tip].split(", ")] for row in rows]
    assert Counter(gene for genes in members for gene in genes) == Counter(
        g for f in families for g in f.genes
    )
    assert [(row["group"], int(row["genes"])) for row in support] == [
        (row["HOG"], len(genes)) for row, genes in zip(rows, members, strict=True)
    ]
    for row, genes in zip(rows, members, strict=True):
        for node in results.family(row["OG"]).tree().search_nodes(ND=row["Gene Tree Parent Clade"]):
            assert set(node.get_leaf_names()) == set(genes)
    assert list(results.groups().columns()["HOG"]) == [row["HOG"] for row in rows]


def test_relations_count_each_genes_calls_and_their_probability_is_the_draws(results):
    table = results.relations("A", "D", 1).columns()
    pairs = list(zip(table["gene_a"], table["gene_b"], strict=True))

    def relation(a, b, among):
        many = [sum(pair[side] == gene for pair in among) > 1 for side, gene in ((1, b), (0, a))]
        return "-to-".join("many" if flag else "one" for flag in many)

    assert list(table["relation"]) == [relation(a, b, pairs) for a, b in pairs]
    assert len(set(table["relation"])) > 1
    for row, (a, b) in enumerate(pairs):
        family = results.family(table["family"][row])
        tip = dict(zip(family.genes, family.posterior.species.tolist(), strict=True))
        held = []
        for draw in range(len(family.draws)):
            ordered = (tuple(sorted(pair, key=tip.get)) for pair in orthologs_in(family.tree(draw)))
            among = [pair for pair in ordered if (tip[pair[0]], tip[pair[1]]) == (0, 3)]
            held.append((a, b) in among and relation(a, b, among) == table["relation"][row])
        assert table["relation_probability"][row] == pytest.approx(family.probability(np.array(held)))


def test_single_copy_sets_are_the_likely_groups_with_one_gene_a_species(results):
    support = results.groups("AB", support=True).columns()
    full = (support["genes"] == 2) & (support["species"] == 2) & (support["single_copy"] >= 0.5)
    table = results.single_copy("A,B", fdr=1).columns()
    assert list(table) == ["group", "family", "probability", "q_value", "A", "B"]
    assert list(table["group"]) == list(support["group"][full]) != []
    assert 1 - results.single_copy("AB", fdr=0.1).columns()["probability"].mean() <= 0.1


def test_no_cell_of_any_table_is_a_formula(hostile_folder, read):
    for path in hostile_folder.glob("*.tsv"):
        rows = read(path)
        assert rows, path
        for text in {text for row in rows for item in row.items() for text in item}:
            assert not re.match(r"[=+@]|-\D", text), path
    results = Results(hostile_folder)
    written = [re.sub("^'(?=[=@-])", "", row["gene_a"]) for row in read(hostile_folder / "orthologs.tsv")]
    assert written == list(results.orthologs().columns()["gene_a"])


def test_any_name_comes_back_from_the_trees(hostile_folder, read):
    results = Results(hostile_folder)
    names = results.store.species.names
    assert set(read_newick((hostile_folder / "species_tree.nwk").read_text("utf-8")).names) == set(names)
    for row, family in zip(read(hostile_folder / "gene_trees.tsv"), analysed(results), strict=True):
        tree = read_newick(row["tree"])
        assert sorted(tree.leaves) == sorted(family.genes)
        assert tree.tags(0)["S"] == names[family.summary.tree.position[-1] >> 1]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (["MK--LV", "M-X-LE", "MKWWLE"], ["MKLV", "M-LE"]),
        (["ATG---A-A", "ATG---C-A", "ATGCCCAAA"], ["ATGA-A", "ATGC-A"]),
    ],
)
def test_a_markers_alignment_drops_empty_columns_and_keeps_codons(tmp_path, rows, kept):
    (tmp_path / "species.nwk").write_text("(A,B);")
    (tmp_path / "f.fasta").write_text(">A_1\n{}\n>B_1\n{}\n>B_2\n{}\n".format(*rows))
    (source,) = load_study(
        Settings(species_tree=tmp_path / "species.nwk", alignments=tmp_path / "*.fasta")
    ).families
    write_alignments([Marker("../N0.HOG1", "f", {"A": "A_1", "B": "B_1"}, 1.0)], {"f": source}, tmp_path)
    (written,) = tmp_path.glob("*HOG1.fasta")
    assert written.read_text() == ">A A_1\n{}\n>B B_1\n{}\n".format(*kept)


def test_a_node_is_found_as_users_type_it(results):
    for typed in ("ABC", "abc", "a, C", "AB,c"):
        assert results.groups(typed).columns()["HOG"][0] == "ABC.HOG0000000"
    with pytest.raises(InputError, match="nearest is 'root'"):
        results.groups("A,roof")
