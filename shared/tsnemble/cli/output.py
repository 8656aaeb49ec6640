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
from tsnemble.dataset import as_text
from tsnemble.errors import StoreError
from tsnemble.judging.criteria import VERDICTS
from tsnemble.params import NOVEL
from tsnemble.report.citations import methods_text
from tsnemble.report.findings import findings
from tsnemble.report.result_data import shows_clusters, tables_shown
from tsnemble.report.tables import verdict_tables
from tsnemble.result import Result
from tsnemble.store.location import exclusively
from tsnemble.wording import counted, escaped, shortened

_ANNOTATED = "annotated.h5ad"
_MOST_GROUPS = 12  # in the closing table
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
    if done := result.manifest["data"]["preprocessing"]:
        click.echo(done)
    click.echo()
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
    _summarise(result)  # last, so that it stays in view
    click.echo(f"Open {folder / 'report.html'} to explore the map and read the findings in full.")


def _write_table(table: pd.DataFrame, _: Result, path: Path) -> None:
    write_csv(table, path)


def _summarise(result: Result) -> None:
    click.echo()
    for finding in findings(result):
        click.echo(finding.headline)
    if len(groups := tables_shown(result).groups) > 1:
        click.echo(f"\n{_verdicts(groups, 'cluster' if shows_clusters(result) else 'group')}")
    for note in result.manifest["notes"]:
        click.echo(f"Note: {note}")
    click.echo()


def _verdicts(groups: pd.DataFrame, noun: str) -> str:
    """A table of the largest groups, and what its verdicts mean."""
    largest = groups[groups["rows"].rank(method="first", ascending=False) <= _MOST_GROUPS]
    names = [escaped(shortened(as_text(name), 30)) for name in largest.index]
    lines = [largest[["rows", "verdict"]].set_axis(names).rename_axis(columns=noun).to_string()]
    if more := len(groups) - len(largest):
        lines.append(f"and {counted(more, f'smaller {noun}')}")
    given = set(largest["verdict"])
    meanings = [f"{verdict}: {text}" for verdict, text in VERDICTS.items() if verdict in given]
    return "\n".join([*lines, "", *meanings])
