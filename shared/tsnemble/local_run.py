"""A run on this machine, for the estimator and the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from tsnemble.dataset import Dataset
from tsnemble.features import with_features
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams
from tsnemble.pipeline import limits
from tsnemble.pipeline.local import run_tasks
from tsnemble.pipeline.opening import start_run
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.validation import SuppliedMaps
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener
from tsnemble.result import Result
from tsnemble.store.folder import Arrays, Folder
from tsnemble.store.location import check_unused, exclusively, store_in
from tsnemble.store.run import Run
from tsnemble.store.scratch import ScratchRun


def run_locally(
    location: str | Path | None,
    params: MapParams,
    dataset: Dataset,
    maps: SuppliedMaps,
    threads: Threads,
    listener: Listener,
    *,
    extend: bool,
    prepared: Prepared | None = None,
) -> Result:
    """Begin, resume or revise the run in a folder. With no `location`, nothing is kept."""
    resolved = params.suited_to(dataset).resolve(*dataset.shape)
    store = store_in(location) if location else None
    limits.check_memory(resolved, dataset.features)
    if store and store.exists():
        check_unused(store)
    else:
        disk = next(filter(Path.exists, store.resolve().parents)) if store else Path(gettempdir())
        limits.check_disk(resolved, dataset.shape[0], disk)
    genes = dataset.load_genes and cache(dataset.load_genes)
    held: dict[str, Arrays] = {}
    roomy = limits.is_roomy(resolved, dataset.shape[0], limits.local_room())
    with exclusively(store) if store else _scratch() as folder:

        def start() -> Run:
            run = start_run(folder, params, dataset, maps, extend)
            return run if store else ScratchRun(run, held, roomy)

        workspace = Workspace(lambda: dataset.features, prepared, genes, limits.local_room())
        result = run_tasks(start, Result.read, workspace, threads, listener)
    return with_features(result, dataset, genes and genes(), threads)


@contextmanager
def _scratch() -> Iterator[Folder]:
    with TemporaryDirectory(prefix="tsnemble-", ignore_cleanup_errors=True) as path:
        yield Folder.at(path).volatile()
