"""Models whose fields are described once, for `help()` and for the REST schema alike."""

import inspect
import textwrap
from typing import Any

from pydantic import BaseModel, ConfigDict


def _first_paragraph(schema: dict[str, Any]) -> None:
    """The schema describes each field in its place, and has no use for Python examples."""
    schema["description"] = schema.get("description", "").partition("\n\n")[0]


class Documented(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_extra=_first_paragraph
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Put the fields' descriptions into the docstring, after its first paragraph."""
        wrapper = textwrap.TextWrapper(92, " " * 4, " " * 8)
        fields = [f"{name}: {field.description}" for name, field in cls.model_fields.items()]
        summary, _, rest = inspect.cleandoc(cls.__doc__ or "").partition("\n\n")
        cls.__doc__ = "\n".join([summary, "", "Attributes:", *map(wrapper.fill, fields), "", rest])
