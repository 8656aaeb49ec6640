"""A finished run, read from its store. The same type comes from every interface."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tsnemble.csv_export import with_columns
from tsnemble.distances import Distances
from tsnemble.docstrings import with_parameters
from tsnemble.errors import InputError
from tsnemble.pipeline.opening import open_run
from tsnemble.report.result_data import (
    Map,
    ResultData,
    carried_columns,
    cluster_columns,
    labelled_by,
)
from tsnemble.store.folder import Folder
from tsnemble.store.location import store_in
from tsnemble.store.run import Run
from tsnemble.stored_result import fields_of
from tsnemble.wording import quoted, quoted_list

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tsnemble.report.paints import Palette


class Result(ResultData):
    """The maps of one run, with their measures and verdicts. Rows are in the input's order.

    It comes from `EnsembleTSNE.result_`, `annotate`, `open_result` or `Job.result`. Shapes are for
    N rows, R repeats and d dimensions. docs/report.md explains every column of the tables. What a
    single map or a run of release 0.1.0 does not have is None.

    Attributes:
        groups: a table with a `verdict` and a `sentence` for each label. Empty without labels.
        pairs: a table of the `relation`, `p_value` and `support` of each two neighbouring groups.
        markers: a table of each group's top features by effect size, if the data was at hand.
        clusters: (N,), the cluster found for each row without labels. 0 is the largest, −1 none.
        cluster_levels: (levels, N), `clusters` and then up to three coarser groupings of them.
        cluster_tables: without labels, the clusters' own `groups`, `pairs` and `markers`.
        stability: (N,), the share of a row's map neighbours that two repeats have in common.
        faithfulness: (N,), the share of a row's neighbours in the data that the main map keeps.
        wander: (N,), how far a row's place varies among the repeats, in radii of the map.
        between: (N,), from 0 to 1, how far a row lies between two clusters, as a doublet does.
        agreement: how well the repeats agree, which are outliers, and whether there are enough.
        maps: (N, d) arrays by name, rotated to match: `consensus`, `best`, `best_refined`,
            `spectral`, `classical_mds` and `metric_mds`, or a single map's `embedding`. Your own
            map is `compare`.
        scores: a table of each map's and repeat's `cost` (KL divergence), `recall` (mean
            faithfulness), `layout` (rank correlation of its distances with the data's) and `alpha`.
        history: for each optimised map, a table of `cost` and `alpha` every 50 iterations.
        repeats: (R, N, d), the repeats' maps. A single map is its own one repeat.
        repeat_settings: a table of each repeat's `seed`, `perplexity` and number of `rows`.
        sampled: (R, N), true for the rows that a repeat was optimised on. The rest were placed.
        scales: (R,), the factor on each repeat's distances in `distances`.
        turns: (R, d, d). `turns[r]` lays the centred `repeats[r]` over the main map.
        neighbours: (N, k), each row's nearest rows in the data.
        ids: (N,), the rows' names. Without any, the rows are numbered from 0.
        labels: (N,), the first column of labels, which `groups` and `pairs` are about.
        labels_are_clusters: whether `labels` are the found clusters, as after `judge(clusters)`.
        label_columns: every column of labels, by name.
        further_tables: the tables on the other columns of labels. See `labelled_by`.
        shown: the columns and genes that `show` asked for, by name.
        features: the values of marker genes or channels, by name. A stored result has none.
        feature_names: the names of the data's columns, if it had any.
        manifest: the parameters, seeds, versions, the data's checksum, and `notes` on the run.

    Example:
        >>> import pandas as pd
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import EnsembleTSNE
        >>> iris = load_iris(as_frame=True)
        >>> labels = pd.DataFrame({"species": iris.target_names[iris.target], "day": [1, 2] * 75})
        >>> result = EnsembleTSNE(n_repeats=4, random_state=0).fit(iris.data, labels).result_
        >>> result.groups["distinct"].to_dict()
        {'setosa': True, 'versicolor': False, 'virginica': False}
    """

    @classmethod
    def read(cls, run: Run) -> "Result":
        """For the package's own use. `open_result` reads a folder."""
        return cls(**fields_of(run))

    @with_parameters()
    def judge(self, labels: Any, n_jobs: int | None = None, *, data: Any = None) -> "Result":
        """Test other labels against the same maps, which are not computed again.

        Args:
            labels: one for each row, or a frame of several columns. A pandas index is matched to
                `ids`. A missing label puts its row in no group, and so does −1 in `clusters`.
            {n_jobs}
            data: the rows that were mapped. Without them, `markers` is None.

        Returns:
            A new result, whose `groups`, `pairs` and `markers` are about these labels.

        Example:
            >>> result.judge(result.clusters).groups["rows"].tolist()
            [100, 50]
        """
        from tsnemble.rejudging import judged  # numba is slow to load

        return judged(self, labels, data, n_jobs)

    def labelled_by(self, column: str) -> "Result":
        """Switch to another of the label columns that were judged.

        Args:
            column: a name in `label_columns`.

        Returns:
            A new result, whose `labels`, `groups`, `pairs` and `markers` are that column's.

        Example:
            >>> result.labelled_by("day").groups["verdict"].tolist()
            ['mixed', 'mixed']
        """
        if column not in self.label_columns:
            names = quoted_list(list(self.label_columns))
            raise InputError(f"There are no labels called {quoted(column)}; there are {names}.")
        return labelled_by(self, column)

    @with_parameters()
    def place(self, new: Any, data: Any, n_jobs: int | None = None) -> pd.DataFrame:
        """Put new rows on the main map, which does not move.

        Args:
            new: the rows to place. Named columns are matched by name.
            data: the rows that were mapped, which a result does not keep.
            {n_jobs}

        Returns:
            The table of `placed.csv`. `EnsembleTSNE.novelty` explains its `novelty`.

        Example:
            >>> list(result.place(iris.data[:5] + 0.05, iris.data))
            ['id', 'x', 'y', 'novelty']
        """
        from tsnemble.placing import placed  # numba is slow to load

        return placed(self, new, data, n_jobs)

    @with_parameters()
    def with_markers(
        self, features: Any, names: Sequence[str] = (), n_jobs: int | None = None
    ) -> "Result":
        """Find markers among other features, such as the genes behind principal components.

        Args:
            features: a matrix or a frame, with the result's rows in their order.
            names: the names of its columns; by default a frame's own.
            {n_jobs}

        Returns:
            A new result, with these features in `markers`.

        Example:
            >>> markers = result.with_markers(iris.data.filter(like="sepal")).markers
            >>> markers.query("label == 'setosa'")["feature"].iloc[0]
            'sepal width (cm)'
        """
        from tsnemble.rejudging import with_markers

        return with_markers(self, features, names, n_jobs)

    @property
    def embedding(self) -> Map:
        """(N, d), the main map: the consensus, or the single map."""
        return next(iter(self.maps.values()))

    @property
    def distances(self) -> Distances:
        """(N, N), the repeats' median (or mean) distances. Only what you index is computed."""
        statistic = self.manifest["params"].get("statistic", "median")
        return Distances(self.repeats, self.scales, statistic)

    def to_frame(self, name: str | None = None) -> pd.DataFrame:
        """Gather a map and all that is known of each row in one table.

        Args:
            name: a name in `maps`; by default the main map.

        Returns:
            The table of `embedding.csv`: ids, coordinates, labels, clusters and measures.

        Example:
            >>> list(result.to_frame())[:5]
            ['id', 'x', 'y', 'stability', 'label']
        """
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
        """Summarise the result in plain words.

        Returns:
            The paragraphs that the report opens with.

        Example:
            >>> print(result.findings()[0])
            1 of 3 groups is distinct in the data, and it stands apart. ...
        """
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
        """Draw a map, or several side by side.

        Args:
            what: "map" (the main one), a name in `maps`, "maps", "repeats", or "history".
            color: a column of `to_frame()` such as "cluster" or "stability", a name in `features`,
                or one value for each row. By default, the labels or else the clusters.
            ax: the matplotlib axes to draw one map on.
            palette: a colour map or its name, a list of colours, or a dict from label to colour.
            size: the area of a point, as in matplotlib's `scatter`.

        Returns:
            A matplotlib figure. Saved as PDF or SVG, its text stays editable.

        Example:
            >>> result.plot(color="stability").savefig("stability.pdf")
        """
        from tsnemble.report.figures import plot  # matplotlib is slow to load

        return plot(self, what, color, ax, palette, size)

    def report_html(self) -> str:
        """Make the interactive report.

        Returns:
            One HTML page that needs no network.

        Example:
            >>> with open("report.html", "w", encoding="utf-8") as page:
            ...     print(result.report_html(), file=page)
        """
        from tsnemble.report.web.page import report_html

        return report_html(self)

    def _repr_html_(self) -> str:
        from tsnemble.report.web.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        size, rows, dims = self.repeats.shape
        kind = f"ensemble of {size} repeats" if size > 1 else "single map"
        return f"<tsnemble.Result: {kind}, {rows:,} rows in {dims}-D>"


def open_result(path: str | Path) -> Result:
    """Read a finished run.

    Args:
        path: the folder that the command line, `store=` or `Job.download` wrote, or the
            `result.zarr` in it.

    Returns:
        Its `Result`.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import EnsembleTSNE, open_result
        >>> model = EnsembleTSNE(n_repeats=2, store="run1").fit(load_iris().data)
        >>> open_result("run1")
        <tsnemble.Result: ensemble of 2 repeats, 150 rows in 2-D>
    """
    if "://" in str(path):
        return Result.read(open_run(Folder.at(path)))
    store = store_in(path)
    return Result.read(open_run(Folder.at(store if store.exists() else path)))
