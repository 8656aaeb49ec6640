"""The command line. Each command imports its work when it runs, so that `--help` is instant."""

import gc
import io
import os
import sys
from typing import NoReturn

import click

from tsnemble.cli import jobs, run, service
from tsnemble.errors import Cancelled, TsnembleError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="tsnemble", prog_name="tsnemble")
@click.pass_context
def tsnemble(context: click.Context) -> None:
    """Run t-SNE many times, draw one consensus map, and see which parts of it hold."""
    if context.invoked_subcommand not in ("serve", "worker"):
        gc.set_threshold(1_000_000)  # a short life, and most objects in it are the libraries'
        # It runs on one thread anyway, and its others would spin while the libraries load.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"


for command in (run.demo, run.run, run.embed, service.serve, service.worker, jobs.jobs):
    tsnemble.add_command(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows is in a legacy code page. Escape what that lacks, as stderr does.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = tsnemble.main(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        _leave(error.format_message(), error.exit_code)
    except click.ClickException as error:
        _leave(f"Error: {error.format_message()}", error.exit_code)
    except Cancelled as error:
        _leave(str(error), 130)
    except (TsnembleError, OSError) as error:
        _leave(f"Error: {error}", 1)
    except MemoryError:
        _leave("Error: The machine ran out of memory.", 1)
    except click.Abort:
        _leave("Stopped.", 130)
    gc.freeze()  # or Python spends half a second on collecting what is about to go anyway
    sys.exit(status)


def _leave(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    sys.stdout.flush()
    # A thread may be inside a long library call. The store is safe at any moment, so do not wait.
    os._exit(status)
