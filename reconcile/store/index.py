"""The file that completes a store: the global results, and where each family's are."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reconcile.inputs.settings import Settings
from reconcile.model.parameters import Parameters
from reconcile.model.reconciled import FamilyPosterior
from reconcile.store.files import FORMAT, INDEX, JOURNAL, STORE, replacing
from reconcile.store.journal import Journal, Kind, Label, Record, read_payload
from reconcile.store.posteriors import describe_posterior, encode_posterior
from reconcile.trees.species import Species


class Genome(NamedTuple):
    """All that a run keeps besides its families."""

    settings: Settings
    species: Species
    global_draws: Sequence[Parameters]
    trace: Mapping[str, np.ndarray]
    metadata: dict[str, Any]


def gene_key(gene: str) -> int:
    return zlib.crc32(gene.encode(errors="backslashreplace"))


def write_index(folder: Path, genome: Genome, posteriors: Sequence[Record]) -> list[str]:
    """Complete a store, given each family's record in input order. Returns their statuses."""
    names, keys, statuses = [], [], []
    for record in posteriors:
        family = describe_posterior(read_payload(record.path, record.offset))
        names.append(family["name"])
        statuses.append(family["status"])
        keys.append(np.array([gene_key(gene) for gene in (*family["genes"], *family["empty_genes"])], "u4"))
    description = {
        "format": FORMAT,
        "settings": genome.settings.model_dump(mode="json"),
        "species": genome.species.names,
        "trace": list(genome.trace),
        "metadata": genome.metadata,
        "families": [
            (name, record.path.name, record.offset) for name, record in zip(names, posteriors, strict=True)
        ],
    }
    arrays: dict[str, Any] = {
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "species_parent": genome.species.tree.parent,
        "species_length": genome.species.tree.length,
        "gene_keys": np.concatenate([np.empty(0, "u4"), *keys]),
        "gene_ends": np.cumsum([len(family) for family in keys]),
        **{f"trace_{place}": column for place, column in enumerate(genome.trace.values())},
        **{
            f"draws_{field}": np.array([getattr(draw, field) for draw in genome.global_draws])
            for field in Parameters._fields
        },
    }
    with replacing(folder / STORE / INDEX) as file:
        np.savez(file, **arrays)
    return statuses


def write_store(folder: Path, genome: Genome, families: Iterable[FamilyPosterior]) -> None:
    """Write a whole store at once, from posteriors that no run made."""
    (folder / STORE).mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / STORE / f"families{JOURNAL}")
    records = [
        journal.append(Label(Kind.POSTERIOR, place), encode_posterior(family))
        for place, family in enumerate(families)
    ]
    journal.close()
    write_index(folder, genome, records)
