"""Compensation: taking out of each detector the light that belongs to the other dyes.

An event's measured values are x = t S, where t holds the true signals and row i of the spillover
matrix S is how dye i shows in each detector. So t = x S⁻¹.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.files import parsing
from tsnemble.wording import COMPENSATED

_KEYWORDS = "spillover", "spill"  # the standard's, and BD's
_SAMPLE = 20_000  # events
_OVERDONE = 0.5  # of the spillover that is taken


def compensate(
    events: NDArray[np.float64],
    detectors: Sequence[str],
    keywords: Mapping[str, str],
    wanted: bool | None,
    is_raw: bool,
) -> list[str]:
    """Compensate `events` in place if that is `wanted`, or else if it is due. Say what was done."""
    if wanted is False:
        return ["The values were not compensated, as asked."]
    if not (found := _spillover(keywords, detectors)):
        if wanted:
            raise InputError(
                "The file has no spillover matrix for its channels to compensate with."
            )
        return ["The file has no spillover matrix to apply."] * is_raw
    channels, spillover = found
    with parsing("FCS, because of its spillover matrix"):
        inverse = np.linalg.inv(spillover)
    # Not by BLAS, whose last bits depend on its number of threads.
    compensated = np.einsum("ij,jk->ik", events[:, channels], inverse)
    if not wanted and (not is_raw or _is_overdone(compensated, spillover)):
        sign = "it would push bright events far below zero" if is_raw else "they are transformed"
        return [
            f"The spillover matrix was not applied: the values look compensated already, as "
            f"{sign}. --compensate applies it anyway."
        ]
    events[:, channels] = compensated
    return [f"{len(channels)} channels were {COMPENSATED}."]


def _spillover(
    keywords: Mapping[str, str], detectors: Sequence[str]
) -> tuple[list[int], NDArray[np.float64]] | None:
    """The keyword holds a count n, then n detectors, then n × n numbers."""
    text = next((keywords[key] for key in _KEYWORDS if keywords.get(key, "").strip()), "0")
    with parsing("FCS, because of its spillover matrix"):
        first, *fields = (field.strip() for field in text.split(","))
        names, values = fields[: (count := int(first))], np.array(fields[count:], float)
        matrix = values.reshape(count, count) if values.size else np.eye(0)
    places = {name: i for i, name in enumerate(detectors)}
    places = {str(i + 1): i for i in range(len(detectors))} | places  # some give their numbers
    absent = [name for name in names if name not in places]
    # FlowJo renames what it has compensated, as in Comp-FITC-A, and keeps the keyword.
    renamed = any(name.lower().startswith(("comp", "fjcomp", "<")) for name in detectors)
    if renamed or np.array_equal(matrix, np.eye(len(matrix))):
        return None
    if absent:
        raise InputError(
            f"The spillover matrix needs channels that the file lacks, such as {absent[0]!r}; "
            "use --no-compensate if the values have been compensated already."
        )
    return [places[name] for name in names], matrix


def _is_overdone(compensated: NDArray[np.float64], spillover: NDArray[np.float64]) -> bool:
    """No keyword says whether a file was saved after compensation, but the values do.

    Compensating twice takes the spillover from detectors that no longer have it. Events that are
    bright in one dye then fall below zero in the others, by about as much as was taken.
    """
    sample = compensated[:: 1 + len(compensated) // _SAMPLE]
    taken = below = 0.0
    for dye, shares in enumerate(spillover - np.diag(spillover.diagonal())):
        bright = np.median(sample[sample[:, dye] >= np.quantile(sample[:, dye], 0.98)], axis=0)
        expected = np.maximum(shares * bright[dye], 0)
        taken += expected.sum()
        below += np.clip(-bright, 0, expected).sum()
    return below > _OVERDONE * taken
