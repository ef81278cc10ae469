"""The contents of summary.json."""

from dataclasses import asdict
from typing import Any

import numpy as np

from reconcile.model.parameters import LEARNED
from reconcile.results.family_law import family_law
from reconcile.results.fdr import Calls
from reconcile.results.pairs import Question
from reconcile.results.species_search import SEARCH
from reconcile.results.substitution import describe_substitution, diversity_check
from reconcile.results.survey import Survey


def summarise(survey: Survey) -> dict[str, Any]:
    store, fdr, draws = survey.store, survey.store.settings.fdr, survey.store.global_draws
    rankings = {
        "orthologs": survey.pairs.ranking(Question()),
        "paralogs": survey.pairs.ranking(Question(paralogs=True)),
        "expansions": survey.expansions.ranking,
        "contractions": survey.contractions.ranking,
    }
    calls = {kind: ranking.calls(fdr) for kind, ranking in rankings.items()}
    summary = {
        **store.metadata,
        "settings": store.settings.model_dump(mode="json"),
        "seed": store.settings.seed,
        "families": survey.statuses,
        "draws": len(draws),
        "expected_fdr": calls["orthologs"].expected_fdr,
        "expected_recall": calls["orthologs"].expected_recall,
        "pairs": int(rankings["orthologs"].histogram.sum()),
        "calls": {kind: _describe(called) for kind, called in calls.items()},
        "levels": {level: spread.describe() for level, spread in survey.spreads.items()},
        "family_law": family_law(draws),
        "substitution": describe_substitution(
            draws, store.settings.model.substitution, survey.states, survey.coding
        ),
        "checks": survey.checks.summary() + diversity_check(survey.rows, bool(draws[0].scheme & LEARNED)),
    }
    if search := summary.get(SEARCH):  # the sampled trees may be thousands, and have their own table
        summary[SEARCH] = {key: value for key, value in search.items() if key != "trees"}
    return _plain(summary)


def _describe(calls: Calls) -> dict[str, Any]:
    described = {**asdict(calls), "lowest_probability": calls.lowest_probability}
    del described["level"]
    return described


def _plain(value: Any) -> Any:
    """As strict JSON has it: no arrays, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
