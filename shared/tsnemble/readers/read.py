"""The one reader of users' files, for the command line and the service."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import psutil
from numpy.typing import NDArray

from tsnemble.dataset import Dataset, as_dataset, as_names
from tsnemble.errors import InputError
from tsnemble.readers.arrays import load_npy, read_npy, read_npz
from tsnemble.readers.cells import Table
from tsnemble.readers.columns import table_source
from tsnemble.readers.labels import match_labels
from tsnemble.readers.matrix_market import read_matrix_market
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.parquet import read_parquet
from tsnemble.readers.source import Source, parsing, quoted
from tsnemble.readers.text import read_text
from tsnemble.readers.workbook import read_workbook

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"\x93NUMPY": "npy",
    b"\x89HDF": "h5ad",
    b"PAR1": "parquet",
    b"%%MatrixMarket": "mtx",
    b"\xd0\xcf\x11\xe0": "xls",
}


def read_dataset(
    path: Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    *,
    labels_file: Path | None = None,
    name: str | None = None,
    limits: Limits | None = None,
) -> Dataset:
    """Read a file of any supported format, which its first bytes decide and its name does not.

    With a `labels_file`, `options.labels` names a column of that file. `name` stands for `path`
    in messages. By default the only limit is the machine's memory.
    """
    limits = limits or Limits(max_bytes=psutil.virtual_memory().total)
    own_options = options.model_copy(update={"labels": None}) if labels_file else options
    with _blamed_on(path, name):
        with _opened(path, limits) as (file, kind):
            stored_limits = limits.transposed() if options.transpose else limits
            source = _read_source(file, kind, own_options, stored_limits)
        if source.matrix.ndim == 2:
            limits.check_shape(*source.matrix.shape)
            source.ids = as_names(source.ids, source.matrix.shape[0], "ids")
    if labels_file:
        with _blamed_on(labels_file), _opened(labels_file, limits) as (file, kind):
            labels, notes = _read_labels(file, kind, options, limits, source.ids)
            source.labels = as_names(labels, source.matrix.shape[0], "labels")
        source.notes = [x.replace("The labels are", "Left out the labels") for x in source.notes]
        source.notes += notes
    if source.ids is None:
        source.notes.append("There are no ids.")
    if source.labels is None:
        source.notes.append("There are no labels.")
    with _blamed_on(path, name):
        return as_dataset(source.matrix, source.labels, source.ids, notes=source.notes)


def _read_source(path: Path, kind: str, options: ReadOptions, limits: Limits) -> Source:
    if options.use_rep not in (None, "X") and kind not in ("h5ad", "npz", "xlsx"):
        raise InputError("The file holds a single matrix, so --use-rep has nothing to choose.")
    if kind == "h5ad":
        from tsnemble.readers.h5ad import read_h5ad  # AnnData is slow to import

        return read_h5ad(path, options, limits)
    if reader := {"npy": read_npy, "npz": read_npz, "mtx": read_matrix_market}.get(kind):
        return reader(path, options, limits)
    return table_source(_read_table(path, kind, options, limits), options)


def _read_table(path: Path, kind: str, options: ReadOptions, limits: Limits) -> Table:
    if kind == "xlsx":
        return read_workbook(path, options, limits)
    if kind == "parquet":
        return read_parquet(path, options, limits)
    if kind != "text":
        raise InputError("Labels can come from a table or an .npy file, and this is neither.")
    return read_text(path.read_bytes(), options, limits)


def _read_labels(
    path: Path, kind: str, options: ReadOptions, limits: Limits, ids: NDArray[Any] | None
) -> tuple[NDArray[Any], list[str]]:
    if kind == "npy":
        return load_npy(path, limits), ["The labels come from the labels file, taken in order."]
    table = _read_table(path, kind, ReadOptions(encoding=options.encoding), limits)
    return match_labels(table, options.labels, ids)


@contextmanager
def _opened(path: Path, limits: Limits) -> Iterator[tuple[Path, str]]:
    """Yield an unpacked file and its format."""
    with ExitStack() as stack:
        if _signature(path) == "gzip":
            unpacked = Path(stack.enter_context(TemporaryDirectory())) / "data"
            with parsing("gzip"), gzip.open(path) as packed, unpacked.open("wb") as file:
                while block := packed.read(2**20):
                    limits.check_bytes(file.tell() + len(block))
                    file.write(block)
            path = unpacked
        limits.check_bytes(path.stat().st_size)
        kind = _signature(path)
        if kind == "zip":
            with parsing("a zip archive"), ZipFile(path) as archive:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
                members = archive.namelist()
            if "xl/workbook.xml" in members:
                kind = "xlsx"
            elif all(member.endswith(".npy") for member in members):
                kind = "npz"
        if kind in ("zip", "gzip"):
            raise InputError("The file is an archive, but neither .xlsx nor .npz; unpack it first.")
        if kind == "xls":
            raise InputError("The file is an old or locked workbook; save it as .xlsx or CSV.")
        yield path, kind


def _signature(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(16)
    return next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), "text")


@contextmanager
def _blamed_on(path: Path, name: str | None = None) -> Iterator[None]:
    """Put the user's name for a file before what is wrong with it."""
    name = name or path.name
    shown = name if name.isprintable() else quoted(name)
    try:
        yield
    except InputError as error:
        raise InputError(f"{shown}: {str(error).replace(str(path), shown)}") from error
    except OSError as error:
        raise InputError(f"{shown}: The file cannot be read ({error.strerror}).") from error
    except MemoryError:
        raise InputError(f"{shown}: The data is too large for this machine's memory.") from None
