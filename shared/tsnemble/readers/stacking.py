"""Several files as one table of rows, and features matched by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tsnemble.dataset.matrix import places_of
from tsnemble.errors import InputError
from tsnemble.readers.source import Column, Features, Source
from tsnemble.wording import counted, quoted, quoted_list

FILE = "file"  # the column that says which file a row is from


def stacked(sources: Mapping[str, Source]) -> Source:
    """The rows of each file in turn. The files must have the same features, in any order."""
    (first_name, first), parts = next(iter(sources.items())), list(sources.values())
    for name, source in sources.items():
        _check_alike(first, source, f"{quoted(first_name)} and {quoted(name)}")
    files = np.repeat(np.array(list(sources), object), [part.matrix.shape[0] for part in parts])
    by_name = [{column.name: column for column in part.columns} for part in parts]
    columns = [
        _joined([held[name] for held in by_name])
        for name in by_name[0]
        if name != FILE and all(name in held for held in by_name)
    ]
    ids = [part.ids for part in parts if part.ids]
    said = Counter(note for part in parts for note in part.notes)
    notes = [f"Stacked {counted(len(parts), 'file')}: {quoted_list(list(sources))}."]
    notes += [
        note if count == len(parts) else f"In {count} of them: {note}"
        for note, count in said.items()
    ]

    def measured() -> Features:
        return _stacked([part.measured() for part in parts if part.measured])

    return replace(
        first,
        matrix=_stacked([Features(part.matrix, part.feature_names) for part in parts]).matrix,
        columns=[*columns, Column(FILE, "the files' names", lambda: files, "the files' names")],
        ids=_distinct(_joined(ids), files) if len(ids) == len(parts) else None,
        measured=measured if all(part.measured for part in parts) else None,
        is_stacked=True,
        notes=notes,
    )


def _check_alike(a: Source, b: Source, both: str) -> None:
    ours, theirs = Counter(a.feature_names), Counter(b.feature_names)
    if odd := [*(ours - theirs), *(theirs - ours)]:
        raise InputError(
            f"Only one of {both} has {quoted_list(odd)}; choose what they share with --features."
        )
    if a.matrix.shape[1] != b.matrix.shape[1]:
        raise InputError(f"{both} differ in their number of features.")
    if a.values != b.values:
        raise InputError(f"Of {both}, one holds raw values and the other does not.")


def _stacked(parts: Sequence[Features]) -> Features:
    """With the features that all of them have."""
    first = parts[0]
    shared = set(first.names).intersection(*(part.names for part in parts))
    kept = [i for i, name in enumerate(first.names) if name in shared]
    names = [first.names[i] for i in kept]
    aliases = [first.aliases[i] for i in kept] if first.aliases else ()
    blocks = [x.columns(places_of(names, x.names).tolist()) if x.names else x.matrix for x in parts]
    if all(isinstance(block, np.ndarray) for block in blocks):
        return Features(np.vstack(blocks), names, aliases)
    return Features(scipy.sparse.vstack(list(map(scipy.sparse.csr_array, blocks))), names, aliases)


def _joined(columns: Sequence[Column]) -> Column:
    def join(attribute: str) -> Any:
        parts = (pd.Series(np.ravel(getattr(column, attribute))) for column in columns)
        return pd.concat(parts, ignore_index=True)

    return replace(
        columns[0], load=partial(join, "values"), parse=partial(join, "numbers_or_values")
    )


def _distinct(ids: Column, files: Any) -> Column:
    """The same barcode is another cell in another sample."""
    if pd.Index(ids.values).is_unique:
        return ids
    values = files + ":" + np.array(list(map(str, ids.values)), object)
    return Column(ids.name, f"{ids.title}, after the file's name", lambda: values)
