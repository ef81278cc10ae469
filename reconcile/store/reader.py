"""A finished run's results, for reading."""

import difflib
import json
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from reconcile.errors import InputError
from reconcile.inputs.settings import Settings
from reconcile.model.parameters import Parameters
from reconcile.model.reconciled import FamilyPosterior
from reconcile.store.files import IDENTITY, INDEX, STORE, check_format
from reconcile.store.index import gene_key
from reconcile.store.journal import read_payload
from reconcile.store.posteriors import decode_posterior
from reconcile.trees.species import Species, species_tree


class Store:
    """Each part is read when it is first asked for, and no file is held open."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._description = json.loads(self._arrays("description")[0].tobytes())
        check_format(self._description["format"], folder)
        self._places = {name: place for name, *place in self._description["families"]}
        self.names: tuple[str, ...] = tuple(self._places)  # of the families, in input order
        self.metadata: dict[str, Any] = self._description["metadata"]

    @classmethod
    def open(cls, folder: Path | str) -> "Store":
        folder = Path(folder)
        if (folder / STORE / INDEX).is_file():
            return cls(folder)
        if (folder / STORE / IDENTITY).is_file():
            raise InputError(
                f"{folder}: this run has not finished. `reconcile status` shows how far it is, and "
                "`reconcile run` on its study continues it."
            )
        raise InputError(f"{folder}: not a folder of results. Give the `output` folder of a finished run.")

    @cached_property
    def settings(self) -> Settings:
        return Settings.model_validate(self._description["settings"])

    @cached_property
    def species(self) -> Species:
        tree = species_tree(*self._arrays("species_parent", "species_length"))
        return Species(tree, tuple(self._description["species"]))

    @cached_property
    def global_draws(self) -> tuple[Parameters, ...]:
        """The first chain's draws and then the second's, in the order of `FamilyPosterior.draws`."""
        fields = self._arrays(*(f"draws_{field}" for field in Parameters._fields))
        return tuple(map(Parameters, *(field.tolist() if field.ndim == 1 else field for field in fields)))

    @cached_property
    def trace(self) -> dict[str, np.ndarray]:
        """Columns by name: `chain`, `round` and `warmup` (0 or 1) as integers, then the global parameters."""
        names = self._description["trace"]
        return dict(zip(names, self._arrays(*(f"trace_{i}" for i in range(len(names)))), strict=True))

    def families(self, draws: bool = True) -> Iterator[FamilyPosterior]:
        """Every input family, one at a time and in input order. It is quicker without the draws."""
        return (self.family(name, draws) for name in self.names)

    def family(self, name: str, draws: bool = True) -> FamilyPosterior:
        if name not in self._places:
            hint = "".join(
                f" Did you mean {near}?" for near in difflib.get_close_matches(name, self.names, 1)
            )
            raise InputError(f"{self.folder}: no family is named {name}; families.tsv lists them.{hint}")
        file, offset = self._places[name]
        path = self.folder / STORE / file
        if not path.is_file():
            raise InputError(f"{path}: missing. Copy the whole folder, or `reconcile run` its study again.")
        return decode_posterior(read_payload(path, offset), draws)

    def families_of(self, gene: str, draws: bool = True) -> list[FamilyPosterior]:
        """The families that have a gene of this name, among their empty genes too: usually one."""
        keys, ends = self._genes
        places = np.unique(np.searchsorted(ends, np.flatnonzero(keys == gene_key(gene)), side="right"))
        candidates = (self.family(self.names[place], draws) for place in places)
        return [family for family in candidates if gene in family.genes or gene in family.empty_genes]

    @cached_property
    def _genes(self) -> list[np.ndarray]:
        return self._arrays("gene_keys", "gene_ends")

    def _arrays(self, *names: str) -> list[np.ndarray]:
        path = self.folder / STORE / INDEX
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return [arrays[name] for name in names]
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise InputError(
                f"{path}: truncated or damaged. `reconcile run` on its study writes it again."
            ) from error
