"""Who may ask, and how much they may send. It is decided before any of a body is read."""

import ipaddress
import re
import secrets

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsnemble.service.settings import Settings
from tsnemble_api.problems import problem

_OPEN = ("/", "/healthz", "/readyz", "/v1/service", "/docs", "/openapi.json")  # none holds data
_OPEN_FOLDERS = ("/page/", "/swagger/")
_MOST_JSON_BYTES = 2**16
_HEADERS = {
    "Cache-Control": "no-cache, private",
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        refusal = self._stranger(request) if self._settings.token else self._outsider(request)
        app = refusal or self._app
        await app(scope, self._limited(request, receive), send_with_headers)
        return None

    def _stranger(self, request: Request) -> Response | None:
        assert self._settings.token
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        token = self._settings.token.get_secret_value().encode()
        if scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), token):
            return None
        if (path := request.scope["path"]) in _OPEN or path.startswith(_OPEN_FOLDERS):
            return None
        detail = "The token is missing or wrong: set TSNEMBLE_TOKEN to the server's."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _outsider(self, request: Request) -> Response | None:
        """With no token, serve only this machine, and no page of another origin in its browser.

        A page that points its own name at 127.0.0.1 has the right origin, but the wrong Host.
        """
        host = request.headers.get("host", "")
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        local = is_loopback(name) and is_loopback(request.client and request.client.host)
        if local and request.headers.get("origin") in (None, f"{request.scope['scheme']}://{host}"):
            return None
        return problem(403, "With no TSNEMBLE_TOKEN, this server answers only its own machine.")

    def _limited(self, request: Request, receive: Receive) -> Receive:
        upload = request.scope["path"] == "/v1/datasets"
        limit = int(self._settings.max_upload_bytes) if upload else _MOST_JSON_BYTES
        declared, received = int(request.headers.get("content-length", 0)), 0

        def check(size: int) -> None:
            if size > limit:
                detail = f"The request is over this server's limit of {limit:,} bytes"
                raise HTTPException(413, detail + " (TSNEMBLE_MAX_UPLOAD_BYTES)" * upload + ".")

        async def counted() -> Message:
            nonlocal received
            if request.method == "POST":
                check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return counted
