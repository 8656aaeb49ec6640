"""What both estimators do: check a request, and place new rows."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsnemble.dataset import Dataset, Matrix, as_dataset, as_matrix, as_rows
from tsnemble.dataset.forms import is_neighbour_lists, neighbour_graph, vector_column
from tsnemble.dataset.schema import Schema
from tsnemble.docstrings import with_parameters
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.params import PARAMS, Kind, MapParams
from tsnemble.pipeline import limits, preparation
from tsnemble.pipeline.validation import SuppliedMaps, parse_request
from tsnemble.placing import Reference
from tsnemble.progress import Listener, show_progress


@dataclass(frozen=True)
class Fit:
    """A checked request, and the means to carry it out."""

    dataset: Dataset
    data: preparation.Prepared
    params: MapParams  # as they were asked for, so perhaps without a seed
    maps: SuppliedMaps
    threads: Threads
    listener: Listener


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass names its `_kind` of run, and does it in `_carry_out`."""

    _kind: ClassVar[Kind]
    _reference: Reference
    _schema: Schema
    embedding_: Floats
    alpha_: float

    @with_parameters()
    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and return the map.

        Args:
            {X}
            y, **fit_params: as for `fit`.

        Returns:
            `embedding_`: one row of coordinates for each row of `X`.

        Example:
            >>> model.fit_transform(X).shape
            (150, 2)
        """
        return np.asarray(self.fit(X, y, **fit_params).embedding_)

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map, which does not move.

        They are preprocessed as the fitted rows were, and each is placed independently of the
        others. Every row lands beside its nearest fitted rows, however far those are, so check
        `novelty` too.

        Args:
            X: the new rows, with the same columns as the fitted ones.

        Returns:
            One row of coordinates for each new row.

        Example:
            >>> model.transform([[5.0, 3.4, 1.5, 0.3]]).shape
            (1, 2)
        """
        rows = self._new_rows(X)
        with open_threads(self.n_jobs) as threads:
            return self._reference.place(rows, threads)

    def novelty(self, X: Any) -> Doubles:
        """Say how unlike the fitted rows each new row is.

        Args:
            X: the new rows, as for `transform`.

        Returns:
            For each new row, the share of the fitted rows that are less unusual than it. Ordinary
            rows spread evenly from 0 to 1. Above 0.99, do not trust the row's place on the map.

        Example:
            >>> usual, giant = [5.0, 3.4, 1.5, 0.3], [50, 34, 15, 3]
            >>> model.novelty([usual, giant]) > 0.99
            array([False,  True])
        """
        rows = self._new_rows(X)
        with open_threads(self.n_jobs) as threads:
            return self._reference.novelty(rows, threads)

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        if is_neighbour_lists(X):
            X = neighbour_graph(X, len(self.embedding_))
        if isinstance(X, Dataset) or (
            self._schema.feature_names and not hasattr(self, "feature_names_in_")
        ):
            return self._schema.conform(X if isinstance(X, Dataset) else as_rows(X))
        self._match_columns(X, rows := as_matrix(X), reset=False)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def _check_and_fit(self, X: Any, labels: Any, **changes: Any) -> Self:
        dataset = as_dataset(X, labels)
        values = {name: getattr(self, name) for name in PARAMS[self._kind].model_fields} | changes
        if isinstance(seed := values["random_state"], np.random.RandomState | np.random.Generator):
            values["random_state"] = int(seed.random() * 2**32)
        asked, maps = parse_request(self._kind, values, dataset.shape[0])
        asked = asked.suited_to(dataset)
        resolved = asked.resolve(*dataset.shape)
        limits.check_memory(resolved, dataset.features)
        own_metric = self.metric if callable(self.metric) else None
        options = getattr(self, "metric_params", None)
        with open_threads(self.n_jobs) as threads, show_progress(bool(self.verbose)) as listener:
            data = preparation.prepare(dataset.features, resolved, threads, own_metric, options)
            for message in data.warnings:
                warnings.warn(message, stacklevel=3)
            params = self._carry_out(Fit(dataset, data, asked, maps, threads, listener))
        self._match_columns(X, dataset.features, reset=True)
        self._n_features_out, self.random_state_ = params.n_components, params.random_state
        self.perplexity_ = params.perplexity or 0.0
        self._reference = Reference(data, self.embedding_, self.perplexity_, self.alpha_)
        self._schema = Schema.of(dataset)
        return self

    def _carry_out(self, fit: Fit) -> MapParams:
        """Set the fitted attributes, and return the parameters that were used."""
        raise NotImplementedError

    def _match_columns(self, X: Any, rows: Matrix, reset: bool) -> None:
        """As scikit-learn does: a frame's columns must have the fitted names, in their order."""
        named = hasattr(X, "columns") and vector_column(X) is None
        try:
            validate_data(self, X if named else rows, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None
