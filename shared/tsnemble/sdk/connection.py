"""HTTP with retries, and problem documents turned back into exceptions."""

import ipaddress
import math
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import tenacity

from tsnemble import errors
from tsnemble.sdk import local_token
from tsnemble.sdk.models import Problem

_ERRORS: dict[int, type[Exception]] = {
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.InputError,
    422: errors.InputError,
    429: errors.QueueFullError,
}
_FIRST_CONTACT_SECONDS = 5  # a server that has never answered is most likely a wrong address


class _Passing(errors.ServiceError):
    """A failure that may not last."""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float, patience: float) -> None:
        # httpx would send even this machine's requests, with data and token, to HTTP_PROXY.
        direct = httpx.HTTPTransport() if is_loopback(_host_of(url)) else None
        headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}
        self.url, self._timeout, self._patience = url, timeout, patience
        auth = local_token.authorise if direct and not token else None
        self._http = httpx.Client(base_url=url, headers=headers, auth=auth, transport=direct)
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        *,
        into: Path | None = None,
        deadline: float = math.inf,
        **request: Any,
    ) -> httpx.Response:
        """Send a request until it is answered. Its one Idempotency-Key makes that safe.

        The body goes to the file `into`, if one is given. `deadline` is by `time.monotonic`.
        """
        patience = min(self._patience, math.inf if self._has_answered else _FIRST_CONTACT_SECONDS)
        failures: list[float] = []

        def is_hopeless(_: object) -> bool:
            failures.append(time.monotonic())  # patience counts from the first, however late
            return failures[-1] > min(deadline, failures[0] + patience)

        request["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            wait=tenacity.wait_random_exponential(0.1, max=1),
            stop=is_hopeless,
            reraise=True,
        )
        return retrying(self._once, method, path, into, deadline, request)

    def delete(self, path: str) -> None:
        with suppress(errors.NotFoundError):  # a try whose answer was lost may have done it
            self.call("DELETE", path)

    def _once(
        self, method: str, path: str, into: Path | None, deadline: float, request: dict[str, Any]
    ) -> httpx.Response:
        seconds = min(self._timeout, max(1, deadline - time.monotonic()))
        timeout = httpx.Timeout(seconds, connect=min(seconds, 10))
        try:
            with self._http.stream(method, path, timeout=timeout, **request) as response:
                self._has_answered = True
                if into and response.is_success:
                    with into.open("wb") as file:
                        file.writelines(response.iter_bytes())
                else:
                    response.read()
        except httpx.TransportError as error:
            raise _Passing(f"The server at {self.url} does not answer ({error}).") from error
        if not response.is_success:
            raise _error_of(response)
        return response


def _host_of(url: str) -> str:
    with suppress(httpx.InvalidURL):
        if (parts := httpx.URL(url)).scheme in ("http", "https") and parts.host:
            return parts.host
    raise errors.InputError(f"A server's URL looks like http://host:8000, and {url} does not.")


def _error_of(response: httpx.Response) -> Exception:
    status = response.status_code
    default = _Passing if status in (502, 503, 504) else errors.ServiceError
    try:
        return _ERRORS.get(status, default)(Problem.model_validate_json(response.content).detail)
    except ValueError:  # from a proxy or another program, whose 404 says nothing of a job
        return default(f"{response.url} answered {status} {response.reason_phrase}.")
