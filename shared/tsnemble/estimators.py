"""`TSNE` and `EnsembleTSNE`, as scikit-learn estimators. docs/reference.md has the parameters."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsnemble.dataset import Dataset, Matrix, as_dataset, as_matrix, as_rows
from tsnemble.dataset.forms import is_neighbour_lists, neighbour_graph, vector_column
from tsnemble.dataset.schema import Schema
from tsnemble.errors import InputError
from tsnemble.local_run import run_locally
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import schedule_of
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.params import PARAMS, Kind, MapParams
from tsnemble.pipeline import limits, preparation
from tsnemble.pipeline.layout import neighbours_and_layout
from tsnemble.pipeline.validation import SuppliedMaps, parse_request
from tsnemble.placing import Reference
from tsnemble.plan import Member
from tsnemble.progress import Listener, StageProgress, show_progress


@dataclass(frozen=True)
class _Fit:
    """A checked request, and the means to carry it out."""

    dataset: Dataset
    data: preparation.Prepared
    params: MapParams  # as they were asked for, so perhaps without a seed
    maps: SuppliedMaps
    threads: Threads
    listener: Listener


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    _kind: ClassVar[Kind]
    _reference: Reference
    _schema: Schema
    embedding_: Floats
    alpha_: float

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and return the map."""
        return np.asarray(self.fit(X, y, **fit_params).embedding_)

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map, each by itself. The map does not move.

        They are preprocessed and reduced as the fitted rows were. See also `novelty`.
        """
        rows = self._new_rows(X)
        with open_threads(self.n_jobs) as threads:
            return self._reference.place(rows, threads)

    def novelty(self, X: Any) -> Doubles:
        """For each new row, from 0 to 1, the share of the fitted rows that are less unusual.

        Rows like the fitted ones spread evenly over that range. A row above 0.99 is unlike them,
        and its place on the map says little.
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
            params = self._carry_out(_Fit(dataset, data, asked, maps, threads, listener))
        self._match_columns(X, dataset.features, reset=True)
        self._n_features_out, self.random_state_ = params.n_components, params.random_state
        self.perplexity_ = params.perplexity or 0.0
        self._reference = Reference(data, self.embedding_, self.perplexity_, self.alpha_)
        self._schema = Schema.of(dataset)
        return self

    def _carry_out(self, fit: _Fit) -> MapParams:
        """Set the fitted attributes, and return the parameters that were used."""
        raise NotImplementedError

    def _match_columns(self, X: Any, rows: Matrix, reset: bool) -> None:
        """As scikit-learn does: a frame's columns must have the fitted names, in their order."""
        named = hasattr(X, "columns") and vector_column(X) is None
        try:
            validate_data(self, X if named else rows, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None


class TSNE(_Estimator):
    """One t-SNE map. It stands in for `sklearn.manifold.TSNE`.

    Attributes:
        embedding_: the map, (N, n_components).
        kl_divergence_, n_iter_, alpha_: the final cost, the iterations run and the tail weight.
        history_: a row for each epoch: the iteration, the cost and α.
        perplexity_, random_state_, layout_weight_: the values that were used.
        learning_rate_: the rate, or "auto" where each point had its own.
    """

    _kind = "embedding"

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float | None = None,
        metric: Any = "euclidean",
        init: Any = "pca",
        alpha: float | str = 1.0,
        layout_weight: float | str = 0.0,
        method: str = "auto",
        schedule: str = "auto",
        early_exaggeration: float | str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int | None = None,
        preprocess: str = "auto",
        cofactor: float | None = None,
        pca_components: int | None = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        verbose: int = 0,
        metric_params: dict[str, Any] | None = None,
        # These three tune parts of scikit-learn's engine that ours does not have.
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        angle: float = 0.5,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Map the rows of `X`. `y` is ignored."""
        return self._check_and_fit(
            X,
            None,
            method="auto" if self.method == "barnes_hut" else self.method,
            metric="euclidean" if callable(self.metric) else self.metric,
        )

    def _carry_out(self, fit: _Fit) -> MapParams:
        def watched(stage: int) -> Threads:
            def watch(share: float | None = None) -> None:
                if share is not None:
                    shares = {"affinities": max(share, stage), "embedding": share * stage}
                    fit.listener([StageProgress(n, int(s), 1, s, 0.5) for n, s in shares.items()])

            return replace(fit.threads, watch=watch) if self.verbose else fit.threads

        params, data, threads = fit.params.resolve(*fit.dataset.shape), fit.data, fit.threads
        member = Member.alone(params, fit.dataset.shape[0])
        neighbours, layout, notes = neighbours_and_layout(data.space(), params, watched(0))
        plain = preparation.affinities_of(neighbours, data, params, threads)
        del neighbours  # each form of the graph goes before the next comes
        affinities = PackedAffinities.of(plain, threads)
        del plain
        if params.init == "supplied":
            start = fit.maps["init"]
        elif params.init == "pca":
            start = preparation.pca_start_of(data, member, params, threads)
        else:
            start, more = preparation.start_of(affinities, member, params, threads)
            notes += more
        for note in notes:
            warnings.warn(note, stacklevel=4)
        term, self.layout_weight_ = (
            (layout.term(affinities), layout.weight) if layout else (None, 0.0)
        )
        descent = descend(affinities, start, schedule_of(params), watched(1), term)
        watched(1).watch(1)
        self.learning_rate_ = descent.rate or "auto"
        self.embedding_, self.history_ = descent.embedding, descent.history
        self.kl_divergence_, self.n_iter_, self.alpha_ = descent.cost, descent.n_iter, descent.alpha
        return params


class EnsembleTSNE(_Estimator):
    """Many t-SNE maps, their consensus, and what held between them.

    By default each repeat has its own seed, its own random three quarters of the rows and its own
    perplexity, from half of `perplexity` to twice it. With `vary="seed"` only the seeds differ.

    `init` has no effect here: every repeat draws a start of its own. With `store`, a folder,
    the run is kept there. Fitting again then resumes it, judges other labels on its maps, or adds
    repeats up to a larger `n_repeats`.

    Attributes:
        embedding_: the consensus, (N, n_components).
        result_: every map, score and measure, as a `tsnemble.Result`.
        kl_divergence_, n_iter_, alpha_: those of the consensus's last t-SNE.
        perplexity_, random_state_, layout_weight_: the values that were used.
    """

    _kind = "ensemble"

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_repeats: int = 10,
        vary: str = "auto",
        statistic: str = "median",
        consensus: str = "auto",
        perplexity: float | None = None,
        metric: str = "euclidean",
        init: Any = "pca",
        alpha: float | str = 1.0,
        layout_weight: float | str = "auto",
        method: str = "auto",
        schedule: str = "auto",
        early_exaggeration: float | str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int | None = None,
        preprocess: str = "auto",
        cofactor: float | None = None,
        pca_components: int | None = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        verbose: int = 0,
        store: str | Path | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, compare: Any = None) -> Self:
        """Map the rows of `X`.

        `y` holds labels, or a frame with several columns of them, whose groups get verdicts.
        `compare` is another map of the same rows, to be scored and drawn beside ours. Neither
        influences the maps.
        """
        return self._check_and_fit(X, y, compare=compare)

    def _carry_out(self, fit: _Fit) -> MapParams:
        request = fit.params, fit.dataset, fit.maps
        self.result_ = run_locally(
            self.store, *request, fit.threads, fit.listener, extend=True, prepared=fit.data
        )
        self.embedding_ = self.result_.embedding
        self.layout_weight_ = self.result_.manifest["layout_weight"]
        last = self.result_.history["consensus"].iloc[-1]
        self.kl_divergence_, self.alpha_ = float(last["cost"]), float(last["alpha"])
        self.n_iter_ = int(last["iteration"])
        return PARAMS[self._kind].parse(self.result_.manifest["params"])
