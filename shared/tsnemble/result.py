"""A finished run, read from its store. The same type comes from every interface."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import StoreError
from tsnemble.grouping import Grouping
from tsnemble.pipeline.tasks import repeat_names, task_name
from tsnemble.report.agreement import Agreement
from tsnemble.report.result_data import Map, ResultData
from tsnemble.report.verdicts import group_table, unsettled_groups
from tsnemble.store.folder import Folder
from tsnemble.store.run import INPUTS, Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STORE_NAME = "result.zarr"


@dataclass(frozen=True, eq=False)
class Distances:
    """The N × N matrix of the repeats' median (or mean) distances, computed as it is indexed.

    Computing a row from the repeats is about as quick as reading it, and works at any N.
    """

    repeats: Map
    scales: NDArray[np.float64]
    statistic: str

    ndim = 2
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self)

    def __len__(self) -> int:
        return int(self.repeats.shape[1])

    def __getitem__(self, key: Any) -> Any:
        from tsnemble.numerics.consensus.median import reduce_distances  # numba is slow to load

        keys = key if isinstance(key, tuple) else (key, slice(None))
        (rows, down), (columns, across) = map(self._points_at, keys)
        return reduce_distances(rows, columns, self.scales, self.statistic)[down, across]

    def _points_at(self, key: Any) -> tuple[Map, Any]:
        """The points that one axis's index names, and the same index among those alone."""
        if key is ... or isinstance(key, slice):
            return self.repeats[:, key], slice(None)
        named, places = np.unique(np.arange(len(self))[key], return_inverse=True)
        return self.repeats[:, named], places

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"<{self.statistic} distances, {len(self):,} × {len(self):,}>"


class Result(ResultData):
    """The maps of one run and what is known of them. Rows are in the input's order.

    Attributes:
        maps: name → (N, d) array, each turned onto the first. A map that you gave is `compare`.
        repeats: (R, N, d), as optimised. A single map counts as its own one repeat.
        scales: the factor on each repeat's distances.
        scores: for each map and repeat, its `cost` at its best scale, `recall` and `alpha`.
        history: for each optimised map and repeat, `iteration`, `cost` and `alpha` at each epoch.
        ids, labels: as given. Without ids, the rows are numbered from 0.
        manifest: parameters, seeds, versions, the data's digest, and `notes` on reading the map.
        faithfulness: per row, the share of its neighbours in the data that the main map keeps.
        stability: per row, the share of its map neighbours that two repeats have in common.
            A single map has none, nor `wander`, `turns` or `agreement`. Stable is not real.
        wander: per row, how far its place varies among the repeats, in radii of the map.
        turns: (R, d, d); `turns[r]` lays the centred `repeats[r]` on the main map.
        agreement: how well the repeats agree, which is an outlier, and whether they are enough.
        groups: a verdict and a sentence for each label. Empty without labels, or if continuous.
    """

    @classmethod
    def read(cls, run: Run) -> "Result":
        """Read a run whole; of an extended ensemble, its largest finished size."""
        done = run.done()
        sizes = run.sizes() if run.manifest["kind"] == "ensemble" else [None]
        if not (finished := [size for size in sizes if task_name("summary", size) in done]):
            raise StoreError("This run is not finished: run the same command again to resume it.")
        size = finished[-1]
        summary, inputs = run.output(task_name("summary", size)), run.output(INPUTS).arrays
        facts, params = summary.facts, run.params(size)
        repeats = run.array_of_each(repeat_names(size or 0), "map")
        table = pd.DataFrame.from_dict(facts["maps"], orient="index").rename_axis("map")
        measures = run.output(task_name("measures", size))
        evidence = run.output(task_name("groups", size)).arrays
        grouping, per_row = Grouping.of(inputs.get("labels")), measures.arrays
        unsettled = unsettled_groups(grouping, evidence)
        return cls(
            maps=dict(summary.arrays),
            repeats=np.stack(repeats or [summary.arrays["embedding"]]),
            scales=np.array(facts.get("scales", [1.0])),
            scores=table[["cost", "recall", "alpha"]],
            history={
                name: pd.DataFrame(rows, columns=["iteration", "cost", "alpha"]).astype(
                    {"iteration": int}
                )
                for name, rows in table["history"].dropna().items()
            },
            ids=inputs.get("ids", np.arange(run.shape[0])),
            labels=inputs.get("labels"),
            manifest=run.manifest
            | {
                "params": params.model_dump(),
                "seeds": facts.get("seeds", [params.random_state]),
                "notes": facts["notes"],
            },
            faithfulness=per_row["faithfulness"],
            groups=group_table(grouping, evidence, per_row),
            stability=per_row.get("stability"),
            wander=per_row.get("wander"),
            turns=per_row.get("turns"),
            agreement=Agreement.of(measures.facts, unsettled) if size else None,
        )

    @property
    def embedding(self) -> Map:
        """The main map: the consensus, or the single map."""
        return next(iter(self.maps.values()))

    @property
    def distances(self) -> Distances:
        statistic = self.manifest["params"].get("statistic", "median")
        return Distances(self.repeats, self.scales, statistic)

    def to_frame(self, name: str | None = None) -> pd.DataFrame:
        """A map as `embedding.csv` has it: `id`, its axes, `stability`, `label`, other measures."""
        y = self.maps[name] if name else self.embedding
        columns = {
            "id": self.ids,
            **dict(zip("xyz", y.T, strict=False)),
            "stability": self.stability,
            "label": self.labels,
            "faithfulness": self.faithfulness if y is self.embedding else None,
            "wander": self.wander,
        }
        return pd.DataFrame({key: values for key, values in columns.items() if values is not None})

    def findings(self) -> list[str]:
        """What the report opens with, in plain words."""
        from tsnemble.report.findings import findings

        return [f"{finding.headline} {finding.detail}" for finding in findings(self)]

    def plot(self, what: str = "map", color: str | None = None) -> "Figure":
        """A matplotlib figure, to be saved with its `savefig`.

        Args:
            what: `map` (the main one), `maps` (side by side), `repeats`, `history` (cost and α),
                or a name in `maps`.
            color: `label`, `stability`, `faithfulness` or `wander`; by default the first there is.
        """
        from tsnemble.report.figures import plot  # matplotlib is slow to load

        return plot(self, what, color)

    def report_html(self) -> str:
        """The report: one page that needs no network."""
        from tsnemble.report.page import report_html

        return report_html(self)

    def _repr_html_(self) -> str:
        from tsnemble.report.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        size, rows, dims = self.repeats.shape
        kind = f"ensemble of {size} repeats" if size > 1 else "single map"
        return f"<tsnemble.Result: {kind}, {rows:,} rows in {dims}-D>"


def open_result(path: str | Path) -> Result:
    """Read the folder that the command line wrote, or the `result.zarr` in it."""
    folder = Folder.at(path)
    return Result.read(Run(folder if folder.read("run.json") else folder / STORE_NAME))
