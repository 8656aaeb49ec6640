"""From paths to what they hold: one matrix, and the columns beside it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from tsnemble.errors import InputError
from tsnemble.readers.files import File, blamed_on, opened
from tsnemble.readers.folders import data_files, short_names
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Source
from tsnemble.readers.stacking import FILE, stacked
from tsnemble.readers.tables.cells import Table
from tsnemble.readers.tables.orientation import oriented
from tsnemble.readers.tables.roles import as_source

_SEVERAL_MATRICES = "h5", "zarr", "npz", "xlsx"


def open_files(paths: Sequence[Path], limits: Limits, stack: ExitStack) -> Iterator[File]:
    """What a folder or an archive holds shares one limit, and may be no archive again."""
    size = 0
    for path in paths:
        file = stack.enter_context(opened(path, limits))
        if file.format != "folder":
            yield file
            continue
        for inner in data_files(file.path):
            member = stack.enter_context(opened(inner, limits))
            if member.format in ("folder", "zarr") and inner.is_file():
                raise InputError("There is an archive inside; unpack it first.")
            limits.check_bytes(size := size + member.path.stat().st_size, on_disk=True)
            yield member


def source_of(files: list[File], options: ReadOptions, wanted: Collection[str] = ()) -> Source:
    """`wanted` names the features of a map that the rows are to be placed on."""
    if len(files) == 1:
        return _read_source(files[0], options, wanted)
    options = options.model_copy(update={"labels": [x for x in options.labels if x != FILE]})
    sources, size = {}, 0
    for file, name in zip(files, short_names([file.original for file in files]), strict=True):
        with blamed_on(file.original, name):
            sources[name] = _read_source(file, options, wanted)
        file.limits.check_bytes(size := size + 8 * sources[name].matrix.size)
    return stacked(sources)


def content_of(file: File, options: ReadOptions) -> Source | Table:
    module = import_module(f"tsnemble.readers.formats.{file.format}")
    content: Source | Table = module.read(file, options)
    return content


def _read_source(file: File, options: ReadOptions, wanted: Collection[str]) -> Source:
    if file.format == "packed":
        raise InputError("A client's archive can only be read alone.")
    if wanted and file.format in ("h5", "zarr"):  # components would have had no names
        options = options.model_copy(update={"use_rep": options.use_rep or "X"})
    if options.use_rep not in (None, "X") and file.format not in _SEVERAL_MATRICES:
        raise InputError("The file holds a single matrix, so --use-rep has nothing to choose.")
    content = content_of(file, options)
    if isinstance(content, Table):
        return as_source(oriented(content, options.transpose), options, wanted)
    return content
