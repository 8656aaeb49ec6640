"""The token that a server makes for itself, in files that only its user can read.

They are named after the server's address and hold a new token at each start. So a program of
another account, listening elsewhere or later, is never sent one that works.
"""

import html
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import httpx


def address_of(host: str) -> str:
    """`localhost` is two addresses, and another account may be listening on the other one."""
    return "127.0.0.1" if host == "localhost" else host


@contextmanager
def published(token: str, url: str) -> Iterator[Path]:
    """Write the token of the server at `url`. Yield a page that signs a browser in with it."""
    folder = _folder(httpx.URL(url))
    shutil.rmtree(folder, ignore_errors=True)  # a killed server's
    folder.mkdir(0o700, parents=True)
    try:
        (folder / "token").write_text(token)
        link = html.escape(f"{url}/#token={token}")  # a fragment is not sent, nor logged
        page = folder / "sign-in.html"
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={link}">')
        yield page
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def authorise(request: httpx.Request) -> httpx.Request:
    """Add the token, if there is one. It is read each time, since the server may have restarted."""
    url = request.url.copy_with(host=address_of(request.url.host))
    with suppress(OSError):
        request.headers["Authorization"] = f"Bearer {(_folder(url) / 'token').read_text()}"
        request.url = url
    return request


def _folder(url: httpx.URL) -> Path:
    name = f"{url.scheme}-{url.netloc.decode()}".replace(":", "-")
    return Path(click.get_app_dir("tsnemble", roaming=False), "servers", name)
