import numpy as np
from scipy.stats import chisquare


def assert_uniform(ranks, draws):
    """`ranks` holds each study's ranks of the truth among its `draws`, by parameter."""
    chances = []
    for name in ranks[0]:
        histogram = np.bincount([study[name] for study in ranks], minlength=draws + 1)
        chances.append(chisquare(histogram).pvalue)
        print(f"{name:24}{histogram}  p = {chances[-1]:.2g}")
    assert min(chances) > 0.01 / len(chances)
