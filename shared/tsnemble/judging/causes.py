"""Whether what differs between varied repeats follows their perplexity or their sample of rows."""

import numpy as np
from numpy.typing import NDArray

from tsnemble.judging import criteria


def varies_with(held: NDArray[np.bool_], perplexities: NDArray[np.float64]) -> NDArray[np.str_]:
    """For each of G groups, given in which of R repeats it `held`, (R, G). Empty if all agree.

    The perplexities of the repeats in which it held are set against the others' by Wilcoxon's
    rank-sum test. A repeat's sample and its seed change together, so "sample" stands for both.
    """
    size, yes = len(held), held.sum(axis=0)
    pairs = yes * (size - yes)
    if np.ptp(perplexities) == 0:
        return np.where(pairs > 0, "seed", "")
    ranks = perplexities.argsort().argsort()
    excess = np.abs(ranks @ held - yes * (size - 1) / 2)  # of the rank sum, over its mean
    significant = excess > criteria.FOLLOWS_PERPLEXITY * np.sqrt(pairs * (size + 1) / 12)
    at_one_end = 2 * excess == pairs
    causes = {"": pairs == 0, "perplexity": significant, "perplexity or sample": at_one_end}
    return np.select(list(causes.values()), list(causes), "sample")


def halves_of(perplexities: NDArray[np.float64]) -> NDArray[np.int64]:
    """0 or 1 for each repeat, dealt so that both halves span the perplexities."""
    return perplexities.argsort(kind="stable").argsort() % 2
