"""What judging concluded. It is stored, so that an upgrade never changes a published verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset.names import column_keys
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

    @classmethod
    def read(cls, facts: Mapping[str, Any], pairs: NDArray[np.float64] | None) -> "Tables":
        groups = _read_frame(facts).set_index("label")
        markers = _read_frame(facts["markers"]) if facts.get("markers") else None
        return cls(groups, None if pairs is None else pair_table(groups.index, pairs), markers)

    def as_facts(self) -> dict[str, Any]:
        markers = None if self.markers is None else _frame_facts(self.markers)
        return {**_frame_facts(self.groups.reset_index()), "markers": markers}

    def pair_array(self) -> NDArray[np.float64]:
        """The pairs go in an array, since 1,000 groups may have half a million."""
        assert self.pairs is not None
        codes = [self.groups.index.get_indexer(self.pairs[end]) for end in "ab"]
        codes.append(pd.Index(RELATIONS).get_indexer(self.pairs["relation"]))
        return np.column_stack([*codes, self.pairs[["p_value", "support"]]])


@dataclass(frozen=True, eq=False)
class Judgement:
    criteria: int  # their version
    tables: Tables
    of_clusters: bool  # the tables are on the found clusters, and not on labels
    agreement: Agreement | None
    further: dict[str, Tables] = field(default_factory=dict)  # on the other label columns

    @classmethod
    def read(cls, output: Output) -> "Judgement":
        facts, arrays = output.facts, output.arrays
        further = {
            own["column"]: Tables.read(own, arrays[f"pairs_{i}"])
            for i, own in enumerate(facts.get("further", ()), 1)
        }
        agreement = facts["agreement"] and Agreement.from_facts(facts["agreement"])
        tables = Tables.read(facts, arrays.get("pairs"))
        return cls(facts["criteria"], tables, facts.get("of_clusters", False), agreement, further)

    def as_output(self) -> Output:
        facts = {
            "criteria": self.criteria,
            **self.tables.as_facts(),
            "of_clusters": self.of_clusters,
            "agreement": self.agreement and self.agreement.as_facts(),
            "further": [{"column": name, **x.as_facts()} for name, x in self.further.items()],
        }
        pairs = [tables.pair_array() for tables in (self.tables, *self.further.values())]
        return Output(dict(zip(column_keys("pairs", len(pairs)), pairs, strict=True)), facts)


def pair_table(labels: pd.Index, numbers: NDArray[np.float64]) -> pd.DataFrame:
    """From rows of two groups' codes, an index into `RELATIONS`, the p-value and the support."""
    a, b, relation = numbers[:, :3].T.astype(np.int64)
    columns = {"a": labels[a], "b": labels[b], "relation": np.array(RELATIONS, object)[relation]}
    return pd.DataFrame(columns | {"p_value": numbers[:, 3], "support": numbers[:, 4]})


def _frame_facts(table: pd.DataFrame) -> dict[str, Any]:
    return {"columns": table.to_dict("list"), "types": table.dtypes.astype(str).to_dict()}


def _read_frame(facts: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(facts["columns"]).astype(facts["types"])
