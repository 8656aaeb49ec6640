"""Command-line options made from the models that declare them."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import BaseModel, BeforeValidator

_Command = TypeVar("_Command", bound=Callable[..., Any])


class _Field(click.Option):
    def __init__(self, *args: Any, heading: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


class UserPath(click.Path):
    """A shell leaves the ~ in `--output=~/maps` as it is."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(Path(value).expanduser(), param, ctx)


FILE = UserPath(exists=True, dir_okay=False, path_type=Path)
DATA = UserPath(exists=True, path_type=Path)
FOLDER = UserPath(file_okay=False, path_type=Path)


class CommandWithHeadings(click.Command):
    """Its help lists each model's options under a heading of their own."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        options.sort(key=lambda option: isinstance(option, _Field))
        for heading, section in groupby(options, lambda option: getattr(option, "heading", None)):
            with formatter.section(heading or "Options"):
                formatter.write_dl([*filter(None, (item.get_help_record(ctx) for item in section))])


def options_from(
    model: type[BaseModel], keyword: str, heading: str
) -> Callable[[_Command], _Command]:
    """One option for each field. The command gets those that were given as one dict, `keyword`.

    Values stay text, so that the model alone judges them. An option may be repeated if its
    field has a validator that takes the list.
    """

    def collect(context: click.Context, option: click.Parameter, value: Any) -> None:
        given = context.params.setdefault(keyword, {})
        if value not in (None, ()):
            given[option.name] = value

    def decorate(command: _Command) -> _Command:
        for name, field in reversed(model.model_fields.items()):
            words = name.replace("_", "-")
            flag = field.annotation in (bool, bool | None)
            default = "" if flag or field.default in (None, []) else f"  [default: {field.default}]"
            command = click.option(
                f"--{words}/--no-{words}" if flag else f"--{words}",
                cls=_Field,
                heading=heading,
                default=None,
                multiple=any(isinstance(x, BeforeValidator) for x in field.metadata),
                metavar="VALUE",
                help=f"{field.description}{default}",
                expose_value=False,
                callback=collect,
            )(command)
        return command

    return decorate
