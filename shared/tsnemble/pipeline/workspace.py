"""A run as its stages see it, with what they share kept in memory."""

import threading
from collections.abc import Callable

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities.graph import Affinities
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.forces.attraction import Links
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.tasks import repeat_names
from tsnemble.store.run import Output, Run

_LINK_ARRAYS = ("starts", "targets", "weights")


class Workspace:
    """Safe to share among threads, and to keep between the tasks of one run."""

    def __init__(
        self, run: Run, load_features: Callable[[], Matrix], prepared: Prepared | None = None
    ) -> None:
        """Pass `prepared` if the features have been through `preparation.prepare` already."""
        self.run, self.load_features, self.prepared = run, load_features, prepared
        self._lock = threading.Lock()
        self._affinities: Affinities | None = None
        self._repeats: dict[int, Floats] = {}
        self.tiles: dict[tuple[int, int], Floats] = {}  # by the number of repeats and first row

    @property
    def affinities(self) -> Affinities:
        with self._lock:
            self._affinities = self._affinities or _affinities_from(self.run.output("affinities"))
            return self._affinities

    def remember(self, task: str, output: Output) -> None:
        """Spare the reading back of what this process has just published."""
        if task == "affinities":
            self._affinities = _affinities_from(output)

    def ensemble(self, size: int | None) -> EnsembleParams:
        params = self.run.params(size)
        assert isinstance(params, EnsembleParams)
        return params

    def repeats(self, params: EnsembleParams) -> Floats:
        """The repeats as they were optimised, (R, N, d)."""
        with self._lock:
            if (size := params.n_repeats) not in self._repeats:
                self._repeats = {size: np.stack(self.run.array_of_each(repeat_names(size), "map"))}
            return self._repeats[size]

    def of_repeats(self, params: EnsembleParams, fact: str) -> Doubles:
        repeats = self.run.folder.each(self.run.facts, repeat_names(params.n_repeats))
        return np.array([facts[fact] for facts in repeats])


def affinities_as_output(affinities: Affinities) -> Output:
    arrays = {"order": affinities.order, "neighbours": affinities.neighbours}
    for kind, links in [("links", affinities.links), ("unthinned", affinities.unthinned)]:
        if links:
            arrays |= {f"{kind}_{name}": getattr(links, name) for name in _LINK_ARRAYS}
    return Output(arrays, {"entropy": affinities.entropy, "n_pieces": affinities.n_pieces})


def _affinities_from(output: Output) -> Affinities:
    arrays, facts = output.arrays, output.facts

    def links(kind: str) -> Links:
        return Links(*(arrays[f"{kind}_{name}"] for name in _LINK_ARRAYS))

    unthinned = links("unthinned") if "unthinned_starts" in arrays else None
    rest = arrays["neighbours"], facts["entropy"], facts["n_pieces"]
    return Affinities(arrays["order"], links("links"), unthinned, *rest)
