"""Parameters that several routes take."""

import pathlib
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Header, Path, Query, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from tsnemble.errors import CorruptError, NotFoundError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import Id
from tsnemble.service.catalogue import Catalogue

IdInPath = Annotated[Id, Path()]  # its pattern keeps it from naming anything else in the store
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=256, description="Any text. A request that is sent again acts only once."),
]
_MOST_SEARCHED = 1000  # items in one request
_SEARCHED = {"id", "name", "state", "labels", "options", "params"}


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=1000)
    before: Id | None = Field(None, description="The last page's `next`.")
    search: str = Field(
        "",
        max_length=200,
        description="List only what has each of these words in its name, id, state, labels or "
        f"settings. One request looks at {_MOST_SEARCHED:,} items, and `next` goes on from there.",
    )

    def page(
        self, store: Catalogue, ids: Iterable[str], describe: Callable[[str], BaseModel]
    ) -> dict[str, Any]:
        """The newest first. Ids sort by age, so only the items on this page are read."""
        words = self.search.casefold().split()

        def item(id: str) -> BaseModel | None:
            with suppress(NotFoundError, CorruptError):  # one such must not hide the others
                found = describe(id)
                text = _text_of(found.model_dump(include=_SEARCHED)) if words else ""
                return found if all(word in text for word in words) else None
            return None

        store.check()  # a lost store would pass for an empty one
        ids = sorted(ids, reverse=True)
        rest = [id for id in ids if not self.before or id < self.before]
        looked_at = rest[: _MOST_SEARCHED if words else self.limit]
        items, last = [], None
        for last, found in zip(looked_at, store.root.each(item, looked_at), strict=True):  # noqa: B007
            items += [found] if found else []
            if len(items) == self.limit:
                break
        following = last if rest and last != rest[-1] else None
        return {"items": items, "total": len(ids), "next": following}


def _text_of(value: Any) -> str:
    """The values alone, since every item has the same keys."""
    if isinstance(value, dict | list | tuple):
        return " ".join(map(_text_of, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value).casefold()


class JobPaging(Paging):
    unfinished: bool = Field(False, description="List only the jobs that are queued or running.")


Paged = Annotated[Paging, Query()]


def _start_blank(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        if field.get("default", "") is None:
            field["examples"] = [""]


class BlankForm(BaseModel):
    """Without an example, the form on /docs makes one up, such as `true`, and sends it."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=_start_blank)


def name_of(upload: UploadFile) -> str:
    return (upload.filename or "upload")[:200]


def options_in(form: ReadOptions) -> ReadOptions:
    """Without the form's files, which cannot pass to another process."""
    return ReadOptions(**{field: getattr(form, field) for field in ReadOptions.model_fields})


async def saved(upload: UploadFile, path: pathlib.Path) -> pathlib.Path:
    """An upload is spooled to a file with no name, and another process needs one that has."""
    with path.open("wb") as file:
        await run_in_threadpool(shutil.copyfileobj, upload.file, file, 2**20)
    await upload.close()
    return path
