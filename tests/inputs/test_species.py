import pytest

from reconcile.trees.newick import write_newick

CLEAN = "(Gallus:7,(Mus:3,(Pan:1,Homo_sapiens:1)N2:2)N1:4)N0;"


def written(study):
    """The species tree with each node's smaller child first, however its file had them."""
    tree, names = study.species.tree, study.species.names
    size = (tree.common_ancestor == range(len(names))).sum(axis=0)
    order = sorted(range(len(names)), key=lambda node: (size[node], len(names[node])))
    parent = [order.index(tree.parent[node]) if tree.parent[node] >= 0 else -1 for node in order]
    return write_newick(parent, [names[node] for node in order], tree.length[order])


@pytest.mark.parametrize(
    "text",
    [
        "(((Homo_sapiens:1,Pan:1)100:2,Mus:3)95.1/99:4,Gallus:7):0.5;",
        "((('Homo_sapiens':1,Pan:1)'14':2,Mus:3)'13':4,Gallus:7);",
        "4 1\n\n(((Homo_sapiens:1,Pan:1)'B(0.1,0.2)':2,Mus:3)>.06<.08:4,Gallus:7);\n//end of file",
        "(((Homo_sapiens,Pan),Mus),Gallus);\n(((Homo_sapiens:1,Pan:1):2,Mus:3):4,Gallus:7);",
        "((((Homo_sapiens:1,Pan:1):2,(Mus:1):2):4,Gallus:7));",
        "#NEXUS\nBEGIN TREES;\n UTREE 1 = (((Homo_sapiens: 1, Pan: 1) [&95%={0.3, 0.9}]: 2, "
        "Mus: 3): 4, Gallus: 7);\nEND;",
        "#nexus\nbegin taxa; taxlabels a b; end;\nbegin trees; [it's; ours]\n"
        "translate 1 Homo_sapiens, 2 'Pan',\n"
        "3 Mus, 4 Gallus;\ntree 'a = b' = [&R] (((1[&r=1]:1,2:1):2,3:3):4,4:7);\nend;\n"
        "begin figtree; set a=1; end;",
    ],
)
def test_programs_species_trees(folder, text):
    assert written(folder.load({"species.nwk": text})) == CLEAN


def test_no_lengths_are_ones_and_clade_names_stay(folder):
    study = folder.load({"species.nwk": "(((Homo_sapiens,Pan)Apes,(Mus,Rattus)),Gallus);"})
    assert written(study) == "(Gallus:1,(Mus:1,(Pan:1,Homo_sapiens:1)Apes:1)N1:1)N0;"


@pytest.mark.parametrize("outgroup", ["gallus", "[Mus, Pan, Homo sapiens]", "Mus, Pan, Homo_sapiens"])
@pytest.mark.parametrize(
    "text", ["(Homo_sapiens:1,Pan:1,(Mus:3,Gallus:14):2);", "(Mus:1,(Gallus:14,(Homo_sapiens:1,Pan:1):2):2);"]
)
def test_an_outgroup_roots_the_middle_of_its_branch(folder, text, outgroup):
    assert written(folder.load({"species.nwk": text}, outgroup=outgroup)) == CLEAN.replace("N1:4", "N1:7")


def test_an_outgroup_keeps_a_root_that_agrees_with_it(folder):
    assert written(folder.load(outgroup="Gallus")) == CLEAN


def test_species_with_no_genes_are_left_out_after_rooting(folder):
    text = "(((Homo_sapiens:1,Pan:1,Pongo:1):2,(Mus:1,Rattus:1):2):4,Gallus:7,Danio:9);"
    study = folder.load({"species.nwk": text}, outgroup="Danio")
    assert written(study) == CLEAN
    assert "Pongo, Rattus" in study.warnings[0]


def test_what_is_to_be_inferred(folder):
    assert folder.load().infer == "nothing"
    assert folder.load({"species.nwk": "(Homo_sapiens,Pan,(Mus,Gallus));"}, root="infer").infer == "root"
    study = folder.load(species_tree="infer", outgroup="Mus")
    assert (study.infer, sorted(study.species.tips)) == ("tree", ["Gallus", "Homo_sapiens", "Mus", "Pan"])
    (outgroup,) = study.outgroup
    assert (study.species.names[outgroup], study.species.tree.depth[outgroup]) == ("Mus", 1)


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("((Homo_sapiens,Pan),Mus,Gallus);", {}, "looks unrooted, with three children"),
        ("((Homo_sapiens,Pan,Mus),Gallus);", {}, "joins Homo_sapiens, Mus, Pan is unresolved"),
        ("((Homo_sapiens,Pan),Mus,Gallus);", {"outgroup": "[Pan, Mus]"}, "no branch has just the outgroup"),
        ("((Homo_sapiens,Pan),Mus,Gallus);", {"outgroup": "Galus"}, "the nearest is 'Gallus'"),
        ("((Pan,Pan),(Mus,Gallus));", {}, "more than one leaf is named Pan"),
        ("((Pan,Mus),Gallus);\n((Pan,Gallus),Mus);", {}, "several different trees"),
        ("((Pan,Mus),\nGallus;", {}, "line 2: a ( is never closed"),
        (">Pan\nACGT\n", {}, "holds no Newick or NEXUS tree"),
    ],
)
def test_refused_species_trees(folder, text, keys, cause):
    assert cause in folder.refusal({"species.nwk": text}, **keys)


def test_the_limit_on_species(folder):
    genes = "".join(f">s{number}_1\nMKF\n" for number in range(1001))
    keys = {"species_tree": "infer", "mapping": None, "species_pattern": "(.*)_", "alignments": "big.fa"}
    assert "1,001 species, and the limit is 1,000" in folder.refusal({"big.fa": genes}, **keys)
