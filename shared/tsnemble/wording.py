"""Counts and users' own text, as they appear in a message."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Cut short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Sequence[str], most: int = 6) -> str:
    """As in "A, B and C", or in "A, B and 12 others"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    comma = "; " if any(", " in item for item in items) else ", "
    return " and ".join([comma.join(items[:-1]), items[-1]] if len(items) > 1 else items)


def quoted_list(names: Sequence[str]) -> str:
    return listed(list(map(quoted, names)), 12) or "none"
