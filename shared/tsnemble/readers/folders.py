"""Which files in a folder hold its data. Light enough for a client that is to send them."""

import os
import re
from pathlib import Path

from tsnemble.errors import InputError
from tsnemble.wording import quoted_list

_DEPTH = 4  # folders: enough for a project's samples, each with Cell Ranger's outs/
_KINDS = r".*\.(fcs|lmd)(\.gz)?", r".*matrix\.mtx(\.gz)?", r".*matri(x|ces)[^/]*\.h5"
_UNFILTERED = re.compile(r"raw_\w*matri")  # Cell Ranger's other matrix also has the empty droplets
LIST = "tsnemble-files.txt"  # in a client's archive: the files that it was given, in their order


def data_files(folder: Path) -> list[Path]:
    """Its FCS files, or else its 10x matrices, or else its files if they are of one kind."""
    paths = _walk(folder, _DEPTH)
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    if LIST in named:
        with named[LIST].open(encoding="utf-8", errors="replace") as lines:
            wanted = dict.fromkeys(lines.read(2**20).splitlines())
        if wanted and wanted.keys() <= named.keys():
            return [named[name] for name in wanted]
        raise InputError(f"{LIST} must list files of the folder.")
    for kind in _KINDS:
        if found := [name for name in named if re.fullmatch(kind, name, re.IGNORECASE)]:
            filtered = [name for name in found if not _UNFILTERED.search(name)]
            return [named[name] for name in filtered or found]
    if len({tuple(path.suffixes[-1:]) for path in paths}) != 1:
        names = quoted_list(list(named))
        raise InputError(
            f"The folder has no FCS files and no 10x matrix; choose one of its files: {names}."
        )
    return paths


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("zarr.json", ".zgroup"))


def beside(matrix: Path, *kinds: str) -> Path | None:
    """`GSM1_barcodes.tsv.gz`, say, for `GSM1_matrix.mtx.gz`."""
    prefix, found, _ = matrix.name.rpartition("matrix.mtx")
    names = (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz"))
    return next(filter(Path.is_file, map(matrix.with_name, names)), None) if found else None


def parts_of(path: Path) -> list[Path]:
    """The files that reading one of the `data_files` opens."""
    if path.is_dir():
        return [part for part in path.rglob("*") if part.is_file()]
    return [path, *filter(None, [beside(path, "barcodes"), beside(path, "features", "genes")])]


def short_names(paths: list[Path]) -> list[str]:
    """What tells the files apart: `a` and `b` for `a/outs/matrix.mtx` and `b/outs/matrix.mtx`."""
    parts = [list(path.resolve().parts) for path in paths]
    shared = set.intersection(*map(set, parts))
    names = ["/".join(part for part in own if part not in shared) for own in parts]
    if len(set(names)) < len(names) or not all(names):
        names = [path.as_posix() for path in paths]
    if len(set(names)) < len(names):
        raise InputError("The same file is given twice.")
    return names


def _walk(folder: Path, depth: int) -> list[Path]:
    paths = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry.path)
        if entry.name.startswith((".", "__MACOSX")):  # as macOS adds them to archives and drives
            continue
        if entry.is_file() or is_zarr(path):
            paths.append(path)
        elif entry.is_dir() and depth:
            paths += _walk(path, depth - 1)
    return paths
