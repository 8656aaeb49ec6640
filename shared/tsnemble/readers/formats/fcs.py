"""FCS 2.0 to 3.1, from flow and mass cytometers."""

import math
import re
import warnings
from collections import Counter
from typing import Any

import flowio
import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset.values import are_intensities
from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.spillover import compensate
from tsnemble.readers.names import names_ids, names_labels
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import (
    AS_ASKED,
    Column,
    Features,
    Source,
    matrix_source,
    refuse_transposing,
)
from tsnemble.wording import quoted, quoted_list

# Channels that measure no marker, as the makers of cytometers and of their software name them.
_NOT_MARKERS = {
    "as clocks and event numbers": r"time\b.*|.*\btime|hdr \w+|original row number"
    r"|(event|file|sample) ?(number|num|no|count|id)?",
    "as scatter": r"(\w+ )?[vb]?[fs]sc(?![a-z]).*|[fs]s\d?( .*)?|(forward|side) scatter.*"
    r"|lightloss.*",
    "as measures of the pulse": r"(event|cell) length|center|offset|width|residual|amplitude"
    r"|(trigger )?pulse width|beaddist|bc separation dist|mahalanobis dist|doublet",
    "as the axes of another map": r"(umap|(opt|t|bh|vi) ?sne) ?(\d|[xy]\b).*",
}


def read(file: File, options: ReadOptions) -> Source:
    refuse_transposing(options, "An FCS file")
    data, events = _load(file)
    detectors = [name.strip() for name in data.pnn_labels]
    names = _names(detectors, [name.strip() for name in data.pns_labels])
    reasons = [_reason_aside(*channel) for channel in zip(detectors, names, events.T, strict=True)]
    markers = [i for i, reason in enumerate(reasons) if not reason]
    is_raw = are_intensities(events[:, markers or slice(None)])
    notes = compensate(events, detectors, data.text, options.compensate, is_raw)
    if not is_raw:
        notes.append("The values are small enough to have been transformed already.")
    if int(data.text.get("nextdata", 0)):
        notes.append("The file holds several data sets, and only the first was read.")

    for wanted in filter(None, (options.ids, *options.labels)):
        reasons[find(wanted, names, "channel")] = AS_ASKED
    aside = {why: [i for i, x in enumerate(reasons) if x == why] for why in filter(None, reasons)}
    source = matrix_source(Features(events, names, detectors), options, aside)
    source.summary = f"The features are the channels {quoted_list(source.feature_names)}."
    source.values, source.notes = "intensities" if is_raw else None, notes
    source.is_assay = True
    mapped = set(source.positions or range(len(names)))
    source.columns = [
        _column(name, events[:, i], "" if i in mapped else reasons[i] or AS_ASKED)
        for i, name in enumerate(names)
    ]
    return source


def _load(file: File) -> tuple[Any, NDArray[np.float64]]:
    """The events on a linear scale: without the amplifier's gain, or its logarithm."""
    # Many instruments place the end of the data one byte late. The count of events checks that.
    lenient = {"ignore_offset_error": True, "ignore_offset_discrepancy": True, "nextdata_offset": 0}
    with parsing("FCS"), warnings.catch_warnings(action="ignore"):
        head = flowio.FlowData(file.path, only_text=True, **lenient)
        file.limits.check_bytes(3 * file.path.stat().st_size)
        file.limits.check_dense(shape := (head.event_count, head.channel_count), 8)
        if not head.event_count:
            raise InputError("The file has no events.")
        widths = [int(head.text[f"p{i + 1}b"]) for i in range(head.channel_count)]
        if (
            head.text["mode"].upper() != "L"
            or head.data_type.upper() == "A"
            or set(widths) - {8, 16, 24, 32, 64}
        ):
            raise InputError("The file stores its events in a rare way; export it again as floats.")
        if head.data_type.upper() == "I" and {24, 64} & set(widths):  # flowio does not read these
            data, head.events = head, _integers(file, head, widths)
        else:
            data = flowio.FlowData(file.path, **lenient)
        data.channels = dict(sorted(data.channels.items()))
        events = data.as_array()
    if events.shape != shape:
        raise InputError(f"The file declares {shape[0]:,} events, but holds {len(events):,}.")
    return data, events


def _integers(file: File, head: Any, widths: list[int]) -> NDArray[np.float64]:
    """Events whose channels are integers of these numbers of bits, in any whole number of bytes."""
    start = head.header["data_start"] if head.version == "2.0" else int(head.text["begindata"])
    order, ends = head.text["byteord"].split(","), np.cumsum(widths) // 8
    if order not in (sorted(order), sorted(order, reverse=True)):
        raise InputError("The file has a rare byte order; export it again as floats.")
    table = np.memmap(file.path, np.uint8, "r", start, (head.event_count, ends[-1]))
    events = np.empty((len(table), len(widths)))
    for i, part in enumerate(np.split(table, ends[:-1], axis=1)):
        places = 256 ** np.arange(part.shape[1], dtype=np.uint64)
        # Bits beyond the channel's range are the instrument's own flags.
        used = min((math.ceil(head.channels[i + 1]["pnr"]) - 1).bit_length(), widths[i])
        events[:, i] = part @ (places if order[0] == "1" else places[::-1]) & (2**used - 1)
    return events


def _names(detectors: list[str], markers: list[str]) -> list[str]:
    """A channel goes by its marker, or else by its detector, or by both if a marker recurs."""
    counts = Counter(markers)
    return [
        detector if not marker else marker if counts[marker] == 1 else f"{marker} ({detector})"
        for detector, marker in zip(detectors, markers, strict=True)
    ]


def _reason_aside(detector: str, name: str, values: NDArray[np.float64]) -> str:
    for reason, pattern in _NOT_MARKERS.items():
        if re.fullmatch(pattern, re.sub(r"[\W_]+", " ", detector).strip(), re.IGNORECASE):
            return reason
    coded = (
        names_labels(name) or names_ids(name) or (len(values) > 4 and (np.diff(values) == 1).all())
    )
    return "as codes" if coded and not (np.floor(values) < values).any() else ""


def _column(name: str, values: NDArray[np.float64], aside: str) -> Column:
    candidate = aside == "as codes" and names_labels(name)
    return Column(name, f"channel {quoted(name)}", lambda: values, aside, candidate, lambda: values)
