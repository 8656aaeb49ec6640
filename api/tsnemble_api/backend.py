"""What the routes work with: the store, the queue, and processes for whatever is heavy."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import Depends, Request

from tsnemble.service.broker import CeleryQueue
from tsnemble.service.catalogue import open_store
from tsnemble.service.child import Children, preload
from tsnemble.service.dispatch import Queue, advance
from tsnemble.service.embedded import RUNNER, EmbeddedQueue
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob
from tsnemble.service.sweeper import Sweeper

_T = TypeVar("_T")


class Helpers:
    """A few processes. A request that waits for one holds no thread, so others are not held up."""

    def __init__(self, count: int, timeout: float) -> None:
        self._children = Children()
        self._limiter, self._timeout = anyio.CapacityLimiter(count), timeout

    async def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        call = partial(self._children.call, function, *arguments, timeout=self._timeout)
        return await anyio.to_thread.run_sync(call, limiter=self._limiter)

    def close(self) -> None:
        self._children.close()


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, open_store(settings.store)
        self.store.mark()
        self.queue: Queue = (CeleryQueue if settings.broker_url else EmbeddedQueue)(settings)
        if isinstance(self.queue, CeleryQueue):
            self.queue.refuse_unfit()
        self._sweeper = Sweeper(self.store, self.queue, settings)
        self.readers = Helpers(2, settings.max_read_seconds)
        self.writers = Helpers(4, settings.max_read_seconds)

    @contextmanager
    def running(self) -> Iterator[None]:
        engine = [] if self.settings.broker_url else [RUNNER]
        preload("tsnemble.readers.read", "tsnemble.service.exports", *engine)
        with (
            closing(self.queue),
            closing(self.readers),
            closing(self.writers),
            self._sweeper.running(),
        ):
            yield

    def dispatch(self, job: StoredJob) -> None:
        """Start on a job now, rather than at the next sweep."""
        self.queue.send(advance(job))
        self._sweeper.wake()


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tsnemble-") as folder:
        yield Path(folder)


TheBackend = Annotated[Backend, Depends(_backend)]
Scratch = Annotated[Path, Depends(_scratch)]  # lasts until the answer is sent
