"""From a file to a folder of results."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from tsnemble.cli.output import check_can_write, write_results
from tsnemble.cli.request import Request
from tsnemble.dataset import Dataset, as_dataset
from tsnemble.dataset.schema import Schema
from tsnemble.errors import Cancelled, InputError, StoreError
from tsnemble.params import PARAMS, validated
from tsnemble.pipeline.opening import check_release, open_run
from tsnemble.pipeline.tasks import task_name
from tsnemble.pipeline.validation import in_order_of, parse_request
from tsnemble.progress import show_progress
from tsnemble.readers.files import blamed_on, is_hdf5
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset
from tsnemble.result import Result
from tsnemble.store.folder import Folder
from tsnemble.store.location import STORE_NAME
from tsnemble.store.run import MANIFEST, read_manifest

_ABOUT_THE_DEMO = (
    "They are images of handwritten digits, labelled 0 to 9, with one trap: the zeros have been "
    "cut into a bold and a faint half, as too fine a clustering would cut them. The borders "
    "between the digits should pass the test, and that one should not."
)


def map_digits(request: Request) -> None:
    from sklearn.datasets import load_digits

    _check_folder(request.output)
    pixels, digits = load_digits(return_X_y=True)
    labels, ink = digits.astype(str).astype(object), pixels[digits == 0].sum(axis=1)
    labels[digits == 0] = np.where(ink > np.median(ink), "bold 0", "faint 0")
    dataset = replace(
        as_dataset(pixels, labels, notes=[_ABOUT_THE_DEMO]), name="handwritten digits"
    )
    click.echo(textwrap.fill(" ".join(dataset.reading), 100))
    write_results(_compute(request, dataset, {}, "digits"), request.output)


def map_files(files: list[Path], request: Request) -> None:
    # All that is quick to check comes first: a slip should not wait for a large file.
    if request.extend and "n_repeats" not in request.params:
        raise InputError("--extend needs --n-repeats: how many there are to be in all.")
    maps = {}
    if (init := Path(request.params.get("init", "pca")).expanduser()).suffix:
        maps["init"] = _read_map(init)
    typed = {name: text for name, text in request.params.items() if name not in maps}
    PARAMS[request.kind].parse(typed)
    reading = validated(ReadOptions, request.reading)
    if request.compare:
        maps["compare"] = _map_to_compare(request.compare, files)
    hdf5 = files[0] if len(files) == 1 and is_hdf5(files[0]) else None
    _check_folder(request.output, hdf5)

    dataset = read_dataset(files, reading, labels_file=request.labels_file)
    click.echo("\n".join(dataset.reading))
    new = _read_new_rows(request.place, reading, dataset) if request.place else None
    result = _compute(request, dataset, maps, files[0].resolve().name)
    placed = None if new is None else result.place(new, dataset, request.n_jobs)
    write_results(result, request.output, hdf5 if hdf5 and _is_h5ad(hdf5) else None, placed)


def _read_new_rows(paths: Sequence[Path], reading: ReadOptions, dataset: Dataset) -> Dataset:
    """Before the run, so that a file which does not fit is refused at once."""
    new = read_dataset(paths, reading, fitted=(schema := Schema.of(dataset)))
    with blamed_on(paths[0]):
        schema.conform(new)
    return new


def _is_h5ad(file: Path) -> bool:
    """Only once the reader has vetted the file."""
    from tsnemble.readers.formats.h5 import is_anndata  # h5py is slow to load

    return is_anndata(file)


def _check_folder(output: Path, h5ad: Path | None = None) -> None:
    if (output / STORE_NAME / MANIFEST).exists():
        check_release(read_manifest(Folder.at(output / STORE_NAME)))
    check_can_write(output, h5ad)


def _compute(request: Request, dataset: Dataset, maps: dict[str, Dataset], name: str) -> Result:
    values: dict[str, Any] = request.params | {
        role: in_order_of(dataset.ids, given.features, given.ids) for role, given in maps.items()
    }
    if request.server and request.extend:
        raise InputError("To add repeats on a server, use `tsnemble jobs extend ID COUNT`.")
    store = request.output / STORE_NAME
    # A result that a server has sent holds all that other labels need.
    if request.server and not _holds_result(store):
        from tsnemble.cli.remote import compute_remotely
        from tsnemble.features import completed

        return completed(compute_remotely(request, dataset, values, name), dataset, request.n_jobs)
    from tsnemble.local_run import run_locally
    from tsnemble.numerics.threads import open_threads

    params, supplied = parse_request(request.kind, values, dataset.shape[0])
    try:
        with open_threads(request.n_jobs) as threads, show_progress(not request.quiet) as listener:
            return run_locally(
                store, params, dataset, supplied, threads, listener, extend=request.extend
            )
    except KeyboardInterrupt:
        raise Cancelled("Stopped. The same command resumes from the finished tasks.") from None


def _holds_result(store: Path) -> bool:
    if not (store / MANIFEST).exists():
        return False
    run = open_run(Folder.at(store))
    if not run.has(task_name("summary", run.plan.size)):
        raise StoreError(f"{store.parent} already holds an unfinished run: choose another folder.")
    return True


def _map_to_compare(name: str, files: list[Path]) -> Dataset:
    if (path := Path(name).expanduser()).suffix or path.is_file():
        return _read_map(path)
    try:
        return read_dataset(files, ReadOptions(use_rep=name))
    except InputError as error:
        raise InputError(f"--compare {name} is no file, nor a matrix of FILE. {error}") from None


def _read_map(path: Path) -> Dataset:
    """A map, which may be an `embedding.csv` of ours, whose other columns are no axes."""
    for axes in ("x,y,z", "x,y", "x"):
        with suppress(InputError):
            return read_dataset(
                path, ReadOptions(ids="id", features=axes, drop="faithfulness", transpose=False)
            )
    return read_dataset(path, ReadOptions(transpose=False))
