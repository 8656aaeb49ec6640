"""What a stage is handed: its context, and the outputs of earlier tasks, each read at most once."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Genes, Matrix
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams
from tsnemble.pipeline.limits import WORKER_ROOM, is_roomy
from tsnemble.pipeline.preparation import Prepared
from tsnemble.plan import Plan
from tsnemble.store.run import Output, Run

_T = TypeVar("_T")

# Gives a part's result: from the store if the part was a task, and else by computing it now.
Part: TypeAlias = Callable[[], _T]


class Workspace:
    """What the tasks of one run keep in memory for each other. Safe to share among threads.

    A task that is computed again gives the same bits, so nothing here can go stale.
    """

    def __init__(
        self,
        load_features: Callable[[], Matrix],
        prepared: Prepared | None = None,
        load_genes: Callable[[], Genes | None] | None = None,
        room: int = WORKER_ROOM,
    ) -> None:
        """Pass `prepared` if the features have been through `prepare` already.

        Neighbour lists that take more than `room` bytes are read anew by each task.
        """
        self.load_features, self.prepared, self.load_genes = load_features, prepared, load_genes
        self.room = room
        self.tiles: dict[tuple[str, int], Floats] = {}
        self._kept: dict[tuple[str, object], Any] = {}
        self._locks: dict[object, threading.Lock] = {}
        self._shared: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._latest: object = None

    def once(self, task: str, what: object, make: Callable[[], _T]) -> _T:
        with self._locks.setdefault((task, what), threading.Lock()):
            if (task, what) not in self._kept:
                self._kept[task, what] = make()
            kept: _T = self._kept[task, what]
            return kept

    def shared(self, name: str, make: Callable[[], _T]) -> _T:
        """Something large that the parts of a stage all need. It lasts until `release`."""
        with self._locks.setdefault(name, threading.Lock()):
            found: _T | None = self._shared.get(name)
            self._shared[name] = self._latest = found = make() if found is None else found
            return found

    def release(self) -> None:
        """Free what is `shared`, as soon as no running task uses it."""
        self._latest = None

    def remember(self, run: Run, task: str, output: Output) -> None:
        """Spare the reading back of what this process has just published."""
        working = output.working if is_roomy(run.params, run.shape[0], self.room) else {}
        for name, array in {**output.arrays, **working}.items():
            self._kept[task, name] = array

    def forget(self, task: str, name: str) -> None:
        self._kept.pop((task, name), None)

    def clear(self) -> None:
        self._kept.clear()


@dataclass(frozen=True)
class Context:
    params: MapParams
    plan: Plan
    n_rows: int
    index: int  # of the task, among those of its stage
    threads: Threads
    workspace: Workspace


class Stored(Mapping[str, NDArray[Any]]):
    """A finished task's arrays by name, read when they are asked for, and its `facts`."""

    def __init__(self, run: Run, task: str, workspace: Workspace, keep: bool = True) -> None:
        self._run, self._task, self._workspace, self._keep = run, task, workspace, keep

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self._marker["facts"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        def read() -> NDArray[Any]:
            if name not in list(self):
                raise KeyError(name)
            return np.asarray(self._run.array(self._task, name))

        return self._workspace.once(self._task, name, read) if self._keep else read()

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

    def streamed(self, task: str | None = None) -> "Stored":
        """This output, or that of a `task` behind it. A large run keeps none of it in memory."""
        keep = is_roomy(self._run.params, self._run.shape[0], self._workspace.room)
        return Stored(self._run, task or self._task, self._workspace, keep)

    @cached_property
    def _marker(self) -> dict[str, Any]:
        return self._run.marker(self._task)


class StoredSeries:
    """The outputs of several tasks of one stage."""

    def __init__(self, run: Run, outputs: Sequence[Stored]) -> None:
        self.outputs, self._each = outputs, run.folder.each

    def stacked(self, name: str, rows: Any = slice(None)) -> NDArray[Any]:
        return np.stack(list(self._each(lambda output: output[name][rows], self.outputs)))

    def facts(self) -> list[dict[str, Any]]:
        return list(self._each(lambda output: output.facts, self.outputs))

    def fact(self, name: str) -> NDArray[Any]:
        return np.array([facts[name] for facts in self.facts()])
