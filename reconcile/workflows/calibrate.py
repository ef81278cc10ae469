"""Measures the realised FDR on families simulated to be like a finished study's."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import yaml
from numpy.random import Generator

from reconcile.arrays import Flags, Indices
from reconcile.errors import InputError
from reconcile.inputs.families import Alignment, FamilySource
from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed, read_family
from reconcile.model.parameters import TRAITS, Parameters
from reconcile.model.reconciled import Reconciled
from reconcile.model.scenario import scenario_parameters
from reconcile.model.simulate import simulate_trees
from reconcile.results.calibration import Calibration, true_orthology
from reconcile.results.destinations import output_file, require_new_folder
from reconcile.results.single_copy import aligned_sources
from reconcile.results.species_tree import write_species
from reconcile.results.tables import Table
from reconcile.store.reader import Store
from reconcile.workflows.run import run_study
from reconcile.workflows.simulated_files import Layout, Planned, family_names, write_study

DEFAULT_FAMILIES = 200
_TARGETS = (0.01, 0.05, 0.1)
_NEAREST = 5  # a simulated family takes its sites and gaps from one of so many of about its size
_LOOKED_AT = 25  # families, to tell what kind the study has


class Calibrated(NamedTuple):
    calls: Table
    reliability: Table
    brier: float
    notes: list[str]  # what the figures do not cover


def calibrate_results(
    results: Path | str,
    families: int | None = None,
    seed: int = 1,
    workers: int = 1,
    keep: Path | str | None = None,
) -> Calibrated:
    """Simulate from one draw of the fitted model, run that study afresh, and score its calls.

    `families` is by default the study's own number, up to 200. `keep` names a new folder to leave it in.
    """
    store, random = Store.open(results), np.random.default_rng(seed)
    if keep:
        require_new_folder(Path(keep))
    observed = Observed(**store.metadata["joint_observed"])
    parameters = store.global_draws[random.integers(len(store.global_draws))]
    notes = ["These figures hold where the model does: see the predictive checks in the report."]
    if observed.max_genes < store.metadata["observed"]["max_genes"]:
        notes.append(f"Families of over {observed.max_genes} genes are not simulated.")

    templates: list[FamilySource] = []
    sample = list(islice((family for family in store.families() if family.draws), _LOOKED_AT))
    if sample[0].draws[0].traits.size:
        templates = [source for source in aligned_sources(store).values() if not source.skip_reason]
    else:
        parameters = _with_default_lengths(store, parameters, observed, random)
        notes.append(
            "This study has no alignments to copy, so the simulated trees are right wherever they are "
            "resolved. The figures cover rooting and reconciliation, and not the errors of your trees."
        )
    states = templates[0].states if templates else 0
    coding = 2 * sum(len(family.draws[0].traits) == TRAITS for family in sample) > len(sample)
    count = families or min(len(store.names), DEFAULT_FAMILIES)
    trees = islice(simulate_trees(store.species.tree, parameters, observed, states, random, coding), count)
    planned = [
        _like_a_family(name, tree, templates, random)
        for name, tree in zip(family_names(count), trees, strict=True)
    ]
    with ExitStack() as stack:
        folder = Path(keep or stack.enter_context(TemporaryDirectory(prefix="reconcile-calibrate-")))
        study_file = _write_study_file(output_file(folder / "study.yaml"), store, parameters, states, seed)
        data = folder / ("alignments" if states else "gene_trees")
        layout = Layout(data, folder / "mapping.tsv", folder / "truth")
        write_study(layout, store.species, parameters, planned, states, random)
        run_study(study_file, workers)
        by_name = {family.name: (family.genes(store.species), family.tree) for family in planned}
        calibration = score(Store.open(folder / "results"), by_name)
    if not calibration.families:
        raise InputError(f"None of {count} simulated families has genes in two species. Raise --families.")
    targets = sorted({*_TARGETS, store.settings.fdr})
    brier = float(np.mean(calibration.brier_by_family))
    return Calibrated(calibration.calls(targets), calibration.reliability(), brier, notes)


def score(store: Store, truth: Mapping[str, tuple[list[str], Reconciled]]) -> Calibration:
    """`truth` holds each family's gene names and its simulated tree."""
    calibration = Calibration()
    for posterior in store.families(draws=False):
        genes, tree = truth[posterior.name]
        place = {gene: index for index, gene in enumerate(genes)}
        order = [place[gene] for gene in posterior.genes]
        calibration.add(posterior, true_orthology(tree)[np.ix_(order, order)])
    return calibration


def _with_default_lengths(
    store: Store, fitted: Parameters, observed: Observed, random: Generator
) -> Parameters:
    """Gene trees teach the model nothing about lengths, so those come from the simulator's defaults."""
    usual = scenario_parameters(
        store.species.tree, fitted.missing, observed, ModelSettings(), SimulateSettings(), random
    )
    lengths: tuple[str, ...] = ("clock_length", "clock_shape", "clock_weight", "free_length", "burst_share")
    lengths += ("trait_mean", "trait_sd")
    return fitted._replace(**{field: getattr(usual, field) for field in lengths})


def _like_a_family(name: str, tree: Reconciled, templates: list[FamilySource], random: Generator) -> Planned:
    if not templates:
        return Planned(name, tree, SimulateSettings().sites)
    genes = (len(tree.parent) + 1) // 2
    distance = np.abs(np.log([source.genes / genes for source in templates])) + 1e-6 * random.random(
        len(templates)
    )
    template = read_family(templates[random.choice(np.argsort(distance)[:_NEAREST])])
    assert isinstance(template, Alignment)
    return Planned(
        name, tree, template.residues.shape[1], _gaps(template, tree.position[:genes] >> 1, random)
    )


def _gaps(template: Alignment, species: Indices, random: Generator) -> Flags:
    """Each gene takes the gaps of a real one, from its own species where there is any."""
    preference = (species[:, None] == template.species) + random.random((len(species), len(template.genes)))
    return template.residues[preference.argmax(axis=1)] == (1 << template.states) - 1


def _write_study_file(path: Path, store: Store, parameters: Parameters, states: int, seed: int) -> Path:
    write_species(path.parent / "species.nwk", store.species)
    data = "alignments" if states else "gene_trees"
    study = {
        "species_tree": "species.nwk",
        data: data,
        "mapping": "mapping.tsv",
        "observed": store.metadata["joint_observed"],
        "sequence_type": {0: "auto", 4: "dna", 20: "protein"}[states],
        "seed": seed,
        **store.settings.model_dump(mode="json", include={"fdr", "effort", "model"}),
    }
    if parameters.missing.any():
        study["missing"] = "missing.tsv"
        rows = zip(store.species.tips, parameters.missing, strict=True)
        (path.parent / "missing.tsv").write_text("".join(f"{tip}\t{share}\n" for tip, share in rows), "utf-8")
    path.write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
    return path
