"""The numbers that the report's page draws, packed small."""

import base64
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import as_text
from tsnemble.grouping import Grouping
from tsnemble.report.colours import (
    NO_COLOUR,
    OWN,
    PALETTE,
    RAMP,
    Styles,
    first_colouring,
    groupings_of,
    scales_of,
)
from tsnemble.report.result_data import (
    MAP_TITLES,
    Map,
    ResultData,
    carried_columns,
    cluster_columns,
    drawn_rows,
    main_name,
    side_by_side,
    turned_repeats,
)
from tsnemble.wording import shortened

MOST_ROWS = 100_000
PANEL_ROWS = 4_000  # in a small map
_BUDGET_BYTES = 7_000_000
_FINE_VALUES = 1_000_000  # up to this many of the repeats' coordinates get two bytes each, not one


def payload(result: ResultData) -> dict[str, Any]:
    """Everything is in the order of the drawn rows, and small maps draw the first of those."""
    groupings, scales = groupings_of(result), scales_of(result)
    repeat_bytes = 2 if result.repeats.size <= _FINE_VALUES else 1
    rows = _rows_that_fit(result, repeat_bytes)
    main = result.maps[main_name(result)][rows]
    return {
        "ids": [as_text(name) for name in result.ids[rows].tolist()],
        "main": _packed(main),
        "panelRows": min(len(rows), PANEL_ROWS),
        "maps": {n: _packed(result.maps[n][rows[:PANEL_ROWS]]) for n in side_by_side(result)},
        "repeats": [_packed(y, repeat_bytes) for y in turned_repeats(result, rows)],
        "scales": {
            name: {
                "title": scale.title,
                "meaning": scale.meaning,
                "dark": float(scale.dark),
                "light": float(scale.light),
                "cofactor": float(scale.cofactor),
                "values": _packed(scale.values[rows, None], 4 if name.startswith(OWN) else 2),
            }
            for name, scale in scales.items()
        },
        "curves": [
            {"title": MAP_TITLES.get(name, [None])[0], **steps.round(4).to_dict("list")}
            for name, steps in result.history.items()
        ],
        "colours": {"ramp": RAMP, "palette": PALETTE, "none": NO_COLOUR},
        "groupings": {
            name: _groups(result, name, grouping, main, rows)
            for name, grouping in groupings.items()
        },
        "colourBy": first_colouring(groupings, scales),
    }


def _groups(
    result: ResultData, key: str, grouping: Grouping, main: Map, rows: NDArray[np.int64]
) -> dict[str, Any]:
    styles = Styles.of(result, key, grouping, main, grouping.codes[rows])
    codes, places = np.unique(np.r_[styles.named, grouping.codes[rows]], return_inverse=True)
    names = [*grouping.names, "no cluster" if grouping.found else "no label"]
    return {
        "title": shortened(key.removeprefix(OWN), 60)
        if key.startswith(OWN)
        else key.replace("_level_", ", level ").capitalize(),
        "own": key.startswith(OWN),
        "count": len(grouping.names),
        "ofRows": places[len(styles.named) :].tolist(),
        "codes": codes.tolist(),
        "names": [shortened(as_text(names[code]), 200) for code in codes],
        "colours": [styles.colours[code] for code in codes],
        "shapes": styles.shapes[codes].tolist(),
        "sizes": np.bincount(grouping.codes)[codes].tolist(),
        "named": np.flatnonzero(np.isin(codes, [*styles.named, len(names) - 1])).tolist(),
        "anchors": list(styles.anchors.values()),
    }


def _rows_that_fit(result: ResultData, repeat_bytes: int) -> NDArray[np.int64]:
    rows = drawn_rows(result, MOST_ROWS)
    size, _, dims = result.repeats.shape
    trial = rows[:2000]
    text = len(json.dumps(result.ids[trial].tolist())) / len(trial)
    if result.labels is not None and len(groups := result.groups):
        text += 4 + min(1, len(groups) / len(rows)) * (
            30 + len(json.dumps(as_text(groups.index[0])))
        )
    for values in carried_columns(result).values():  # each distinct text is in the page once
        distinct = {shortened(x, 200) for x in values[trial]} if values.dtype == object else ()
        text += 6 + sum(30 + len(json.dumps(x)) for x in distinct) / len(trial)
    numbers = size * dims * repeat_bytes + 2 * dims + 10 + 3 * len(cluster_columns(result))
    return rows[: max(100, int(_BUDGET_BYTES / (text + numbers * 4 / 3)))]


def _packed(values: NDArray[Any], n_bytes: int = 2) -> dict[str, Any]:
    """Columns of whole steps above `low`, in base 64. The highest number stands for NaN."""
    columns, missing = values.T.astype(np.float64), 256**n_bytes - 1
    low = np.nan_to_num(np.fmin.reduce(columns, axis=1, keepdims=True))
    step = np.nan_to_num(np.fmax.reduce(columns - low, axis=None)) / (missing - 1) or 1.0
    steps = np.nan_to_num(np.rint((columns - low) / step), nan=missing).astype(f"<u{n_bytes}")
    text = base64.b64encode(steps.tobytes()).decode()
    return {"low": low.ravel().tolist(), "step": float(step), "bytes": n_bytes, "base64": text}
