"""The files that a finished run leaves in its folder, and its closing table."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from tsnemble.errors import StoreError
from tsnemble.result import STORE_NAME, Result
from tsnemble.tables import write_csv

_SHOWN = ("embedding", "consensus", "best", "best_refined", "spectral")


def _write_picture(result: Result, path: Path) -> None:
    from tsnemble.report.figures import plot_maps

    maps = {name: result.maps[name] for name in _SHOWN if name in result.maps}
    plot_maps(maps, result.scores, result.labels).savefig(path, dpi=120, format="png")


_WRITERS: dict[str, Callable[[Result, Path], object]] = {
    "embedding.csv": lambda result, path: write_csv(result.to_frame(), path),
    "maps.png": _write_picture,
    "manifest.json": lambda result, path: path.write_text(json.dumps(result.manifest, indent=2)),
}


def check_is_ours(folder: Path) -> None:
    """Refuse a folder in which we would write over files that no run of ours is behind."""
    if (folder / STORE_NAME / "run.json").exists():
        return
    taken = [name for name in _WRITERS if (folder / name).exists()]
    taken += [STORE_NAME for _ in (folder / STORE_NAME).glob("[!r]*")][:1]
    if taken:
        raise StoreError(
            f"{folder} already holds {taken[0]}, of no run here: choose another folder."
        )


def write_results(result: Result, folder: Path) -> None:
    for name, write in _WRITERS.items():
        partial = folder / f".{name}.part"
        write(result, partial)
        partial.replace(folder / name)
    scores = result.scores.loc[[name for name in _SHOWN if name in result.maps]]
    click.echo("\n" + scores.rename_axis(None).to_string(float_format="{:.3f}".format))
    click.echo(
        "A lower cost is better; recall is the share of each row's neighbours that is kept.\n"
    )
    for note in result.manifest["notes"]:
        click.echo(f"Note: {note}")
    for name in (*_WRITERS, STORE_NAME):
        click.echo(f"Wrote {folder / name}")
