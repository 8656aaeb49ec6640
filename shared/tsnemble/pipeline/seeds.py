"""Every random choice of a run follows from its seed."""

import numpy as np

from tsnemble.params import MapParams


def repeat_seed(params: MapParams, repeat: int) -> int:
    """With `init="random"`, this seed gives the same map as that repeat of the ensemble."""
    sequence = np.random.SeedSequence(params.random_state, spawn_key=(repeat,))
    return int(sequence.generate_state(1)[0])
