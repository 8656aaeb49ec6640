"""A run on this machine, which is begun, resumed or extended in the output folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tsnemble.cli.request import Request
from tsnemble.dataset import Dataset
from tsnemble.errors import Cancelled, CorruptError, InputError, StoreError
from tsnemble.numerics.threads import open_threads
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.pipeline import limits
from tsnemble.pipeline.local import run_locally
from tsnemble.pipeline.validation import Given, parse_request
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import show_progress
from tsnemble.result import STORE_NAME, Result
from tsnemble.store.folder import Folder
from tsnemble.store.run import Run


def compute_locally(request: Request, dataset: Dataset, values: Mapping[str, Any]) -> Result:
    params, given = parse_request(request.kind, values, dataset.shape[0])
    with open_threads(request.n_jobs) as threads, show_progress(not request.quiet) as listener:
        run = _open_run(request.output / STORE_NAME, params, dataset, given)
        if isinstance(params, EnsembleParams):
            _settle_size(run, params.n_repeats, request.extend)
        try:
            run_locally(Workspace(run, lambda: dataset.features), threads, listener)
        except KeyboardInterrupt:
            raise Cancelled("Stopped. The same command resumes from the finished tasks.") from None
        except InputError:
            if not any(task.startswith("summary") for task in run.done()):
                run.folder.remove_all()  # it can never finish, and would bar the right command
            raise
    return Result.read(run)


def _open_run(store: Path, params: MapParams, dataset: Dataset, given: Given) -> Run:
    resolved, n_rows = params.resolve(*dataset.shape), dataset.shape[0]
    limits.check_memory(resolved, dataset.features)
    if store.exists():
        _retract_damage(Run.start(Folder.at(store), params, dataset, given))
    else:
        limits.check_disk(resolved, n_rows, next(filter(Path.exists, store.resolve().parents)))
    return Run.start(Folder.at(store, create=True), params, dataset, given)


def _retract_damage(run: Run) -> None:
    """Have every task whose stored output has suffered since run again."""
    for task in run.done():
        try:
            run.output(task)
        except CorruptError:
            run.retract(task)


def _settle_size(run: Run, n_repeats: int, extend: bool) -> None:
    if n_repeats == (held := run.sizes()[-1]):
        return
    if n_repeats < held or not extend:
        advice = "choose another" + (", or add repeats to it with --extend" * (n_repeats > held))
        raise StoreError(
            f"This folder holds a different run (its n_repeats is {held}, not {n_repeats}): "
            f"{advice}."
        )
    run.extend(n_repeats)
