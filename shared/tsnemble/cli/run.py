"""`tsnemble demo`, `run` and `embed`: their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tsnemble.cli.options import DATA, FILE, FOLDER, CommandWithHeadings, options_from
from tsnemble.cli.request import Request
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.readers.options import ReadOptions


def _mapping_a_file(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        options_from(ReadOptions, "reading", "What to read from FILE"),
        click.option("-q", "--quiet", is_flag=True, help="show no progress"),
        click.option("--server", metavar="URL", help="have this server do the work"),
        click.option("--n-jobs", type=int, help="the most threads to use  [default: every core]"),
        click.option(
            "--compare",
            metavar="MAP",
            help="another map of these rows, to score beside ours: a file, or a matrix in FILE "
            "such as X_umap",
        ),
        click.option(
            "--place",
            metavar="FILE",
            type=DATA,
            multiple=True,
            help="put this file's rows on the map, and write placed.csv with their novelty",
        ),
        click.option("--labels-file", type=FILE, help="take the labels from this table"),
        click.option("-o", "--output", type=FOLDER, required=True, help="the folder to write"),
        click.argument("files", metavar="FILE...", type=DATA, nargs=-1, required=True),
    ):
        command = decorate(command)
    return command


@click.command()
@click.option("-o", "--output", type=FOLDER, default="tsnemble-demo", show_default=True)
def demo(output: Path) -> None:
    """Run an ensemble on scikit-learn's handwritten digits."""
    from tsnemble.cli.mapping import map_digits

    map_digits(Request("ensemble", output, {"random_state": 0}))


@click.command(cls=CommandWithHeadings)
@_mapping_a_file
@options_from(EnsembleParams, "params", "How to map it")
@click.option("--extend", is_flag=True, help="add repeats to the folder's run, up to --n-repeats")
def run(files: tuple[Path, ...], **options: Any) -> None:
    """Map FILE many times, and report what held.

    FILE is a table (CSV, xlsx, Parquet, JSON Lines), a 10x folder or .h5, AnnData, loom, FCS, word
    vectors or an array. Several are mapped together, with the file as a label.

    An interrupted run resumes when the same command is given again. With other --labels, --show,
    --compare or --place, it reuses the finished maps.

    Example: tsnemble run cells.h5ad -o out --labels cell_type
    """
    from tsnemble.cli.mapping import map_files

    map_files(list(files), Request("ensemble", **options))


@click.command(cls=CommandWithHeadings)
@_mapping_a_file
@options_from(MapParams, "params", "How to map it")
def embed(files: tuple[Path, ...], **options: Any) -> None:
    """Map FILE once.

    FILE is read as by `tsnemble run`. --init also takes a file that holds a start.
    """
    from tsnemble.cli.mapping import map_files

    map_files(list(files), Request("embedding", **options))
