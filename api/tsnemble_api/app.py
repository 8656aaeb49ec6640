"""The application, and the server that runs it."""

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
from tsnemble.service.logs import configure_logging, log
from tsnemble.service.settings import Settings
from tsnemble_api.backend import Backend
from tsnemble_api.guard import Guard, is_loopback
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
    configure_logging()
    app = create_app(settings)
    url, workers = f"http://{host}:{port}", "celery" if settings.broker_url else "embedded"
    log.info("serving", url=url, store=settings.store, workers=workers)
    uvicorn.run(
        app, host=host, port=port, log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
