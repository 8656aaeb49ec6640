"""An ensemble, run on this machine."""

from pathlib import Path
from typing import Any, Self

from tsnemble.docstrings import with_parameters
from tsnemble.estimators.base import Estimator, Fit
from tsnemble.local_run import run_locally
from tsnemble.params import PARAMS, EnsembleParams, MapParams


@with_parameters(EnsembleParams)
class EnsembleTSNE(Estimator):
    """Many t-SNE maps, their consensus, and tests of which groups are really separate.

    Each of the maps is a repeat. By default it has its own seed, its own random three quarters of
    the rows, and its own perplexity, from half of `perplexity` to twice it.
    `init` has no effect here.

    Args:
        {fields}
        {n_jobs}
        {verbose}
        store: a folder in which to keep the run. Fitting again then resumes it, judges other
            labels on its maps, or adds repeats up to a larger `n_repeats`.

    Attributes:
        embedding_: the consensus map, with `n_components` coordinates for each row.
        result_: every map, measure and verdict. See `help(tsnemble.Result)`.
        kl_divergence_, n_iter_, alpha_: those of the t-SNE run that refines the consensus.
        perplexity_, layout_weight_, random_state_: the values that were used.
        n_features_in_, feature_names_in_: the number of columns, and a frame's names for them.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import EnsembleTSNE
        >>> X, species = load_iris(return_X_y=True)
        >>> model = EnsembleTSNE(n_repeats=4, random_state=0).fit(X, species)
        >>> model.result_
        <tsnemble.Result: ensemble of 4 repeats, 150 rows in 2-D>
        >>> model.result_.groups.loc[0, "verdict"]
        'apart'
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

    @with_parameters()
    def fit(self, X: Any, y: Any = None, compare: Any = None) -> Self:
        """Map the rows of `X`, find clusters, and judge the groups that `y` names.

        Args:
            {X}
            y: a label for each row, or a frame with several columns of labels. A pandas index is
                matched to that of `X`. Labels never influence the maps.
            compare: another map of the same rows, such as a UMAP, to score beside the consensus.

        Returns:
            The estimator, with the consensus in `embedding_` and all else in `result_`.

        Example:
            >>> petals = X[:, 2:]  # any two coordinates for each row
            >>> model.fit(X, species, compare=petals).result_.maps["compare"].shape
            (150, 2)
        """
        return self._check_and_fit(X, y, compare=compare)

    def _carry_out(self, fit: Fit) -> MapParams:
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
