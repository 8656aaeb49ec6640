"""The features that distinguish each group.

They get no p-values. Groups mostly come from the same data, which would make any test too kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from tsnemble.dataset.values import Indexable
from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.judging.evidence import neighbouring_groups
from tsnemble.judging.moments import Moments, effect_sizes
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.threads import Threads, blocks

_HIGHER, _LOWER = 10, 3  # features that are listed for each comparison
_BLOCK_GROUPS = 32


@dataclass(frozen=True)
class Features:
    """What the rows are described by: genes, say, where the map was made from components."""

    matrix: Indexable
    names: Sequence[str] = ()  # without them, the features are numbered from 0


def marker_table(
    features: Features, grouping: Grouping, neighbours: Ints, threads: Threads
) -> pd.DataFrame:
    """Each group's top features against the `rest` of the rows, and against its `closest` group.

    That is the one with the most links to it or, if there are none, with the nearest mean.
    """
    sizes, closest = np.bincount(grouping.codes), neighbouring_groups(neighbours, grouping.codes)[1]
    largest = np.argsort(-sizes, kind="stable")[
        : criteria.MOST_MARKER_VALUES // features.matrix.shape[1] + 1
    ]
    kept = np.sort(largest[(sizes[largest] >= criteria.LEAST_ROWS)])
    places = np.full(len(sizes) + 1, len(kept))  # the other groups are pooled, and so is −1
    places[kept] = np.arange(len(kept))
    moments = Moments.of(features.matrix, places[grouping.codes], threads)

    named, parts = kept[kept < len(grouping.names)], []
    nouns, means = np.array(grouping.nouns, object), moments.means[: len(kept)]
    for start, stop in blocks(len(named) if len(kept) > 1 else 0, _BLOCK_GROUPS):
        groups = named[start:stop]
        ours, others = places[groups], places[closest[groups]]
        unlinked = others == len(kept)
        others[unlinked] = _nearest_by_means(means, ours[unlinked])
        for against, texts, theirs in [
            ("rest", np.full(len(groups), "the rest", object), moments.of_all_but(ours)),
            ("closest", nouns[kept[others]], moments.of_groups(others)),
        ]:
            table = _top_features(moments.of_groups(ours), theirs)
            rows = table["label"].to_numpy()
            parts.append(table.assign(label=groups[rows], against=against, other=texts[rows]))
    if not parts:
        return pd.DataFrame(columns=["label", "against", "other", "feature", "effect"])
    table = pd.concat(parts).sort_values("label", kind="stable", ignore_index=True)
    names = features.names or [f"feature {n}" for n in range(features.matrix.shape[1])]
    return table.assign(
        label=pd.Index(grouping.names)[table["label"]],
        feature=np.array(names, object)[table["feature"]],
    )


def _nearest_by_means(means: Doubles, groups: Ints) -> Ints:
    distances = scipy.spatial.distance.cdist(means[groups], means)
    distances[np.arange(len(groups)), groups] = np.inf
    return np.asarray(distances.argmin(axis=1))


def _top_features(ours: Moments, theirs: Moments) -> pd.DataFrame:
    effects = effect_sizes(ours, theirs)
    order, ranks = np.argsort(-effects, axis=1, kind="stable"), np.arange(effects.shape[1])
    ranked = np.take_along_axis(effects, order, axis=1)
    top = np.where(ranked > 0, ranks < _HIGHER, (ranked < 0) & (ranks[::-1] < _LOWER))
    group, feature = np.nonzero(top)[0], order[top]
    measures: dict[str, Doubles] = {
        "effect": effects,
        "mean": ours.means,
        "other_mean": theirs.means,
        "nonzero": ours.nonzero / ours.rows,
        "other_nonzero": theirs.nonzero / theirs.rows,
    }
    picked = {name: values[group, feature] for name, values in measures.items()}
    return pd.DataFrame({"label": group, "against": "", "other": "", "feature": feature, **picked})
