"""The one reader of users' files, for the command line, the service and Python."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from tsnemble.dataset import Dataset, as_rows, check_mappable
from tsnemble.dataset.names import as_shown
from tsnemble.errors import InputError
from tsnemble.machine import memory_bytes
from tsnemble.readers import annotations
from tsnemble.readers.files import File, blamed_on, opened
from tsnemble.readers.folders import data_files, short_names
from tsnemble.readers.formats import npy
from tsnemble.readers.objections import objection_to
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import AS_EMPTY, MAY_NEED_TRANSPOSING, Column, Source
from tsnemble.readers.stacking import FILE, stacked
from tsnemble.readers.tables.cells import EMPTY, Table
from tsnemble.readers.tables.orientation import oriented
from tsnemble.readers.tables.roles import AS_TEXT, as_source, column_of

_SEVERAL_MATRICES = "h5", "zarr", "npz", "xlsx"


def read_dataset(
    paths: Path | Sequence[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    *,
    labels_file: Path | None = None,
    name: str | None = None,
    limits: Limits | None = None,
    to_place: bool = False,
) -> Dataset:
    """Read a file or a folder of any supported format, or several with the same features.

    With a `labels_file`, `options.labels` names columns of that file. `name` stands for the path
    in messages. By default the only limit is the memory that this process may use. Rows that are
    read `to_place` on a map may be one, or all alike.
    """
    paths = [paths] if isinstance(paths, Path) else list(paths)
    limits = limits or Limits(max_memory=memory_bytes())
    own = options.model_copy(update={"labels": []}) if labels_file else options
    name = name or (None if len(paths) == 1 else "The files")
    with ExitStack() as open_files:
        with blamed_on(paths[0], name):
            source = _read_all(list(_files(paths, limits, open_files)), own)
            limits.check_shape(*source.matrix.shape)
            chosen = annotations.Annotations(annotations.choose_ids(source, own.ids, own.labels))
        if labels_file:
            with blamed_on(labels_file), opened(labels_file, limits) as file:
                chosen.labels = _join_labels(source, chosen.ids, file, options)
        with blamed_on(paths[0], name):
            chosen.labels = chosen.labels or _own_labels(source, chosen.ids, own)
            chosen.shown = annotations.choose_shown(source, options.show)
            dataset = _as_dataset(source, chosen)
            if to_place:
                return dataset
            objection = objection_to(check_mappable(dataset), source, options)
    reading = dataset.reading + (objection,) * bool(objection)
    return replace(dataset, objection=objection, reading=reading)


def _files(paths: Sequence[Path], limits: Limits, stack: ExitStack) -> Iterator[File]:
    """What a folder or an archive holds shares one limit, and may be no archive again."""
    size = 0
    for path in paths:
        file = stack.enter_context(opened(path, limits))
        if file.format != "folder":
            yield file
            continue
        for inner in data_files(file.path):
            member = stack.enter_context(opened(inner, limits))
            if member.format == "folder" or (member.format == "zarr" and inner.is_file()):
                raise InputError("There is an archive inside; unpack it first.")
            limits.check_bytes(size := size + member.path.stat().st_size, on_disk=True)
            yield member


def _read_all(files: list[File], options: ReadOptions) -> Source:
    if len(files) == 1:
        return _read_source(files[0], options)
    options = options.model_copy(update={"labels": [x for x in options.labels if x != FILE]})
    sources, size = {}, 0
    for file, name in zip(files, short_names([file.original for file in files]), strict=True):
        with blamed_on(file.original, name):
            sources[name] = _read_source(file, options)
        file.limits.check_bytes(size := size + 8 * sources[name].matrix.size)
    return stacked(sources)


def _read(file: File, options: ReadOptions) -> Source | Table:
    module = import_module(f"tsnemble.readers.formats.{file.format}")
    content: Source | Table = module.read(file, options)
    return content


def _read_source(file: File, options: ReadOptions) -> Source:
    if options.use_rep not in (None, "X") and file.format not in _SEVERAL_MATRICES:
        raise InputError("The file holds a single matrix, so --use-rep has nothing to choose.")
    content = _read(file, options)
    if isinstance(content, Table):
        return as_source(oriented(content, options.transpose), options)
    return content


def _own_labels(source: Source, ids: Column | None, options: ReadOptions) -> list[Column]:
    """Files that were stacked are labelled by their names, unless other labels are asked for."""
    wanted = options.labels or [FILE] * source.is_stacked
    return annotations.choose_labels([c for c in source.columns if wanted or c is not ids], wanted)


def _join_labels(
    source: Source, ids: Column | None, file: File, options: ReadOptions
) -> list[Column]:
    """Add the columns of a second file to `source`, and return its labels."""
    if file.format not in ("text", "xlsx", "parquet", "npy"):
        raise InputError("Labels can come from a table or an .npy file, and this is neither.")
    if file.format == "npy":
        array = npy.load(file, ReadOptions())
        columns = [Column("labels", "the array", lambda: array, candidate=True)]
    elif isinstance(table := _read(file, ReadOptions(encoding=options.encoding)), Table):
        filled = (table.kinds != EMPTY).any(axis=0)
        columns = [column_of(table, i, AS_TEXT if x else AS_EMPTY) for i, x in enumerate(filled)]
    else:
        raise InputError("Labels can come from a table, and this file holds word vectors.")
    wanted = [name for name in options.labels if not (name == FILE and source.is_stacked)]
    labels, joined, notes = annotations.join_labels(columns, wanted, ids, source.matrix.shape[0])
    files = [source.columns[-1]] if source.is_stacked else []
    source.columns += joined
    source.notes += notes
    return files + labels if options.labels[:1] == [FILE] else labels + files


def _as_dataset(source: Source, chosen: annotations.Annotations) -> Dataset:
    notes = [*filter(None, [source.summary]), *chosen.sentences(source.columns), *source.notes]
    if chosen.labels:
        notes = [note for note in notes if note != MAY_NEED_TRANSPOSING]
    ids = chosen.ids.values if chosen.ids else None
    dataset = as_rows(source.matrix, chosen.label_values(), ids, notes=notes)
    shown = {name: as_shown(values, dataset.shape[0]) for name, values in chosen.shown.items()}
    return replace(
        dataset, feature_names=tuple(source.feature_names), values=source.values, shown=shown
    )
