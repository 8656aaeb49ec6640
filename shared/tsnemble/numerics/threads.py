"""Threads that share a computation without changing its result.

Work is cut into blocks by its size alone, each block runs on one thread, and results are combined
in block order. BLAS and OpenMP are held to one thread, since their sums depend on how many they
have. So any number of threads gives the same bits.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  It is loaded now, so that its threads are among those limited.
from threadpoolctl import ThreadpoolController

from tsnemble.errors import InputError

T = TypeVar("T")
Block = tuple[int, int]


def blocks(count: int, size: int) -> list[Block]:
    """Cut `range(count)` into (start, stop) pairs of `size`; the last may be shorter."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def blocks_holding(values: int, n_rows: int, n_values: int, least: int = 1) -> list[Block]:
    """Cut rows that have `n_values` in all into blocks of about `values`, and `least` rows."""
    return blocks(n_rows, max(least, values * n_rows // max(n_values, n_rows, 1)))


def _carry_on(done: float | None = None) -> None:
    """The watcher of work that nobody watches."""


class Pool(ThreadPoolExecutor):
    """Threads for whole tasks, which help with each other's blocks when they have none."""

    _home = threading.local()

    def __init__(self, size: int) -> None:
        super().__init__(size, "tsnemble", initializer=self._settle_in)
        self._size, self._tasks = size, set[Future[Any]]()

    def _settle_in(self) -> None:
        self._home.pool = self
        _serial_openmp()

    def submit(self, task: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        self._tasks.add(future := super().submit(task, *args, **kwargs))
        future.add_done_callback(self._tasks.discard)
        return future

    def recruit(self, work: Callable[[], None], most: int) -> list[Future[None]]:
        """Offer `work` to threads that have no task."""
        submit = super().submit
        return [submit(work) for _ in range(min(most, self._size - len(self._tasks)))]

    @classmethod
    def of_this_thread(cls) -> "Pool | None":
        return getattr(cls._home, "pool", None)


@dataclass(frozen=True)
class Threads:
    """The calling thread, and any thread of `pool` that is idle.

    Whole tasks may occupy the same pool. A computation then runs on its own thread alone, and is
    joined by the others as they run out of tasks, so the threads never exceed `size`.

    `watch` is called between blocks, with the share that is done where that is known. It stops
    the work by raising.
    """

    size: int = 1
    pool: Pool | None = None
    spare: Pool | None = None  # one thread fewer, to help a caller from outside `pool`
    watch: Callable[..., None] = _carry_on

    @contextmanager
    def alongside(self, work: Callable[..., T], parts: Iterable[Any]) -> Iterator[list[T]]:
        """Let idle threads start on `work(*part)` for each part while the caller does the body.

        The caller then joins in. The results are in the yielded list once the body is left.
        """
        waiting = deque(enumerate(parts))
        results: list[Any] = [None] * len(waiting)

        helpers: list[Future[None]] = []
        pool = self.spare and (Pool.of_this_thread() or self.spare)

        def take_one() -> None:
            try:
                index, part = waiting.popleft()
            except IndexError:  # another thread took the last
                return
            self.watch()
            results[index] = work(*part)

        def drain() -> None:
            while waiting:
                take_one()

        def recruit() -> None:
            if pool and not helpers:
                helpers.extend(pool.recruit(drain, min(self.size - 1, len(waiting))))

        recruit()
        try:
            yield results
            while waiting:
                take_one()
                recruit()  # if every thread had a task at first, one may have ended since
        finally:
            waiting.clear()
            failures = [helper.exception() for helper in helpers if not helper.cancel()]
        for failure in filter(None, failures):
            raise failure

    def map(self, work: Callable[..., T], parts: Iterable[Any], reporting: bool = False) -> list[T]:
        """`[work(*part) for part in parts]`, shared among the threads.

        If `reporting`, these parts are most of a task, and the watcher hears how far they are.
        """
        parts = list(parts)
        if reporting:

            def report_and_work(index: int, part: Any) -> T:
                self.watch(index / len(parts))
                return work(*part)

            return self.map(report_and_work, enumerate(parts))
        if len(parts) == 1:
            self.watch()
            return [work(*parts[0])]
        with self.alongside(work, parts) as results:
            return results

    def sum(self, work: Callable[..., Any], parts: Sequence[Any]) -> Any:
        """`sum(self.map(work, parts))`, holding only a few terms at a time."""
        waves = (parts[start:stop] for start, stop in blocks(len(parts), self.size))
        return sum(term for wave in waves for term in self.map(work, wave))

    def split(self, count: int, least: int) -> list[Block]:
        """Blocks of at least `least` rows, for work whose result does not depend on the cuts."""
        pieces = 1 if self.size == 1 else max(1, min(4 * self.size, count // least))
        return blocks(count, -(-count // pieces))


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None is every core that may be used."""
    if n_jobs is None:
        return int(joblib.cpu_count())
    if isinstance(n_jobs, bool) or not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, but is {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, int(joblib.cpu_count() + 1 + n_jobs))


@contextmanager
def open_threads(n_jobs: int | None = None) -> Iterator[Threads]:
    size = thread_count(n_jobs)
    with _serial_blas(), _serial_openmp():
        threads = Threads(size, Pool(size), Pool(size - 1) if size > 1 else None)
        try:
            yield threads
        finally:
            for pool in filter(None, [threads.pool, threads.spare]):
                pool.shutdown(wait=False, cancel_futures=True)


@cache
def _libraries(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)


def _serial_openmp() -> Any:
    return _libraries("openmp").limit(limits=1)  # OpenMP's limit is per thread


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_holders = 0


@contextmanager
def _serial_blas() -> Iterator[None]:
    """BLAS's limit is per process, so it is lifted only when the last `Threads` closes."""
    global _blas_holders
    with _blas_lock:
        if not _blas_holders:
            _blas_limit.enter_context(_libraries("blas").limit(limits=1))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limit.close()
