"""The verdict of simulation-based calibration: the truth's ranks among the draws must be uniform."""

import numpy as np
from scipy.stats import chisquare

LEAST_P = 0.01  # over all parameters together


def uneven_parameters(ranks, draws):
    """`ranks` holds each study's ranks of the truth among its `draws`, by parameter."""
    uneven = []
    for name in ranks[0]:
        histogram = np.bincount([study[name] for study in ranks], minlength=draws + 1)
        p = chisquare(histogram).pvalue
        print(f"{name:28}{histogram}  p = {p:.2g}")
        if not p > LEAST_P / len(ranks[0]):
            uneven.append(name)
    return uneven


def assert_uniform(ranks, draws):
    assert not uneven_parameters(ranks, draws)
