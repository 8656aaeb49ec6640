"""`TSNE` and `EnsembleTSNE`, as scikit-learn estimators."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from tsnemble.dataset import Dataset, as_dataset
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.descent import descend
from tsnemble.numerics.schedule import plan
from tsnemble.numerics.team import Team, open_team
from tsnemble.params import PARAMS, Kind, MapParams
from tsnemble.pipeline import limits, recipe
from tsnemble.pipeline.checks import Given, parse_request
from tsnemble.pipeline.local import run_locally
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener, StageProgress, show_progress
from tsnemble.result import Result
from tsnemble.store.folder import Folder
from tsnemble.store.run import Run


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    _kind: ClassVar[Kind]
    embedding_: Floats
    n_jobs: int | None
    verbose: int

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._check_and_fit(X, y)

    def _check_and_fit(self, X: Any, y: Any, compare: Any = None) -> Self:
        dataset = as_dataset(X, y if self._kind == "ensemble" else None)
        values = {name: getattr(self, name) for name in PARAMS[self._kind].model_fields}
        if isinstance(seed := values["random_state"], np.random.RandomState):
            values["random_state"] = seed.randint(2**31)
        params, given = parse_request(self._kind, values | {"compare": compare}, dataset.shape[0])
        params = params.resolve(*dataset.shape)
        limits.check_memory(params, dataset.shape[0])
        for message in recipe.warnings_about(dataset.features, params):
            warnings.warn(message, stacklevel=2)
        with open_team(self.n_jobs) as team, show_progress(bool(self.verbose)) as listener:
            self._fit(dataset, params, given, team, listener)
        self.n_features_in_, self._n_features_out = dataset.shape[1], params.n_components
        self.perplexity_, self.random_state_ = params.perplexity, params.random_state
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X, y).embedding_

    def _fit(
        self, dataset: Dataset, params: MapParams, given: Given, team: Team, listener: Listener
    ) -> None:
        raise NotImplementedError


class TSNE(_Estimator):
    """One t-SNE map. It stands in for `sklearn.manifold.TSNE`."""

    _kind = "embedding"

    def __init__(
        self,
        n_components: int = 2,
        *,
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

    def _fit(
        self, dataset: Dataset, params: MapParams, given: Given, team: Team, listener: Listener
    ) -> None:
        def reporting(stage: int) -> Team:
            def watch(share: float | None = None) -> None:
                if share is not None:
                    shares = [1, share] if stage else [share, 0]
                    named = zip(["affinities", "embedding"], shares, strict=True)
                    listener([StageProgress(name, int(s), 1, s, 0.5) for name, s in named])

            return replace(team, watch=watch) if self.verbose else team

        space = recipe.prepare(dataset.features, params, team).space
        affinities = recipe.link(space, params, reporting(0))
        start = given["init"] if given else recipe.start_of(params, affinities, space, team)
        descent = descend(affinities, start, plan(params), reporting(1))
        reporting(1).watch(1)
        self.embedding_, self.history_ = descent.embedding, descent.history
        self.kl_divergence_, self.n_iter_, self.alpha_ = descent.cost, descent.n_iter, descent.alpha


class EnsembleTSNE(_Estimator):
    """Many t-SNE maps from random starts, and their consensus."""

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
        return self._check_and_fit(X, y, compare)

    def _fit(
        self, dataset: Dataset, params: MapParams, given: Given, team: Team, listener: Listener
    ) -> None:
        with tempfile.TemporaryDirectory(prefix="tsnemble-", ignore_cleanup_errors=True) as scratch:
            limits.check_disk(params, dataset.shape[0], Path(scratch))
            run = Run.start(Folder.at(scratch), params, dataset, given)
            run_locally(Workspace(run, lambda: dataset.features), team, listener)
            self.result_ = Result.read(run)
        self.embedding_ = self.result_.embedding
        last = self.result_.history["consensus"].iloc[-1]
        self.kl_divergence_, self.alpha_ = float(last["cost"]), float(last["alpha"])
        self.n_iter_ = int(last["iteration"])
