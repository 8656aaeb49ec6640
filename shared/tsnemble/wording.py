"""Counts and users' own text, as they appear in a message or a report."""

import re
from collections.abc import Sequence

# The reading says this, and the methods text repeats the sentence that does.
COMPENSATED = "compensated with the file's spillover matrix"
# With those that reverse the direction of the text, and the halves of a broken character.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% unless it is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def p_value(p: float) -> str:
    """Far out in its tail, no test is as exact as its figures."""
    return "< 0.001" if p < 0.001 else f"{p:.2g}"


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names that start alike differ at the end."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def escaped(text: str) -> str:
    """With control characters spelled out, since they would be invisible or act on a terminal."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
