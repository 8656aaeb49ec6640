"""From a server's job to a folder of results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tsnemble.cli.output import check_can_write
from tsnemble.cli.request import Request
from tsnemble.dataset import Dataset
from tsnemble.errors import Cancelled
from tsnemble.result import Result, open_result
from tsnemble.sdk import Client, Job
from tsnemble.store.location import STORE_NAME, check_unused


def compute_remotely(
    request: Request, dataset: Dataset, values: Mapping[str, Any], name: str
) -> Result:
    """The file is read here, so that only the matrix to be mapped travels."""
    check_unused(request.output / STORE_NAME)
    with Client(request.server) as client:
        job = client.submit(request.kind, dataset, name=name, **values)
        click.echo(f"Started job {job.id}.")
        return fetch_result(job, request.output, request.quiet)


def fetch_result(job: Job, output: Path, quiet: bool, wait: bool = True) -> Result:
    """Put the job's store in `output`, in place of no other run's. `wait` is as in `download`."""
    check_unused(output / STORE_NAME)
    check_can_write(output)
    try:
        job.download(output / STORE_NAME, progress=not quiet, wait=wait)
    except KeyboardInterrupt:
        raise Cancelled(
            f"Stopped waiting, but job {job.id} goes on: `tsnemble jobs` fetches or cancels it."
        ) from None
    return open_result(output)
