"""Calls in a process of their own, so that their memory, their GIL and their crashes stay there."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from tsnemble.errors import ServiceError, TsnembleError
from tsnemble.service.logs import configure_logging, log

# A fork server imports the libraries once, and its children share them.
_CONTEXT: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_T = TypeVar("_T")


class ChildLost(ServiceError):
    """The process died, or was ended for taking too long."""


def preload(*modules: str) -> None:
    """Start loading what every child will need. The caller itself loads none of it."""
    if _CONTEXT.get_start_method() == "forkserver":
        _CONTEXT.set_forkserver_preload([__name__, *modules])
        forkserver.ensure_running()


class Child:
    """One process, started when it is first needed and again if it has died. For one caller."""

    def __init__(self) -> None:
        self._process: Any = None

    def _start(self) -> None:
        if not (self._process and self._process.is_alive()):
            self._pipe, theirs = _CONTEXT.Pipe()
            process = _CONTEXT.Process(target=_serve, args=[theirs], daemon=True)
            with theirs:
                process.start()
            self._process = process

    def call(
        self, function: Callable[..., _T], *arguments: Any, timeout: float | None = None
    ) -> _T:
        """Call a module's function there. Only our own objects pass through the pipe."""
        self._start()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(timeout):
                raise TimeoutError
            error, value = self._pipe.recv()
        except (EOFError, OSError) as cause:
            self.stop()
            if isinstance(cause, TimeoutError):
                raise ChildLost(f"It took more than the limit of {timeout:g} seconds.") from None
            raise ChildLost("Its process died, perhaps for lack of memory.") from None
        if error:
            raise error
        return cast(_T, value)

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # the store is safe at any moment
            self._process.join()


def _serve(pipe: Connection) -> None:
    gc.freeze()  # or each collection walks the libraries' objects, and unshares their pages
    configure_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(_answer(*pipe.recv()))


def _answer(
    function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Exception | None, Any]:
    try:
        return None, function(*arguments)
    except TsnembleError as error:
        return error, None
    except Exception as error:
        log.exception("fault", function=function.__name__)
        return TsnembleError(f"The server could not do this: {error!r}."), None


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
