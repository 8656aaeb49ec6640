"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from tsnemble import errors
from tsnemble.sdk.models import Problem

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[Exception], int] = {
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.QueueFullError: 429,
    errors.CorruptError: 500,  # trying again will not help
    errors.StoreError: 503,
    errors.ServiceError: 503,
    errors.TsnembleError: 500,
    OSError: 507,  # the folder for temporary files
}
_MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The token is missing or wrong.",
    403: "The server has no token, and the request is from another user or origin.",
    404: "There is no such job, dataset, map or repeat.",
    409: "Not in the state that the job or dataset is in now.",
    413: "The body is over the server's limit.",
    422: "The data or the parameters cannot work.",
    429: "Too many jobs are unfinished.",
    500: "Something in the store is damaged.",
    503: "The store or the broker cannot be reached. Try again.",
    507: "There is no room for the upload.",
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="backslashreplace").decode()  # JSON can carry half a character
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def answer_errors_with_problems(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, OSError):  # met while an upload was being received
            return await _answer(request, error.__cause__)
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        match (fault := error.errors()[0])["loc"]:
            case ("path", "job" | "dataset" as kind):
                return problem(404, f"There is no {kind} {fault['input']!r}.")
        return problem(422, _sentence(error))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            request.state.error = str(error)
            return problem(status, str(error))
    return problem(500, "A fault in tsnemble, which the server's log traces.")


def _sentence(error: RequestValidationError) -> str:
    """Name the first bad field, with each thing that it could have been."""

    def field(fault: Any) -> str:
        # A place also holds the names of the types that were tried, which follow the field's.
        place = [part for part in fault["loc"] if isinstance(part, str)]
        if place[1:2] in (["embedding"], ["ensemble"]):
            del place[1]
        return ".".join(place[1:3]) or place[0]

    first = field(error.errors()[0])
    reasons = dict.fromkeys(fault["msg"] for fault in error.errors() if field(fault) == first)
    return f"{first}: {', or '.join(reasons)}."
