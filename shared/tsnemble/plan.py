"""What a run consists of: the maps that it makes, and what is to be judged on them.

A repeat's seed, rows and perplexity follow from the run's seed and the repeat's own number. So ten
repeats extended to twenty are those of a fresh twenty.
"""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from tsnemble.params import Init, MapParams, linked_neighbours, scored_neighbours

RELABELLED = "Other labels were then given, and the verdicts are on those."

# In each round of four repeats every row is left out once. Smaller subsets would be quicker, but
# would often leave a rare type with too few rows to form an island.
FOLDS = 4
PERPLEXITY_SPAN = 4
_LEAST_PERPLEXITY = 2.0  # unless a lower one is asked for
_LEAST_NEIGHBOURS = 24  # to leave rows out: with fewer, a row might lose all of its own


class Member(BaseModel):
    """One t-SNE map of a run."""

    model_config = ConfigDict(frozen=True)

    seed: int
    perplexity: float
    rows: int  # how many it is optimised on
    init: Init

    @classmethod
    def alone(cls, params: MapParams, n_rows: int) -> Self:
        """The one map that resolved `params` describe."""
        return cls(
            seed=params.random_state, perplexity=params.perplexity, rows=n_rows, init=params.init
        )


class Plan(BaseModel):
    """One revision of a run. Adding repeats or changing the labels makes the next one."""

    model_config = ConfigDict(frozen=True)

    revision: int = 1
    members: tuple[Member, ...]  # a single map has one
    labels: str | None = None  # the stored output that holds them
    shown: str | None = None  # the same for the columns that are carried along
    compare: str | None = None  # and for the user's own map
    reading: tuple[str, ...] = ()  # what was read from the user's files, in sentences
    request: str = ""  # tells a request that is sent again from a new one

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def perplexities(self) -> NDArray[np.float64]:
        return np.array([member.perplexity for member in self.members])


def members_of(params: MapParams, n_rows: int, graph_neighbours: int | None) -> tuple[Member, ...]:
    """`graph_neighbours` is how many every row has, if the input is a precomputed graph."""
    alone = Member.alone(params, n_rows)
    if params.n_maps == 1:
        return (alone,)
    available = min(searched_neighbours(params, n_rows), graph_neighbours or n_rows)
    subsets = params.varies and available >= _LEAST_NEIGHBOURS
    low = high = alone.perplexity
    if params.varies:
        in_sample = available - subsets * (1 + available // FOLDS)
        low, high = _perplexity_range(alone.perplexity, in_sample)
    return tuple(
        Member(
            seed=int(sequence.generate_state(1)[0]),
            perplexity=low * (high / low) ** _spread(index),
            rows=n_rows - subsets * len(range(index % FOLDS, n_rows, FOLDS)),
            init="random",
        )
        for index, sequence in enumerate(
            np.random.SeedSequence(params.random_state).spawn(params.n_maps)
        )
    )


def sampled_rows(params: MapParams, index: int, member: Member, n_rows: int) -> NDArray[np.bool_]:
    """Whether each row is among those that repeat `index` is optimised on."""
    sampled = np.ones(n_rows, bool)
    if member.rows < n_rows:
        round, fold = divmod(index, FOLDS)
        sequence = np.random.SeedSequence(params.random_state, spawn_key=(round, FOLDS))
        sampled[np.random.default_rng(sequence).permutation(n_rows)[fold::FOLDS]] = False
    return sampled


def counted_rows(sampled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where the measures count each row: where it was optimised, if that is two repeats or more."""
    return np.asarray(sampled | (sampled.sum(axis=0) < 2))


def searched_neighbours(params: MapParams, n_rows: int) -> int:
    """One search serves every map. A varied repeat takes those neighbours that are in its rows."""
    assert params.perplexity, "the parameters are resolved"
    highest = params.perplexity * (math.sqrt(PERPLEXITY_SPAN) if params.varies else 1)
    return max(linked_neighbours(n_rows, highest), scored_neighbours(n_rows))


def _perplexity_range(given: float, neighbours: int) -> tuple[float, float]:
    """From half of `given` to twice it, moved so that a row has `neighbours` enough for the top."""
    low = max(given / math.sqrt(PERPLEXITY_SPAN), min(given, _LEAST_PERPLEXITY))
    high = min(PERPLEXITY_SPAN * low, max(neighbours / 2, min(given, neighbours)))
    return min(low, max(high / PERPLEXITY_SPAN, _LEAST_PERPLEXITY)), high


def _spread(index: int) -> float:
    """0, 1, ½, ¼, ¾, ⅛, …: both ends, and then van der Corput's sequence, which fills evenly."""
    if index < 2:
        return index
    bits = f"{index - 1:b}"
    return int(bits[::-1], 2) / (1 << len(bits))
