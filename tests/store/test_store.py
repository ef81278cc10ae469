import json
import os

import numpy as np
import pytest

from reconcile.errors import InputError
from reconcile.inputs.settings import Settings
from reconcile.model.reconciled import FamilyPosterior, Reconciled
from reconcile.store import index, writer
from reconcile.store.claim import claim
from reconcile.store.index import Genome, write_store
from reconcile.store.journal import Journal, Kind, Label, scan
from reconcile.store.reader import Store
from reconcile.store.writer import RunStore, read
from reconcile.trees.species import Species, species_tree

DRAW = Reconciled(
    np.array([2, 2, -1]), np.array([1e-4, 12.3, 0]), np.array([1, 3, 5]), 2, 7, np.array([0.1, -2])
)


def family(name, *genes):
    pairs = np.array([[65535], [3]], np.uint16)
    return FamilyPosterior(name, genes, np.array([0, 1]), "converged", "", (DRAW,) * 2, pairs, {"sweeps": 9})


@pytest.fixture
def folder(tmp_path):
    species = Species(species_tree([2, 2, -1], [1, 2, 0]), ("A", "B", "root"))
    genome = Genome(
        Settings(species_tree="s", alignments="a"), species, [], {"round": np.arange(3)}, {"x": 1}
    )
    write_store(tmp_path, genome, [family("f", "a", "é\t<b>"), family("g", "plumless", "a")])
    return tmp_path


def test_what_is_stored_comes_back(folder):
    store = Store.open(folder)
    assert (store.names, store.metadata, store.trace["round"].tolist()) == (("f", "g"), {"x": 1}, [0, 1, 2])
    found = store.family("f")
    assert (found.genes, found.orthology.tolist()) == (("a", "é\t<b>"), [[65535], [3]])
    for stored, given in zip(found.draws[1], DRAW, strict=True):
        assert stored == pytest.approx(given, rel=1e-3)
    assert [each.name for each in store.families_of("a")] == ["f", "g"]
    assert index.gene_key("buckeroo") == index.gene_key("plumless") and not store.families_of("buckeroo")


@pytest.mark.parametrize("name", ["index.npz", "families.journal"])
def test_truncated_results_are_refused(folder, name):
    path = folder / "store" / name
    os.truncate(path, path.stat().st_size - 5)
    with pytest.raises(InputError, match="truncated"):
        list(Store.open(folder).families())


def test_another_format_is_refused(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/identity.json").write_text(json.dumps({"format": 999}))
    with pytest.raises(InputError, match="format 999"), claim(tmp_path, {}):
        pass


def test_a_journal_cut_or_damaged_at_any_byte_keeps_the_records_before(tmp_path):
    journal = Journal(tmp_path / "journal")
    records = [journal.append(Label(Kind.CHAINS, place), b"payload") for place in range(3)]
    journal.close()
    whole = journal.path.read_bytes()
    for place in range(len(whole)):
        for broken in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            journal.path.write_bytes(broken)
            assert scan(journal.path) == records[: place // records[0].size]


def test_superseded_checkpoints_do_not_pile_up(tmp_path, monkeypatch):
    def opened():
        store = RunStore(tmp_path, pytest.fail)
        store.survey(rounds=100, genome=5, effort=1.0)
        return store

    monkeypatch.setattr(writer, "_TOLERATED_WASTE", 0)
    (tmp_path / "store").mkdir()
    store = opened()
    store.add(Kind.POSTERIOR, 0, 10, 0.0, b"done")
    for sweeps in range(100):
        store.add(Kind.CHAINS, 1, sweeps, 0.0, bytes([sweeps]) * 1000)
        assert store.chains[1].path.stat().st_size < 4000
    store.close()
    for each in (store, opened()):
        assert (read(each.posteriors[0]), read(each.chains[1])) == (b"done", bytes([99]) * 1000)
