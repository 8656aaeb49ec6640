"""The shape of the distance matrix, and how its rows are shared among tasks."""

from dataclasses import dataclass

from tsnemble.params import EnsembleParams, MapParams

N_LANDMARKS = 256
_TILE_VALUES = 2**22
_MOST_TASKS = 32


@dataclass(frozen=True)
class Tiling:
    """Every row against every row."""

    n_rows: int

    @classmethod
    def of(cls, params: MapParams, n_rows: int) -> "Tiling | None":
        """A single map has no such matrix, nor has a landmark consensus."""
        full = isinstance(params, EnsembleParams) and params.consensus == "full"
        return cls(n_rows) if full else None

    @property
    def tile_rows(self) -> int:
        return min(self.n_rows, max(1, _TILE_VALUES // self.n_rows))

    @property
    def tiles(self) -> list[tuple[int, int]]:
        starts = range(0, self.n_rows, self.tile_rows)
        return [(start, min(start + self.tile_rows, self.n_rows)) for start in starts]

    @property
    def n_tasks(self) -> int:
        """Task t writes every `n_tasks`-th tile, from tile t on."""
        return min(len(self.tiles), _MOST_TASKS)
