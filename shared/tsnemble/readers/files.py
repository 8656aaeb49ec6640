"""A user's file, unpacked and recognised by its first bytes, and what is said if that fails."""

import os
import re
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from isal import igzip

from tsnemble.errors import InputError
from tsnemble.readers.folders import is_zarr
from tsnemble.readers.options import Limits
from tsnemble.wording import quoted

THREADS = min(4, os.cpu_count() or 1)  # that unpack and parse one file
PACKED = "tsnemble"  # the array that marks an .npz as a client's
_MOST_MEMBERS = 200_000  # of an archive; a zarr store has a file for each chunk
_SIGNATURES = {
    rb"PK\x03\x04": "zip",
    rb"\x93NUMPY": "npy",
    rb"\x89HDF": "h5",
    rb"PAR1": "parquet",
    rb"%%MatrixMarket": "mtx",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"FCS\d\.\d  ": "fcs",
    rb"(?s).{257}ustar(\x00|  \x00)": "tar",
}


@dataclass(frozen=True)
class File:
    path: Path  # unpacked, unless it is Matrix Market, which is parsed as it is unpacked
    original: Path
    format: str  # a module of `readers.formats`, or "folder" or "packed"
    limits: Limits
    closing: ExitStack  # for what a format keeps open until the reading is over


@contextmanager
def opened(original: Path, limits: Limits) -> Iterator[File]:
    """A zip or tar archive opens as the folder that it holds."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(TemporaryDirectory())) / "data"

        path = original
        if not path.is_dir() and _is_gzip(path) and signature(path) != "mtx":
            _gunzip(original, path := scratch(), limits)
        if not path.is_dir() and (kind := _format(path, limits)) in ("zip", "tar"):
            (_unzip if kind == "zip" else _untar)(path, path := scratch(), limits)
        if path.is_dir():
            kind = "zarr" if is_zarr(path) else "folder"
        yield File(path, original, kind, limits, stack)


def unpacking(path: Path) -> IO[bytes]:
    stream: IO[bytes] = igzip.open(path) if _is_gzip(path) else path.open("rb")  # type: ignore[no-untyped-call]
    return stream


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def is_hdf5(path: Path) -> bool:
    """As it lies, with no unpacking."""
    return path.is_file() and not _is_gzip(path) and signature(path) == "h5"


def signature(path: Path) -> str:
    with unpacking(path) as file, parsing("gzip"):
        start = file.read(512)
    return next((kind for magic, kind in _SIGNATURES.items() if re.match(magic, start)), "text")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into one sentence."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        reason = "".join(filter(str.isprintable, reason))
        raise InputError(f"The file cannot be read as {kind} ({reason}).") from error


@contextmanager
def blamed_on(path: Path, name: str | None = None) -> Iterator[None]:
    """Put the user's name for a file before what is wrong with it."""
    name = name or path.resolve().name
    shown = name if name.isprintable() else quoted(name)
    try:
        yield
    except InputError as error:
        message = str(error).replace(str(path), shown) if path.parent.name else error
        raise InputError(f"{shown}: {message}") from error
    except OSError as error:
        raise InputError(f"{shown}: The file cannot be read ({error.strerror}).") from error
    except MemoryError:
        raise InputError(f"{shown}: The data is too large for this machine's memory.") from None


def _format(path: Path, limits: Limits) -> str:
    limits.check_bytes(path.stat().st_size, on_disk=True)
    kind = signature(path)
    if kind == "zip":
        with parsing("a zip archive"), ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            members = archive.namelist()
        if "xl/workbook.xml" in members:
            return "xlsx"
        if all(member.endswith(".npy") for member in members):
            return "packed" if f"{PACKED}.npy" in members else "npz"
        if "mimetype" in members or "xl/workbook.bin" in members:
            kind = "xls"
    if kind != "mtx" and _is_gzip(path):
        raise InputError("The file was gzipped twice; unpack it first.")
    if kind == "xls":
        raise InputError("The file is a locked workbook, or not an .xlsx; save it as .xlsx or CSV.")
    return kind


def _gunzip(source: Path, target: Path, limits: Limits) -> None:
    with parsing("gzip"), unpacking(source) as packed, target.open("wb") as unpacked:
        while block := packed.read(2**20):
            limits.check_bytes(unpacked.tell() + len(block))
            unpacked.write(block)


def _unzip(source: Path, target: Path, _: Limits) -> None:
    """`extractall` makes no links, and keeps every name inside `target`."""
    with parsing("a zip archive"), ZipFile(source) as archive:
        _check_members(len(archive.infolist()))
        target.mkdir()
        archive.extractall(target)


def _untar(source: Path, target: Path, limits: Limits) -> None:
    with parsing("a tar archive"), tarfile.open(source, "r:") as archive:
        _check_members(len(members := [member for member in archive if member.isfile()]))
        limits.check_bytes(sum(member.size for member in members))
        target.mkdir()
        archive.extractall(target, members, filter="data")


def _check_members(count: int) -> None:
    if count > _MOST_MEMBERS:
        raise InputError(f"The archive has {count:,} files, over the limit of {_MOST_MEMBERS:,}.")
