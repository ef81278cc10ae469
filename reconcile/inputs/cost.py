"""What a study is expected to cost: the one model behind `check`, job scripts and the placing of families."""

import math
from typing import NamedTuple

from reconcile.inputs.families import FamilySource
from reconcile.inputs.study import Study

_CHAINS = 2
_FEWEST_SWEEPS = 91  # at any effort
_CAPS = 1000, 10_000  # on the sweeps of a chain: for the costliest families, and for the cheapest
_PATIENCE = 30.0  # the expected seconds of one chain's plain sweeps, at which it is capped
_SWEEPS, _SWEEPS_A_GENE = 180, 2.5  # of each chain of an alignment with no gaps
_TREE_SWEEPS = 200  # of a small family that is given as trees
_SECONDS_A_GENE = 22e-6  # in a sweep, for the prior
_SECONDS_A_CELL = {4: 0.015e-6, 20: 0.3e-6}  # and for the alignment: DNA, and protein with profiles
_TREE_SECONDS, _TREE_SECONDS_A_GENE = 30e-6, 1.5e-6  # a sweep of a family that is given as trees
_ONE_TREE_SECONDS, _ONE_TREE_SECONDS_A_GENE, _ONE_TREE_SWEEPS = 60e-6, 0.6e-6, 110  # or as one tree
_IDLE_RANK_BYTES = 340e6
_ATLAS_BYTES = 5000  # a gene, where most families leap
_HELD_GENES = 50_000  # at once: a larger study's joint phase takes a subset


class Estimate(NamedTuple):
    core_hours: float
    longest_family_hours: float  # more ranks cannot end a run sooner than this
    memory_bytes: float  # of a rank
    disk_bytes: float


def sweep_seconds(family: FamilySource) -> float:
    """CPU time of one sweep of one chain."""
    if family.skip_reason:
        return 0.0
    if family.trees == 1:
        return _ONE_TREE_SECONDS + family.genes * _ONE_TREE_SECONDS_A_GENE
    if not family.states:
        return _TREE_SECONDS + family.genes * _TREE_SECONDS_A_GENE
    cells = math.sqrt(family.genes * family.sites * family.residues)  # many gaps are skipped
    return family.genes * _SECONDS_A_GENE + cells * _SECONDS_A_CELL[family.states]


def sweep_cap(family: FamilySource) -> int:
    """The most sweeps of a chain, at an effort of 1. It follows from size, and never from time."""
    patient = 100 * int(0.01 * _PATIENCE / max(sweep_seconds(family), 1e-9)) if family.states else 0
    return min(max(_CAPS[0], patient), _CAPS[1])


def family_seconds(family: FamilySource, effort: float = 1.0) -> float:
    """CPU time until a family has converged, over its chains. Large or gappy families mix slowly."""
    if family.states:
        gaps = 1.0 - family.residues / max(family.genes * family.sites, 1)
        sweeps = min((_SWEEPS + _SWEEPS_A_GENE * family.genes) * (1.0 + 24.0 * gaps**2), sweep_cap(family))
    else:
        sweeps = _ONE_TREE_SWEEPS if family.trees == 1 else _TREE_SWEEPS * (1.0 + family.genes / 50)
    return _CHAINS * max(sweeps * effort, _FEWEST_SWEEPS) * sweep_seconds(family)


def estimate(study: Study, ranks: int = 1) -> Estimate:
    families = [family for family in study.families if not family.skip_reason]
    seconds = [family_seconds(family, study.settings.effort) for family in families]
    search = 1.0 if study.infer == "nothing" else 2.5
    workspace = max(f.genes * f.sites * f.states * 24 + 16 * f.genes**2 for f in families)
    genes = sum(family.genes for family in families)
    samples = 8000 * min(max(study.settings.effort, 1), 8) + _ATLAS_BYTES * bool(families[0].states)  # a gene
    held = sum(f.genes * (4 * f.sites + samples) for f in families) * min(_HELD_GENES / genes, 1)
    pairs = sum(family.genes**2 / 2 for family in families)
    return Estimate(
        (search * sum(seconds) + 5.0) / 3600,
        max(seconds) / 3600,
        _IDLE_RANK_BYTES + workspace + held / ranks + 200 * genes,
        1e6 + 30 * pairs + 2500 * genes,
    )
