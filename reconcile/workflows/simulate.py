"""Writes the inputs that a study file names, by simulation."""

import os
from collections.abc import Iterator
from glob import has_magic
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.random import Generator

from reconcile.errors import InputError
from reconcile.inputs.families import MAX_GENES
from reconcile.inputs.missing import read_missing
from reconcile.inputs.names import Names
from reconcile.inputs.settings import Settings, SimulateSettings, read_settings
from reconcile.inputs.species import read_species
from reconcile.inputs.study import Observed
from reconcile.inputs.substitution import Substitution, read_substitution
from reconcile.model.mixture import Mixture, given_fields
from reconcile.model.reconciled import Reconciled
from reconcile.model.scenario import scenario_parameters
from reconcile.model.simulate import simulate_trees
from reconcile.results.destinations import output_file
from reconcile.results.species_tree import write_species
from reconcile.trees.species import Species
from reconcile.trees.yule import yule_species
from reconcile.workflows.simulated_files import Layout, Planned, family_names, write_study

_MIN_GENES = 4  # unless `observed` says otherwise: the fewest with a tree to infer
_SITES_SD = 0.4  # of the log of an alignment's length


def simulate_study(study_file: Path | str) -> Path:
    """Simulate a study at the file's own paths, ready for `run_study`. Returns the folder of its truth."""
    settings = read_settings(study_file)
    layout, random = _new_layout(settings, study_file), np.random.default_rng(settings.seed)
    tree_file = layout.truth / "species.nwk" if settings.species_tree == "infer" else settings.species_tree
    given = os.path.lexists(tree_file)
    if given:
        species = read_species(tree_file, settings.outgroup)
    else:
        species = yule_species(settings.simulate.species, random)
        output_file(tree_file)
    fractions = read_missing(settings.missing, Names(species.tips))[0] if settings.missing else {}
    missing = np.array([fractions.get(name, 0.0) for name in species.tips])
    model = read_substitution(settings.model.substitution)
    observed, states = _filter(settings, species, study_file), _states(settings, model, study_file)

    parameters = scenario_parameters(
        species.tree, missing, observed, settings.model, settings.simulate, random
    )._replace(**given_fields(model, states))
    if model.matrix == "CAT-GTR":
        parameters = parameters._replace(**Mixture.typical(random).fields())
    trees = simulate_trees(species.tree, parameters, observed, states, random, settings.simulate.coding)
    families = _plan(trees, settings.simulate, random)
    first = next(families)  # so that rates at which nothing passes are refused before any file is written
    if not given:
        write_species(tree_file, species)
    write_study(layout, species, parameters, chain([first], families), states, random)
    return layout.truth


def _new_layout(settings: Settings, study_file: Path | str) -> Layout:
    data = settings.alignments or settings.gene_trees
    if data is None or has_magic(data.name):
        raise InputError(
            f"{study_file}: give `alignments` or `gene_trees` as a new folder, to simulate into."
        )
    layout = Layout(data, settings.mapping or data.parent / "mapping.tsv", data.parent / "truth")
    for path in layout:
        if os.path.lexists(path) and (path == layout.mapping or not path.is_dir() or any(path.iterdir())):
            raise InputError(
                f"{path}: already exists, and a simulation never overwrites. Remove it, or give "
                f"{study_file} paths in a new folder."
            )
    for path in (layout.mapping, data.parent / "mapping.tsv"):
        if not path.exists():
            output_file(path)
    return layout


def _filter(settings: Settings, species: Species, study_file: Path | str) -> Observed:
    given = settings.observed
    most = min(given.max_genes or MAX_GENES, MAX_GENES)
    observed = Observed(given.min_genes or min(_MIN_GENES, most), given.min_species or 1, most)
    if observed.min_species > min(len(species.tips), most) or observed.min_genes > most:
        raise InputError(
            f"{study_file}: no family can have {observed.min_genes} to {most} genes in "
            f"{observed.min_species} or more of {len(species.tips)} species. Widen `observed`."
        )
    return observed


def _states(settings: Settings, model: Substitution, study_file: Path | str) -> int:
    if settings.gene_trees:
        return 0
    wanted = {"auto": (4, 20), "dna": (4,), "protein": (20,)}[settings.sequence_type]
    if suited := set(wanted) & set(model.states):
        return max(suited)
    raise InputError(f"{study_file}: `model.substitution`: cannot simulate these under {model}. Use `auto`.")


def _plan(trees: Iterator[Reconciled], scenario: SimulateSettings, random: Generator) -> Iterator[Planned]:
    for name, tree in zip(family_names(scenario.families), trees, strict=False):
        sites = max(round(scenario.sites * random.lognormal(0.0, _SITES_SD)), 1)
        gaps = None
        if scenario.gaps:  # each gene lacks one stretch, which may run over the end and on from the start
            shape = ((len(tree.parent) + 1) // 2, 1)
            lacking = random.beta(4 * scenario.gaps, 4 * (1 - scenario.gaps), shape) * sites
            place = (np.arange(sites) + random.integers(sites, size=shape)) % sites
            gaps = place < np.minimum(lacking.round(), sites - 1)
        yield Planned(name, tree, sites, gaps)
