"""The study's families: found, read once, and given their genes' species."""

import fnmatch
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import compress
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.assignment import Assigner, gene_names, guess_pattern
from reconcile.inputs.discovery import FamilyFiles, find_families, list_files
from reconcile.inputs.files import read_text
from reconcile.inputs.generax import read_families_file
from reconcile.inputs.mapping import GeneTable
from reconcile.inputs.names import Names, usual_spellings
from reconcile.inputs.observation import outside_filter
from reconcile.inputs.problems import SHOWN, Findings, some
from reconcile.inputs.residues import HOW_TO_ALIGN, UNALIGNED, misfit, study_states
from reconcile.inputs.settings import Settings
from reconcile.inputs.survey import Survey, mostly_unaligned, repeated_names, survey_alignment, survey_trees
from reconcile.inputs.tree_samples import tree_table

FAMILIES, MAPPING = "Families", "Genes and their species"
Mapper = Callable[[Callable[[FamilyFiles], Survey], list[FamilyFiles]], Iterable[Survey]]


@dataclass
class Member:
    survey: Survey
    genes: int  # those with data
    species: list[str] = field(default_factory=list)  # [gene with data]
    whole_labels: bool = True
    residues: int = 0
    skip_reason: str = ""


def survey_families(settings: Settings, findings: Findings, mapper: Mapper = map) -> list[Survey]:
    if settings.families:
        kind, families = read_families_file(settings.families)
    elif settings.alignments:
        kind, families = "alignments", find_families(settings.alignments, "alignments", findings.notes)
    else:
        assert settings.gene_trees is not None
        first, *others = list_files(settings.gene_trees)
        table = {} if others else tree_table(first)
        kind, families = "gene_trees", [FamilyFiles(name, (first,), in_table=True) for name in table]
        families = families or find_families(settings.gene_trees, "gene_trees", findings.notes)

    other_inputs = (settings.species_tree, settings.mapping, settings.missing)  # may share the folder
    families = [files for files in families if files.paths[0] not in other_inputs]
    for pattern in settings.exclude:
        kept = [f for f in families if f.name != pattern and not fnmatch.fnmatchcase(f.name, pattern)]
        if len(kept) == len(families):
            findings.warnings.append(f"`exclude`: no family is named {pattern}.")
        families = kept
    if not families:
        raise InputError("No family is left, once `exclude` and the other inputs are set aside.")

    if kind == "gene_trees":
        return list(mapper(partial(survey_trees, burn_in=settings.burn_in), families))
    surveys = list(mapper(survey_alignment, families))
    if unaligned := mostly_unaligned(surveys):
        where = settings.alignments or settings.families
        findings.add(FAMILIES, f"{where}: in {unaligned:,} of the families {UNALIGNED}. {HOW_TO_ALIGN}")
    return surveys


def sequence_states(surveys: list[Survey], settings: Settings) -> int:
    compositions = [survey.composition for survey in surveys if survey.composition]
    if not compositions:
        return 0
    return {"dna": 4, "protein": 20}.get(settings.sequence_type) or study_states(compositions)


def enrol(
    members: list[Member], states: int, species: Names | None, settings: Settings, findings: Findings
) -> None:
    """Give every readable family's genes their species, and decide which families are skipped."""
    readable = [member for member in members if not member.skip_reason]
    pattern = settings.species_pattern
    own_tables = _own_tables([member.survey for member in members], settings)
    if species is None and not (pattern or settings.mapping or own_tables):
        if settings.species_tree != "infer" or not readable:  # a fault that is already on the list
            return
        pattern = guess_pattern([member.survey.labels for member in readable])
        findings.notes.append(f"Species are read from genes' names as by `species_pattern: '{pattern}'`.")
    assigner = Assigner(species, settings, pattern)

    def read_table(paths: list[Path], users: list[Member]) -> GeneTable:
        labels = [label for member in users for label in member.survey.labels]
        return GeneTable(paths, species, Names({*labels, *gene_names(labels, whole_labels=False)}))

    @cache
    def shared_table(path: Path | None) -> GeneTable | None:
        location = path or settings.mapping
        if location is None:
            return None
        return read_table([p for f in _mapping_files(location) for p in f.paths], readable)

    uses = Counter(own_tables.values())
    empty_genes: list[str] = []
    for member in readable:
        path = own_tables.get(member.survey.files.name)
        if path and uses[path] == 1:
            with findings.under(MAPPING):
                empty_genes += _assign(
                    member, assigner, read_table([path], [member]), states, settings, findings
                )
        else:
            empty_genes += _assign(member, assigner, shared_table(path), states, settings, findings)
    if species is None:
        usual = usual_spellings(name for member in readable for name in member.species)
        for member in readable:
            member.species = [usual[name] for name in member.species]
    for member in readable:
        if not member.skip_reason and member.species and all(member.species):
            member.skip_reason = outside_filter(member.genes, len(set(member.species)), settings.observed)
    if empty_genes:
        findings.warnings.append(
            f"Genes with no residues are left out, and get no calls: {some(empty_genes, 20)}."
        )


def _mapping_files(location: Path) -> list[FamilyFiles]:
    return [FamilyFiles("", (location,))] if location.is_file() else find_families(location, "mapping", [])


def _own_tables(surveys: list[Survey], settings: Settings) -> dict[str, Path]:
    """The mapping files that belong to one family, by its name. The study file's choice comes first."""
    if settings.mapping:
        names = {survey.files.name for survey in surveys}
        return {
            files.name: files.paths[0] for files in _mapping_files(settings.mapping) if files.name in names
        }
    if settings.species_pattern:
        return {}
    return {survey.files.name: survey.files.mapping for survey in surveys if survey.files.mapping}


def _assign(
    member: Member,
    assigner: Assigner,
    table: GeneTable | None,
    states: int,
    settings: Settings,
    findings: Findings,
) -> list[str]:
    """Fill in a member. Returns its genes that have no residues."""
    survey, path = member.survey, member.survey.files.paths[0]
    member.whole_labels, member.species, faults = assigner.assign(survey.labels, table, in_tree=not states)
    if faults:
        findings.add(MAPPING, _describe(faults, path, table, findings))
    genes, empty = gene_names(survey.labels, member.whole_labels), []
    if survey.composition:
        residues = survey.composition.residues[states]
        empty = [f"{gene} ({survey.files.name})" for gene in compress(genes, residues == 0)]
        member.species = list(compress(member.species, residues))
        member.genes, member.residues = len(member.species), int(residues.sum())
        if cause := misfit(survey.composition, states, settings.sequence_type != "auto"):
            member.skip_reason = f"{path}: {cause}"
    member.skip_reason = repeated_names(genes, path) or member.skip_reason
    if not member.genes:
        member.skip_reason = f"{path}: holds no residues."
    return empty


def _describe(faults: dict[str, str], path: Path, table: GeneTable | None, findings: Findings) -> str:
    gene, fault = next(iter(faults.items()))
    where = str(path)
    if len(findings.problems.get(MAPPING, ())) < SHOWN:
        before, found, _ = read_text(path).partition(gene)
        where += f", line {before.count(chr(10)) + 1}" if found else ""
    by_fault: dict[str, list[str]] = {}
    for gene, fault in faults.items():
        by_fault.setdefault(fault, []).append(gene)
    causes = "; ".join(
        f"{genes[0]} {fault}" + (f" (likewise {some(genes[1:])})" if genes[1:] else "")
        for fault, genes in list(by_fault.items())[:8]
    )
    remedy = (
        f"Give each gene one row in {table.paths[0]}, with a species of the tree."
        if table
        else "Give `mapping`, `species_pattern` or `species_in_name`."
    )
    return f"{where}: {causes}. {remedy}"
