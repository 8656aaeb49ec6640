"""A parameter's text is written once, and put from here into each docstring that needs it."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel

_Documented = TypeVar("_Documented")

# The parameters that several functions take, and that no model declares.
_COMMON = {
    "n_jobs": "the most threads to use; by default every core. It never changes a result.",
    "verbose": "whether to show progress.",
    "X": "the data, with one row for each cell or sample. It may be an array, a sparse matrix, a "
    "pandas or polars frame, a column of vectors, a neighbour graph as `(indices, distances)`, or "
    "what `tsnemble.read` returns. It is never changed.",
}


def with_parameters(*models: type[BaseModel]) -> Callable[[_Documented], _Documented]:
    """Fill in a docstring's `Args:`.

    The line `{fields}` becomes an entry for each field of `models`, and a line such as `{n_jobs}`
    becomes that common parameter's entry.
    """
    fields = [f"{name}: {x.description}." for m in models for name, x in m.model_fields.items()]

    def entries(line: re.Match[str]) -> str:
        indent, name = line.groups()
        texts = fields if name == "fields" else [f"{name}: {_COMMON[name]}"]
        wrapper = textwrap.TextWrapper(92, indent, indent + "    ", break_on_hyphens=False)
        return "\n".join(map(wrapper.fill, texts))

    def decorate(thing: _Documented) -> _Documented:
        template = inspect.cleandoc(thing.__doc__ or "")  # `python -OO` drops docstrings
        thing.__doc__ = re.sub(r"^( +)\{(\w+)\}$", entries, template, flags=re.MULTILINE)
        return thing

    return decorate
