"""Parameters that several routes take."""

import pathlib
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Header, Path, Query, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from tsnemble.errors import CorruptError, NotFoundError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import Id
from tsnemble.service.catalogue import Catalogue

IdInPath = Annotated[Id, Path()]  # its pattern keeps it from naming anything else in the store
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=256, description="Any text. A request that is sent again acts only once."),
]


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=1000)
    before: Id | None = Field(None, description="The last page's `next`.")

    def page(
        self, store: Catalogue, ids: Iterable[str], describe: Callable[[str], BaseModel]
    ) -> dict[str, Any]:
        """The newest first. Ids sort by age, so only the items on this page are read."""

        def item(id: str) -> BaseModel | None:
            with suppress(NotFoundError, CorruptError):  # one such must not hide the others
                return describe(id)
            return None

        store.check()  # a lost store would pass for an empty one
        ids = sorted(ids, reverse=True)
        rest = [id for id in ids if not self.before or id < self.before]
        items = list(filter(None, store.root.each(item, rest[: self.limit])))
        following = rest[self.limit - 1] if len(rest) > self.limit else None
        return {"items": items, "total": len(ids), "next": following}


class JobPaging(Paging):
    unfinished: bool = Field(False, description="List only the jobs that are queued or running.")


Paged = Annotated[Paging, Query()]


def options_in(form: ReadOptions) -> ReadOptions:
    """Without the form's files, which cannot pass to another process."""
    return ReadOptions(**{field: getattr(form, field) for field in ReadOptions.model_fields})


async def saved(upload: UploadFile, path: pathlib.Path) -> pathlib.Path:
    """An upload is spooled to a file with no name, and another process needs one that has."""
    with path.open("wb") as file:
        await run_in_threadpool(shutil.copyfileobj, upload.file, file, 2**20)
    await upload.close()
    return path
