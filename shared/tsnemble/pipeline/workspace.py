"""What a stage is handed: its context, and the outputs of earlier tasks, each read at most once."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Genes, Matrix
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams
from tsnemble.pipeline.preparation import Prepared
from tsnemble.plan import Plan
from tsnemble.store.run import Output, Run

_T = TypeVar("_T")


@dataclass(frozen=True)
class Context:
    params: MapParams
    plan: Plan
    n_rows: int
    index: int  # of the task, among those of its stage
    threads: Threads


class Workspace:
    """What the tasks of one run keep in memory for each other. Safe to share among threads.

    A task that is computed again gives the same bits, so nothing here can go stale.
    """

    def __init__(
        self,
        load_features: Callable[[], Matrix],
        prepared: Prepared | None = None,
        load_genes: Callable[[], Genes | None] | None = None,
    ) -> None:
        """Pass `prepared` if the features have been through `prepare` already."""
        self.load_features, self.prepared, self.load_genes = load_features, prepared, load_genes
        self.tiles: dict[tuple[str, int], Floats] = {}
        self._kept: dict[tuple[str, object], Any] = {}
        self._locks: dict[tuple[str, object], threading.Lock] = {}

    def once(self, task: str, what: object, make: Callable[[], _T]) -> _T:
        with self._locks.setdefault((task, what), threading.Lock()):
            if (task, what) not in self._kept:
                self._kept[task, what] = make()
            kept: _T = self._kept[task, what]
            return kept

    def remember(self, task: str, output: Output) -> None:
        """Spare the reading back of what this process has just published."""
        for name, array in {**output.arrays, **output.working}.items():
            self._kept[task, name] = array

    def forget(self, task: str, name: str) -> None:
        self._kept.pop((task, name), None)


class Stored(Mapping[str, NDArray[Any]]):
    """A finished task's arrays by name, read when they are asked for, and its `facts`."""

    def __init__(self, run: Run, task: str, workspace: Workspace) -> None:
        self._run, self._task, self._workspace = run, task, workspace

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self._marker["facts"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        def read() -> NDArray[Any]:
            if name not in list(self):
                raise KeyError(name)
            return np.asarray(self._run.array(self._task, name))

        return self._workspace.once(self._task, name, read)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._marker["arrays"], *self._marker["working"]])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def converted(self, convert: Callable[["Stored", Threads], _T], threads: Threads) -> _T:
        """What `convert` makes of this output. That is kept in memory in place of the arrays."""
        result = self._workspace.once(self._task, convert, lambda: convert(self, threads))
        for name in self:
            self._workspace.forget(self._task, name)
        return result

    @cached_property
    def _marker(self) -> dict[str, Any]:
        return self._run.marker(self._task)


class StoredSeries:
    """The outputs of several tasks of one stage."""

    def __init__(self, run: Run, outputs: Sequence[Stored]) -> None:
        self.outputs, self._each = outputs, run.folder.each

    def stacked(self, name: str) -> NDArray[Any]:
        return np.stack(list(self._each(lambda output: output[name], self.outputs)))

    def facts(self) -> list[dict[str, Any]]:
        return list(self._each(lambda output: output.facts, self.outputs))

    def fact(self, name: str) -> NDArray[Any]:
        return np.array([facts[name] for facts in self.facts()])
