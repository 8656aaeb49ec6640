"""What every format is read into, and how columns are told apart by their names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.options import ReadOptions

# These match a name's `_key`. Label names come best first.
_ID = re.compile(
    r"(.+_)?ids?|id_.+|(sample|cell|row|obs)_?(ids?|names?|no|number)?|samples|cells|barcodes?"
    r"|cell_barcode|names?|index|idx|(patient|subject)id"
)
_LABELS = [
    re.compile(rf"(.+_)?({words})(_(ids?|names?|\d.*))?")
    for words in (
        "labels?",
        "cell_?types?|annotations?",
        "groups?|class(es)?|species|targets?|digit|category",
        "clusters?|leiden|louvain",
        "condition|treatment|type|batch|donor|patient|subject|plate|replicate",
    )
]
_NO_NAME = re.compile(r"|unnamed_\d+|index_level_\d+")
_FEATURE_LIST = re.compile(
    r"(gene|feature|protein|marker|probe|symbol|entrez)s?(_?(ids?|names?|symbols?))?"
)


@dataclass
class Source:
    """A file's matrix with samples as rows, not yet checked, and what came with it."""

    matrix: Any
    ids: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    notes: list[str] = field(default_factory=list)


def _key(name: str) -> str:
    """`cellID`, `Cell id` and `CELL.ID` are all `cell_id`."""
    return re.sub(r"[\W_]+", "_", re.sub("(?<=[a-z])(?=I[Dd]$)", "_", name)).strip("_").lower()


def names_labels(name: str) -> bool:
    return any(pattern.fullmatch(_key(name)) for pattern in _LABELS)


def names_ids(name: str) -> bool:
    return bool(_ID.fullmatch(_key(name)))


def names_nothing(name: str) -> bool:
    return bool(_NO_NAME.fullmatch(_key(name)))


def names_features(name: str) -> bool:
    return bool(_FEATURE_LIST.fullmatch(_key(name)))


def label_rank(name: str) -> int:
    """The lower, the likelier that a column of this name holds the labels."""
    key = _key(name)
    return next((i for i, pattern in enumerate(_LABELS) if pattern.fullmatch(key)), len(_LABELS))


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
    raise InputError(f"The file has no {what} called {wanted!r}; it has {listed(names)}.")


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


def keep_features(source: Source, options: ReadOptions, names: Sequence[str] = ()) -> Source:
    """Apply `features` and `drop` to a matrix whose columns are all numbers."""
    if (options.features or options.drop) and source.matrix.ndim == 2:
        names = names or [str(i + 1) for i in range(source.matrix.shape[1])]
        every = set(range(len(names)))
        kept = (matching(options.features, names) or every) - matching(options.drop, names)
        matrix = source.matrix.tocsr() if hasattr(source.matrix, "tocsr") else source.matrix
        source.matrix = matrix[:, sorted(kept)]
        source.notes += left_out([names[i] for i in sorted(every - kept)], "as asked")
    return source


def left_out(names: Sequence[str], why: str) -> list[str]:
    return [f"Left out {why}: {listed(names)}."] if names else []


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(quoted, names[:12])) + more or "none"


def quoted(text: str) -> str:
    """Users' text, cut short and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into one sentence."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        reason = "".join(filter(str.isprintable, reason))
        raise InputError(f"The file cannot be read as {kind} ({reason}).") from error
