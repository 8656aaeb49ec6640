"""A user's file, unpacked and recognised by its first bytes, and what is said if that fails."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tsnemble.errors import InputError
from tsnemble.readers.options import Limits
from tsnemble.wording import quoted

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"\x93NUMPY": "npy",
    b"\x89HDF": "h5ad",
    b"PAR1": "parquet",
    b"%%MatrixMarket": "mtx",
    b"\xd0\xcf\x11\xe0": "xls",
}


@dataclass(frozen=True)
class File:
    path: Path  # unpacked
    original: Path
    format: str  # a module of `readers.formats`
    limits: Limits


@contextmanager
def opened(original: Path, limits: Limits) -> Iterator[File]:
    with ExitStack() as stack:
        path = original
        if _signature(original) == "gzip":
            path = Path(stack.enter_context(TemporaryDirectory())) / "data"
            with parsing("gzip"), gzip.open(original) as packed, path.open("wb") as unpacked:
                while block := packed.read(2**20):
                    limits.check_bytes(unpacked.tell() + len(block))
                    unpacked.write(block)
        limits.check_bytes(path.stat().st_size, on_disk=True)
        yield File(path, original, _format(path, limits), limits)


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


def _format(path: Path, limits: Limits) -> str:
    kind = _signature(path)
    if kind == "zip":
        with parsing("a zip archive"), ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            members = archive.namelist()
        if "xl/workbook.xml" in members:
            return "xlsx"
        if all(member.endswith(".npy") for member in members):
            return "npz"
    if kind in ("zip", "gzip"):
        raise InputError("The file is an archive, but neither .xlsx nor .npz; unpack it first.")
    if kind == "xls":
        raise InputError("The file is an old or locked workbook; save it as .xlsx or CSV.")
    return kind


def _signature(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(16)
    return next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), "text")
