"""The limit on unfinished jobs, which holds however many servers admit them at once."""

import random
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tsnemble.errors import QueueFullError
from tsnemble.service.catalogue import Catalogue
from tsnemble.service.settings import Settings
from tsnemble.store.run import plans_in


@contextmanager
def place_in_queue(store: Catalogue, settings: Settings, id: str, revision: int) -> Iterator[None]:
    """Mark the job as unfinished, and take the mark back if the body fails to make `revision`.

    A request counts the others again after it has written its own marker. Of several that race
    for the last place, at most one then finds room, and the rest step back and try again.
    """
    marker = f"{id}.{revision}.{secrets.token_hex(4)}"

    def has_room() -> bool:
        return len(store.active_jobs() - {id}) < settings.max_queued_jobs

    while has_room():
        store.active.write(marker, b"")
        if has_room():
            break
        store.active.remove(marker)
        time.sleep(random.uniform(0, 0.2))
    else:
        raise QueueFullError(
            f"The server holds {settings.max_queued_jobs:,} unfinished jobs, which is its limit "
            "(TSNEMBLE_MAX_QUEUED_JOBS): try again later."
        )
    try:
        yield
    except Exception:
        # A write that failed may still have gone through, and without a marker it would never run.
        plans = plans_in(store.runs / id).folder
        if store.jobs.folder.read(id) is None or plans.read(f"{revision}.json") is None:
            store.active.remove(marker)
        raise
