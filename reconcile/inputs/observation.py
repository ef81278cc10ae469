"""The filter that the families passed, on which the likelihood conditions."""

from collections.abc import Sequence
from typing import NamedTuple

from reconcile.inputs.families import MAX_GENES
from reconcile.inputs.problems import Findings, counted
from reconcile.inputs.settings import ObservedSettings

_HIGHEST_ASSUMED = 4
_TELLING = 20  # with fewer families, the absence of small ones says little


class Observed(NamedTuple):
    """The filter that every analysed family passed, our own limit on size included."""

    min_genes: int
    min_species: int
    max_genes: int


def outside_filter(genes: int, species: int, stated: ObservedSettings) -> str:
    """Why a family fails the filter, if it does. The model gives it no chance, so it must be skipped."""
    has = f"it has {counted(genes, 'gene')}"
    if genes > MAX_GENES:
        return f"{has}, and the limit is {MAX_GENES:,}. Split it."
    if stated.max_genes and genes > stated.max_genes:
        return f"{has}, above `observed.max_genes` ({stated.max_genes})."
    if stated.min_genes and genes < stated.min_genes:
        return f"{has}, below `observed.min_genes` ({stated.min_genes})."
    if stated.min_species and species < stated.min_species:
        return f"it has {species} species, below `observed.min_species` ({stated.min_species})."
    return ""


def resolve_filter(
    sizes: Sequence[tuple[int, int]], stated: ObservedSettings, findings: Findings
) -> Observed:
    """The stated limits, and the others as the families' counts of (genes, species) suggest."""
    fewest_genes, fewest_species = (min(counts) for counts in zip(*sizes, strict=True))
    observed = Observed(
        stated.min_genes or min(fewest_genes, _HIGHEST_ASSUMED),
        stated.min_species or min(fewest_species, _HIGHEST_ASSUMED),
        min(stated.max_genes or MAX_GENES, MAX_GENES),
    )
    if assumed := [key for key in ("min_genes", "min_species") if getattr(stated, key) is None]:
        limits = ", ".join(f"{key}: {getattr(observed, key)}" for key in assumed)
        findings.notes.append(f"The families' filter is read off the data as `observed: {{{limits}}}`.")
    if len(sizes) < _TELLING:
        return observed

    suspects = []
    if not stated.min_species and fewest_species > _HIGHEST_ASSUMED:
        suspects.append(f"min_species: {fewest_species}")
    if not stated.min_genes and fewest_genes > max(_HIGHEST_ASSUMED, fewest_species):
        suspects.append(f"min_genes: {fewest_genes}")
    if suspects:
        findings.warnings.append(
            f"The families look filtered: they all pass `observed: {{{', '.join(suspects)}}}`. If they were "
            "picked by such a rule, put it in the study file, or losses will be underestimated."
        )
    if all(genes == species for genes, species in sizes):
        findings.warnings.append(
            "Every family is single-copy. If they were picked for that, the rates are not the genomes'."
        )
    return observed
