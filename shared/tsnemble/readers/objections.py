"""Files that can be read, but whose map would mislead unless the user first makes a choice."""

import shlex

import numpy as np

from tsnemble.dataset import Dataset
from tsnemble.dataset.scales import dominant_columns
from tsnemble.dataset.values import are_counts
from tsnemble.readers.names import are_barcodes, are_genes, embedding_axis
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Source
from tsnemble.wording import quoted_list

_EMPTY_DROPLET = 0.01  # of a cell's counts, at most


def objection_to(dataset: Dataset, source: Source, options: ReadOptions) -> str:
    """Why `preprocess="auto"` should stop at this file, if it should."""
    if dataset.values == "counts":
        return _empty_droplets(dataset)
    if dataset.values or source.is_embedding:
        return ""
    if _is_of_cells(dataset) and are_counts(dataset.features):
        return (
            "The values look like raw counts, whose map would mostly show sequencing depth. "
            "Normalise them with --preprocess counts, or go on with --preprocess none."
        )
    if options.features:
        return ""
    columns = dominant_columns(dataset.features)
    numbers = [str((source.positions[i] if source.positions else i) + 1) for i in columns]
    names = [source.feature_names[i] for i in columns] if source.feature_names else []
    if not columns or (names and all(map(embedding_axis, names))):
        return ""
    typed = ",".join(names)
    if not (typed and typed.isprintable() and typed.count(",") < len(names)):
        typed = ",".join(numbers)
    counts = "normalise counts with --preprocess counts, " * are_counts(dataset.features)
    return (
        f"Of the {dataset.shape[1]:,} features, "
        f"{quoted_list(names or [f'column {number}' for number in numbers])} would decide nearly "
        f"all of the distances. Leave {'them' if columns[1:] else 'it'} out with --drop "
        f"{shlex.quote(typed)}, {counts}put every column on one scale with --preprocess "
        "standardize, or go on as it is with --preprocess none."
    )


def _is_of_cells(dataset: Dataset) -> bool:
    ids = [] if dataset.ids is None else list(map(str, dataset.ids[:200]))
    return are_barcodes(ids) or are_genes(dataset.feature_names)


def _empty_droplets(dataset: Dataset) -> str:
    totals = np.sort(dataset.features.sum(axis=1))
    if len(totals) < 1000 or np.median(totals) >= _EMPTY_DROPLET * totals[-100]:
        return ""
    return (
        f"Most of the {len(totals):,} barcodes have next to no counts, as empty droplets do. Map "
        "the filtered matrix instead, or go on with --preprocess counts."
    )
