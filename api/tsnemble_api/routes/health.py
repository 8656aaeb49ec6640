"""What a client, an orchestrator and Prometheus ask of the server itself."""

import math
from collections.abc import Callable, Sized
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel

from tsnemble.errors import ServiceError, TsnembleError
from tsnemble.sdk.models import ServiceInfo
from tsnemble_api.backend import Backend, TheBackend
from tsnemble_api.problems import documented

router = APIRouter(tags=["service"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz", responses=documented(503))
def ready(backend: TheBackend) -> Health:
    """Whether the store and the broker can be reached, and uploads have somewhere to go."""
    backend.store.check()
    backend.queue.check()
    try:
        TemporaryFile().close()
    except OSError as error:
        raise ServiceError(f"TMPDIR cannot be used: {error}") from error
    return Health()


@router.get("/v1/service")
async def describe_service(backend: TheBackend, request: Request) -> ServiceInfo:
    """What a client needs to know before it sends anything."""
    return ServiceInfo(
        version=request.app.version,
        needs_token=backend.settings.token is not None,
        max_upload_bytes=backend.settings.max_upload_bytes,
    )


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401))
def metrics(request: Request) -> PlainTextResponse:
    """For Prometheus. It needs the token, if there is one."""
    text = generate_latest(request.app.state.registry)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)


def add_gauges(registry: CollectorRegistry, backend: Backend) -> None:
    def add(name: str, meaning: str, things: Callable[[], Sized]) -> None:
        def count() -> float:
            with suppress(TsnembleError):
                return len(things())
            return math.nan

        Gauge(f"tsnemble_{name}", meaning, registry=registry).set_function(count)

    store = backend.store
    add("jobs", "Jobs in the store.", store.jobs.folder.listing)
    add("unfinished_jobs", "Jobs that are queued or running.", store.active_jobs)
    add("waiting_tasks", "Tasks that no worker has taken yet.", backend.queue.waiting)
    add("leased_tasks", "Tasks that run, or whose worker has died.", store.leases.folder.listing)
