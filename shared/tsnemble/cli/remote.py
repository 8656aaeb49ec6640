"""From a server's job to a folder of results."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tsnemble.cli.output import check_is_ours
from tsnemble.dataset import Dataset
from tsnemble.errors import Cancelled, InputError, StoreError
from tsnemble.params import Kind
from tsnemble.result import STORE_NAME, Result, open_result
from tsnemble.sdk import Client, Job


def compute_remotely(
    kind: Kind, dataset: Dataset, values: Mapping[str, Any], options: Mapping[str, Any]
) -> Result:
    """The file is read here, so that only the matrix to be mapped travels."""
    output = options["output"]
    if options.get("extend"):
        raise InputError("To add repeats on a server, use `tsnemble jobs extend ID COUNT`.")
    check_is_ours(output)
    if (output / STORE_NAME).exists():
        raise StoreError(f"{output} already holds a run: choose another folder.")
    with Client(options["server"]) as client:
        job = client.submit(kind, dataset, name=options["file"].name, **values)
        click.echo(f"Started job {job.id}.")
        return fetch_result(job, output, options["quiet"])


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
