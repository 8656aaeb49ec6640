"""The curves of cost and α, as the points and ticks of an SVG whose plot is 100 units square."""

import math
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
import pandas as pd

from tsnemble.report.colours import PALETTE
from tsnemble.report.result_data import MAP_TITLES, ResultData


def round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, at any magnitude."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * n for n in (1, 2, 5, 10) if power * n >= least)


@dataclass(frozen=True)
class _Axis:
    """It runs from one round number to another."""

    ticks: list[float]

    @classmethod
    def over(cls, values: pd.Series) -> Self:
        low, high = float(values.min()), float(values.max())
        low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
        step = round_step((high - low) / 5)
        return cls([n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)])

    def places(self, values: Any) -> Any:
        return np.interp(values, [self.ticks[0], self.ticks[-1]], [0, 100]).round(1)


def curves(result: ResultData) -> dict[str, Any]:
    """The variables of `templates/curves.html`. The repeats have no colour, and are drawn first."""
    history = {name: steps.dropna() for name, steps in result.history.items()}
    every = pd.concat(history.values()) if history else pd.DataFrame()
    if every.empty:
        return {"charts": []}
    colours = dict(zip([name for name in history if name in MAP_TITLES], cycle(PALETTE)))
    across, charts = _Axis.over(every["iteration"]), []
    for column, title in {"cost": "Cost", "alpha": "α"}.items():
        up, lines = _Axis.over(every[column]), []
        for name in [*(name for name in history if name not in colours), *reversed(colours)]:
            x, y = across.places(history[name]["iteration"]), up.places(history[name][column])
            lines.append((" ".join(map("{:g},{:g}".format, x, 100 - y)), colours.get(name)))
        charts.append({"title": title, "across": across.ticks, "up": up.ticks, "lines": lines})
    return {"charts": charts, "key": {MAP_TITLES[name][0]: x for name, x in colours.items()}}
