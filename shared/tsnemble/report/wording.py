"""Small pieces of English."""

from typing import Any

from tsnemble.dataset import as_text


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% unless it is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def shortened(name: Any, most: int) -> str:
    """Cut in the middle, since long names that start alike differ at the end."""
    text = " ".join(as_text(name).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
