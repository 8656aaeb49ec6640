"""How the rows are shared among the tasks of a stage. Only their number decides it."""

from itertools import pairwise

_LEAST_ROWS, _MOST_ROWS = 16_384, 250_000
_USUAL_COUNT = 8


def shares_of(n_rows: int) -> list[slice]:
    """One for a small run. A large run has enough for its workers, and none too large to hold."""
    count = max(1, min(_USUAL_COUNT, n_rows // _LEAST_ROWS), -(-n_rows // _MOST_ROWS))
    cuts = (index * n_rows // count for index in range(count + 1))
    return [slice(start, stop) for start, stop in pairwise(cuts)]
