"""What the results say of an inferred species tree or root."""

from typing import Any

import numpy as np

from reconcile.arrays import Floats
from reconcile.results.tables import Table, Text, writing
from reconcile.store.reader import Store

SEARCH = "species_search"  # in a store's metadata, if there was one
_SUPPORTS = ("posterior", "resampling")


def write_species_search(store: Store) -> None:
    if not (search := store.metadata.get(SEARCH)):
        return
    from reconcile.trees.newick import write_newick  # loads numba, which queries do without

    unrooted = tuple(f"unrooted_{name}" for name in _SUPPORTS)
    tables = {
        "species_clades.tsv": _table(search["clades"], ("branch", "species", *_SUPPORTS, *unrooted)),
        "species_roots.tsv": _table(search["roots"], ("species", *_SUPPORTS)),
        "species_trees.tsv": _table(search["trees"], ("posterior", "log_score", "tree")),
    }
    for name, table in tables.items():
        table.save(store.folder / name)
    species, rows = store.species, _rows_by_node(store)
    tags = [{name: f"{row[name]:g}" for name in _SUPPORTS} if row else {} for row in rows]
    with writing(store.folder / "species_support.nhx") as stream:
        print(write_newick(species.tree.parent, species.names, species.tree.length, tags), file=stream)


def species_support(store: Store) -> Floats | None:
    """[species, species] the lowest support of their last common ancestor's clade and of its two daughters.

    A wrong clade turns speciations into duplications at those nodes, and nowhere else.
    """
    if SEARCH not in store.metadata:
        return None
    tree, tips = store.species.tree, len(store.species.tips)
    own = np.array([min(row[name] for name in _SUPPORTS) if row else 1.0 for row in _rows_by_node(store)])
    return np.minimum(own, own[tree.children].min(axis=1))[tree.common_ancestor[:tips, :tips]]


def _rows_by_node(store: Store) -> list[dict[str, Any] | None]:
    """The root has the support of its place, and a tip has none."""
    search = store.metadata[SEARCH]
    rows = {row["branch"]: row for row in search["clades"]}
    return [*map(rows.get, store.species.names[:-1]), search["roots"][0]]


def _table(rows: list[dict[str, Any]], header: tuple[str, ...]) -> Table:
    def column(name: str) -> Text | Floats:
        values = [",".join(row[name]) if name == "species" else row[name] for row in rows]
        return Text.of(values) if name in ("branch", "species", "tree") else np.array(values, float)

    return Table.of({name: column(name) for name in header}) if rows else Table(header)
