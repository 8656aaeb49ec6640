"""One run in a folder: its manifest, and the output of each finished task.

    run.json                  the format version, parameters, versions and the data's digest
    sizes/<R>                 the ensemble was extended to R repeats
    done/<task>.json          the task is finished: where its arrays are, and its small facts
    <task>.<attempt>/<name>   those arrays
    median-<R>                the distance matrix, whose tiles several tasks write

Only a done marker counts. An attempt writes its arrays under a name of its own and then tries to
create the marker, so of two overlapping attempts the first to finish wins, whole.
"""

import hashlib
import json
import platform
import secrets
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsnemble.errors import Cancelled, CorruptError, StoreError
from tsnemble.params import PARAMS, MapParams
from tsnemble.store.folder import Arrays, Folder

FORMAT_VERSION = 1
INPUTS = "inputs"  # published like a task: the ids, the labels and any map that the user gave

_LIBRARIES = ("tsnemble", "numpy", "scipy", "scikit-learn", "numba", "faiss-cpu", "zarr")


@dataclass(frozen=True)
class Output:
    """What a task leaves behind. `facts` must be fit for JSON."""

    arrays: Arrays = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)


class Rows(Protocol):
    """What a run records of its data: a `Dataset` without the features."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def digest(self) -> str: ...
    @property
    def duplicate_rows(self) -> int: ...
    @property
    def reading(self) -> tuple[str, ...]: ...
    @property
    def ids(self) -> NDArray[Any] | None: ...
    @property
    def labels(self) -> NDArray[Any] | None: ...


class Run:
    def __init__(self, folder: Folder, up_to: int | None = None) -> None:
        """Open the run that `folder` holds, or that run as it was at `up_to` repeats."""
        self.folder, self._up_to = folder, up_to
        self.manifest: dict[str, Any] = self._read_json("run.json", "This folder holds no run.")
        if not isinstance(self.manifest, dict) or "format_version" not in self.manifest:
            raise StoreError("This folder holds no run: its run.json is not tsnemble's.")
        check_format("run", self.manifest["format_version"])

    @classmethod
    def start(
        cls, folder: Folder, params: MapParams, dataset: Rows, given: Arrays | None = None
    ) -> "Run":
        """Begin a run, or reopen this very run. `given` holds the user's maps, such as `init`."""
        given = given or {}
        resolved = params.resolve(*dataset.shape)
        manifest = {
            "format_version": FORMAT_VERSION,
            "kind": params.kind,
            "params": resolved.model_dump(),
            "data": {
                "rows": dataset.shape[0],
                "features": dataset.shape[1],
                "digest": dataset.digest,
                "duplicate_rows": dataset.duplicate_rows,
                "reading": dataset.reading,
            },
            "given": {name: _digest(array) for name, array in given.items()},
            "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        }
        folder.write_once("run.json", json.dumps(manifest, indent=2).encode())
        run = cls(folder)
        run._refuse_another(manifest, seeded=params.random_state is not None)
        if INPUTS not in run.done():
            folder.mark_as_group()
            names = {"ids": dataset.ids, "labels": dataset.labels}
            present = {name: values for name, values in names.items() if values is not None}
            run.publish(INPUTS, Output({**present, **given}))
        return run

    @property
    def shape(self) -> tuple[int, int]:
        return self.manifest["data"]["rows"], self.manifest["data"]["features"]

    def params(self, n_repeats: int | None = None) -> MapParams:
        """The resolved parameters, with the latest number of repeats unless one is given."""
        params = PARAMS[self.manifest["kind"]](**self.manifest["params"])
        if params.kind == "embedding":
            return params
        return params.model_copy(update={"n_repeats": n_repeats or self.sizes()[-1]})

    def sizes(self) -> list[int]:
        """Each number of repeats that was asked of an ensemble, in rising order."""
        later = map(int, (self.folder / "sizes").listing())
        wanted = (size for size in later if size <= (self._up_to or size))
        return sorted({self.manifest["params"]["n_repeats"], *wanted})

    def extend(self, n_repeats: int) -> None:
        """Ask for this many repeats in all."""
        self.folder.write(f"sizes/{n_repeats}", b"")

    def done(self) -> set[str]:
        return {key.removesuffix(".json") for key in (self.folder / "done").listing()}

    def has(self, task: str) -> bool:
        return self.folder.read(f"done/{task}.json") is not None

    def publish(self, task: str, output: Output) -> bool:
        """Store a task's output, and say whether this attempt was the first to."""
        place = f"{task}.{secrets.token_hex(4)}"
        attempt, marker = self.folder / place, f"done/{task}.json"
        record = {"folder": place, "arrays": list(output.arrays), "facts": dict(output.facts)}
        content = json.dumps(record).encode()
        if output.arrays:
            attempt.write_arrays(output.arrays)
        won = self.folder.write_once(marker, content) == content
        if not won:
            attempt.remove_all()
        if self.folder.read("run.json") is None:
            self.folder.remove_all()
            raise Cancelled("The run was deleted.")
        return won

    def retract(self, task: str) -> None:
        """Count a task as not done, because its output is damaged."""
        self.folder.remove(f"done/{task}.json")

    def done_versions(self) -> dict[str, Any]:
        """For each task that is done, a tag that changes if it is computed again."""
        markers = (self.folder / "done").versions()
        return {key.removesuffix(".json"): tag for key, tag in markers.items()}

    def retract_if_unchanged(self, task: str, seen: Mapping[str, Any]) -> bool:
        """Retract what a reader found damaged, unless another reader has done so meanwhile.

        `seen` is `done_versions()` from before the reading. Say whether this call retracted it.
        """
        if unchanged := task in seen and (task, seen[task]) in self.done_versions().items():
            self.retract(task)
        return unchanged

    def facts(self, task: str) -> dict[str, Any]:
        return dict(self._record(task)["facts"])

    def array_names(self, task: str) -> list[str]:
        return list(self._record(task)["arrays"])

    def array(self, task: str, name: str) -> Any:
        return self.folder.read_array(f"{self._record(task)['folder']}/{name}", task=task)

    def array_of_each(self, tasks: Iterable[str], name: str) -> list[Any]:
        return list(self.folder.each(lambda task: self.array(task, name), tasks))

    def array_if_any(self, task: str, name: str) -> Any:
        return self.array(task, name) if name in self.array_names(task) else None

    def output(self, task: str) -> Output:
        record = self._record(task)
        place, names = self.folder / record["folder"], record["arrays"]
        arrays = place.each(lambda name: place.read_array(name, task=task), names)
        return Output(dict(zip(names, arrays, strict=True)), record["facts"])

    def objects(self, tasks: Set[str], bare: Set[str]) -> Iterator[tuple[str, bytes]]:
        """The keys and contents of a copy that holds `tasks`, those in `bare` without arrays."""
        sizes = self.sizes()[1:] if self.manifest["kind"] == "ensemble" else []
        keys = ["run.json", "zarr.json", *(f"sizes/{size}" for size in sizes)]
        keys += [f"done/{task}.json" for task in sorted(tasks)]
        places = {record["folder"] for record in self.folder.each(self._record, tasks - bare)}
        keys += [key for key in self.folder.listing() if key.partition("/")[0] in places]
        for key, content in zip(keys, self.folder.each(self.folder.read, keys), strict=True):
            if content is None:
                raise CorruptError(f"The stored object {key} is missing.")
            yield key, content

    def _record(self, task: str) -> Any:
        return self._read_json(f"done/{task}.json", f"This run has not finished {task}.", task)

    def _read_json(self, key: str, if_absent: str, task: str | None = None) -> Any:
        if (content := self.folder.read(key)) is None:
            raise CorruptError(if_absent, task) if task else StoreError(if_absent)
        try:
            return json.loads(content)
        except ValueError:
            raise CorruptError(f"The stored record {key} is damaged.", task) from None

    def _refuse_another(self, wanted: dict[str, Any], seeded: bool) -> None:
        held = self.manifest
        if held["kind"] != wanted["kind"]:
            difference = f"it is an {held['kind']}"
        elif (held["data"]["digest"], held["given"]) != (wanted["data"]["digest"], wanted["given"]):
            difference = "it was made from other data, labels or given maps"
        else:
            ignored = {"n_repeats"} if seeded else {"n_repeats", "random_state"}
            difference = ", ".join(
                f"its {name} is {held['params'][name]}, not {value}"
                for name, value in wanted["params"].items()
                if name not in ignored and held["params"][name] != value
            )
        if difference:
            raise StoreError(f"This folder holds a different run ({difference}): choose another.")


def check_format(what: str, format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise StoreError(
            f"This {what} is in format {format_version}, and this release reads up to format "
            f"{FORMAT_VERSION}: upgrade tsnemble to open it."
        )


def _digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
