import pytest

from reconcile.errors import InputError
from reconcile.inputs.settings import read_settings
from reconcile.inputs.substitution import read_substitution
from reconcile.model.matrices import MATRICES
from reconcile.model.mixture import given_fields
from reconcile.model.parameters import CODONS, COUNTED, GAMMA, LEARNED, ONE_RATIO

RATES, FREQUENCIES = MATRICES["WAG"]
ROWS = [[f"{rate:g}" for rate in RATES[row, :row]] for row in range(1, 20)]
LAST = [f"{share:.9f}" for share in FREQUENCIES]


def chosen(folder, name):
    (folder / "study.yaml").write_text(f"species_tree: s\nalignments: a\nmodel:\n  substitution: '{name}'\n")
    return read_substitution(read_settings(folder / "study.yaml").model.substitution)


def paml(rows=ROWS, last=LAST, between=" "):
    return "\n".join(between.join(row) for row in [*rows, [], last]) + "\n"


@pytest.mark.parametrize(
    ("typed", "usual", "states", "scheme"),
    [
        ("Auto", "auto", 20, GAMMA | LEARNED),
        ("auto", "auto", 4, GAMMA | CODONS),
        ("cat+gtr+g4", "CAT-GTR", 20, GAMMA | LEARNED),
        ("lg", "LG", 20, 0),
        ("WAG+G", "WAG+G4", 20, GAMMA),
        ("jtt + g4 + f", "JTT+F+G4", 20, GAMMA | COUNTED),
        ("GTR+G4", "GTR+G4", 4, GAMMA),
        ("HKY85+F", "HKY+F", 4, ONE_RATIO | COUNTED),
    ],
)
def test_names_as_they_are_typed(tmp_path, typed, usual, states, scheme):
    model = chosen(tmp_path, typed)
    assert (str(model), given_fields(model, states)["scheme"]) == (usual, scheme)
    assert states in model.states


@pytest.mark.parametrize("name", ["LGG", "LG+I+G4", "LG+G8", "LG+C60", "+G4"])
def test_an_unknown_name_lists_the_known_ones(tmp_path, name):
    with pytest.raises(InputError, match=r"is unknown.*auto, CAT-GTR, LG, WAG, JTT, GTR, HKY"):
        chosen(tmp_path, name)


@pytest.mark.parametrize(
    "text",
    [
        paml(),
        "\ufeffMy matrix, 2nd try\r\n\r\n" + paml().replace("\n", "\r\n") + "A R N D\r\n1 2 3\r\n",
        paml(between="\t"),
        paml(between=","),
        paml(between=", "),
        paml(between=";").replace(".", ","),
        paml().replace(".", ","),
        paml().replace("\n\n", "\n# frequencies\n"),
        paml().replace("\n", " "),
    ],
)
def test_a_matrix_file_as_it_is_saved(tmp_path, text):
    (tmp_path / "my+wag.dat").write_bytes(text.encode())
    fields = given_fields(chosen(tmp_path, "my+wag.dat+G4"), 20)
    assert fields["scheme"] == GAMMA
    assert fields["exchangeabilities"] == pytest.approx(RATES, rel=1e-5)
    assert fields["profiles"][0] == pytest.approx(FREQUENCIES, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "does not hold 190"),
        (paml(last=[]), "does not hold 190"),
        (paml([[*row, "0"] for row in ROWS]), "does not hold 190"),
        (paml(ROWS[::-1]), "upper triangle"),
        ("-" + paml(), "negative"),
    ],
)
def test_a_wrong_matrix_file_is_refused(tmp_path, text, cause):
    (tmp_path / "m.dat").write_text(text)
    with pytest.raises(InputError, match=f"m.dat: .*{cause}"):
        chosen(tmp_path, "m.dat")
