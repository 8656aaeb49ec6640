"""The one reader of users' files, for the command line, the service and Python."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tsnemble.dataset import Dataset, Genes, as_columns, as_genes, as_rows, check_mappable
from tsnemble.dataset.schema import Schema
from tsnemble.docstrings import with_parameters
from tsnemble.errors import InputError
from tsnemble.machine import memory_bytes
from tsnemble.params import validated
from tsnemble.readers.annotations import (
    Annotations,
    choose_as_fitted,
    choose_ids,
    choose_labels,
    choose_shown,
)
from tsnemble.readers.contents import open_files, source_of
from tsnemble.readers.files import blamed_on, opened
from tsnemble.readers.labels_file import join_labels
from tsnemble.readers.objections import objection_to
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.packed import read_packed
from tsnemble.readers.source import MAY_NEED_TRANSPOSING, Column, Source
from tsnemble.readers.stacking import FILE
from tsnemble.wording import listed

_SAID = {"counts": "The values are whole counts.", "distances": "The values are distances."}


@with_parameters(ReadOptions)
def read(
    path: str | Path, *more: str | Path, labels_file: str | Path | None = None, **options: Any
) -> Dataset:
    """Read files as the command line does. docs/inputs.md lists the formats.

    Args:
        path, *more: a file or a folder, and any others with the same features.
        labels_file: another table, which holds the labels.
        **options: any of the following.
        {fields}

    Returns:
        The data, to pass as `X` to `fit`, `transform`, `novelty` or a `Client`. It has the matrix
        as `features`, its `feature_names`, `ids` and `labels`, and in `reading` the sentences that
        say what was read and what was left out.

    Example:
        >>> import tsnemble
        >>> from sklearn.datasets import load_iris
        >>> load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
        >>> flowers = tsnemble.read("iris.csv", labels="target", drop="sepal*")
        >>> flowers.feature_names
        ('petal length (cm)', 'petal width (cm)')
    """
    files = [Path(each).expanduser() for each in (path, *more)]
    second = Path(labels_file).expanduser() if labels_file else None
    return read_dataset(files, validated(ReadOptions, options), labels_file=second)


def read_dataset(
    paths: Path | Sequence[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    *,
    labels_file: Path | None = None,
    name: str | None = None,
    limits: Limits | None = None,
    fitted: Schema | None = None,
) -> Dataset:
    """Read a file or a folder of any supported format, or several with the same features.

    With a `labels_file`, `options.labels` names columns of that file. `name` stands for the path
    in messages. By default the only limit is the memory that this process may use. Rows that are
    to be placed on a map are read with the columns that were `fitted`.
    """
    paths = [paths] if isinstance(paths, Path) else list(paths)
    limits = limits or Limits(max_memory=memory_bytes())
    own = options.model_copy(update={"labels": []}) if labels_file else options
    own = _for_placing(own, fitted) if fitted else own
    name = name or (None if len(paths) == 1 else "The files")
    with ExitStack() as closing:
        with blamed_on(paths[0], name):
            files = list(open_files(paths, limits, closing))
            if [file.format for file in files] == ["packed"]:
                dataset = read_packed(files[0])
                return dataset if fitted else check_mappable(dataset)
            source = source_of(files, own, frozenset(fitted.feature_names if fitted else ()))
            limits.check_shape(*source.matrix.shape)
            chosen = Annotations(choose_ids(source, own.ids, own.labels))
            if fitted:
                chosen.labels, chosen.shown = choose_as_fitted(
                    source, fitted.label_names, fitted.shown_names
                )
                return dataset_of(source, chosen)
        if labels_file:
            with blamed_on(labels_file):
                second = closing.enter_context(opened(labels_file, limits))
                chosen.labels = join_labels(source, chosen.ids, second, options)
        with blamed_on(paths[0], name):
            chosen.labels = chosen.labels or _own_labels(source, chosen.ids, own)
            chosen.shown = choose_shown(source, options.show)
            dataset = check_mappable(dataset_of(source, chosen))
            genes = (
                partial(_read_genes, paths, source.genes_key, limits) if source.genes_key else None
            )
            objection = objection_to(dataset, source, options)
            called = listed([path.resolve().name for path in paths], 3)
            return replace(dataset, objection=objection, load_genes=genes, name=called)


def _read_genes(paths: list[Path], key: str, limits: Limits) -> Genes | None:
    """None if they have gaps or would crowd the memory: the map does not need them."""
    modest = replace(limits, max_memory=min(limits.max_memory, memory_bytes() // 4))
    with suppress(InputError):
        genes = read_dataset(paths, ReadOptions(use_rep=key, features="*"), limits=modest)
        return as_genes(genes.features, genes.feature_names)
    return None


def _for_placing(options: ReadOptions, fitted: Schema) -> ReadOptions:
    """Features are found by their names, or else as they were in the map's own file."""
    if fitted.feature_names:
        return options.model_copy(update={"features": "*", "drop": None, "labels": []})
    return options.model_copy(update={"labels": list(filter(str.isdigit, options.labels))})


def _own_labels(source: Source, ids: Column | None, options: ReadOptions) -> list[Column]:
    """Files that were stacked are labelled by their names, unless other labels are asked for."""
    wanted = options.labels or [FILE] * source.is_stacked
    return choose_labels([c for c in source.columns if wanted or c is not ids], wanted)


def dataset_of(source: Source, chosen: Annotations) -> Dataset:
    notes = [
        source.summary,
        _SAID.get(source.values or ""),
        *chosen.sentences(source.columns),
        *source.notes,
    ]
    said = [note for note in notes if note and not (chosen.labels and note == MAY_NEED_TRANSPOSING)]
    ids = chosen.ids.values if chosen.ids else None
    dataset = as_rows(source.matrix, chosen.label_values(), ids, notes=said)
    return replace(
        dataset,
        feature_names=tuple(source.feature_names),
        values=source.values,
        is_assay=source.is_assay,
        shown=as_columns(chosen.shown, None, dataset.shape[0], "values"),
    )
