"""One run in a folder: its manifest, its plans, and the output of each finished task.

    run.json                  what identifies the run: parameters, versions and the data's digest
    plans/<revision>.json     each revision of its plan
    done/<task>.json          the task is finished: where its arrays are, and its small facts
    <task>.<attempt>/<name>   those arrays
    median-<R>                the full distance matrix, whose tiles several tasks write

Only a done marker counts. An attempt writes its arrays under a name of its own and then tries to
create the marker, so of two overlapping attempts the first to finish wins, whole.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from tsnemble.errors import Cancelled, CorruptError, StoreError
from tsnemble.params import PARAMS, MapParams
from tsnemble.plan import Plan
from tsnemble.store.folder import Arrays, Folder
from tsnemble.store.records import Records

FORMAT_VERSION = 2
MANIFEST = "run.json"
INPUTS = "inputs"  # published like a task: the ids, and a start that the user gave
UNFINISHED = "This run is not finished: run the same command again to resume it."


@dataclass(frozen=True)
class Output:
    """What a task leaves behind. `facts` must be fit for JSON.

    Only later tasks read the `working` arrays, so a downloaded result comes without them.
    """

    arrays: Arrays = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    working: Arrays = field(default_factory=dict)


class Run:
    """A run at one revision: the one that is named, or else the latest when it is opened."""

    def __init__(
        self, folder: Folder, manifest: dict[str, Any], revision: int | None = None
    ) -> None:
        self.folder, self.manifest = folder, manifest
        if revision is None and (revision := max(self.revisions(), default=None)) is None:
            raise StoreError(UNFINISHED)
        self.plan = self.plan_at(revision)

    def at(self, revision: int | None) -> Self:
        return type(self)(self.folder, self.manifest, revision)

    @property
    def shape(self) -> tuple[int, int]:
        return self.manifest["data"]["rows"], self.manifest["data"]["features"]

    @property
    def params(self) -> MapParams:
        """The resolved parameters. They were validated once, perhaps by another release."""
        values = self.manifest["params"] | {"n_repeats": self.plan.size}
        return PARAMS[self.manifest["kind"]].model_construct(**values)

    def revisions(self) -> list[int]:
        return sorted(
            int(key.removesuffix(".json")) for key in plans_in(self.folder).folder.listing()
        )

    def plan_at(self, revision: int) -> Plan:
        if (plan := plans_in(self.folder).read(f"{revision}.json")) is None:
            raise CorruptError(f"The run's plan {revision} is missing.")
        return plan

    def plans(self) -> list[Plan]:
        """Every revision up to this one."""
        return [self.plan_at(number) for number in self.revisions() if number <= self.plan.revision]

    def done(self) -> set[str]:
        return {key.removesuffix(".json") for key in (self.folder / "done").listing()}

    def has(self, task: str) -> bool:
        return self.folder.read(f"done/{task}.json") is not None

    def publish(self, task: str, output: Output) -> bool:
        """Store a task's output, and say whether this attempt was the first to."""
        place = f"{task}.{secrets.token_hex(4)}"
        attempt, marker = self.folder / place, f"done/{task}.json"
        names = {"arrays": list(output.arrays), "working": list(output.working)}
        content = json.dumps({"folder": place, **names, "facts": dict(output.facts)}).encode()
        self._write(place, output)
        won = self.folder.write_once(marker, content) == content
        if not won:
            attempt.remove_all()
        if self.folder.read(MANIFEST) is None:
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

    def marker(self, task: str) -> dict[str, Any]:
        """A finished task's `facts`, and the `folder` and names of its `arrays` and `working`."""
        key = f"done/{task}.json"
        if (content := self.folder.read(key)) is None:
            raise CorruptError(f"This run has not finished {task}.", task)
        return dict(_parse(key, content, task))

    def array(self, task: str, name: str) -> Any:
        return self._read(self.marker(task)["folder"], name, task)

    def output(self, task: str) -> Output:
        """A task's facts and arrays, without the working ones."""
        marker = self.marker(task)
        place, names = marker["folder"], marker["arrays"]
        arrays = self.folder.each(lambda name: self._read(place, name, task), names)
        return Output(dict(zip(names, arrays, strict=True)), marker["facts"])

    def result_keys(self, tasks: Iterable[str]) -> list[str]:
        """The objects in a copy of this revision that holds the results of `tasks`."""
        plans = [f"plans/{plan.revision}.json" for plan in self.plans()]
        return [MANIFEST, "zarr.json", *plans, *self._keys_of(list(tasks))]

    def contents(self, keys: list[str]) -> Iterator[tuple[str, bytes]]:
        for key, content in zip(keys, self.folder.each(self.folder.read, keys), strict=True):
            if content is None:
                raise CorruptError(f"The stored object {key} is missing.")
            yield key, content

    def _write(self, place: str, output: Output) -> None:
        if arrays := {**output.arrays, **output.working}:
            (self.folder / place).write_arrays(arrays)

    def _read(self, place: str, name: str, task: str) -> Any:
        return self.folder.read_array(f"{place}/{name}", task=task)

    def _keys_of(self, tasks: list[str]) -> list[str]:
        """The markers come last, so that a copy which is cut short claims nothing that it lacks."""
        wanted = {
            (marker["folder"], name)
            for marker in self.folder.each(self.marker, tasks)
            for name in ("zarr.json", *marker["arrays"])
        }
        arrays = [key for key in self.folder.listing() if tuple(key.split("/")[:2]) in wanted]
        return [*arrays, *(f"done/{task}.json" for task in tasks)]


def plans_in(folder: Folder) -> Records[Plan]:
    return Records(folder / "plans", Plan)


def read_manifest(folder: Folder) -> dict[str, Any]:
    if (content := folder.read(MANIFEST)) is None:
        raise StoreError("This folder holds no run.")
    manifest = _parse(MANIFEST, content)
    if not isinstance(manifest, dict) or "format_version" not in manifest:
        raise StoreError(f"This folder holds no run: its {MANIFEST} is not tsnemble's.")
    check_format("run", manifest["format_version"])
    return manifest


def check_format(what: str, format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise StoreError(
            f"This {what} is in format {format_version}, and this release reads up to format "
            f"{FORMAT_VERSION}: upgrade tsnemble to open it."
        )


def _parse(key: str, content: bytes, task: str | None = None) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        raise CorruptError(f"The stored record {key} is damaged.", task) from None
