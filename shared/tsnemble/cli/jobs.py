"""`tsnemble jobs`: a server's jobs."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tsnemble.cli.options import FOLDER
from tsnemble.errors import ConflictError, ServiceError

if TYPE_CHECKING:
    from tsnemble.sdk import Client
    from tsnemble.sdk.models import JobStatus

_SERVER = click.option(
    "--server", metavar="URL", help="[default: TSNEMBLE_SERVER, or else http://127.0.0.1:8000]"
)


@click.group()
@_SERVER
def jobs(server: str | None) -> None:
    """List, follow, fetch and remove the jobs on a server. The token is TSNEMBLE_TOKEN."""


def _with_client(command: Callable[..., None]) -> Callable[..., None]:
    """--server may stand before the command's name or after it."""

    @_SERVER
    @wraps(command)
    def connected(server: str | None, **options: Any) -> None:
        from tsnemble.sdk import Client

        group = click.get_current_context().parent
        with Client(server or (group.params["server"] if group else None)) as client:
            command(client, **options)

    return connected


@jobs.command("list")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--unfinished", is_flag=True, help="only those that are queued or running")
@_with_client
def list_jobs(client: "Client", limit: int, unfinished: bool) -> None:
    """List the newest jobs."""
    lines = [_line(job.last_status) for job in client.jobs(limit, unfinished)]
    click.echo("\n".join(lines) or "There are no jobs.")


@jobs.command()
@click.argument("id")
@_with_client
def show(client: "Client", id: str) -> None:
    """Print a job's status as JSON."""
    click.echo(client.job(id).last_status.model_dump_json(indent=2))


@jobs.command()
@click.argument("id")
@click.option("-o", "--output", type=FOLDER, required=True)
@click.option("-q", "--quiet", is_flag=True, help="show no progress")
@click.option("--no-wait", is_flag=True, help="take its newest finished result, if it has one")
@_with_client
def fetch(client: "Client", id: str, output: Path, quiet: bool, no_wait: bool) -> None:
    """Wait for a job, and write the files that `tsnemble run` writes."""
    from tsnemble.cli.output import write_results
    from tsnemble.cli.remote import fetch_result

    write_results(fetch_result(client.job(id), output, quiet, not no_wait), output)


@jobs.command()
@click.argument("id")
@click.argument("count", type=int)
@_with_client
def extend(client: "Client", id: str, count: int) -> None:
    """Add COUNT repeats to an ensemble."""
    click.echo(_line(client.job(id).extend(count).last_status))


@jobs.command()
@click.argument("ids", nargs=-1, required=True)
@_with_client
def cancel(client: "Client", ids: tuple[str, ...]) -> None:
    """Stop jobs."""
    for id in ids:
        click.echo(_line(client.job(id).cancel()))


@jobs.command()
@click.argument("ids", nargs=-1, required=True)
@_with_client
def delete(client: "Client", ids: tuple[str, ...]) -> None:
    """Remove jobs and their results."""
    for id in ids:
        with suppress(ServiceError):  # a damaged job has no status, but can be deleted
            client.job(id)  # a mistyped id must not pass for deleted
        client.delete_job(id)
        click.echo(f"Deleted {id}.")


@jobs.command()
@click.option("--older-than", "days", type=click.FloatRange(0), required=True, metavar="DAYS")
@click.confirmation_option(prompt="This removes everybody's old jobs and data. Go on?")
@_with_client
def prune(client: "Client", days: float) -> None:
    """Remove the jobs that ended over DAYS ago, and the datasets as old that no job needs."""
    cutoff, datasets = datetime.now(UTC) - timedelta(days), 0
    old = [job for job in client.jobs() if (job.last_status.ended or cutoff) < cutoff]
    for job in old:
        job.delete()
    for dataset in client.datasets():
        if dataset.created < cutoff:
            with suppress(ConflictError):
                client.delete_dataset(dataset.id)
                datasets += 1
    click.echo(f"Deleted {len(old):,} job(s) and {datasets:,} dataset(s).")


def _line(job: "JobStatus") -> str:
    name = job.name if job.name.isprintable() else repr(job.name)  # somebody else chose it
    if job.result_revision not in (None, job.revision):
        name += f"  (has an earlier result, of {job.result_repeats:,} map(s))"
    return (
        f"{job.id}  {job.created.astimezone():%Y-%m-%d %H:%M}  {job.kind:<9}  {job.state:<9}  "
        f"{job.progress:>4.0%}  {job.rows:>9,} rows  {name}"
    )
