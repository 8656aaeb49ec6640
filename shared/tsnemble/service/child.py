"""Calls in other processes, so that their memory, their GIL and their crashes stay there."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import forkserver
from typing import Any, TypeVar

import psutil

from tsnemble.errors import ServiceError, TsnembleError
from tsnemble.service.logs import configure_logging, log

# A fork server shares its libraries with its children, but its socket does not outlast a cleaning
# of TMPDIR.
_START_METHODS = ["spawn"] if os.name == "nt" else ["forkserver", "spawn"]
_T = TypeVar("_T")


class ChildLost(ServiceError):
    """The process died, or was ended for taking too long."""


def preload(*modules: str) -> None:
    """Start loading what every child will need. The caller itself loads none of it."""
    if "forkserver" in _START_METHODS:
        forkserver.set_forkserver_preload([__name__, *modules])
        forkserver.ensure_running()


class Children:
    """A process for each call at once. Each is a pool of its own, since one death breaks a pool."""

    def __init__(self) -> None:
        self._processes: dict[ProcessPoolExecutor, psutil.Process] = {}
        self._idle: list[ProcessPoolExecutor] = []  # the last one used has the warmest caches
        self._closed = False

    def call(self, function: Callable[..., _T], *args: Any, timeout: float | None = None) -> _T:
        """Call a module's function there. Only our own objects pass between the processes."""
        pool = self._take()
        try:
            if self._closed:  # while this one was starting
                raise BrokenExecutor
            return pool.submit(_explaining, function, *args).result(timeout)
        except (BrokenExecutor, TimeoutError) as cause:
            self._end(pool)
            if isinstance(cause, TimeoutError):
                raise ChildLost(f"It took more than the limit of {timeout:g} seconds.") from None
            raise ChildLost("Its process died, perhaps for lack of memory.") from None
        finally:
            if pool in self._processes:
                self._idle.append(pool)

    def close(self) -> None:
        self._closed = True
        for pool in list(self._processes):
            self._end(pool)

    def _take(self) -> ProcessPoolExecutor:
        """The first that answers, so that no call is blamed for a process that died while idle."""
        for pool in self._candidates():
            with suppress(OSError, EOFError, RuntimeError, psutil.NoSuchProcess):
                self._processes[pool] = psutil.Process(pool.submit(os.getpid).result())
                return pool
            self._end(pool)
        raise ServiceError("The server cannot start a process.")

    def _candidates(self) -> Iterator[ProcessPoolExecutor]:
        with suppress(IndexError):
            while True:
                yield self._idle.pop()
        for method in _START_METHODS:
            yield ProcessPoolExecutor(1, multiprocessing.get_context(method), _settle_in)

    def _end(self, pool: ProcessPoolExecutor) -> None:
        with suppress(KeyError):
            process = self._processes.pop(pool)  # so that one thread does this, and only once
            with suppress(psutil.NoSuchProcess):
                process.kill()  # the store is safe at any moment
            pool.shutdown()


def _settle_in() -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # or each collection walks the libraries' objects, and unshares their pages
    configure_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    threading.Thread(target=die_with_parent, daemon=True).start()


def _explaining(function: Callable[..., _T], *args: Any) -> _T:
    try:
        return function(*args)
    except TsnembleError:
        raise
    except Exception as error:
        log.exception("fault", function=function.__name__)
        raise TsnembleError(f"The server could not do this: {error!r}.") from None
