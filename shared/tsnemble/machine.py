"""What this process may use of the machine."""

import socket
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def machine_id() -> str:
    """The same in all of a machine's containers, whose host names differ."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else socket.gethostname()


def memory_bytes() -> int:
    """The machine's memory, or less where a container or a scheduler such as Slurm limits it."""
    texts = (file.read_text().strip() for file in _limit_files() if file.exists())
    return min([int(psutil.virtual_memory().total), *(int(t) for t in texts if t.isdigit())])


def _limit_files() -> list[Path]:
    """A limit may sit on our own control group or on any above it, in version 2 or version 1."""
    files = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            files += [_CGROUPS / controllers / group / name for group in (own, *own.parents)]
    return files
