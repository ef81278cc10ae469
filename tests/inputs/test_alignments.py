import pytest

from reconcile.errors import FamilyError, InputError
from reconcile.inputs.families import AMINO_ACIDS
from reconcile.inputs.study import read_family
from reconcile.inputs.survey import read_letters

ONE, TWO = "families/one.fasta", "families/two.fasta"
DNA = "ACGTTGCA" * 10
FORMATS = {
    "fasta": ">h1 one\nmkv lef\nUW\n>p1\nMKV.DF?W\n",
    "phylip": "2 8\nh1 MKVLEFUW\np1 MKV-DF-W\n",
    "phylip, interleaved": " 2 8 I\nh1        MKVL\np1        MKV-\n\nEFUW\nDF-W\n",
    "phylip, sequential": " 2 8\nh1        MKVL\n  EFUW\np1        MKV-\n  DF-W\n",
    "phylip, PAML": "2 8\n\nh1\nMKVL EFUW\np1\n...- D.-.\n",
    "nexus": "#NEXUS\nbegin data;\ndimensions ntax=2 nchar=8;\nformat datatype=protein interleave gap=-;\n"
    "matrix\nh1 MKVL\n'p1' MKV- [note]\n\nh1 EFUW\n'p1' DF?W\n;\nend;\n",
    "nexus, with matches and other blocks": "#NEXUS\nbegin data; dimensions ntax=2 nchar=8;\n"
    "format datatype=protein matchchar=.;\nmatrix\nh1 MKVLEFUW\np1 ...-D.-.;\nEND;\nbegin sets; odd; end;",
    "clustal": "CLUSTAL W (1.81) multiple sequence alignment\n\n\nh1      MKVLEFUW\n"
    "p1      MKV-DF-W\n        *** :* *\n",
    "stockholm": "# STOCKHOLM 1.0\n#=GF ID x\nh1 MKVLEFUW\np1 MKV.DF-W\n//\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats_are_told_by_content(folder, name):
    genes, letters = read_letters(folder.load({ONE: FORMATS[name]}).families[0])
    assert (genes, letters.tobytes()) == (["h1", "p1"], b"MKVLEFUWMKV-DF-W")


def test_strict_phylip_names_may_hold_spaces_and_touch_their_sequences(folder):
    study = folder.load({ONE: "2 4\nPan gene 1MKVL\nMus gene  MKVF\n", TWO: None}, mapping=None)
    assert read_letters(study.families[0])[1].tobytes() == b"MKVLMKVF"


def test_phylip_that_adds_up_both_ways_is_read_by_its_names(folder):
    text = "2 6\nh1 MK\n   VL EF\np1 MR\n   VL DF\n"  # as interleaved: h1 MKp1MR, and VL EFVLDF
    assert read_letters(folder.load({ONE: text}).families[0])[1].tobytes() == b"MKVLEFMRVLDF"


def test_amino_acid_codes(folder):
    family = read_family(folder.load({ONE: ">h1\nEBZJUOX*\n>p1\nEEEEEEEE\n"}).families[0])
    meant = [{a for bit, a in enumerate(AMINO_ACIDS) if mask >> bit & 1} for mask in family.residues[0]]
    assert meant == [set(letters) for letters in ("E", "DN", "EQ", "IL", "C", "K", AMINO_ACIDS, AMINO_ACIDS)]


def test_nucleotide_codes(folder):
    family = read_family(
        folder.load({ONE: f">h1\nacguRYN-{DNA}\n>p1\nAAAAAAAA{DNA}\n", TWO: None}).families[0]
    )
    assert (family.states, family.residues[0, :8].tolist()) == (4, [1, 2, 4, 8, 5, 10, 15, 15])


def test_nexus_with_a_remark_and_sets_of_letters(folder):
    text = "#NEXUS\n# ours\nbegin data; dimensions ntax=2 nchar=3; format datatype=dna;\n"
    study = folder.load({ONE: text + "matrix\nh1 A{CG}T\np1 A(AG)T\n;\nend;\n", TWO: None})
    assert read_letters(study.families[0])[1].tobytes() == b"ASTART"


def test_a_short_peptide_of_nucleotide_letters_follows_the_study(folder):
    assert read_family(folder.load({TWO: ">h2\nGATTACA\n>m2\nGATTACA\n"}).families[1]).states == 20
    assert read_family(folder.load({ONE: f">h1\n{DNA}\n>p1\n{DNA}\n"}).families[1]).states == 4


def test_dna_among_proteins_is_skipped_unless_declared(folder):
    assert "looks like DNA" in folder.load({TWO: f">h2\n{DNA}\n>m2\n{DNA}\n"}).families[1].skip_reason
    assert not folder.load(sequence_type="protein").families[1].skip_reason


@pytest.mark.parametrize("empty", ["----", "X?*-", ""])
def test_a_gene_with_no_residues_is_set_aside(folder, empty):
    study = folder.load({ONE: f">h1\nMKFE\n>p1\n{empty}\n>m1\nMKFE\n"})
    family = read_family(study.families[0])
    assert (family.genes, family.empty_genes, len(family.residues)) == (("h1", "m1"), ("p1",), 2)
    assert [study.species.names[tip] for tip in family.species] == ["Homo_sapiens", "Mus"]
    assert "p1 (one)" in study.warnings[0]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (">h1\nMK-F\n>p1\nMKF\n>m1\nMKEF\n", "p1 has 3 columns where others have 4"),
        (">h1\nMKF\n>p1\nMKEFF\n>m1\nMKEF\n", "mafft"),
        (">h1\nMKF\n>h1\nMKF\n", "more than one sequence is named h1"),
        (">h1 a\nMKF\n>h1 b\nMKF\n", "more than one sequence is named h1"),
        (">h1\nM1F\n>p1\nMKF\n", "h1 has '1' in column 2"),
        (">h1\n---\n", "holds no residues"),
        ("3 4\nh1 MKFE\np1 MKFE\n", "does not hold 3 sequences of 4 sites"),
        ("999999999 999999999\nh1 MKFE\n", "does not hold 999999999 sequences"),
        ("#NEXUS\nbegin trees;\nend;\n", "no matrix"),
        ("", "is empty"),
        ("CLUSTAL W (1.81)\n\n", "cut short"),
        (FORMATS["nexus"].replace("'p1' MKV", "'p1 MKV"), "a quote is never closed"),
        (FORMATS["nexus"].replace("'p1'", "'p1"), "a quote is never closed"),
        (FORMATS["nexus"].replace("interleave", "transpose"), "laid out with transpose"),
        (">h1\nMKVLEF\n>p1\n....D.\n", "its dots may be gaps or"),
    ],
)
def test_a_fault_in_a_family_skips_only_it(folder, text, reason):
    study = folder.load({ONE: text})
    assert [bool(family.skip_reason) for family in study.families] == [True, False]
    assert reason in study.warnings[-1]
    with pytest.raises(FamilyError, match=f"^one.fasta: .*{reason}"):
        read_family(study.families[0])


def test_a_folder_of_unaligned_sequences_stops_the_run(folder):
    unaligned = ">h1\nMKF\n>p1\nMKEFF\n>m1\nMKEF\n"
    assert "mafft" in folder.refusal({ONE: unaligned, "families/three.fa": unaligned})


def test_a_file_that_changes_during_a_run_is_noticed(folder):
    study = folder.load()
    folder.write({TWO: ">m2\nWYPQ\n>h2\nWWPQ\n"})
    with pytest.raises(InputError, match="has changed"):
        read_family(study.families[1])
