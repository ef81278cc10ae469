"""Users' files, put together into one validated study."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from reconcile.arrays import Floats
from reconcile.errors import InputError
from reconcile.inputs.families import FamilySource
from reconcile.inputs.missing import read_missing
from reconcile.inputs.names import Names
from reconcile.inputs.observation import Observed, resolve_filter
from reconcile.inputs.problems import Findings, capped, some
from reconcile.inputs.roster import FAMILIES, MAPPING, Mapper, Member, enrol, sequence_states, survey_families
from reconcile.inputs.settings import Settings
from reconcile.inputs.species import (
    index_species,
    match_outgroup,
    placeholder_tree,
    read_species_tree,
    resolved,
    root_species_tree,
)
from reconcile.inputs.substitution import Substitution, read_substitution
from reconcile.inputs.survey import Survey, read_family
from reconcile.trees.newick import Tree
from reconcile.trees.rooting import pruned
from reconcile.trees.species import Species

__all__ = ["Observed", "Study", "load_study", "read_family"]

_SPECIES_TREE = "Species tree"
_AUTO = Substitution()
KINDS = {4: "DNA", 20: "protein"}


@dataclass(frozen=True)
class Study:
    settings: Settings
    species: Species  # its root, or its whole topology, is arbitrary where `infer` says so
    missing: Floats  # [species] the share of its genes that the annotation lacks
    observed: Observed
    families: tuple[FamilySource, ...]  # every input family, the skipped ones too
    warnings: tuple[str, ...]
    checksums: dict[str, str]  # of what was understood: each input, and the families together
    infer: Literal["nothing", "root", "tree"] = "nothing"
    notes: tuple[str, ...] = ()  # what was understood or assumed, for the user to see
    outgroup: tuple[int, ...] = ()  # the tips that an inferred tree must have on one side of its root
    substitution: Substitution = _AUTO


def load_study(settings: Settings, findings: Findings | None = None, mapper: Mapper = map) -> Study:
    """Read and check every input, or raise `InputError` with every problem found, those given included."""
    findings = findings or Findings()
    tree, surveys = None, []
    if isinstance(settings.species_tree, Path):
        with findings.under(_SPECIES_TREE):
            tree = read_species_tree(settings.species_tree)
    names = Names(dict.fromkeys(tree.leaves)) if tree else None
    with findings.under(FAMILIES):
        surveys = survey_families(settings, findings, mapper)
    states, substitution = sequence_states(surveys, settings), _AUTO
    with findings.under("Study file"):
        substitution = read_substitution(settings.model.substitution)
        if states and surveys and states not in substitution.states:
            raise InputError(
                f"`model.substitution`: {substitution} does not suit {KINDS[states]} alignments. Use `auto`."
            )
    members = [Member(survey, len(survey.labels), skip_reason=survey.fault) for survey in surveys]
    with findings.under(MAPPING):
        enrol(members, states, names, settings, findings)
    findings.skipped = [f"{m.survey.files.name}: {m.skip_reason}" for m in members if m.skip_reason]
    analysed = [member for member in members if not member.skip_reason]
    if members and not analysed:
        findings.add(FAMILIES, "No family can be analysed, for the reasons below.")

    # Until every gene has its species, no species is known to be absent.
    present = {name for member in analysed for name in member.species} if not findings.problems else None
    if settings.species_tree == "infer" and present:
        names = Names(dict.fromkeys(sorted({name for member in members for name in member.species})))
    species, outgroup = None, set()
    fractions: dict[str, float] = {}
    if names:
        with findings.under(_SPECIES_TREE):
            outgroup = match_outgroup(settings.outgroup, names)
            species = _settle_species(tree, present, outgroup, settings, findings)
    with findings.under("Missing fractions"):
        if settings.missing and (names or not settings.missing.exists()):
            fractions, spare_rows = read_missing(settings.missing, names or Names(()))
            findings.warnings += spare_rows
    findings.stop_on_problems()
    assert species is not None

    sizes = [(member.genes, len(set(member.species))) for member in analysed]
    observed = resolve_filter(sizes, settings.observed, findings)
    _note_data([member.survey for member in analysed], states, findings)
    tip = {name: number for number, name in enumerate(species.tips)}
    families = tuple(_source(member, tip, states, settings) for member in members)
    missing = np.array([fractions.get(name, 0.0) for name in species.tips])
    checksums = {
        "species_tree": _checksum(
            [species.names, species.tree.parent.tolist(), species.tree.length.tolist()]
        ),
        "families": _checksum((family.name, family.checksum, family.states) for family in families),
        "mapping": _checksum(member.species for member in analysed),
        "missing": _checksum(sorted(item for item in fractions.items() if item[1])),
        "substitution matrix": _checksum(substitution.numbers),
    }
    return Study(
        settings,
        species,
        missing,
        observed,
        families,
        (*findings.warnings, *capped([f"Skipped {family}" for family in findings.skipped])),
        checksums,
        "tree" if tree is None else "root" if settings.root else "nothing",
        tuple(findings.notes),
        tuple(sorted(tip[name] for name in outgroup if name in tip)),
        substitution,
    )


def _settle_species(
    tree: Tree | None, present: set[str] | None, outgroup: set[str], settings: Settings, findings: Findings
) -> Species | None:
    path = Path(settings.species_tree)
    if tree:
        tree = root_species_tree(tree, path, outgroup, any_root=bool(settings.root))
    if present is None:
        if tree:
            resolved(tree, path)
        return None
    if len(present) < 2:
        raise InputError(f"Every gene belongs to {some(present)}, and orthology needs two species or more.")
    if tree is None:
        return index_species(placeholder_tree(present, outgroup), findings.warnings)
    if absent := [name for name in tree.leaves if name not in present]:
        # Left in the tree, a genome that was never searched would look as if it had lost every family.
        findings.warnings.append(
            f"Species that no analysed family has are left out of the species tree: {some(absent, 20)}."
        )
    return index_species(resolved(pruned(tree, present), path), findings.warnings)


def _note_data(surveys: list[Survey], states: int, findings: Findings) -> None:
    odd = [survey.files.name for survey in surveys if survey.composition and survey.composition.oddities]
    if odd and states == 20:
        findings.notes.append(f"U (selenocysteine) is read as C, O as K and * as a gap, in {some(odd, 4)}.")
    if dropped := sum(survey.dropped_trees for survey in surveys):
        total = sum(survey.trees for survey in surveys)
        findings.notes.append(f"{dropped:,} of {total:,} trees are dropped as burn-in, which `burn_in` sets.")


def _source(member: Member, tip: dict[str, int], states: int, settings: Settings) -> FamilySource:
    survey = member.survey
    return FamilySource(
        name=survey.files.name,
        paths=survey.files.paths,
        genes=member.genes,
        sites=survey.sites,
        states=states,
        species=np.array([] if member.skip_reason else [tip[name] for name in member.species], np.int32),
        skip_reason=member.skip_reason.removeprefix(f"{survey.files.paths[0].parent}/"),  # alike anywhere
        trees=survey.trees,
        residues=member.residues,
        burn_in=settings.burn_in,
        checksum=survey.checksum,
        whole_labels=member.whole_labels,
        in_table=survey.files.in_table,
    )


def _checksum(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(ascii(item).encode())
    return digest.hexdigest()
