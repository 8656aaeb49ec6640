"""One map, made without a store."""

import warnings
from dataclasses import replace
from typing import Any, Self

from tsnemble.docstrings import with_parameters
from tsnemble.estimators.base import Estimator, Fit
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import schedule_of
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams
from tsnemble.pipeline import mapping
from tsnemble.pipeline.layout import neighbours_and_layout
from tsnemble.plan import Member
from tsnemble.progress import StageProgress


@with_parameters(MapParams)
class TSNE(Estimator):
    """One t-SNE map. It can replace `sklearn.manifold.TSNE`.

    To learn which parts of a map can be trusted, use `EnsembleTSNE`.

    Args:
        {fields}
        {n_jobs}
        {verbose}
        metric_params: keyword arguments for the metric, which may also be a function of two rows.
        n_iter_without_progress, min_grad_norm, angle: accepted so that a script written for
            scikit-learn runs, and without effect.

    Attributes:
        embedding_: the map, with `n_components` coordinates for each row.
        kl_divergence_: the final KL divergence, which is the cost that t-SNE minimises.
        n_iter_: the number of iterations that were run.
        history_: the iteration, the KL divergence and α, every 50 iterations.
        alpha_, perplexity_, layout_weight_, random_state_: the values that were used.
        learning_rate_: the rate that was used, or "auto" if each point had its own.
        n_features_in_, feature_names_in_: the number of columns, and a frame's names for them.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import TSNE
        >>> X = load_iris().data
        >>> model = TSNE(random_state=0).fit(X)
        >>> model.embedding_.shape
        (150, 2)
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
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        angle: float = 0.5,
    ) -> None:
        self._keep(locals())

    @with_parameters()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Map the rows of `X`.

        Args:
            {X}
            y: ignored.

        Returns:
            The estimator, with the map in `embedding_`.

        Example:
            >>> TSNE(3, metric="cosine", random_state=0).fit(X).embedding_.shape
            (150, 3)
        """
        return self._check_and_fit(
            X,
            None,
            method="auto" if self.method == "barnes_hut" else self.method,
            metric="euclidean" if callable(self.metric) else self.metric,
        )

    def _carry_out(self, fit: Fit) -> MapParams:
        def watched(stage: int) -> Threads:
            def watch(share: float | None = None) -> None:
                if share is not None:
                    shares = {"affinities": max(share, stage), "embedding": share * stage}
                    fit.listener([StageProgress(n, int(s), 1, s, 0.5) for n, s in shares.items()])

            return replace(fit.threads, watch=watch) if self.verbose else fit.threads

        params, data, threads = fit.params.resolve(*fit.dataset.shape), fit.data, fit.threads
        member = Member.alone(params, fit.dataset.shape[0])
        neighbours, layout, notes = neighbours_and_layout(data.space(), params, watched(0))
        plain = mapping.affinities_of(neighbours, data, params, threads)
        del neighbours  # each form of the graph goes before the next comes
        affinities = PackedAffinities.of(plain, threads)
        del plain
        if params.init == "supplied":
            start = fit.maps["init"]
        elif params.init == "pca":
            start = mapping.pca_start_of(data, member, params, threads)
        else:
            start, more = mapping.start_of(affinities, member, params, threads)
            notes += more
        for note in notes:
            warnings.warn(note, stacklevel=4)
        term, self.layout_weight_ = (
            (layout.term(affinities), layout.weight) if layout else (None, 0.0)
        )
        schedule = schedule_of(params, with_term=bool(layout))
        descent = descend(affinities, start, schedule, watched(1), term)
        watched(1).watch(1)
        self.learning_rate_ = descent.rate or "auto"
        self.embedding_, self.history_ = descent.embedding, descent.history
        self.kl_divergence_, self.n_iter_, self.alpha_ = descent.cost, descent.n_iter, descent.alpha
        return params
