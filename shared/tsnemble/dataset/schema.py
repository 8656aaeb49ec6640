"""What a fit took its columns to be, and new rows brought into that form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tsnemble.dataset import Dataset, Matrix, Values, as_matrix
from tsnemble.dataset.matrix import places_of
from tsnemble.dataset.scales import sample_of
from tsnemble.dataset.values import are_counts, are_intensities
from tsnemble.errors import InputError
from tsnemble.wording import counted, quoted_list

_RAW = {"counts": are_counts, "intensities": are_intensities}


@dataclass(frozen=True)
class Schema:
    width: int
    feature_names: tuple[str, ...] = ()
    values: Values | None = None
    may_be: tuple[str, ...] = ()  # the kinds of raw values that the fitted ones look like
    label_names: tuple[str, ...] = ()
    shown_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset) -> Self:
        names = tuple(data.label_columns), tuple(data.shown)
        sample = sample_of(data.features)
        may_be = [kind for kind, is_raw in _RAW.items() if kind == data.values or is_raw(sample)]
        return cls(data.shape[1], data.feature_names, data.values, tuple(may_be), *names)

    def conform(self, new: Dataset) -> Matrix:
        """The fitted features of `new`: by name if both have names, or else in their order."""
        matrix = new.features
        if self.feature_names and new.feature_names and self.feature_names != new.feature_names:
            places = places_of(self.feature_names, new.feature_names)
            if absent := [self.feature_names[i] for i in np.flatnonzero(places < 0)]:
                raise InputError(
                    f"The new rows lack {counted(len(absent), 'feature')} of the map's: "
                    f"{quoted_list(absent)}. Supply them, or make the map without them."
                )
            matrix = as_matrix(matrix[:, places])
        if matrix.shape[1] != self.width:
            raise InputError(
                f"The map was made from {counted(self.width, 'feature')}, "
                f"but the new rows have {matrix.shape[1]:,}."
            )
        for kind, is_raw in _RAW.items():  # one format may say what it holds, and the other not
            if self.values == kind != new.values and not is_raw(matrix):
                raise InputError(
                    f"The map was made from raw {kind}, but the new rows are processed."
                )
            if new.values == kind and kind not in self.may_be:
                raise InputError(f"The new rows are raw {kind}, but the map's rows were processed.")
        return matrix
