"""The learned law of the families' rates, over those observed and over all that ever started."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from reconcile.model.parameters import Parameters
from reconcile.results.tables import with_interval


def family_law(draws: Sequence[Parameters]) -> dict[str, Any]:
    """For duplication and for loss: each `multiplier`, and its share of `observed` and of `all` families.

    Families that grow are the likelier to survive and to pass the filter, so the law over all families,
    extinct ones too, divides each class's weight by its chance to pass.
    """
    observed = np.array([draw.class_weight for draw in draws])
    log_pass = np.array([draw.class_log_pass for draw in draws])
    everything = softmax(np.log(np.maximum(observed, 1e-300)) - log_pass, axis=1)
    law = {}
    for event in ("duplication", "loss"):
        by_class = getattr(draws[0], f"class_{event}")
        multipliers = np.unique(by_class)
        members = by_class[:, None] == multipliers
        shares = with_interval("observed", observed @ members) | with_interval("all", everything @ members)
        law[event] = {"multiplier": multipliers.tolist(), **{key: v.tolist() for key, v in shares.items()}}
    return law
