"""The files that a finished run leaves in its folder, and its closing table."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from tsnemble.csv_export import write_csv
from tsnemble.errors import StoreError
from tsnemble.report.findings import findings
from tsnemble.report.result_data import side_by_side
from tsnemble.result import STORE_NAME, Result

_ANNOTATED = "annotated.h5ad"
_WRITERS: dict[str, Callable[[Result, Path], object]] = {
    "embedding.csv": lambda result, path: write_csv(result.to_frame(), path),
    "groups.csv": lambda result, path: write_csv(result.groups.round(4).reset_index(), path),
    "manifest.json": lambda result, path: path.write_text(json.dumps(result.manifest, indent=2)),
    "maps.png": lambda result, path: result.plot("maps").savefig(path, dpi=120, format="png"),
    "report.html": lambda result, path: path.write_text(result.report_html(), "utf-8"),
}


def check_is_ours(folder: Path) -> None:
    """Refuse a folder in which we would write over files that no run of ours is behind."""
    if _holds_run(folder):
        return
    taken = [name for name in _WRITERS if (folder / name).exists()]
    # A run that was killed as it began may have left a part of its run.json.
    inside = (folder / STORE_NAME).glob("*")
    taken += [STORE_NAME for path in inside if not path.name.startswith("run.json")]
    if taken:
        raise StoreError(
            f"{folder} already holds {taken[0]}, of no run here: choose another folder."
        )


def check_can_annotate(h5ad: Path, folder: Path) -> None:
    """The copy of an .h5ad file replaces only an earlier copy of ours."""
    copy = folder / _ANNOTATED
    if copy.exists() and (copy.samefile(h5ad) or not _holds_run(folder)):
        raise StoreError(f"{copy} would be written over: choose another folder.")


def write_results(result: Result, folder: Path, h5ad: Path | None = None) -> None:
    """Each file appears whole or not at all. An `h5ad` file is copied, with the map in it."""
    _summarise(result)
    writers = dict(_WRITERS)
    if result.groups.empty:
        del writers["groups.csv"]
    if h5ad:
        from tsnemble.single_cell import write_annotated_copy

        writers[_ANNOTATED] = partial(write_annotated_copy, h5ad)
    click.echo(f"Wrote {folder / STORE_NAME}")
    for name, write in writers.items():
        write(result, unfinished := folder / f".{name}.part")
        unfinished.replace(folder / name)
        click.echo(f"Wrote {folder / name}")
    click.echo(f"\nOpen {folder / 'report.html'} to see the findings in full.")


def _summarise(result: Result) -> None:
    scores = result.scores.loc[side_by_side(result)]
    click.echo("\n" + scores.rename_axis(None).to_string(float_format="{:.3f}".format))
    click.echo("A lower cost is better; recall is the share of each row's neighbours that is kept.")
    click.echo()
    for finding in findings(result):
        click.echo(finding.headline)
    for note in result.manifest["notes"]:
        click.echo(f"Note: {note}")
    click.echo()


def _holds_run(folder: Path) -> bool:
    return (folder / STORE_NAME / "run.json").exists()
