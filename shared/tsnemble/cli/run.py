"""`tsnemble demo`, `run` and `embed`: their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tsnemble.cli.options import options_from
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.readers.options import ReadOptions

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _mapping_a_file(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option("-q", "--quiet", is_flag=True, help="show no progress"),
        click.option("--server", metavar="URL", help="have this server do the work"),
        click.option("--n-jobs", type=int, help="the most threads to use  [default: every core]"),
        click.option("--labels-file", type=_FILE, help="take the labels from this table"),
        click.option(
            "--compare", type=_FILE, help="another map of these rows, to score beside ours"
        ),
        options_from(ReadOptions),
        click.option("-o", "--output", type=_FOLDER, required=True, help="the folder to write"),
        click.argument("file", type=_FILE),
    ):
        command = decorate(command)
    return command


@click.command()
@click.option("-o", "--output", type=_FOLDER, default="tsnemble-demo", show_default=True)
def demo(output: Path) -> None:
    """Run an ensemble on scikit-learn's handwritten digits."""
    from tsnemble.cli.mapping import map_digits

    map_digits(output)


@click.command()
@_mapping_a_file
@options_from(EnsembleParams)
@click.option("--extend", is_flag=True, help="add repeats to the folder's run, up to --n-repeats")
def run(**options: Any) -> None:
    """Map FILE many times, and write the consensus.

    An interrupted run resumes when the same command is given again.
    """
    from tsnemble.cli.mapping import map_file

    map_file("ensemble", options)


@click.command()
@_mapping_a_file
@options_from(MapParams)
def embed(**options: Any) -> None:
    """Map FILE once. --init also takes a file that holds a start."""
    from tsnemble.cli.mapping import map_file

    map_file("embedding", options)
