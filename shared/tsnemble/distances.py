"""The combined distances of a result's repeats."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Map: TypeAlias = NDArray[np.float32]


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
