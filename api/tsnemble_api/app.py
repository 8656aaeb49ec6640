"""The application, and the server that runs it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry

from tsnemble.errors import InputError
from tsnemble.sdk.connection import is_loopback
from tsnemble.service.logs import configure_logging, log
from tsnemble.service.settings import Settings
from tsnemble_api import peers
from tsnemble_api.backend import Backend
from tsnemble_api.guard import Guard
from tsnemble_api.observe import Observer
from tsnemble_api.problems import answer_errors_with_problems, documented
from tsnemble_api.routes import datasets, health, jobs, results

_PAGE = Path(__file__).with_name("page")


def create_app(settings: Settings) -> FastAPI:
    backend, registry = Backend(settings), CollectorRegistry()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with backend.running():
            yield

    app = FastAPIOffline(
        title="tsnemble",
        summary="Run t-SNE many times, draw one consensus map, and see which parts of it hold.",
        version=version("tsnemble"),
        lifespan=lifespan,
        redoc_url=None,
        static_url="/swagger",
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend, app.state.registry = backend, registry
    token = Depends(HTTPBearer(auto_error=False))  # for the schema: the guard enforces it
    for routes in (datasets, jobs, results):
        failures = documented(401, 403, 422, 500, 503)
        app.include_router(routes.router, dependencies=[token], responses=failures)
    app.include_router(health.router)
    health.add_gauges(registry, backend)

    app.mount("/page", StaticFiles(directory=_PAGE), name="page")
    app.add_route("/", lambda request: FileResponse(_PAGE / "index.html"), name="page")

    answer_errors_with_problems(app)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Observer, registry=registry)
    return app


def serve(settings: Settings, host: str, port: int) -> None:
    if not (settings.token or is_loopback(host)):
        raise InputError(
            f"Anyone who can reach {host} could read and delete every job: "
            "set TSNEMBLE_TOKEN, or serve on 127.0.0.1."
        )
    url = _free_url(host, port)
    configure_logging()
    app = create_app(settings)
    workers = "celery" if settings.broker_url else "embedded"
    log.info("serving", url=url, store=settings.store, workers=workers)
    if not (settings.token or peers.ARE_KNOWN):
        log.warning("Other accounts on this computer can reach the server: set TSNEMBLE_TOKEN.")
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
