"""A log line and a measurement for every request."""

import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsnemble.service.logs import log


class Observer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "tsnemble_request_seconds",
            "How long requests took.",
            ["route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                self._note(scope, status, time.monotonic() - began)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        self._seconds.labels(getattr(scope.get("route"), "name", "other"), status).observe(seconds)
        known = scope.get("path_params", {}) | scope.get("state", {})
        about = {name: known[name] for name in ("job", "dataset", "error") if name in known}
        request = {"method": scope["method"], "path": scope["path"], "status": status}
        log.info("request", **request, seconds=round(seconds, 4), **about)
