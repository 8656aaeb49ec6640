"""What judging concluded. It is stored, so that an upgrade never changes a published verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.judging.agreement import Agreement
from tsnemble.judging.criteria import RELATIONS
from tsnemble.store.run import Output


@dataclass(frozen=True, eq=False)
class Tables:
    """What is known of one set of groups. Release 0.1.0 had only `groups`."""

    groups: pd.DataFrame
    pairs: pd.DataFrame | None = None
    markers: pd.DataFrame | None = None  # None without the data

    @classmethod
    def empty(cls) -> "Tables":
        columns = ["rows", "one_piece", "apart", "distinct", "verdict", "sentence"]
        groups = pd.DataFrame(columns=columns).rename_axis("label")
        return cls(groups, pair_table(groups.index, np.empty((0, 5))))


@dataclass(frozen=True, eq=False)
class Judgement:
    criteria: int  # their version
    tables: Tables
    of_clusters: bool  # the tables are on the found clusters, and not on labels
    agreement: Agreement | None

    @classmethod
    def read(cls, output: Output) -> "Judgement":
        facts, pairs = output.facts, output.arrays.get("pairs")
        groups = _read_frame(facts).set_index("label")
        tables = Tables(
            groups,
            None if pairs is None else pair_table(groups.index, pairs),
            _read_frame(facts["markers"]) if facts.get("markers") else None,
        )
        agreement = facts["agreement"] and Agreement.from_facts(facts["agreement"])
        return cls(facts["criteria"], tables, facts.get("of_clusters", False), agreement)

    def as_output(self) -> Output:
        """The pairs go in an array, since 1,000 groups may have half a million."""
        groups, pairs, markers = self.tables.groups, self.tables.pairs, self.tables.markers
        assert pairs is not None
        codes = [groups.index.get_indexer(pairs[end]) for end in "ab"]
        codes.append(pd.Index(RELATIONS).get_indexer(pairs["relation"]))
        facts = {
            "criteria": self.criteria,
            **_frame_facts(groups.reset_index()),
            "markers": None if markers is None else _frame_facts(markers),
            "of_clusters": self.of_clusters,
            "agreement": self.agreement and self.agreement.as_facts(),
        }
        return Output({"pairs": np.column_stack([*codes, pairs[["p_value", "support"]]])}, facts)


def pair_table(labels: pd.Index, numbers: NDArray[np.float64]) -> pd.DataFrame:
    """From rows of two groups' codes, an index into `RELATIONS`, the p-value and the support."""
    a, b, relation = numbers[:, :3].T.astype(np.int64)
    columns = {"a": labels[a], "b": labels[b], "relation": np.array(RELATIONS, object)[relation]}
    return pd.DataFrame(columns | {"p_value": numbers[:, 3], "support": numbers[:, 4]})


def _frame_facts(table: pd.DataFrame) -> dict[str, Any]:
    return {"columns": table.to_dict("list"), "types": table.dtypes.astype(str).to_dict()}


def _read_frame(facts: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(facts["columns"]).astype(facts["types"])
