"""Tasks that are too large to run in every slot at once take turns on their machine."""

import time
from collections.abc import Callable

from tsnemble.pipeline import limits
from tsnemble.service.leases import Lease, Leases, Stillness
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob


def memory_to_claim(job: StoredJob, settings: Settings) -> int:
    """What the process of one of the job's tasks needs, or 0 if every slot could hold one."""
    needed = limits.peak_bytes(job.params, job.rows)
    return needed if needed * settings.slots > settings.max_memory_bytes else 0


def wait_for_turn(
    mine: Lease, leases: Leases, settings: Settings, watch: Callable[[], None]
) -> None:
    """Return once `mine` fits beside the live leases that were taken before it on this machine."""
    stillness = Stillness(settings.lease_seconds)
    while mine.memory:
        time.sleep(settings.beat_seconds)  # also first, so that earlier leases have been written
        watch()
        versions = leases.folder.versions()
        live = filter(None, map(leases.read, versions.keys() - stillness.among(versions)))
        ahead = sum(
            lease.memory
            for lease in live
            if lease.host == mine.host and (lease.taken, lease.pid) < (mine.taken, mine.pid)
        )
        if not ahead or ahead + mine.memory <= settings.max_memory_bytes:
            return
