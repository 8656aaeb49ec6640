"""The command line. Each command imports its work when it runs, so that `--help` is instant."""

import os
import sys

import click

from tsnemble.cli import jobs, run, service
from tsnemble.errors import TsnembleError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="tsnemble", prog_name="tsnemble")
def tsnemble() -> None:
    """Run t-SNE many times, draw one consensus map, and see which parts of it hold."""


for command in (run.demo, run.run, run.embed, service.serve, service.worker, jobs.jobs):
    tsnemble.add_command(command)


def main() -> None:
    try:
        sys.exit(tsnemble.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _leave(f"Error: {error.format_message()}", error.exit_code)
    except (TsnembleError, OSError) as error:
        _leave(f"Error: {error}", 1)
    except MemoryError:
        _leave("Error: The machine ran out of memory.", 1)
    except click.Abort:
        _leave("Stopped. The same command resumes from the finished tasks.", 130)


def _leave(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.stdout.flush()
    # A thread may be inside a long library call. The store is safe at any moment, so do not wait.
    os._exit(status)
