"""The columns, arrays or sheets that an option means."""

import re
from collections.abc import Sequence

from tsnemble.errors import InputError
from tsnemble.wording import quoted_list


def find(wanted: str, names: Sequence[str], what: str = "column") -> int:
    """Find a name as typed, or else in any letter case, or else as a position from 1."""
    if len(found := _called(wanted := wanted.strip(), names) or _numbered(wanted, names)) > 1:
        raise InputError(f"More than one {what} is called {wanted!r}; give its position.")
    if not found:
        raise absent(wanted, names, what)
    return found[0]


def matching(patterns: str | None, names: Sequence[str], aliases: Sequence[str] = ()) -> set[int]:
    """The columns that a list of patterns between commas means. Each must mean some."""
    found: set[int] = set()
    for pattern in split(patterns, names):
        if not (meant := meant_by(pattern, names, aliases) or _numbered(pattern, names)):
            raise absent(pattern, names)
        found.update(meant)
    return found


def split(patterns: str | None, names: Sequence[str]) -> list[str]:
    """A single name may have commas of its own."""
    parts = [patterns] if patterns in names else (patterns or "").split(",")
    return [part.strip() for part in parts if part and part.strip()]


def meant_by(pattern: str, names: Sequence[str], aliases: Sequence[str] = ()) -> list[int]:
    """The places of the names, or else the aliases, that fit. * stands for any letters."""
    first, *parts = map(re.escape, pattern.split("*"))
    if not parts:
        return _called(pattern, names) or _called(pattern, aliases)
    # Atomic groups, so that no pattern can make the match take long.
    middle = "".join(f"(?>.*?{part})" for part in parts[:-1])
    fits = re.compile(f"{first}{middle}.*{parts[-1]}", re.IGNORECASE | re.DOTALL).fullmatch
    found = ([i for i, name in enumerate(known) if fits(name)] for known in (names, aliases))
    return next(filter(None, found), [])


def absent(wanted: str, names: Sequence[str], what: str = "column") -> InputError:
    return InputError(f"The file has no {what} called {wanted!r}; it has {quoted_list(names)}.")


def _called(wanted: str, names: Sequence[str]) -> list[int]:
    exactly = [i for i, name in enumerate(names) if name == wanted]
    return exactly or [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]


def _numbered(wanted: str, names: Sequence[str]) -> list[int]:
    is_position = re.fullmatch("[0-9]{1,12}", wanted) and 1 <= int(wanted) <= len(names)
    return [int(wanted) - 1] if is_position else []
