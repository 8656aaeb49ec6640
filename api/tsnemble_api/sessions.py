"""The token, and the two things that a browser keeps in its place.

The page sends a **key** in a header, which no other origin can make a browser do. A link cannot
send a header, so there is also a **cookie**. Browsers send that unasked, and to every port of a
host, so it admits only downloads from a job whose id is known. Both are signed with the token:
servers share no state, and a new token ends every session.
"""

import re
import secrets
import zlib
from datetime import timedelta
from hashlib import sha256

from fastapi import APIRouter, Request, Response
from itsdangerous import TimestampSigner
from pydantic import BaseModel, Field, SecretStr

_PATH = "/v1/session"
_DOWNLOADS = r"/v1/jobs/\w+/.+"
_SECONDS = int(timedelta(days=7).total_seconds())


class Session(BaseModel):
    key: str = Field(description="Send it in the token's place, for up to 7 days.")


class Sessions:
    def __init__(self, token: SecretStr) -> None:
        self._token = token.get_secret_value().encode()
        self._keys = TimestampSigner(self._token, salt="key", digest_method=sha256)
        self._cookies = TimestampSigner(self._token, salt="cookie", digest_method=sha256)

    def admit(self, request: Request) -> bool:
        method, path = request.method, request.scope["path"]
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            renewing = (method, path) == ("POST", _PATH)  # or a stolen key would last for ever
            return secrets.compare_digest(given.encode("latin-1"), self._token) or (
                not renewing and self._keys.validate(given, _SECONDS)
            )
        return (
            method == "GET"
            and bool(re.fullmatch(_DOWNLOADS, path))
            and self._cookies.validate(request.cookies.get(_cookie_name(request), ""), _SECONDS)
        )

    def router(self) -> APIRouter:
        router = APIRouter(prefix=_PATH, tags=["service"])

        @router.post("")
        async def sign_in(request: Request, response: Response) -> Session:
            """Exchange the token for a key, and for a cookie with which links to downloads work."""
            nonce = secrets.token_urlsafe(8)
            _set_cookie(request, response, self._cookies.sign(nonce).decode(), _SECONDS)
            return Session(key=self._keys.sign(nonce).decode())

        @router.delete("", status_code=204)
        async def sign_out(request: Request, response: Response) -> None:
            """Remove the cookie. The caller forgets the key."""
            _set_cookie(request, response, "", 0)

        return router


def _cookie_name(request: Request) -> str:
    """Servers on two ports of one host would otherwise overwrite each other's."""
    return f"tsnemble-{zlib.crc32(request.headers.get('host', '').encode()):08x}"


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    # The browser knows what a proxy hides: Origin has its scheme, and with no path the cookie
    # belongs to the folder that it asked in, under whatever prefix.
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        _cookie_name(request), value, seconds, path=None, secure=secure, httponly=True
    )
