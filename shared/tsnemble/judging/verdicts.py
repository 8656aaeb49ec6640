"""From the evidence on each group to its verdict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.judging import criteria
from tsnemble.judging.evidence import Evidence


def verdicts(evidence: Evidence, repeats: slice | NDArray[Any] = slice(None)) -> NDArray[np.str_]:
    """A key of `criteria.VERDICTS` for each group, going by these of the repeats."""
    sizes, data = evidence.sizes, evidence.data
    on_maps = evidence.on_maps("apart")[repeats].mean(axis=0)
    broken = evidence.on_maps("one_piece")[repeats].mean(axis=0) <= 0.5
    parted = evidence.parted[repeats].mean(axis=0) >= 0.5
    unrelated = evidence.unrelated[repeats].mean(axis=0) >= 0.5
    whole = ~parted & np.array([len(held) < 2 for held in evidence.held_clusters])
    chance, alone = evidence.by_chance, (sizes >= criteria.LEAST_ROWS).sum() < 2
    mixed = evidence.own_share < chance + criteria.MIXED_BELOW * (1 - chance)
    first_that_holds = {
        "too small": sizes < criteria.LEAST_ROWS,
        "mixed": mixed & ~data.distinct & (on_maps <= 0.5) & (len(sizes) > 1),
        "split": unrelated | (parted & ~data.distinct),
        "only group": np.full(len(sizes), alone),
        "torn": broken & whole & data.distinct,
        "apart": data.apart & (on_maps >= criteria.RELIABLY),
        "understated": data.apart,
        "distinct": data.distinct,
        "overstated": on_maps > 0.5,
    }
    found = np.select(list(first_that_holds.values()), list(first_that_holds), "touching")
    clear = np.isin(found, ["mixed", "only group"]) | data.distinct
    return np.where(clear | (sizes >= criteria.FEW_ROWS), found, "too small")
