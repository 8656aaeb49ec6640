"""The one way in which every interface opens, begins, resumes and revises a run."""

import hashlib
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Columns
from tsnemble.dataset.names import column_keys, columns_in
from tsnemble.errors import StoreError
from tsnemble.params import Described, MapParams
from tsnemble.pipeline.tasks import repeat_name
from tsnemble.pipeline.validation import SuppliedMaps
from tsnemble.plan import Member, Plan, members_of
from tsnemble.store.folder import Folder
from tsnemble.store.format_1 import Format1Run
from tsnemble.store.run import (
    FORMAT_VERSION,
    INPUTS,
    MANIFEST,
    Output,
    Run,
    plans_in,
    read_manifest,
)

RELEASE = version("tsnemble")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "graspologic-native", "zarr")


class Rows(Described, Protocol):
    """What a run records of its data: a `Dataset` without the features."""

    @property
    def name(self) -> str: ...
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
    def feature_names(self) -> tuple[str, ...]: ...
    @property
    def label_columns(self) -> Columns: ...
    @property
    def shown(self) -> Columns: ...


def open_run(folder: Folder, revision: int | None = None) -> Run:
    """A run of this release or of any earlier one."""
    manifest = read_manifest(folder)
    return (Format1Run if manifest["format_version"] == 1 else Run)(folder, manifest, revision)


def start_run(
    folder: Folder, params: MapParams, rows: Rows, maps: SuppliedMaps, extend: bool = False
) -> Run:
    """Begin a run, or reopen this very run with these labels and this map to compare.

    If `extend`, it may get more repeats. Another run in the folder is refused, unless it has not
    finished one map: a command that could never work must not bar the corrected one.
    """
    params = params.suited_to(rows)
    wanted = _manifest(params.resolve(*rows.shape), rows, maps)
    content = json.dumps(wanted, indent=2).encode()
    folder.write_once(MANIFEST, content)
    check_release(manifest := read_manifest(folder))
    held = Run(folder, manifest) if plans_in(folder).folder.listing() else None
    if difference := _difference(manifest, wanted, params) or _size(held, params.n_maps, extend):
        if held and held.done() & set(map(repeat_name, range(held.plan.size))):
            raise StoreError(f"This folder holds a different run ({difference}): choose another.")
        _discard(folder)
        folder.write(MANIFEST, content)
        manifest, held = wanted, None

    # With no seed of its own, the request takes the one that was drawn before.
    seeded = params.model_copy(update={"random_state": manifest["params"]["random_state"]})
    members = members_for(seeded.resolve(*rows.shape), manifest)
    names, outputs = annotations(rows.label_columns, rows.shown, maps.get("compare"))
    plan = Plan(members=members, reading=rows.reading, **names)
    if held is None:
        folder.mark_as_group()
        plans_in(folder).write_once("1.json", plan)
    run = Run(folder, manifest)
    feature_names = np.array(rows.feature_names, object) if rows.feature_names else None
    inputs = {"ids": rows.ids, "feature_names": feature_names, "init": maps.get("init")}
    outputs[INPUTS] = Output({name: array for name, array in inputs.items() if array is not None})
    publish_missing(run, outputs)
    changes = {
        name: getattr(plan, name) for name in ("members", "reading", "labels", "shown", "compare")
    }
    unchanged = run.plan.model_copy(update=changes) == run.plan
    return run if unchanged else revise(run, changes)


def members_for(params: MapParams, manifest: Mapping[str, Any]) -> tuple[Member, ...]:
    return members_of(params, manifest["data"]["rows"], manifest["data"]["graph_neighbours"])


def revise(run: Run, changes: Mapping[str, Any]) -> Run:
    """The run at its next revision. Of requests that overlap, the first decides what that is."""
    revision = run.plan.revision + 1
    plan = run.plan.model_copy(update={"request": "", **changes, "revision": revision})
    plans_in(run.folder).write_once(f"{revision}.json", plan)
    return run.at(revision)


def annotations(
    labels: Columns, shown: Columns, compare: NDArray[Any] | None
) -> tuple[dict[str, Any], dict[str, Output]]:
    """For each that is given: the name that a plan knows it by, and the output to publish.

    The names follow from the contents, so the same labels are recognised when they come again.
    """
    names, outputs = {}, {}
    compared = {} if compare is None else {"compare": compare}
    for role, columns in {"labels": labels, "shown": shown, "compare": compared}.items():
        if columns:
            contents = repr([(name, _digest(array)) for name, array in columns.items()])
            names[role] = f"{role}-{hashlib.sha256(contents.encode()).hexdigest()[:16]}"
            arrays = dict(zip(column_keys(role, len(columns)), columns.values(), strict=True))
            outputs[names[role]] = Output(arrays, {"names": list(columns)})
    return names, outputs


def stored_columns(run: Run, role: Literal["labels", "shown"]) -> Columns:
    if not (name := getattr(run.plan, role)):
        return {}
    output = run.output(name)
    return columns_in(output.arrays, output.facts.get("names"), role)


def stored_feature_names(run: Run) -> tuple[str, ...]:
    return (
        tuple(run.array(INPUTS, "feature_names"))
        if "feature_names" in run.marker(INPUTS)["arrays"]
        else ()
    )


def publish_missing(run: Run, outputs: Mapping[str, Output]) -> None:
    for name in outputs.keys() - run.done():
        run.publish(name, outputs[name])


def check_release(manifest: Mapping[str, Any]) -> None:
    """Maps from two releases' arithmetic could be made again by neither."""
    if (first := manifest["versions"]["tsnemble"]) != RELEASE:
        raise StoreError(
            f"This run was begun by tsnemble {first}, and {RELEASE} cannot go on with it. What "
            f"it finished can still be read. To go on, use tsnemble {first}, or start a new run."
        )


def _manifest(params: MapParams, rows: Rows, maps: SuppliedMaps) -> dict[str, Any]:
    entries = rows.fewest_entries if params.metric == "precomputed" else None
    versions = {"python": platform.python_version(), "tsnemble": RELEASE}
    return {
        "format_version": FORMAT_VERSION,
        "kind": params.kind,
        "params": params.model_dump(),
        "data": {
            "name": rows.name,
            "rows": rows.shape[0],
            "features": rows.shape[1],
            "digest": rows.digest,
            "duplicate_rows": rows.duplicate_rows,
            "graph_neighbours": entries and entries - 1,  # one entry may be the row itself
        },
        "init": _digest(maps["init"]) if "init" in maps else None,
        "versions": versions | {name: version(name) for name in _LIBRARIES},
    }


def _difference(held: dict[str, Any], wanted: dict[str, Any], asked: MapParams) -> str:
    """What makes two manifests those of different runs, in words."""
    if held["kind"] != wanted["kind"]:
        return f"it is an {held['kind']}"
    if held["data"]["digest"] != wanted["data"]["digest"]:
        return "it was made from other data"
    if held["init"] != wanted["init"]:
        return "it was made from another start"
    ignored = {"n_repeats", "random_state"} if asked.random_state is None else {"n_repeats"}
    return ", ".join(
        f"its {name} is {held['params'].get(name)}, not {value}"
        for name, value in wanted["params"].items()
        if name not in ignored and held["params"].get(name) != value
    )


def _size(held: Run | None, size: int, extend: bool) -> str:
    if held is None or size == held.plan.size or (extend and size > held.plan.size):
        return ""
    advice = "; --extend would add to them" if size > held.plan.size else ""
    return f"its n_repeats is {held.plan.size}, not {size}{advice}"


def _discard(folder: Folder) -> None:
    """Remove what a run's tasks wrote, each marker before its arrays, and then its plans."""
    keys = folder.listing()
    for marker in (folder / "done").listing():
        (folder / "done").remove(marker)
        prefix = marker.removesuffix("json")
        for place in {key.partition("/")[0] for key in keys if key.startswith(prefix)}:
            (folder / place).remove_all()
    (folder / "plans").remove_all()


def _digest(array: NDArray[Any]) -> str:
    sha = hashlib.sha256(f"{array.shape}{array.dtype}".encode())
    sha.update(repr(array.tolist()).encode() if array.dtype == object else np.ravel(array).data)
    return sha.hexdigest()
