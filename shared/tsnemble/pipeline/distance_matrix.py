"""The repeats' median distances: one stored array, whose tiles several tasks write."""

from functools import cached_property
from typing import Any

import numpy as np

from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.consensus.mds import Tiles
from tsnemble.pipeline.limits import TILE_CACHE_BYTES
from tsnemble.pipeline.tasks import task_name
from tsnemble.pipeline.tiling import Tiling
from tsnemble.store.run import Run


class DistanceMatrix:
    """A tile is a whole chunk, and follows from the published repeats alone. So an overlapping
    attempt can only replace a chunk with an equal one."""

    def __init__(self, run: Run, cache: dict[tuple[str, int], Floats]) -> None:
        self.tiling = Tiling(run.shape[0])
        self._folder, self._name = run.folder, task_name("median", run.plan.size)
        self._cache = cache

    @property
    def tiles(self) -> Tiles:
        return Tiles(self.tiling.tiles, self._read)

    def write(self, start: int, tile: Floats) -> None:
        # In a temporary folder nobody else will look for what this process keeps in memory.
        if not (self._keep(start, tile) and self._folder.temporary):
            self._array[start : start + len(tile)] = tile

    def release(self) -> None:
        """Free the memory, once no more passes will come."""
        self._cache.clear()

    @cached_property
    def _array(self) -> Any:
        shape, chunk_rows = (self.tiling.n_rows,) * 2, self.tiling.tile_rows
        return self._folder.declare_array(self._name, shape, np.dtype(np.float32), chunk_rows)

    def _read(self, start: int, stop: int) -> Floats:
        if (tile := self._cache.get((self._name, start))) is None:
            writer = task_name(self._name, start // self.tiling.tile_rows % self.tiling.n_tasks)
            tile = self._folder.read_array(self._name, slice(start, stop), writer)
            self._keep(start, tile)
        return tile

    def _keep(self, start: int, tile: Floats) -> bool:
        """Each pass reads the tiles in order, so keeping the first ones is as good as any cache."""
        if fits := (start + len(tile)) * tile[0].nbytes <= TILE_CACHE_BYTES:
            self._cache[self._name, start] = tile
        return bool(fits)
