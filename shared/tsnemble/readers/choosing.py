"""The columns, arrays or sheets that an option means."""

import re
from collections.abc import Sequence

from tsnemble.errors import InputError
from tsnemble.wording import quoted_list


def find(wanted: str, names: Sequence[str], what: str = "column") -> int:
    """Find a name as typed, or else in any letter case, or else as a position from 1."""
    wanted = wanted.strip()
    for same in (str, str.casefold):
        found = [i for i, name in enumerate(names) if same(name) == same(wanted)]
        if len(found) > 1:
            raise InputError(f"More than one {what} is called {wanted!r}; give its position.")
        if found:
            return found[0]
    if re.fullmatch("[0-9]{1,12}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"The file has no {what} called {wanted!r}; it has {quoted_list(names)}.")


def matching(patterns: str | None, names: Sequence[str]) -> set[int]:
    """The columns that a list of names between commas means; * stands for any letters."""
    found: set[int] = set()
    for pattern in patterns.split(",") if patterns else ():
        first, *parts = map(re.escape, pattern.strip().split("*"))
        # Atomic groups, so that no pattern can make the match take long.
        middle = "".join(f"(?>.*?{part})" for part in parts[:-1])
        regex = re.compile(f"{first}{middle}.*{parts[-1]}" if parts else "(?!)", re.IGNORECASE)
        found.update(
            [i for i, n in enumerate(names) if regex.fullmatch(n)] or [find(pattern, names)]
        )
    return found
