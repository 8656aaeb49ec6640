"""New rows on a finished map: where they belong, and how novel they are."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tsnemble.csv_export import with_columns
from tsnemble.dataset import Dataset, Matrix, as_rows
from tsnemble.dataset.schema import Schema
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.neighbours.novelty import Novelty
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.optimiser.placing import Placer
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.pipeline.preparation import Prepared, prepare
from tsnemble.report.result_data import ResultData, mapped_data, params_of


@dataclass(eq=False)
class Reference:
    """A map and the rows that it was made from. Its searches are built when first needed."""

    data: Prepared
    embedding: Floats
    perplexity: float
    alpha: float
    _space: Space | None = field(default=None, init=False)
    _placer: Placer | None = field(default=None, init=False)
    _novelty: Novelty | None = field(default=None, init=False)

    def place(self, rows: Matrix, threads: Threads) -> Floats:
        self._placer = self._placer or Placer(self._shared_space(), self.perplexity, threads)
        rows = self.data.transform(rows, threads)
        return self._placer.place(rows, self.embedding, self.alpha, threads)

    def novelty(self, rows: Matrix, threads: Threads) -> Doubles:
        data = self.data
        if self._novelty is None:
            euclidean = data.metric == "euclidean"
            self._novelty = Novelty(self._shared_space(), data.leftovers, euclidean, threads)
        return self._novelty.of(*data.transform_with_leftovers(rows, threads), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        """The searches hold copies of the rows, and parts that cannot be pickled."""
        return type(self), (self.data, self.embedding, self.perplexity, self.alpha)

    def _shared_space(self) -> Space:
        if self._space is None:
            self._space = self.data.space()
        return self._space


def placed(result: ResultData, new: Any, data: Any, n_jobs: int | None) -> pd.DataFrame:
    """See `Result.place`."""
    fitted, rows = mapped_data(result, data), new if isinstance(new, Dataset) else as_rows(new)
    with open_threads(n_jobs) as threads:
        return place(result, fitted.features, Schema.of(fitted), rows, threads)


def place(
    result: ResultData, features: Matrix, schema: Schema, new: Dataset, threads: Threads
) -> pd.DataFrame:
    """`placed.csv`: the `new` rows on the main map of `result`, which was made from `features`."""
    rows, params = schema.conform(new), params_of(result)
    name, embedding = next(iter(result.maps.items()))
    alpha = float(result.scores.loc[name, "alpha"])
    reference = Reference(
        prepare(features, params, threads), embedding, params.perplexity or 0, alpha
    )
    columns = {
        "id": np.arange(new.shape[0]) if new.ids is None else new.ids,
        **dict(zip("xyz", reference.place(rows, threads).T, strict=False)),
        "novelty": reference.novelty(rows, threads),
    }
    first, *_ = schema.label_names or [""]  # as in embedding.csv, the first labels are `label`
    labels = {"label" if name == first else name: x for name, x in new.label_columns.items()}
    return with_columns(columns, labels, new.shown)
