"""From a file to a folder of results."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import h5py

from tsnemble.cli.options import chosen
from tsnemble.cli.output import check_is_ours, write_results
from tsnemble.dataset import Dataset, as_dataset
from tsnemble.errors import CorruptError, InputError, StoreError
from tsnemble.params import PARAMS, EnsembleParams, Kind, MapParams, validated
from tsnemble.pipeline import limits
from tsnemble.pipeline.checks import Given, parse_request
from tsnemble.pipeline.given import in_order_of
from tsnemble.progress import show_progress
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset
from tsnemble.result import STORE_NAME, Result
from tsnemble.store.folder import Folder
from tsnemble.store.run import Run


def map_digits(output: Path) -> None:
    from sklearn.datasets import load_digits

    dataset = as_dataset(*load_digits(return_X_y=True))
    click.echo("\n".join(dataset.reading))
    write_results(_compute(dataset, EnsembleParams(random_state=0), {}, output, {}), output)


def map_file(kind: Kind, options: Mapping[str, Any]) -> None:
    values, output = chosen(PARAMS[kind], options), options["output"]
    maps = {}
    if Path(values.get("init", "pca")).suffix:
        maps["init"] = _read_map(Path(values["init"]))
    else:
        PARAMS[kind].parse(values)  # a slip of the keyboard should not wait for a large file
    if options["compare"]:
        maps["compare"] = _read_map(options["compare"])
    read_options = validated(ReadOptions, chosen(ReadOptions, options))
    dataset = read_dataset(options["file"], read_options, labels_file=options["labels_file"])
    click.echo("\n".join(dataset.reading))
    values |= {name: in_order_of(dataset.ids, m.features, m.ids) for name, m in maps.items()}
    annotated = _annotated_copy_of(options["file"], output)
    if options["server"]:
        from tsnemble.cli.remote import compute_remotely

        result = compute_remotely(kind, dataset, values, options)
    else:
        result = _compute(dataset, *parse_request(kind, values, dataset.shape[0]), output, options)
    write_results(result, output)
    if annotated:
        from tsnemble.single_cell import write_annotated_copy

        write_annotated_copy(options["file"], result, annotated)
        click.echo(f"Wrote {annotated}")


def _read_map(path: Path) -> Dataset:
    """A map, which may be an `embedding.csv` of ours, whose measures are no axes."""
    for measures in ("stability,faithfulness,wander", "faithfulness"):
        with suppress(InputError):
            return read_dataset(path, ReadOptions(drop=measures))
    return read_dataset(path)


def _annotated_copy_of(file: Path, output: Path) -> Path | None:
    """Where the copy of an .h5ad file goes. It replaces only an earlier one of ours."""
    if not h5py.is_hdf5(file):
        return None
    copy, ours = output / "annotated.h5ad", (output / STORE_NAME / "run.json").exists()
    if copy.exists() and (copy.samefile(file) or not ours):
        raise StoreError(f"{copy} would be written over: choose another folder.")
    return copy


def _compute(
    dataset: Dataset, params: MapParams, given: Given, output: Path, options: Mapping[str, Any]
) -> Result:
    from tsnemble.numerics.team import open_team
    from tsnemble.pipeline.local import run_locally
    from tsnemble.pipeline.workspace import Workspace

    resolved, n_rows = params.resolve(*dataset.shape), dataset.shape[0]
    limits.check_memory(resolved, n_rows)
    check_is_ours(output)
    with (
        open_team(options.get("n_jobs")) as team,
        show_progress(not options.get("quiet")) as listener,
    ):
        if not (output / STORE_NAME).exists():
            existing = next(folder for folder in output.resolve().parents if folder.exists())
            limits.check_disk(resolved, n_rows, output if output.exists() else existing)
        run = Run.start(Folder.at(output / STORE_NAME, create=True), params, dataset, given)
        if isinstance(params, EnsembleParams):
            _settle_size(run, params.n_repeats, bool(options.get("extend")))
        work = Workspace(run, lambda: dataset.features)
        damaged: set[str] = set()
        while True:
            try:
                run_locally(work, team, listener)
                return Result.read(run)
            except InputError:
                if not any(task.startswith("summary") for task in run.done()):
                    run.folder.remove_all()  # it can never finish, and would bar the right command
                raise
            except CorruptError as error:
                if error.task is None or error.task in damaged:
                    raise
                damaged.add(error.task)
                run.retract(error.task)
                Run.start(run.folder, params, dataset, given)


def _settle_size(run: Run, n_repeats: int, extend: bool) -> None:
    if n_repeats == (held := run.sizes()[-1]):
        return
    if n_repeats < held or not extend:
        advice = "choose another" + (", or add repeats to it with --extend" * (n_repeats > held))
        raise StoreError(
            f"This folder holds a different run (its n_repeats is {held}, not {n_repeats}): "
            f"{advice}."
        )
    run.extend(n_repeats)
