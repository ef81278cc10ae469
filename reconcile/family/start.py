"""Start the chain that suits a family's data."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Indices
from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.chain import Chain
from reconcile.family.graph_chain import start_graph_chain
from reconcile.history.prior import Prior, build_prior
from reconcile.inputs.families import Alignment, TreeSample
from reconcile.inputs.substitution import Substitution
from reconcile.model.mixture import given_fields
from reconcile.model.parameters import LOG_PACE, TRAITS, Parameters
from reconcile.trees.species import species_tree

_WARM_UP = 30
_AUTO = Substitution()


def start_chain(data: Alignment | TreeSample, prior: Prior, random: Generator) -> Chain:
    if isinstance(data, TreeSample):
        return start_graph_chain(data, prior, random)
    return AlignmentChain(data, prior, random)


def sequences_alone(
    alignment: Alignment, random: Generator, model: Substitution = _AUTO
) -> tuple[AlignmentChain, Prior]:
    """A chain and a prior under which every topology is as likely. A model that is to be learned is LG."""
    one, zero = np.ones(1), np.zeros(1)
    trait_mean = np.zeros(TRAITS)
    trait_mean[LOG_PACE] = np.log(0.1)
    parameters = Parameters(
        one, zero, zero, one, one, one, one, zero, one, 1.0, 0.0, 1.0, trait_mean, np.full(TRAITS, 1.5)
    )
    prior = build_prior(
        species_tree([-1], [0.0]), parameters._replace(**given_fields(model, alignment.states))
    )
    chain = AlignmentChain(
        replace(alignment, species=np.zeros_like(alignment.species)), prior, random, ranked=False
    )
    return chain, prior


def sample_topologies(
    alignment: Alignment, count: int, random: Generator, model: Substitution = _AUTO
) -> Indices:
    """Parent arrays from the sequences alone. Their roots mean nothing."""
    chain, prior = sequences_alone(alignment, random, model)
    return np.array([chain.sweep(prior, random).tree.parent for _ in range(_WARM_UP + count)][_WARM_UP:])
