"""What a run learned of substitution, and whether its model gives columns the right diversity."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from reconcile.inputs.families import AMINO_ACIDS
from reconcile.model.matrices import LG_FREQUENCIES, MATRICES, PAIRS
from reconcile.model.mixture import distance_from, effective_profiles
from reconcile.model.parameters import LEARNED, LOG_POSITION_RATES, Parameters
from reconcile.results.checks import Comparison, describe_check
from reconcile.results.tables import Block, Table, Text, with_interval

_OCCUPIED = 0.002  # of the sites
_SIZES = (2, 10, 25, 60)  # each class of families starts at so many genes
_REACH = 3.0  # standard deviations
_WORTH_SAYING = 1.06  # the least ratio of diversities: a genome's columns detect any misfit


def describe_substitution(
    draws: Sequence[Parameters], chosen: str, states: int, coding: int
) -> dict[str, Any] | None:
    """For summary.json. `coding` counts the families whose codon positions were told apart."""
    if not states:
        return None
    name = {4: "GTR+G4", 20: "CAT-GTR+G4"}[states] if chosen in ("auto", "CAT-GTR") else Path(chosen).name
    found: dict[str, Any] = {"model": name}
    if coding:
        rates = np.exp([0.0, *np.mean([draw.trait_mean[LOG_POSITION_RATES:] for draw in draws], axis=0)])
        found |= {"coding_families": coding, "position_rates": rates / rates.mean()}
    if draws[0].scheme & LEARNED:
        weights = np.array([draw.profile_weight for draw in draws])
        shares = np.mean([draw.profile_weight[:, None] * draw.profiles for draw in draws], axis=0)
        found["effective_profiles"] = np.mean([effective_profiles(weight) for weight in weights])
        found["distances"] = {
            name: np.mean([distance_from(name, draw.exchangeabilities) for draw in draws])
            for name in MATRICES
        }
        found["profiles"] = [
            {"weight": own.sum(), "frequencies": dict(zip(AMINO_ACIDS, own / own.sum(), strict=True))}
            for own in sorted(shares, key=lambda own: -own.sum())
            if own.sum() >= _OCCUPIED
        ]
    return found


def substitution_tables(draws: Sequence[Parameters], described: Mapping[str, Any] | None) -> dict[str, Table]:
    if not described or "profiles" not in described:
        return {}
    profiles, letters = described["profiles"], np.array(list(AMINO_ACIDS))
    flows = np.outer(LG_FREQUENCIES, LG_FREQUENCIES)[PAIRS]
    rates = np.array([draw.exchangeabilities[PAIRS] for draw in draws])
    rates *= (MATRICES["LG"][0][PAIRS] @ flows) / (rates @ flows)[:, None]  # their scale means nothing
    by_profile = {
        "profile": np.arange(1, len(profiles) + 1),
        "weight": np.array([profile["weight"] for profile in profiles]),
        **{
            letter: np.array([profile["frequencies"][letter] for profile in profiles])
            for letter in AMINO_ACIDS
        },
    }
    by_pair: Block = {
        "first": Text.of(letters[PAIRS[0]].tolist()),
        "second": Text.of(letters[PAIRS[1]].tolist()),
        **with_interval("exchangeability", rates),
        "lg": MATRICES["LG"][0][PAIRS],
    }
    return {"profiles.tsv": Table.of(by_profile), "exchangeabilities.tsv": Table.of(by_pair)}


def diversity_check(rows: Sequence[Mapping[str, Any]], learned: bool) -> list[dict[str, Any]]:
    """From the families' rows, by their size. A study with no protein columns has none."""
    keys = ("genes", "columns", "diversity", "predicted_diversity", "diversity_variance")
    found = np.array([[row[key] for key in keys] for row in rows if row.get("columns")])
    if not len(found):
        return []
    size = np.searchsorted(_SIZES, found[:, 0], side="right") - 1
    used = np.unique(size)
    _, columns, observed, expected, variance = np.array([found[size == own].sum(axis=0) for own in used]).T
    reach = _REACH * np.sqrt(variance + 1.0)
    means = Comparison(*np.array([observed, expected, expected - reach, expected + reach]) / columns)
    flagged = (np.abs(observed - expected) > reach) & (
        np.abs(np.log(observed / expected)) > np.log(_WORTH_SAYING)
    )
    names = [f"{start}-{end - 1}" for start, end in pairwise(_SIZES)] + [f"{_SIZES[-1]}+"]
    seen, predicted = (values.sum() / columns.sum() for values in (observed, expected))
    remedy = "Distrust calls of paralogs across deep nodes most."
    remedy += "" if learned else " `model: {substitution: auto}` lets sites differ."
    return [
        describe_check(
            "site_diversity",
            "Different amino acids in a column, by genes",
            [names[own] for own in used],
            means,
            flagged,
            "Columns hold as many different amino acids as the model predicts.",
            f"Columns hold {seen:.2f} different amino acids, where the substitution model predicts "
            f"{predicted:.2f}. Long branches may then attract each other, and deep clades and the calls "
            f"across them be less sure than stated. {remedy}",
        )
    ]
