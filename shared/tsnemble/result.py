"""A finished run, read from its store. The same type comes from every interface."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.csv_export import with_columns
from tsnemble.distances import Distances
from tsnemble.errors import InputError, StoreError
from tsnemble.judging.judgement import Judgement
from tsnemble.pipeline.opening import open_run, stored_columns, stored_feature_names
from tsnemble.pipeline.tasks import last_task, repeat_name, task_name
from tsnemble.report.result_data import (
    Map,
    ResultData,
    carried_columns,
    cluster_columns,
    concluded,
    labelled_by,
)
from tsnemble.store.folder import Folder
from tsnemble.store.location import store_in
from tsnemble.store.run import INPUTS, UNFINISHED, Run
from tsnemble.wording import quoted, quoted_list

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tsnemble.report.paints import Palette


class Result(ResultData):
    """The maps of one run and what is known of them. Rows are in the input's order.

    Attributes:
        maps: name → (N, d) array, each turned onto the first. A map that you gave is `compare`.
        repeats: (R, N, d). A single map counts as its own one repeat.
        sampled: (R, N), the rows that each repeat was optimised on. The others were then placed.
        repeat_settings: for each repeat, its `seed`, `perplexity` and number of `rows`.
        scales: the factor on each repeat's distances.
        scores: for each map and repeat, its `cost` at its best scale, `recall`, `layout` (the
            rank correlation of its distances with the data's) and `alpha`.
        history: for each optimised map and repeat, `iteration`, `cost` and `alpha` at each epoch.
        ids, labels: as given. Without ids, the rows are numbered from 0.
        label_columns, shown: by name, every column of labels, and those that were carried along.
        features: by name, the values of marker genes or channels. `open_result` has none.
        neighbours: (N, k), each row's nearest in the data, which is what `judge` needs of it.
        manifest: parameters, seeds, versions, the data's digest, and `notes` on reading the map.
        faithfulness: per row, the share of its neighbours in the data that the main map keeps.
        stability: per row, the share of its map neighbours that two repeats have in common.
            A single map has none, nor `wander`, `turns` or `agreement`. Stable is not real.
        wander: per row, how far its place varies among the repeats, in radii of the map.
        turns: (R, d, d); `turns[r]` lays the centred `repeats[r]` on the main map.
        agreement: how well the repeats agree, which is an outlier, and whether they are enough.
        groups: a verdict and a sentence for each label. Empty without labels, or if continuous.
        pairs: for each two groups that are neighbours, their `relation`, `p_value` and `support`.
        markers: each group's top features by effect size, or None if the data was not at hand.
        clusters: per row, the cluster found in the data: 0 is the largest, and −1 is none.
        cluster_levels: (L, N), `clusters` and then ever coarser groupings of them.
        between: per row, from 0 to 1, how far it lies between two clusters, as a doublet does.
        cluster_tables: if no label names a group, the clusters' `groups`, `pairs` and `markers`.

    A result of release 0.1.0 has None for these last six, until it is judged again.
    """

    @classmethod
    def read(cls, run: Run) -> "Result":
        """Read a run whole, at its latest finished revision."""
        done = run.done()
        finished = [r for r in run.revisions() if r <= run.plan.revision and last_task(r) in done]
        if not finished:
            raise StoreError(UNFINISHED)
        run = run.at(finished[-1])
        plan = run.plan
        summary = run.output(task_name("summary", plan.size))
        maps, facts = dict(summary.arrays), dict(summary.facts["maps"])
        if plan.compare:
            compared = run.output(task_name("comparison", plan.size, plan.compare))
            maps["compare"], facts["compare"] = compared.arrays["map"], compared.facts
        table = pd.DataFrame.from_dict(facts, orient="index").rename_axis("map")
        table = table.loc[list(dict.fromkeys([*maps, *facts]))]
        repeats = list(run.folder.each(run.output, map(repeat_name, range(plan.size))))
        settings = pd.DataFrame(map(vars, plan.members)).rename_axis("repeat")
        judgement = Judgement.read(run.output(last_task(plan.revision)))
        searched, names = run.output("neighbours"), stored_feature_names(run)
        per_row: dict[str, Any] = dict(run.output(task_name("measures", plan.size)).arrays)
        if "clusters" in done:  # release 0.1.0 found none
            per_row |= run.output("clusters").arrays
        return cls(
            maps=maps,
            repeats=np.stack([repeat.arrays["map"] for repeat in repeats]),
            sampled=np.stack([repeat.arrays["sampled"] for repeat in repeats]),
            repeat_settings=settings[["seed", "perplexity", "rows"]],
            scales=np.array(summary.facts.get("scales", [1.0])),
            scores=table.reindex(columns=["cost", "recall", "layout", "alpha"]).astype(float),
            history={
                name: pd.DataFrame(rows, columns=["iteration", "cost", "alpha"]).astype(
                    {"iteration": int}
                )
                for name, rows in table["history"].dropna().items()
            },
            ids=ids_of(run),
            label_columns=stored_columns(run, "labels"),
            shown=stored_columns(run, "shown"),
            feature_names=names,
            neighbours=searched.arrays.get("nearest"),
            manifest=run.manifest
            | {
                "params": run.params.model_dump(),
                "data": run.manifest["data"] | _of_the_data(plan.reading, searched.facts, names),
                "seeds": [member.seed for member in plan.members],
                "notes": summary.facts["notes"],
                "layout_weight": summary.facts["layout_weight"],
                "criteria": judgement.criteria,
            },
            **concluded(judgement, of_labels=not judgement.of_clusters),
            **per_row,
        )

    def judge(self, labels: Any, n_jobs: int | None = None, *, data: Any = None) -> "Result":
        """A result with the same maps, and verdicts on these labels.

        Args:
            labels: one for each row, or a frame of several columns; a pandas index is matched to
                `ids`. A missing label puts its row in no group. So does −1 in `clusters` or in
                a level of `cluster_levels`.
            n_jobs: the most threads to use; by default every core.
            data: the rows that were mapped. Only `markers` needs them, and is None without.
        """
        from tsnemble.rejudging import judged  # numba is slow to load

        return judged(self, labels, data, n_jobs)

    def labelled_by(self, column: str) -> "Result":
        """The result with this one of its `label_columns`, and the verdicts that it was given."""
        if column not in self.label_columns:
            names = quoted_list(list(self.label_columns))
            raise InputError(f"There are no labels called {quoted(column)}; there are {names}.")
        return labelled_by(self, column)

    def place(self, new: Any, data: Any, n_jobs: int | None = None) -> pd.DataFrame:
        """New rows on the main map, as `placed.csv` has them: `id`, the axes and `novelty`.

        Args:
            new: the rows to place. Named columns are matched by name.
            data: the rows that were mapped, which the result does not hold.
            n_jobs: the most threads to use; by default every core.
        """
        from tsnemble.placing import placed  # numba is slow to load

        return placed(self, new, data, n_jobs)

    def with_markers(
        self, features: Any, names: Sequence[str] = (), n_jobs: int | None = None
    ) -> "Result":
        """A result whose markers are among other features, such as the genes behind components.

        Args:
            features: a matrix or a data frame, with the result's rows in their order.
            names: of its columns; by default a data frame's own.
            n_jobs: the most threads to use; by default every core.
        """
        from tsnemble.rejudging import with_markers

        return with_markers(self, features, names, n_jobs)

    @property
    def embedding(self) -> Map:
        """The main map: the consensus, or the single map."""
        return next(iter(self.maps.values()))

    @property
    def distances(self) -> Distances:
        statistic = self.manifest["params"].get("statistic", "median")
        return Distances(self.repeats, self.scales, statistic)

    def to_frame(self, name: str | None = None) -> pd.DataFrame:
        """A map as `embedding.csv` has it: `id`, its axes, `stability`, `label`, and the rest."""
        y = self.maps[name] if name else self.embedding
        columns = {
            "id": self.ids,
            **dict(zip_longest("xyz", y.T)),
            "stability": self.stability,
            "label": self.labels,
            "faithfulness": self.faithfulness if y is self.embedding else None,
            "wander": self.wander,
            **cluster_columns(self),
            "between": self.between,
        }
        return with_columns(columns, carried_columns(self))

    def findings(self) -> list[str]:
        """What the report opens with, in plain words."""
        from tsnemble.report.findings import findings

        return [f"{finding.headline} {finding.detail}" for finding in findings(self)]

    def plot(
        self,
        what: str = "map",
        color: Any = None,
        *,
        ax: "Axes | None" = None,
        palette: "Palette" = None,
        size: float | None = None,
    ) -> "Figure":
        """A matplotlib figure, whose `savefig` writes a PDF or an SVG with editable text.

        Args:
            what: `map` (the main one), `maps` (side by side), `repeats`, `history` (cost and α),
                or a name in `maps`.
            color: `label`, `cluster`, `stability` or another column of `to_frame()`, a name in
                `features`, or one value for each row; a pandas index is matched to `ids`. By
                default, the labels, or else the clusters.
            ax: the axes to draw one map on, with its key beside them.
            palette: a colour map or its name, a list of colours, or a colour for each label.
            size: the area of a point, as in `scatter`.
        """
        from tsnemble.report.figures import plot  # matplotlib is slow to load

        return plot(self, what, color, ax, palette, size)

    def report_html(self) -> str:
        """The report: one page that needs no network."""
        from tsnemble.report.web.page import report_html

        return report_html(self)

    def _repr_html_(self) -> str:
        from tsnemble.report.web.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        size, rows, dims = self.repeats.shape
        kind = f"ensemble of {size} repeats" if size > 1 else "single map"
        return f"<tsnemble.Result: {kind}, {rows:,} rows in {dims}-D>"


def ids_of(run: Run) -> NDArray[Any]:
    """Without ids, the rows are numbered from 0."""
    named = "ids" in run.marker(INPUTS)["arrays"]
    return np.asarray(run.array(INPUTS, "ids")) if named else np.arange(run.shape[0])


def _of_the_data(
    reading: Sequence[str], facts: Mapping[str, Any], names: Sequence[str]
) -> dict[str, Any]:
    """The manifest's account of it. `facts` are the search's, which 0.1.0 did not keep."""
    done = facts.get("preprocessing", "")
    dominant = [
        quoted(names[i]) if names else f"column {i} (counting from 0)"
        for i in facts.get("dominant", ())
    ]
    return {
        "reading": [*reading, *filter(None, [done])],
        "preprocessing": done,
        "dominant": dominant,
    }


def open_result(path: str | Path) -> Result:
    """Read the folder that the command line wrote, or the `result.zarr` in it."""
    if "://" in str(path):
        return Result.read(open_run(Folder.at(path)))
    store = store_in(path)
    return Result.read(open_run(Folder.at(store if store.exists() else path)))
