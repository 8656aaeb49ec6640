"""`TSNE` and `EnsembleTSNE`, as scikit-learn estimators. docs/reference.md has the parameters."""

import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsnemble.dataset import Dataset, as_dataset, as_matrix
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.placing import Placer
from tsnemble.numerics.optimiser.schedule import plan
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.params import PARAMS, Kind, MapParams
from tsnemble.pipeline import limits, preparation
from tsnemble.pipeline.local import run_locally
from tsnemble.pipeline.validation import Given, parse_request
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener, StageProgress, show_progress
from tsnemble.result import Result
from tsnemble.store.folder import Folder
from tsnemble.store.run import Run

# Built by a model's first `transform`, and kept apart from it so that they are never pickled.
_placers: WeakKeyDictionary[preparation.Prepared, Placer] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Fit:
    """A checked request, and the means to carry it out."""

    dataset: Dataset
    params: MapParams
    given: Given
    threads: Threads
    listener: Listener


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    _kind: ClassVar[Kind]
    _prepared: preparation.Prepared
    embedding_: Floats
    alpha_: float

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit, and return the map."""
        return np.asarray(self.fit(X, y, **fit_params).embedding_)

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map, each by itself. The map does not move."""
        check_is_fitted(self)
        rows = as_matrix(X)
        self._match_columns(X if hasattr(X, "columns") else rows, reset=False)
        with open_threads(self.n_jobs) as threads:
            if (data := self._prepared) not in _placers:
                _placers[data] = Placer(data.space(), self.perplexity_, threads)
            rows = data.transform(rows, threads)
            return _placers[data].place(rows, self.embedding_, self.alpha_, threads)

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
        dataset = X if isinstance(X, Dataset) else as_dataset(X, labels)
        values = {name: getattr(self, name) for name in PARAMS[self._kind].model_fields} | changes
        if isinstance(seed := values["random_state"], np.random.RandomState | np.random.Generator):
            values["random_state"] = int(seed.random() * 2**32)
        params, given = parse_request(self._kind, values, dataset.shape[0])
        params = params.resolve(*dataset.shape)
        limits.check_memory(params, dataset.features)
        for message in preparation.warnings_about(dataset.features, params):
            warnings.warn(message, stacklevel=3)
        with open_threads(self.n_jobs) as threads, show_progress(bool(self.verbose)) as listener:
            self._carry_out(_Fit(dataset, params, given, threads, listener))
        self._match_columns(X if hasattr(X, "columns") else dataset.features, reset=True)
        self._n_features_out, self.random_state_ = params.n_components, params.random_state
        self.perplexity_ = params.perplexity or 0.0
        return self

    def _carry_out(self, fit: _Fit) -> None:
        raise NotImplementedError

    def _match_columns(self, X: Any, reset: bool) -> None:
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None


class TSNE(_Estimator):
    """One t-SNE map. It stands in for `sklearn.manifold.TSNE`.

    Attributes:
        embedding_: the map, (N, n_components).
        kl_divergence_, n_iter_, alpha_: the final cost, the iterations run and the tail weight.
        history_: a row for each epoch: the iteration, the cost and α.
        perplexity_, random_state_: the values that were used.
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
        method: str = "auto",
        schedule: str = "auto",
        early_exaggeration: float | str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int | None = None,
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

    def _carry_out(self, fit: _Fit) -> None:
        def watched(stage: int) -> Threads:
            def watch(share: float | None = None) -> None:
                if share is not None:
                    shares = {"affinities": max(share, stage), "embedding": share * stage}
                    fit.listener([StageProgress(n, int(s), 1, s, 0.5) for n, s in shares.items()])

            return replace(fit.threads, watch=watch) if self.verbose else fit.threads

        params, features = fit.params, fit.dataset.features
        prepared = preparation.prepare(
            features, params, fit.threads, self.metric, self.metric_params
        )
        affinities = preparation.affinities_of(prepared, params, watched(0))
        if (start := fit.given.get("init")) is None:
            start = preparation.start_of(params, affinities, prepared, fit.threads)
        descent = descend(affinities, start, plan(params), watched(1))
        watched(1).watch(1)
        self._prepared, self.learning_rate_ = prepared, descent.rate or "auto"
        self.embedding_, self.history_ = descent.embedding, descent.history
        self.kl_divergence_, self.n_iter_, self.alpha_ = descent.cost, descent.n_iter, descent.alpha


class EnsembleTSNE(_Estimator):
    """Many t-SNE maps from random starts, their consensus, and what held between them.

    Attributes:
        embedding_: the consensus, (N, n_components).
        result_: every map, score and measure, as a `tsnemble.Result`.
        kl_divergence_, n_iter_, alpha_: those of the consensus's last t-SNE.
        perplexity_, random_state_: the values that were used.
    """

    _kind = "ensemble"

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_repeats: int = 10,
        statistic: str = "median",
        consensus: str = "auto",
        perplexity: float | None = None,
        metric: str = "euclidean",
        init: Any = "pca",
        alpha: float | str = 1.0,
        method: str = "auto",
        schedule: str = "auto",
        early_exaggeration: float | str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int | None = None,
        pca_components: int | None = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, compare: Any = None) -> Self:
        """Map the rows of `X`.

        `y` holds labels, whose groups get verdicts. `compare` is another map of the same rows, to
        be scored and drawn beside ours. Neither influences the maps.
        """
        return self._check_and_fit(X, y, compare=compare)

    def _carry_out(self, fit: _Fit) -> None:
        prepared = preparation.prepare(fit.dataset.features, fit.params, fit.threads)
        with tempfile.TemporaryDirectory(prefix="tsnemble-", ignore_cleanup_errors=True) as scratch:
            limits.check_disk(fit.params, fit.dataset.shape[0], Path(scratch))
            run = Run.start(Folder.at(scratch).volatile(), fit.params, fit.dataset, fit.given)
            work = Workspace(run, lambda: fit.dataset.features, prepared)
            run_locally(work, fit.threads, fit.listener)
            self.result_ = Result.read(run)
        self._prepared, self.embedding_ = prepared, self.result_.embedding
        last = self.result_.history["consensus"].iloc[-1]
        self.kl_divergence_, self.alpha_ = float(last["cost"]), float(last["alpha"])
        self.n_iter_ = int(last["iteration"])
