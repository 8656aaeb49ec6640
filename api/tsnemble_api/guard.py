"""Who may ask, and how much they may send. It is decided before any of a body is read."""

import re

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsnemble.sdk.connection import is_loopback
from tsnemble.service.settings import Settings
from tsnemble_api.links import relative
from tsnemble_api.peers import Peers
from tsnemble_api.problems import problem
from tsnemble_api.sessions import Sessions

_OPEN = ("/", "/healthz", "/readyz", "/v1/service", "/docs", "/openapi.json")  # none holds data
_OPEN_FOLDERS = ("/page/", "/swagger/")
_TAKING_FILES = r"/v1/datasets|/v1/jobs/\w+/(judge|place)"
_MOST_JSON_BYTES = 2**16
_HEADERS = {
    "Cache-Control": "no-cache, private",
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, sessions: Sessions | None) -> None:
        self._app, self._settings, self._sessions, self._peers = app, settings, sessions, Peers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if "location" in headers:
                    headers["location"] = relative(headers["location"], scope["path"])
            await send(message)

        request, sessions = Request(scope), self._sessions
        refusal = _stranger(request, sessions) if sessions else await self._outsider(request)
        app = refusal or self._app
        await app(scope, self._limited(request, receive), send_with_headers)
        return None

    async def _outsider(self, request: Request) -> Response | None:
        """With no token, serve only our own user, and no page of another origin in their browser.

        A page that points its own name at 127.0.0.1 has the right origin, but the wrong Host.
        """
        headers, client, server = request.headers, request.scope["client"], request.scope["server"]
        host = headers.get("host", "")
        if (
            client  # there is none if it has hung up already
            and is_loopback(re.sub(r":\d+$", "", host).strip("[]").lower())
            and is_loopback(client[0])
            and headers.get("origin") in (None, f"http://{host}")
            and not ("x-forwarded-for" in headers or "forwarded" in headers)
            and await self._peers.is_our_user(client, server)
        ):
            return None
        return problem(
            403,
            "This server answers only the user who started it, on its own machine. To let others "
            "in, start it with TSNEMBLE_TOKEN set.",
        )

    def _limited(self, request: Request, receive: Receive) -> Receive:
        upload = bool(re.fullmatch(_TAKING_FILES, request.scope["path"]))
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


def _stranger(request: Request, sessions: Sessions) -> Response | None:
    path = request.scope["path"]
    if path in _OPEN or path.startswith(_OPEN_FOLDERS) or sessions.admit(request):
        return None
    report = re.fullmatch(r"/v1/jobs/(\w+)/report", path)
    if report and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(f"/#report={report[1]}", 303)  # where a person can sign in
    detail = "The token is missing or wrong: set TSNEMBLE_TOKEN to the server's."
    return problem(401, detail, {"WWW-Authenticate": "Bearer"})
