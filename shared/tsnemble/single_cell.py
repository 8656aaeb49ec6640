"""Maps of AnnData objects, written where scanpy looks for them."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd

from tsnemble.dataset import as_dataset
from tsnemble.errors import InputError
from tsnemble.report.result_data import cluster_columns
from tsnemble.result import Result

_KEY = "tsnemble"


def annotate(
    adata: anndata.AnnData,
    *,
    use_rep: str | None = None,
    labels: str | None = None,
    compare: Any = None,
    key_added: str = _KEY,
    server: str | None = None,
    **params: Any,
) -> Result:
    """Run an ensemble on `adata`, so that `sc.pl.embedding(adata, "tsnemble")` draws its consensus.

    The map goes to `obsm["X_tsnemble"]`, the found clusters to `obs["tsnemble_cluster"]`, each
    cell's measures to `obs["tsnemble_stability"]` and so on, and the parameters to
    `uns["tsnemble"]`. The result's markers are genes, from `raw` if it is there and else from `X`.

    Args:
        use_rep: `X`, a layer or a key of `obsm`; by default `X_pca` if it is there, else `X`.
        labels: the column of `obs` whose groups get verdicts. It never influences the map.
        compare: another map of these cells, or its key in `obsm`, to score beside ours.
        key_added: what stands for `tsnemble` in the keys above.
        server: the URL of a tsnemble service that is to do the work.
        params: those of `EnsembleTSNE`.
    """
    use_rep = use_rep or ("X_pca" if "X_pca" in adata.obsm else "X")
    matrix = _matrix(adata, use_rep, "use_rep")
    if isinstance(compare, str):
        compare = _matrix(adata, compare, "compare")
    if labels is not None and labels not in adata.obs:
        raise InputError(f"obs has no column {labels!r}; it has {', '.join(adata.obs.columns)}.")
    dataset = as_dataset(matrix, None if labels is None else adata.obs[labels], adata.obs_names)

    if server:
        from tsnemble.sdk import Client

        with Client(server) as client:
            result = client.ensemble(dataset, compare=compare, **params).result()
    else:
        from tsnemble.estimators import EnsembleTSNE

        result = EnsembleTSNE(**params).fit(dataset, compare=compare).result_
    if use_rep in adata.obsm:
        result = _with_genes(result, adata, params.get("n_jobs"))
    adata.obsm[f"X_{key_added}"] = result.embedding.copy()
    _add_measures(adata.obs, result, key_added)
    adata.uns[key_added] = _record(result, use_rep=use_rep)
    return result


def write_annotated_copy(source: Path, result: Result, target: Path) -> None:
    """Copy an .h5ad file and add what `annotate` adds, without loading its matrices."""
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        obs = anndata.io.read_elem(file["obs"])
        _add_measures(obs, result, _KEY)
        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.io.write_elem(file, "obs", obs)
        additions = {"obsm": (f"X_{_KEY}", result.embedding), "uns": (_KEY, _record(result))}
        for group, (key, value) in additions.items():
            if group not in file:
                anndata.io.write_elem(file, group, {})
            anndata.io.write_elem(file[group], key, value)


def _matrix(adata: anndata.AnnData, key: str, parameter: str) -> Any:
    matrices = {**adata.layers, **adata.obsm, "X": adata.X}
    if (matrix := matrices.get(key)) is None:
        present = ", ".join(name for name, held in matrices.items() if name and held is not None)
        raise InputError(f"{parameter} must be one of {present}, but is {key!r}.")
    return matrix.to_memory() if hasattr(matrix, "to_memory") else matrix  # of a backed file


def _with_genes(result: Result, adata: anndata.AnnData, n_jobs: int | None) -> Result:
    """The markers stay components if there are no genes, or if they have gaps."""
    source = adata if adata.raw is None else adata.raw
    if (genes := source.X) is None or not genes.shape[1]:
        return result
    genes = genes.to_memory() if hasattr(genes, "to_memory") else genes[:]
    try:
        return result.with_markers(genes, source.var_names, n_jobs)
    except InputError:
        return result


def _add_measures(obs: pd.DataFrame, result: Result, key: str) -> None:
    measures = ("stability", "faithfulness", "wander", "between")
    columns = {name: getattr(result, name) for name in measures}
    for name, clusters in cluster_columns(result).items():  # as text, like scanpy's own clusters
        columns[name] = pd.Categorical.from_codes(clusters, [*map(str, range(clusters.max() + 1))])
    earlier = obs.filter(regex=rf"^{re.escape(key)}_cluster_level_\d+$", axis=1)
    added = {f"{key}_{name}": values for name, values in columns.items()}
    for column, values in (dict.fromkeys(earlier) | added).items():
        if values is not None:
            obs[column] = values
        elif column in obs:
            del obs[column]  # it belongs to an earlier map


def _record(result: Result, **more: str) -> dict[str, Any]:
    params = {key: value for key, value in result.manifest["params"].items() if value is not None}
    return {"params": params | more, "manifest": json.dumps(result.manifest)}
