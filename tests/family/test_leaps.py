"""The parts of a leap. `test_exact_posterior.py` holds the whole move to the exact posterior."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.leaps.atlas import build_atlas
from reconcile.family.leaps.ensemble import narrow, sum_copies, widen
from reconcile.family.leaps.plan import plan_leaps
from reconcile.family.review import review
from reconcile.family.state import Held, borrow_workspace, room_for
from reconcile.history.prior import build_prior
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import GAMMA, MIXED
from reconcile.sequences.likelihood import log_likelihood_at, reset_partials
from reconcile.sequences.sites import regroup
from tests.sequences.test_likelihood import started
from tests.support import slow


def clades_by_node(parent):
    genes = range((len(parent) + 1) // 2)
    return [
        frozenset(gene for gene in genes if node in slow.lineage(parent, gene)) for node in range(len(parent))
    ]


def as_samples(parents, random):
    nodes = len(parents[0])
    samples = np.empty(
        len(parents),
        [("parent", np.int16, nodes), ("length", np.float16, nodes), ("speciation", float, nodes)],
    )
    samples["parent"], samples["speciation"] = parents, 1.0
    samples["length"] = random.uniform(0.1, 0.2, (len(parents), nodes)) * (samples["parent"] >= 0)
    return samples


def test_the_atlas_numbers_each_clade_once_and_lists_its_trees():
    random = np.random.default_rng(0)
    samples = as_samples([slow.random_parents(7, random) for _ in range(40)], random)
    atlas = build_atlas(np.ascontiguousarray(samples["parent"]), samples["length"])
    by_tree = [clades_by_node(parent) for parent in samples["parent"].tolist()]
    numbered = {
        pair
        for numbers, clades in zip(atlas.clade.tolist(), by_tree, strict=True)
        for pair in zip(numbers, clades, strict=True)
    }
    assert len(numbered) == len(atlas.keys) == len(set().union(*by_tree))
    for number, clade in numbered:
        holders = atlas.holder[atlas.first[number] : atlas.first[number + 1]]
        assert holders.tolist() == [tree for tree, clades in enumerate(by_tree) if clade in clades]


def test_columns_keep_their_law_when_widened_and_narrowed():
    family, residues, parameters, random = started(7, 30, 20, GAMMA | MIXED, profiles=6)
    tree, sites, prior = family.history.tree, family.sites, build_prior(slow.THREE_SPECIES, parameters)
    models = slow.part_models(family.history.traits, parameters)
    logs = np.array(
        [slow.site_log_likelihoods(tree.parent, tree.length, residues, *model) for model in models]
    )
    exact = softmax(logs + np.log(parameters.profile_weight)[:, None, None], axis=(0, 1))

    columns, counts, draws = np.arange(len(sites.place)), np.zeros(exact.shape), 10_000
    touchy = columns % 3 > 0
    for _ in range(draws):
        ensemble = widen(family, prior, touchy, random)
        partials = borrow_workspace(room_for(family._replace(sites=ensemble.sites))).partials
        weights = np.empty(len(ensemble.sites.place))
        reset_partials(partials, ensemble.sites, tree)
        product = log_likelihood_at(partials, ensemble.sites, family.spectrum, tree, int(tree.root[0]))
        summed = sum_copies(ensemble, partials.buffers, product, weights)
        narrow(ensemble, weights, sites, random)
        regroup(sites)
        counts[sites.part, sites.category[sites.place], columns] += 1
    assert np.abs(counts / draws - exact).sum(axis=(0, 1))[touchy].mean() / 2 < 0.025
    assert (counts.max(axis=(0, 1))[~touchy] == draws).all()

    copies = ensemble.sites
    source = np.repeat(columns, np.diff(ensemble.first))
    each = logs[copies.part, copies.category[copies.place], source] + ensemble.log_weight[: len(source)]
    assert summed == pytest.approx(np.logaddexp.reduceat(each, ensemble.first[:-1]).sum(), rel=1e-5)


def test_leaps_go_to_the_slow_clades_alone():
    family, _, parameters, random = started(6, 30, 4)
    held, prior = Held(*family[:4]), build_prior(slow.THREE_SPECIES, parameters)

    def tree(slow_flip, quick_flip):
        return [6, 6 + slow_flip, 7 - slow_flip, 8, 8 + quick_flip, 9 - quick_flip, 7, 10, 9, 10, -1]

    def plan(slow_flips):
        samples = as_samples([tree(flip, place % 2) for place, flip in enumerate(slow_flips)], random)
        return plan_leaps(held, prior, samples, 1000)

    assert plan([0] * 128) is None
    leaping = plan([0] * 64 + [1] * 64)
    slow_clades = set(leaping.atlas.clade[[0, -1], 6])
    assert [set(course.clades) for course in leaping.courses] == [slow_clades, slow_clades]


def test_scouts_report_a_mode_that_the_samples_lack():
    """The sequences all but prove one tree, and the samples hold only another."""
    random = np.random.default_rng(0)
    prior = build_prior(slow.THREE_SPECIES, slow.random_parameters(slow.THREE_SPECIES, random))
    residues = np.repeat([[1, 1], [1, 1], [2, 1], [2, 4], [2, 4]], 30, axis=1).astype(np.uint32)
    alignment = Alignment("family", tuple("abcde"), np.array([0, 1, 2, 0, 1], np.int32), 4, residues)
    chains = [AlignmentChain(alignment, prior, random) for _ in range(2)]
    before = pickle.dumps([chain.held for chain in chains])
    samples = as_samples([[5, 6, 7, 5, 6, 7, 8, 8, -1]] * 64, random)

    review(chains, prior, samples, 400, None)
    assert chains[0].leaping is None
    review(chains, prior, samples, 400, random)
    leaping = chains[0].leaping
    assert leaping is chains[1].leaping
    assert leaping.atlas.gene_keys[:2].sum() in leaping.atlas.keys[leaping.courses[-1].clades]
    assert pickle.dumps([chain.held for chain in chains]) == before
