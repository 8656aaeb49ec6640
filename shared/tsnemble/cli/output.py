"""The files that a finished run leaves in its folder, and its closing table."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

from tsnemble.cli.output_folder import OutputFolder
from tsnemble.csv_export import write_csv
from tsnemble.errors import StoreError
from tsnemble.params import NOVEL
from tsnemble.report.citations import methods_text
from tsnemble.report.findings import findings
from tsnemble.report.result_data import side_by_side
from tsnemble.report.tables import verdict_tables
from tsnemble.result import Result
from tsnemble.store.location import exclusively
from tsnemble.wording import counted

_ANNOTATED = "annotated.h5ad"
_UNDATED = {"Date": None}  # so that the same run writes the same file
_WRITERS: dict[str, Callable[[Result, Path], object]] = {
    "embedding.csv": lambda result, path: write_csv(result.to_frame(), path),
    "manifest.json": lambda result, path: path.write_text(json.dumps(result.manifest, indent=2)),
    "methods.txt": lambda result, path: path.write_text(methods_text(result), "utf-8"),
    "map.svg": lambda result, path: result.plot().savefig(path, format="svg", metadata=_UNDATED),
    "maps.png": lambda result, path: result.plot("maps").savefig(path, dpi=120, format="png"),
    "report.html": lambda result, path: path.write_text(result.report_html(), "utf-8"),
}


_TABLES = "groups.csv", "clusters.csv", "pairs.csv", "markers.csv", "placed.csv"


def check_can_write(folder: Path, h5ad: Path | None = None) -> None:
    """Refuse a folder in which `write_results` would replace something of the user's."""
    OutputFolder(folder).check([*_WRITERS, *_TABLES, *[_ANNOTATED] * bool(h5ad)])
    if h5ad and (copy := folder / _ANNOTATED).exists() and copy.samefile(h5ad):
        raise StoreError(f"{copy} would be written over: choose another folder.")


def write_results(
    result: Result, folder: Path, h5ad: Path | None = None, placed: pd.DataFrame | None = None
) -> None:
    """An `h5ad` file is copied, with the map in it."""
    _summarise(result)
    writers, output = dict(_WRITERS), OutputFolder(folder)
    tables = {f"{name}.csv": table for name, table in verdict_tables(result).items()}
    if placed is not None:
        tables["placed.csv"] = placed
        novel, by_chance = np.count_nonzero(placed["novelty"] > NOVEL), (1 - NOVEL) * len(placed)
        click.echo(
            f"Placed {counted(len(placed), 'new row')}. Unlike the mapped rows, with a novelty "
            f"above {NOVEL}: {novel:,}, where chance alone gives about {by_chance:,.0f}.\n"
        )
    for name, table in tables.items():
        writers[name] = partial(_write_table, table)
    if h5ad:
        from tsnemble.single_cell import write_annotated_copy

        writers[_ANNOTATED] = partial(write_annotated_copy, h5ad)
    with exclusively(output.store):
        check_can_write(folder, h5ad)  # again, since the run may have taken hours
        for name in set(_TABLES) - set(writers):
            (folder / name).unlink(missing_ok=True)  # it spoke of earlier labels, or rows
        click.echo(f"Wrote {output.store}")
        for name, write in writers.items():
            output.write(name, partial(write, result))
            click.echo(f"Wrote {folder / name}")
    click.echo(f"\nOpen {folder / 'report.html'} to see the findings in full.")


def _write_table(table: pd.DataFrame, _: Result, path: Path) -> None:
    write_csv(table, path)


def _summarise(result: Result) -> None:
    if done := result.manifest["data"]["preprocessing"]:
        click.echo(done)
    scores = result.scores.loc[side_by_side(result)]
    click.echo("\n" + scores.rename_axis(None).to_string(float_format="{:.3f}".format))
    click.echo("A lower cost is better; recall is the share of each row's neighbours that is kept;")
    click.echo("layout is the rank correlation of distances on the map with those in the data.")
    click.echo()
    for finding in findings(result):
        click.echo(finding.headline)
    for note in result.manifest["notes"]:
        click.echo(f"Note: {note}")
    click.echo()
