"""The files that a finished run leaves in its folder, and its closing table."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from tsnemble.errors import StoreError
from tsnemble.report.findings import findings
from tsnemble.report.subject import MAP_TITLES
from tsnemble.result import STORE_NAME, Result
from tsnemble.tables import write_csv

_WRITERS: dict[str, Callable[[Result, Path], object]] = {
    "embedding.csv": lambda result, path: write_csv(result.to_frame(), path),
    "groups.csv": lambda result, path: write_csv(result.groups.reset_index(), path),
    "manifest.json": lambda result, path: path.write_text(json.dumps(result.manifest, indent=2)),
    "maps.png": lambda result, path: result.plot("maps").savefig(path, dpi=120, format="png"),
    "report.html": lambda result, path: path.write_text(result.report_html(), "utf-8"),
}


def check_is_ours(folder: Path) -> None:
    """Refuse a folder in which we would write over files that no run of ours is behind."""
    if (folder / STORE_NAME / "run.json").exists():
        return
    taken = [name for name in _WRITERS if (folder / name).exists()]
    # A run that was killed as it began may have left a part of its run.json.
    inside = (folder / STORE_NAME).glob("*")
    taken += [STORE_NAME for path in inside if not path.name.startswith("run.json")]
    if taken:
        raise StoreError(
            f"{folder} already holds {taken[0]}, of no run here: choose another folder."
        )


def write_results(result: Result, folder: Path) -> None:
    names = [name for name in _WRITERS if name != "groups.csv" or len(result.groups)]
    for name in names:
        partial = folder / f".{name}.part"
        _WRITERS[name](result, partial)
        partial.replace(folder / name)
    scores = result.scores.loc[[name for name in MAP_TITLES if name in result.maps]]
    click.echo("\n" + scores.rename_axis(None).to_string(float_format="{:.3f}".format))
    click.echo(
        "A lower cost is better; recall is the share of each row's neighbours that is kept.\n"
    )
    for finding in findings(result):
        click.echo(finding.headline)
    for note in result.manifest["notes"]:
        click.echo(f"Note: {note}")
    click.echo()
    for name in (*names, STORE_NAME):
        click.echo(f"Wrote {folder / name}")
