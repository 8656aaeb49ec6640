"""From a server's job to a folder of results."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tsnemble.cli.output import check_is_ours
from tsnemble.cli.request import Request
from tsnemble.dataset import Dataset
from tsnemble.errors import Cancelled, InputError, StoreError
from tsnemble.result import STORE_NAME, Result, open_result
from tsnemble.sdk import Client, Job


def compute_remotely(
    request: Request, dataset: Dataset, values: Mapping[str, Any], name: str
) -> Result:
    """The file is read here, so that only the matrix to be mapped travels."""
    if request.extend:
        raise InputError("To add repeats on a server, use `tsnemble jobs extend ID COUNT`.")
    if (request.output / STORE_NAME).exists():
        raise StoreError(f"{request.output} already holds a run: choose another folder.")
    with Client(request.server) as client:
        job = client.submit(request.kind, dataset, name=name, **values)
        click.echo(f"Started job {job.id}.")
        return fetch_result(job, request.output, request.quiet)


def fetch_result(job: Job, output: Path, quiet: bool) -> Result:
    """Wait for the job, and put its store in `output`, in place of no other run's."""
    check_is_ours(output)
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=output) as scratch:
        fetched, store = Path(scratch, STORE_NAME), output / STORE_NAME
        try:
            job.download(fetched, progress=not quiet)
        except KeyboardInterrupt:
            raise Cancelled(
                f"Stopped waiting, but job {job.id} goes on: `tsnemble jobs` fetches or cancels it."
            ) from None
        result = open_result(fetched)
        if not store.exists():
            fetched.rename(store)
        elif (store / "run.json").read_bytes() == (fetched / "run.json").read_bytes():
            shutil.copytree(fetched, store, dirs_exist_ok=True)  # the job has been extended
        else:
            raise StoreError(f"{output} already holds a different run: choose another folder.")
    return result
