"""All that the page knows of the rows, as JSON that fits its budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Self

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tsnemble.dataset import as_text
from tsnemble.report.colourings import OWN, Colouring, Groups, Scale
from tsnemble.report.colours import NO_COLOUR, PALETTE, RAMP, RAMP_ON_DARK, Styles
from tsnemble.report.map_views import MapView
from tsnemble.report.result_data import ResultData
from tsnemble.report.sampling import Sample
from tsnemble.report.web import packing
from tsnemble.report.web.curves import round_step
from tsnemble.wording import p_value, percent, shortened

MOST_ROWS = 250_000  # a browser still moves this many smoothly
_LEAST_ROWS = 100
_BYTES_A_ROW, _LEAST_BYTES, _MOST_BYTES = 90, 9_000_000, 36_000_000
_COARSE_FROM = 20_000  # rows; among so many, 12 bits place a point well enough on a repeat
_FEATURE_STEPS = 120  # at most: about as many as there are shades
_MOST_PAIRS = 5_000
_MOST_LETTERS = 2_000  # of one text


@dataclass(frozen=True)
class Payload:
    json: Markup
    rows: int  # how many it holds

    @classmethod
    def of(
        cls, result: ResultData, views: Sequence[MapView], colourings: Mapping[str, Colouring]
    ) -> Self:
        """Texts may be of any length, so the sample shrinks until it fits."""
        n_rows = len(result.ids)
        budget = min(max(_BYTES_A_ROW * n_rows, _LEAST_BYTES), _MOST_BYTES)
        most = min(MOST_ROWS, budget // sum(2 * view.y.shape[1] for view in views))
        groupings = [x.grouping for x in colourings.values() if isinstance(x, Groups)]
        while True:
            sample = Sample.of(n_rows, max(most, _LEAST_ROWS), groupings)
            content = _content(result, views, colourings, sample)
            json = htmlsafe_json_dumps(content, separators=(",", ":"), allow_nan=False)
            if len(json) <= budget or most <= _LEAST_ROWS:
                return cls(json, len(sample.rows))
            most = int(0.97 * len(sample.rows) * budget / len(json))


def _content(
    result: ResultData,
    views: Sequence[MapView],
    colourings: Mapping[str, Colouring],
    sample: Sample,
) -> dict[str, Any]:
    rows, main = sample.rows, KDTree(views[0].points(sample.rows), balanced_tree=False)
    ours = {"id", *"xyz", "sample_weight", *colourings}
    return {
        "stem": PurePath(result.source).stem or "tsnemble",
        "totalRows": len(result.ids),
        "repeats": len(result.repeats),
        "ids": list(map(as_text, result.ids[rows].tolist())),
        "weights": packing.exact(sample.weights),
        "maps": [_map(result, view, sample) for view in views],
        "colourings": [
            {
                "key": key,
                "kind": colouring.kind,
                "title": shortened(colouring.title, 60),
                "header": _header(key, ours),
                **(
                    _groups(colouring, main, sample)
                    if isinstance(colouring, Groups)
                    else _scale(colouring, sample)
                ),
            }
            for key, colouring in colourings.items()
        ],
        "colourBy": next(iter(colourings)),
        "colours": {
            "palette": PALETTE,
            "none": NO_COLOUR,
            "ramp": RAMP,
            "rampOnDark": RAMP_ON_DARK,
        },
    }


def _header(key: str, taken: set[str]) -> str:
    """A column's name in a CSV file. As in embedding.csv, the user's gives way to ours."""
    name = key.removeprefix(OWN)
    return name + "_" * (name != key and name in taken)


def _map(result: ResultData, view: MapView, sample: Sample) -> dict[str, Any]:
    y, coarse = view.points(sample.rows), len(sample.rows) > _COARSE_FROM and view.turn is not None
    step = max(map(_span, y.T)) / (4_000 if coarse else 65_000)
    scores = result.scores.loc[view.name]
    facts = [f"perplexity {view.perplexity:.3g}"] if view.perplexity else []
    facts += [view.origin, f"keeps {percent(scores['recall'])} of neighbours"]
    if view.y.shape[1] == 1:
        facts.append("the heights are random, only so that the points can be seen")
    return {
        "title": view.title,
        "caption": f"{view.title}: {'; '.join(facts)}.",
        "axes": [packing.rounded(axis, step) for axis in y.T],
    }


def _span(values: NDArray[Any]) -> float:
    return float(np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))) or 1.0


def _scale(scale: Scale, sample: Sample) -> dict[str, Any]:
    values = scale.values[sample.rows]
    step = 0.001 if scale.kind == "Measures" else 0.0  # the user's own columns are kept as they are
    if scale.kind == "Features":
        step = round_step(_span(values) / _FEATURE_STEPS)
    return {
        "values": packing.rounded(values, step) if step else packing.exact(values),
        "step": step,
        "low": min(scale.dark, scale.light),
        "high": max(scale.dark, scale.light),
        "reversed": scale.dark > scale.light,
        "cofactor": scale.cofactor,
        "meaning": scale.meaning,
    }


def _groups(groups: Groups, main: KDTree, sample: Sample) -> dict[str, Any]:
    """Only the groups in the sample are in the page, so it numbers them anew."""
    grouping, names = groups.grouping, groups.names
    styles = Styles.of(grouping, main, sample, len(PALETTE))
    present, codes = np.unique(grouping.codes[sample.rows], return_inverse=True)
    renumbered = np.full(len(names), -1)
    renumbered[present] = np.arange(len(present))
    return {
        "found": grouping.found,
        "codes": packing.whole(codes),
        "fullCodes": packing.whole(present),
        "none": int(renumbered[-1]),
        "names": [names[code][:_MOST_LETTERS] for code in present],
        "sizes": packing.whole(np.bincount(grouping.codes)[present]),
        "hues": packing.whole(styles.hues[present]),
        "shapes": packing.whole(styles.shapes[present]),
        "centres": [(int(renumbered[code]), point) for code, point in styles.centres.items()],
        "named": renumbered[styles.named].tolist(),
        "pairs": _pairs(groups, renumbered),
    }


def _pairs(groups: Groups, renumbered: NDArray[Any]) -> list[dict[str, Any]]:
    """Those of the largest groups. Found clusters pass the test by construction, so have no p."""
    if groups.tables is None or (pairs := groups.tables.pairs) is None:
        return []
    judged = groups.tables.groups
    a, b = (judged.index.get_indexer(pairs[end]) for end in "ab")
    sizes = judged["rows"].to_numpy()
    pairs = pairs.assign(a=renumbered[a], b=renumbered[b], smaller=np.minimum(sizes[a], sizes[b]))
    pairs = pairs[(pairs["a"] >= 0) & (pairs["b"] >= 0)].nlargest(_MOST_PAIRS, "smaller")
    p = None if groups.grouping.found else pairs["p_value"].map(p_value)
    return list(pairs.assign(p=p)[["a", "b", "relation", "p", "support"]].to_dict("records"))
