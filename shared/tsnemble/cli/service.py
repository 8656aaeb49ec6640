"""`tsnemble serve` and `worker`. Their applications stand above this package, so go by name."""

from pkgutil import resolve_name
from typing import Any

import click

_N_JOBS = click.option("--n-jobs", type=int, help="the cores to use  [default: every core]")
_CONCURRENCY = click.option(
    "--concurrency", type=int, help="the tasks to run at once  [default: one for each core]"
)
_STORE = click.option("--store", help="a folder or an s3:// URL  [default: TSNEMBLE_STORE]")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="others need TSNEMBLE_TOKEN")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--browser/--no-browser",
    default=True,
    help="open the page, signed in, if a token was made (macOS and Windows)  [default: browser]",
)
@_STORE
@_N_JOBS
@_CONCURRENCY
def serve(host: str, port: int, browser: bool, **overrides: Any) -> None:
    """Serve the jobs page and the API.

    With no TSNEMBLE_BROKER_URL it does the work itself, and resumes it when restarted.
    """
    from tsnemble.service.settings import Settings

    resolve_name("tsnemble_api.app:serve")(Settings.load(**overrides), host, port, browser)


@click.command()
@_STORE
@_N_JOBS
@_CONCURRENCY
@click.option("--check", is_flag=True, help="only check that the store and the broker answer")
def worker(check: bool, **overrides: Any) -> None:
    """Do the work of a server's jobs.

    It serves those that share its TSNEMBLE_BROKER_URL and TSNEMBLE_STORE.
    """
    from tsnemble.service.settings import Settings

    settings = Settings.load(**overrides)
    if check:
        from tsnemble.service.broker import CeleryQueue
        from tsnemble.service.catalogue import open_store

        CeleryQueue(settings).check()
        open_store(settings.store).check()
    else:
        resolve_name("tsnemble_worker.app:work")(settings)
