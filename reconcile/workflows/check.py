"""Checks a study before any sampling, and says what was understood and what it will cost."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low

from rich.filesize import decimal

from reconcile.inputs.cost import estimate
from reconcile.inputs.problems import Findings, counted
from reconcile.inputs.roster import Mapper
from reconcile.inputs.settings import Settings, read_settings
from reconcile.inputs.study import KINDS, Study, load_study
from reconcile.run import schedule


def checked_study(study_file: Path | str | Settings, mapper: Mapper = map) -> Study:
    """The study, ready to run. Raises `InputError` with every problem at once."""
    settings = study_file if isinstance(study_file, Settings) else read_settings(study_file)
    findings = Findings()
    folder = next(path for path in (settings.output, *settings.output.parents) if os.path.lexists(path))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        findings.add(
            "Study file", f"`output`: {folder} is not a folder that you can write to. Choose another."
        )
    study = load_study(settings, findings, mapper)
    return replace(study, warnings=(*_mostly_giants(study), *study.warnings))


def _mostly_giants(study: Study) -> list[str]:
    """No predictive check catches this, since the rates are fitted to the very trees that are wrong."""
    giant = schedule.giant_size(len(study.species.tips))
    joint = schedule.joint_families(study.families, study.settings.seed)
    if all(study.families[place].genes <= giant for place in joint):
        return []
    return [
        f"Half of the families or more have over {giant} genes, so the rates are learned from them. In real "
        "families of that size, misplaced clades then pass for old duplications and losses, and ancestral "
        "copies can come out several times too high. Distrust those counts and the loss rates, or add the "
        "genome's other families."
    ]


def describe_study(study: Study) -> list[tuple[str, str]]:
    """Rows of a subject and what is known of it."""
    families = [family for family in study.families if not family.skip_reason]
    skipped, states = len(study.families) - len(families), families[0].states
    tree = {"nothing": "as given", "root": "as given, its root to be inferred", "tree": "to be inferred"}
    settings, cost = study.settings, estimate(study)
    rows = [
        ("Species", f"{len(study.species.tips):,}, their tree {tree[study.infer]}"),
        ("Families", f"{len(families):,}" + (f", and {skipped:,} skipped" if skipped else "")),
        ("Genes", f"{sum(f.genes for f in families):,}; a family has {_spread([f.genes for f in families])}"),
        ("Data", f"{KINDS[states]} alignments; sites: {_spread([f.sites for f in families])}")
        if states
        else ("Data", f"gene trees; a family has {_spread([f.trees for f in families])}"),
        ("Filter", ", ".join(f"{key}: {value}" for key, value in study.observed._asdict().items())),
    ]
    if settings.missing:
        incomplete = counted(int((study.missing > 0).sum()), "incomplete genome")
        rows.append(("Missing", f"{incomplete}, lacking up to {study.missing.max():.1%} of its genes"))
    return [
        *rows,
        ("Output", str(settings.output)),
        (
            "Expected time",
            f"{_hours(cost.core_hours)} core-hours; the longest family {_span(cost.longest_family_hours)}",
        ),
        ("Expected memory", f"{decimal(int(cost.memory_bytes))} in one process"),
        ("Expected disk", decimal(int(cost.disk_bytes))),
    ]


def _spread(values: Sequence[int]) -> str:
    if min(values) == max(values):
        return f"{values[0]:,}"
    return f"{min(values):,} to {max(values):,} (median {median_low(values):,})"


def _hours(hours: float) -> str:
    return f"{float(f'{hours:.2g}'):f}".rstrip("0").rstrip(".")


def _span(hours: float) -> str:
    if hours >= 1:
        return f"{_hours(hours)} h"
    return f"{60 * hours:.0f} min" if 60 * hours >= 1 else f"{max(3600 * hours, 1):.0f} s"
