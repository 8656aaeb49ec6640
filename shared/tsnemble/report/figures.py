"""Matplotlib figures of maps. They need no screen, and leave pyplot's state alone."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray


def plot_maps(
    maps: Mapping[str, NDArray[np.float32]], scores: pd.DataFrame, labels: NDArray[Any] | None
) -> Figure:
    """The maps side by side, coloured by label, each under its scores."""
    figure = Figure(figsize=(4 * len(maps) + 1, 4.4), layout="constrained")
    n = len(next(iter(maps.values())))
    codes, _ = pd.factorize(np.zeros(n) if labels is None else labels, sort=True)
    colours = matplotlib.colormaps["tab10"](codes % 10)
    for index, (name, y) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(1, len(maps), index, aspect="equal")
        axes.scatter(y[:, 0], y[:, min(1, y.shape[1] - 1)], s=min(20, 15_000 / n), c=colours, lw=0)
        cost, recall = scores.loc[name, ["cost", "recall"]]
        axes.set_title(f"{name}\ncost {cost:.3f}, recall {recall:.3f}")
        axes.set_axis_off()
    return figure
