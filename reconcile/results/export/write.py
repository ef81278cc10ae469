"""From a format's name to its writer."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from reconcile.errors import InputError
from reconcile.results.destinations import output_file, output_folder
from reconcile.results.export.formats import Format
from reconcile.results.export.itol import write_itol
from reconcile.results.export.orthoxml import write_orthoxml
from reconcile.results.export.recphyloxml import write_recphyloxml
from reconcile.results.export.trees import write_nhx, write_samples
from reconcile.results.family import Family
from reconcile.results.survey import Survey
from reconcile.results.tables import writing
from reconcile.store.reader import Store

_WRITERS = {
    "orthoxml": write_orthoxml,
    "recphyloxml": write_recphyloxml,
    "nhx": write_nhx,
    "samples": write_samples,
}


def write_export(store: Store, format: Format, output: Path | str, families: Iterable[Family]) -> None:
    if format == "itol":
        with output_folder(output) as folder:
            survey = Survey(store)
            for family in families:
                survey.add(family.posterior)
            write_itol(folder, store.species, survey.branches().columns())
    elif format in _WRITERS:
        with writing(output_file(output)) as stream:
            _WRITERS[format](stream, store.species, families)
    else:
        raise InputError(f"There is no format {format}. Choose one of {', '.join(get_args(Format))}.")
