"""Command-line options made from the models that declare them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click
from pydantic import BaseModel

_Command = TypeVar("_Command", bound=Callable[..., Any])


def options_from(model: type[BaseModel]) -> Callable[[_Command], _Command]:
    """One option for each field. Values stay text, so that the model alone judges them."""

    def decorate(command: _Command) -> _Command:
        for name, field in reversed(model.model_fields.items()):
            flag = field.annotation is bool
            default = "" if flag or field.default is None else f"  [default: {field.default}]"
            command = click.option(
                f"--{name.replace('_', '-')}",
                is_flag=flag,
                default=None,
                metavar="VALUE",
                help=f"{field.description}{default}",
            )(command)
        return command

    return decorate


def chosen(model: type[BaseModel], options: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the user gave for the model's fields."""
    return {name: options[name] for name in model.model_fields if options.get(name) is not None}
