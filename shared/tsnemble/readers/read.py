"""The one reader of users' files, for the command line and the service."""

from importlib import import_module
from pathlib import Path

from tsnemble.dataset import Dataset, as_dataset
from tsnemble.dataset.names import as_names
from tsnemble.errors import InputError
from tsnemble.machine import memory_bytes
from tsnemble.readers.files import File, blamed_on, opened
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Annotation, Source
from tsnemble.readers.tables.cells import Table
from tsnemble.readers.tables.labels import match_labels
from tsnemble.readers.tables.roles import as_source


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
    in messages. By default the only limit is the memory that this process may use.
    """
    limits = limits or Limits(max_memory=memory_bytes())
    own_options = options.model_copy(update={"labels": None}) if labels_file else options
    with blamed_on(path, name), opened(path, limits) as file:
        source = _read_source(file, own_options)
    if labels_file:
        with blamed_on(labels_file), opened(labels_file, limits) as file:
            _relabel(source, file, options)
    with blamed_on(path, name):
        labels, ids = (names.values if names else None for names in (source.labels, source.ids))
        return as_dataset(source.matrix, labels, ids, notes=source.reading())


def _read(file: File, options: ReadOptions) -> Source | Table:
    module = import_module(f"tsnemble.readers.formats.{file.format}")
    content: Source | Table = module.read(file, options)
    return content


def _read_source(file: File, options: ReadOptions) -> Source:
    if options.use_rep not in (None, "X") and file.format not in ("h5ad", "npz", "xlsx"):
        raise InputError("The file holds a single matrix, so --use-rep has nothing to choose.")
    content = _read(file, options)
    source = as_source(content, options) if isinstance(content, Table) else content
    if len(shape := source.matrix.shape) != 2:
        raise InputError(f"The array's shape is {shape}; save a 2-D matrix, a row for each sample.")
    file.limits.check_shape(*shape)
    return source


def _relabel(source: Source, file: File, options: ReadOptions) -> None:
    if file.format not in ("text", "xlsx", "parquet", "npy"):
        raise InputError("Labels can come from a table or an .npy file, and this is neither.")
    if source.labels:
        source.notes.append(f"Left out the labels in {source.labels.origin}.")
    content, rows = _read(file, ReadOptions(encoding=options.encoding)), source.matrix.shape[0]
    if isinstance(content, Table):
        ids = as_names(source.ids.values, rows, "ids") if source.ids else None
        source.labels, notes = match_labels(content, options.labels, ids)
        source.notes += notes
    else:
        source.labels = Annotation(content.matrix, "the labels file, taken in order")
    as_names(source.labels.values, rows, "labels")  # a wrong count is this file's fault
