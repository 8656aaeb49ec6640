"""Columns and rows on a scale so much larger than the rest that they would spoil a map."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset.matrix import Matrix, dense

FAR = 1e6  # times a usual row's largest value
_NEARLY_ALL = 0.95  # of the squared distance between two rows, on average
_FEW = 10
_SAMPLE_VALUES = 2**21


def dominant_columns(matrix: Matrix) -> list[int]:
    """The few of many columns that would decide nearly all of the distances, if there are such.

    A column's share of the mean squared distance is its share of the variance.
    """
    sample = sample_of(matrix).astype(np.float64)
    sample = sample / (abs(sample).max() or 1)  # keeps the squares in range
    variances, found = _variances(sample), list[int]()
    # Again without those found, since one stray column can hide a lesser one.
    while 0 < len(few := _few_largest(variances)) <= _FEW - len(found):
        values, rest = dense(sample[:, few]), np.delete(variances, few).sum()
        if _local_variances(values).sum() < 10 * rest or _are_components(sample, variances, few):
            break
        found += few.tolist()
        variances[few] = 0
    return sorted(found)


def far_rows(matrix: Matrix) -> tuple[NDArray[np.intp], float]:
    """The rows with a value over `FAR` times a usual row's largest, and the greatest such ratio.

    That is how a fill value for missing data looks.
    """
    sizes = row_sizes(sample_of(matrix))
    usual = float(np.quantile(sizes[sizes > 0], 0.5, method="lower")) if sizes.any() else np.inf
    ratio = max(float(matrix.max()), -float(matrix.min())) / usual
    rows = np.flatnonzero(row_sizes(matrix) / FAR > usual) if ratio > FAR else np.empty(0, np.intp)
    return rows, ratio


def sample_of(matrix: Matrix) -> Matrix:
    """Some rows, the same each time."""
    rows = matrix.shape[0]
    count = min(5_000, max(200, _SAMPLE_VALUES * rows // max(matrix.size, 1)))
    if rows <= count:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(rows, count, replace=False))]


def row_sizes(matrix: Matrix) -> NDArray[np.float64]:
    """The largest absolute value of each row."""
    highest, lowest = (dense(end(axis=1)).ravel() for end in (matrix.max, matrix.min))
    return np.asarray(np.maximum(highest, -lowest), np.float64)


def _variances(sample: Matrix) -> NDArray[Any]:
    if isinstance(sample, np.ndarray):
        variances = sample.var(axis=0)
    else:
        variances = np.maximum(sample.power(2).mean(axis=0) - sample.mean(axis=0) ** 2, 0)
    # An outlier or two raise a column's variance, but decide only their own rows' distances.
    largest = np.argsort(-variances)[: 5 * _FEW]
    values = np.sort(dense(sample[:, largest]), axis=0)
    cut = 1 + len(values) // 200 if len(values) >= 20 else 0
    variances[largest] = values.clip(values[cut], values[-1 - cut]).var(axis=0)
    return np.asarray(variances)


def _local_variances(values: NDArray[Any]) -> NDArray[Any]:
    """Without any gaps between clusters, within which the other columns would still count.

    Near its mode, a fifth of a normal column's values span half a standard deviation. Codes span
    nothing, which is no sign of clusters.
    """
    ordered, step = np.sort(values, axis=0), max(1, len(values) // 5)
    spans = np.quantile(ordered[step:] - ordered[:-step], 0.25, axis=0)
    return np.asarray(np.where(spans > 0, (2 * spans) ** 2, values.var(axis=0)))


def _few_largest(variances: NDArray[Any]) -> NDArray[np.intp]:
    """The fewest columns that hold nearly all the variance, if each outweighs all the rest."""
    order, varying = np.argsort(-variances, kind="stable"), int(np.count_nonzero(variances))
    for count in range(1, min(_FEW, varying // 2, varying - 2) + 1):
        rest = variances[order[count:]].sum()
        if rest <= (1 - _NEARLY_ALL) * variances.sum() and rest < variances[order[count - 1]]:
            return order[:count]
    return order[:0]


def _are_components(sample: Matrix, variances: NDArray[Any], few: NDArray[np.intp]) -> bool:
    """Components lie round zero, unlike clocks and ids. They are uncorrelated or, once rows have
    been picked or corrected for batch, they still fall off from first to last."""
    leading = dense(sample[:, few])
    if not ((leading.min(axis=0) < 0) & (leading.max(axis=0) > 0)).all():
        return False
    largest = np.argsort(-variances, kind="stable")[: min(2 * _FEW, np.count_nonzero(variances))]
    correlations = np.corrcoef(dense(sample[:, largest]), rowvar=False) - np.eye(len(largest))
    if abs(correlations).max() < 0.3 / np.sqrt(sample.shape[0]):  # closer to 0 than chance allows
        return True
    varying = np.flatnonzero(variances)
    rest = variances[np.setdiff1d(varying, few)][: 5 * _FEW]
    falls = np.triu(rest[:, None] >= rest, 1).sum() / math.comb(len(rest), 2)
    return bool(few.max() == varying[len(few) - 1] and falls > 0.7)
