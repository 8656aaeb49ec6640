"""From a file to a folder of results."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import h5py

from tsnemble.cli.output import check_can_annotate, check_is_ours, write_results
from tsnemble.cli.request import Request
from tsnemble.dataset import Dataset, as_dataset
from tsnemble.errors import InputError
from tsnemble.params import PARAMS, validated
from tsnemble.pipeline.given import in_order_of
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset
from tsnemble.result import Result


def map_digits(request: Request) -> None:
    from sklearn.datasets import load_digits

    dataset = as_dataset(*load_digits(return_X_y=True))
    write_results(_compute(request, dataset, {}, "digits"), request.output)


def map_file(file: Path, request: Request) -> None:
    # All that is quick to check comes first: a slip should not wait for a large file.
    if request.extend and "n_repeats" not in request.params:
        raise InputError("--extend needs --n-repeats: how many there are to be in all.")
    maps = {}
    if (init := Path(request.params.get("init", "pca"))).suffix:
        maps["init"] = _read_map(init)
    typed = {name: text for name, text in request.params.items() if name not in maps}
    PARAMS[request.kind].parse(typed)
    reading = validated(ReadOptions, request.reading)
    if request.compare:
        maps["compare"] = _map_to_compare(request.compare, file)
    if is_h5ad := h5py.is_hdf5(file):
        check_can_annotate(file, request.output)

    dataset = read_dataset(file, reading, labels_file=request.labels_file)
    result = _compute(request, dataset, maps, file.name)
    write_results(result, request.output, file if is_h5ad else None)


def _compute(request: Request, dataset: Dataset, maps: dict[str, Dataset], name: str) -> Result:
    click.echo("\n".join(dataset.reading))
    check_is_ours(request.output)
    values: dict[str, Any] = request.params | {
        role: in_order_of(dataset.ids, given.features, given.ids) for role, given in maps.items()
    }
    if request.server:
        from tsnemble.cli.remote import compute_remotely

        return compute_remotely(request, dataset, values, name)
    from tsnemble.cli.local import compute_locally

    return compute_locally(request, dataset, values)


def _map_to_compare(name: str, file: Path) -> Dataset:
    if Path(name).suffix or Path(name).is_file():
        return _read_map(Path(name))
    try:
        return read_dataset(file, ReadOptions(use_rep=name))
    except InputError as error:
        raise InputError(f"--compare {name} is no file, nor a matrix of FILE. {error}") from None


def _read_map(path: Path) -> Dataset:
    """A map, which may be an `embedding.csv` of ours, whose measures are no axes."""
    for measures in ("stability,faithfulness,wander", "faithfulness"):
        with suppress(InputError):
            return read_dataset(path, ReadOptions(drop=measures, transpose=False))
    return read_dataset(path, ReadOptions(transpose=False))
