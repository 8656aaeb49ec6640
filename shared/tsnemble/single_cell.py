"""Maps of AnnData objects, written where scanpy looks for them."""

import json
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd

from tsnemble.dataset import Dataset, Genes, as_genes, as_matrix, as_text, check_mappable
from tsnemble.errors import InputError
from tsnemble.params import validated
from tsnemble.readers.annotations import Annotations, choose_labels, choose_shown
from tsnemble.readers.formats.anndata import INDEXED_FRAME, features_of, source_of
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import dataset_of
from tsnemble.readers.source import Features
from tsnemble.report.result_data import cluster_columns, tables_shown
from tsnemble.report.tables import verdict_tables
from tsnemble.result import Result

_KEY = "tsnemble"


def annotate(
    adata: anndata.AnnData,
    *,
    use_rep: str | None = None,
    labels: str | Sequence[str] | None = None,
    show: str | Sequence[str] | None = None,
    compare: Any = None,
    key_added: str = _KEY,
    server: str | None = None,
    **params: Any,
) -> Result:
    """Run an ensemble on an AnnData, and write the outcome where scanpy looks for it.

    `obsm["X_tsnemble"]` gets the consensus map, which `sc.pl.embedding(adata, "tsnemble")` draws.
    `obs` gets `tsnemble_cluster`, the verdict on each cell's group as `tsnemble_verdict`, and its
    measures as `tsnemble_stability` and so on. `uns["tsnemble"]` gets the parameters and the tables
    `groups` (without labels, `clusters`), `pairs` and `markers`. The markers are genes, from `raw`
    if it is there, even when principal components are mapped.

    Args:
        adata: the cells. It is changed in place.
        use_rep: what to map: "X", a layer, or a key of `obsm` or `obsp`. By default it is "X_pca"
            if that is there, and else "X". Raw counts are normalised unless `preprocess="none"`.
        labels: the columns of `obs` whose groups get verdicts. They never influence the map.
        show: columns of `obs` or genes, to carry into the result's table and report.
        compare: another map of these cells, or its key in `obsm`, to score beside the consensus.
        key_added: the word to use in place of "tsnemble" in the keys above.
        server: the URL of a tsnemble server that is to do the work.
        **params: those of `EnsembleTSNE`.

    Returns:
        The `Result`.

    Example:
        >>> import scanpy as sc
        >>> import tsnemble
        >>> adata = sc.datasets.pbmc68k_reduced()
        >>> result = tsnemble.annotate(adata, labels="bulk_labels", n_repeats=4, random_state=0)
        >>> adata.obsm["X_tsnemble"].shape
        (700, 2)
        >>> result.groups.loc["CD19+ B", "verdict"]
        'apart'
    """
    if not isinstance(adata.obs, pd.DataFrame) or (adata.isbacked and adata.is_view):
        raise InputError(
            "A lazy AnnData, or part of a backed one, cannot take a map: call to_memory() first."
        )
    use_rep = use_rep or ("X_pca" if "X_pca" in adata.obsm else "X")
    dataset = _dataset(adata, use_rep, validated(ReadOptions, {"labels": labels, "show": show}))
    if isinstance(compare, str):
        compare = _matrix(adata, compare, "compare")[1]

    if server:
        from tsnemble.features import completed
        from tsnemble.sdk import Client

        with Client(server) as client:
            result = client.ensemble(dataset, compare=compare, **params).result()
        result = completed(result, dataset, params.get("n_jobs"))
    else:
        from tsnemble.estimators import EnsembleTSNE

        result = EnsembleTSNE(**params).fit(dataset, compare=compare).result_
    adata.obsm[f"X_{key_added}"] = result.embedding.copy()
    _add_measures(adata.obs, result, key_added)
    adata.uns[key_added] = _record(result, use_rep=use_rep)
    return result


def write_annotated_copy(source: Path, result: Result, target: Path) -> None:
    """Copy an .h5ad file and add what `annotate` adds, without loading its matrices."""
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        # anndata 0.14's indexed layout lists each group's keys, so a group is written whole.
        indexed = file["obs"].attrs.get("encoding-version") == INDEXED_FRAME
        write = partial(anndata.io.write_elem, **{"compat": "0.14"} if indexed else {})
        obs = anndata.io.read_elem(file["obs"])
        _add_measures(obs, result, _KEY)
        with anndata.settings.override(allow_write_nullable_strings=True):
            write(file, "obs", obs)
        additions = {"obsm": (f"X_{_KEY}", result.embedding), "uns": (_KEY, _record(result))}
        for group, (key, value) in additions.items():
            if group not in file:
                write(file, group, {key: value})
            elif indexed:
                write(file, group, {**anndata.io.read_elem(file[group]), key: value})
            else:
                write(file[group], key, value)


def _dataset(adata: anndata.AnnData, use_rep: str, options: ReadOptions) -> Dataset:
    """As the reader makes it of an .h5ad, but with no labels unless they are asked for."""
    if absent := [name for name in options.labels if name not in adata.obs]:
        raise InputError(f"obs has no column {absent[0]!r}; it has {', '.join(adata.obs.columns)}.")
    place, matrix = _matrix(adata, use_rep, "use_rep")
    of_genes = not place.startswith(("obsm/", "obsp/"))
    var = adata.var if of_genes else pd.DataFrame(index=getattr(matrix, "columns", []))
    source = source_of(features_of(as_matrix(matrix), var), place, adata.obs, var, options)
    if not of_genes:
        source.measured = partial(_measured, adata)
    labels = choose_labels(source.columns, options.labels) if options.labels else []
    chosen = Annotations(source.ids, labels, choose_shown(source, options.show))
    source.columns = []  # so that the report does not even name the other metadata
    dataset = check_mappable(dataset_of(source, chosen))
    return dataset if of_genes else replace(dataset, load_genes=partial(_genes, adata))


def _matrix(adata: anndata.AnnData, key: str, parameter: str) -> tuple[str, Any]:
    """Where it is in `adata`, and the matrix."""
    places = {
        name: group
        for group in ("obsp", "layers", "obsm")
        for name in getattr(adata, group)
        if name
    }
    if key == "X" and adata.X is not None:
        return key, adata.X
    if key not in places:
        present = ", ".join([*places, *["X"] * (adata.X is not None)])
        raise InputError(f"{parameter} must be one of {present}, but is {key!r}.")
    return f"{places[key]}/{key}", getattr(adata, places[key])[key]


def _measured(adata: anndata.AnnData) -> Features:
    held = adata if adata.raw is None else adata.raw
    return Features(None) if held.X is None else features_of(as_matrix(held.X), held.var)


def _genes(adata: anndata.AnnData) -> Genes | None:
    """The markers stay components if there are no genes, or if they have gaps."""
    with suppress(InputError):
        if (measured := _measured(adata)).names:
            return as_genes(measured.matrix, measured.names)
    return None


def _add_measures(obs: pd.DataFrame, result: Result, key: str) -> None:
    measures = ("stability", "faithfulness", "wander", "between")
    columns = {name: getattr(result, name) for name in measures}
    for name, clusters in cluster_columns(result).items():  # as text, like scanpy's own clusters
        columns[name] = pd.Categorical.from_codes(clusters, [*map(str, range(clusters.max() + 1))])
    columns["verdict"] = _verdicts(result)
    earlier = obs.filter(regex=rf"^{re.escape(key)}_cluster_level_\d+$", axis=1)
    added = {f"{key}_{name}": values for name, values in columns.items()}
    for column, values in (dict.fromkeys(earlier) | added).items():
        if values is not None:
            obs[column] = values
        elif column in obs:
            del obs[column]  # it belongs to an earlier map


def _verdicts(result: Result) -> pd.Categorical | None:
    """Each cell has that on its group of the first labels, or else on its cluster."""
    groups = tables_shown(result).groups
    members = result.clusters if result.cluster_tables else result.labels
    return pd.Categorical(groups["verdict"].reindex(members)) if len(groups) else None


def _record(result: Result, **more: str) -> dict[str, Any]:
    params = {key: value for key, value in result.manifest["params"].items() if value is not None}
    tables = {name: _storable(table) for name, table in verdict_tables(result).items()}
    return {"params": params | more, "manifest": json.dumps(result.manifest), **tables}


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """An .h5ad takes no column that mixes text and numbers, as several label columns may."""
    texts = table.select_dtypes(exclude=["number", "bool"]).map(as_text).astype("category")
    return table.assign(**texts).reset_index(drop=True)
