"""What judging concluded. It is stored, so that an upgrade never changes a published verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tsnemble.judging.agreement import Agreement


@dataclass(frozen=True, eq=False)
class Judgement:
    criteria: int  # their version
    groups: pd.DataFrame
    agreement: Agreement | None

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> "Judgement":
        groups = pd.DataFrame(facts["groups"]).astype(facts["types"]).set_index("label")
        agreement = facts["agreement"] and Agreement.from_facts(facts["agreement"])
        return cls(facts["criteria"], groups, agreement)

    def as_facts(self) -> dict[str, Any]:
        table = self.groups.reset_index()
        return {
            "criteria": self.criteria,
            "groups": table.to_dict("list"),
            "types": table.dtypes.astype(str).to_dict(),
            "agreement": self.agreement and self.agreement.as_facts(),
        }
