"""What a run consists of: the maps that it makes, and what is to be judged on them."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from tsnemble.params import Init, MapParams

RELABELLED = "Other labels were then given, and the verdicts are on those."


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
    compare: str | None = None  # the same for the user's own map
    reading: tuple[str, ...] = ()  # what was read from the user's files, in sentences
    request: str = ""  # tells a request that is sent again from a new one

    @property
    def size(self) -> int:
        return len(self.members)


def members_of(params: MapParams, n_rows: int) -> tuple[Member, ...]:
    """A repeat follows from the run's seed and its own number alone, whatever their count."""
    alone = Member.alone(params, n_rows)
    if params.n_maps == 1:
        return (alone,)
    sequences = np.random.SeedSequence(params.random_state).spawn(params.n_maps)
    seeds = (int(sequence.generate_state(1)[0]) for sequence in sequences)
    return tuple(alone.model_copy(update={"seed": seed, "init": "random"}) for seed in seeds)
