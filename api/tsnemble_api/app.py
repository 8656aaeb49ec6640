"""The application, and the server that runs it."""

import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry
from pydantic import SecretStr

from tsnemble.errors import InputError
from tsnemble.sdk import local_token
from tsnemble.sdk.connection import is_loopback
from tsnemble.service.logs import configure_logging, log
from tsnemble.service.settings import Settings
from tsnemble_api import peers
from tsnemble_api.backend import Backend
from tsnemble_api.guard import Guard
from tsnemble_api.links import add_docs
from tsnemble_api.observe import Observer
from tsnemble_api.problems import answer_errors_with_problems, documented
from tsnemble_api.routes import datasets, health, jobs, results
from tsnemble_api.sessions import Sessions

_PAGE = Path(__file__).with_name("page")
# Python takes these from Windows' registry, which may be wrong. A browser then refuses the file.
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}


def create_app(
    settings: Settings, meanwhile: AbstractContextManager[None] | None = None
) -> FastAPI:
    """`meanwhile` is entered for as long as the application is served."""
    backend, registry = Backend(settings), CollectorRegistry()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with backend.running(), meanwhile or nullcontext():
            yield

    app = FastAPI(
        title="tsnemble",
        summary="Run t-SNE many times, draw one consensus map, and see which parts of it hold.",
        version=version("tsnemble"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend, app.state.registry = backend, registry
    token = Depends(HTTPBearer(auto_error=False))  # for the schema: the guard enforces it
    for routes in (datasets, jobs, results):
        failures = documented(401, 403, 422, 500, 503)
        app.include_router(routes.router, dependencies=[token], responses=failures)
    if sessions := Sessions(settings.token) if settings.token else None:
        app.include_router(sessions.router(), dependencies=[token], responses=documented(401))
    app.include_router(health.router)
    health.add_gauges(registry, backend)

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    add_docs(app)
    app.mount("/page", StaticFiles(directory=_PAGE), name="page")
    app.add_route("/", lambda request: FileResponse(_PAGE / "index.html"), name="page")

    answer_errors_with_problems(app)
    app.add_middleware(Guard, settings=settings, sessions=sessions)
    app.add_middleware(Observer, registry=registry)
    return app


def serve(settings: Settings, host: str, port: int, browser: bool) -> None:
    if not (settings.token or is_loopback(host)):
        raise InputError(
            f"Anyone who can reach {host} could read and delete every job: "
            "set TSNEMBLE_TOKEN, or serve on 127.0.0.1."
        )
    host = local_token.address_of(host)
    url = _free_url(host, port)
    configure_logging()
    sharing = None
    if not (settings.token or peers.ARE_KNOWN):
        token = secrets.token_hex(32)
        settings = settings.model_copy(update={"token": SecretStr(token)})
        sharing = _sharing(token, url, browser)
    app = create_app(settings, sharing)
    workers = "celery" if settings.broker_url else "embedded"
    log.info("serving", url=url, store=settings.store, workers=workers)
    uvicorn.run(
        app,
        host=host,
        port=port,
        workers=1,  # whatever WEB_CONCURRENCY says
        proxy_headers=bool(settings.token),  # or a header could say who the peer is
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=5,
    )


@contextmanager
def _sharing(token: str, url: str, browser: bool) -> Iterator[None]:
    """The token itself goes into no log and no command line, which other accounts could read."""
    with local_token.published(token, url) as page:
        log.info("made a token", sign_in=page.as_uri(), token_file=str(page.with_name("token")))
        if browser:
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def _free_url(host: str, port: int) -> str:
    """uvicorn would find a port taken only after it has resumed the jobs."""
    ipv6 = ":" in host
    url = f"http://[{host}]:{port}" if ipv6 else f"http://{host}:{port}"
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        ).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"Cannot serve at {url} ({cause}): try another --port or --host."
        ) from None
    return url
