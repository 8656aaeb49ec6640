"""Downloading what a job has made."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Header, Path, Query, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field

from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import DistanceRows, MapPoints, PlacedRows
from tsnemble.service import exports, placement
from tsnemble.service.exports import Format
from tsnemble.service.ingestion import ReceivedFile
from tsnemble_api.backend import Scratch, TheBackend
from tsnemble_api.problems import documented
from tsnemble_api.routes.common import BlankForm, IdInPath, name_of, options_in, saved

router = APIRouter(prefix="/v1/jobs/{job}", tags=["results"], responses=documented(404, 409))

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "npy": "application/x-npy",
    "html": "text/html",
    "zip": "application/zip",
}
_EXTENSION = r"(?i)(\.[a-z][a-z0-9]{1,6})?(\.(gz|bz2|xz|zst|zip))?$"
# A report holds users' text, so it gets an origin of its own and no network.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'unsafe-inline' 'unsafe-eval' data: blob:"
)


@dataclass
class _Download:
    job: IdInPath
    backend: TheBackend
    scratch: Scratch
    n_repeats: Annotated[
        int | None, Query(ge=2, description="An extended ensemble as it was at this size.")
    ] = None
    revision: Annotated[
        int | None, Query(ge=1, description="The job as it was at this revision.")
    ] = None

    async def __call__(
        self, what: str, kind: str, write: Callable[..., None], *more: Any, source: str = ""
    ) -> FileResponse:
        """The file is named after the job's data or another `source`, the job, and `what` it is."""
        target = self.scratch / "download"
        job = self.backend.settings, self.job, self.revision, self.n_repeats
        data = await self.backend.writers.call(exports.export, *job, write, target, *more)
        stem = re.sub(_EXTENSION, "", PureWindowsPath(source or data).name)[:100]
        return FileResponse(
            target,
            media_type=_MEDIA_TYPES[kind],
            filename=f"{stem}-{self.job}-{what}.{kind}",
            content_disposition_type="inline" if kind in ("json", "html") else "attachment",
        )


async def _format(
    format: Annotated[Format | None, Query(description="By default, as Accept says.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Format:
    if _MEDIA_TYPES["npy"] in accept or "application/octet-stream" in accept:
        return format or "npy"
    return format or ("csv" if _MEDIA_TYPES["csv"] in accept else "json")


def _giving(*kinds: str, **more: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[kind]: {} for kind in kinds}, **more}}


Download = Annotated[_Download, Depends()]
Chosen = Annotated[Format, Depends(_format)]


@router.get("/maps/{name}", response_model=MapPoints, responses=_giving("csv", "npy"))
async def get_map(
    name: Annotated[str, Path(examples=["consensus", "embedding"])],
    format: Chosen,
    download: Download,
) -> FileResponse:
    """One of the maps of a job that has succeeded."""
    return await download(name, format, exports.write_map, name, format)


@router.get("/repeats/{repeat}", response_model=MapPoints, responses=_giving("csv", "npy"))
async def get_repeat(
    repeat: Annotated[int, Path(ge=0)], format: Chosen, download: Download
) -> FileResponse:
    """One repeat, counted from 0, as soon as it is finished."""
    return await download(f"repeat-{repeat}", format, exports.write_repeat, repeat, format)


@router.get("/distances", response_model=DistanceRows, responses=_giving("csv", "npy"))
async def get_distances(
    format: Chosen,
    download: Download,
    start: Annotated[int, Query(ge=0)] = 0,
    stop: Annotated[
        int | None, Query(ge=1, description="By default, about a million values on.")
    ] = None,
) -> FileResponse:
    """Rows `start` to `stop - 1` of the matrix of median distances."""
    return await download("distances", format, exports.write_distances, start, stop, format)


class PlaceForm(BlankForm, ReadOptions):
    file: UploadFile = Field(description="the new rows, in any format that an upload takes")


@router.post("/place", response_model=PlacedRows, responses=_giving("csv") | documented(400, 413))
async def place_rows(
    form: Annotated[PlaceForm, Form(media_type="multipart/form-data")],
    format: Chosen,
    download: Download,
) -> FileResponse:
    """Place new rows on the job's main map, and give each its novelty. Nothing is stored."""
    path = await saved(form.file, download.scratch / "data")
    file = ReceivedFile(path, name_of(form.file), options_in(form))
    kind = "csv" if format == "csv" else "json"
    write, settings = placement.write_placed, download.backend.settings
    return await download("placed", kind, write, settings, file, kind, source=file.name)


@router.get("/report", response_class=FileResponse, responses=_giving("html"))
async def get_report(download: Download) -> FileResponse:
    """The report, as one page that works offline."""
    response = await download("report", "html", exports.write_report)
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response


@router.get("/result", response_class=FileResponse, responses=_giving("zip"))
async def get_result(download: Download) -> FileResponse:
    """The whole result. Unzipped, it is a folder that `tsnemble.open_result` reads."""
    return await download("result", "zip", exports.write_archive)
