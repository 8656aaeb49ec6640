"""Which user is at the other end of a loopback connection. Only Linux says."""

import ipaddress
import os
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

from fastapi.concurrency import run_in_threadpool

Endpoint = tuple[str, int]
ARE_KNOWN = sys.platform == "linux"


class Peers:
    def __init__(self) -> None:
        # A look-up takes milliseconds, so it holds for the connection. That is known by the
        # identity of its endpoint, since an equal one may be a later connection of somebody else's.
        self._ours: deque[Endpoint] = deque(maxlen=256)

    async def is_our_user(self, client: Endpoint, server: Endpoint) -> bool:
        """Root counts: it can read the store anyway, and relays for a browser under WSL."""
        if any(client is known for known in self._ours):
            return True
        if ours := await run_in_threadpool(owner_of, client, server) in (os.geteuid(), 0):
            self._ours.append(client)
        return ours


def owner_of(local: Endpoint, remote: Endpoint) -> int | None:
    """The user who holds this socket open, by the tables that proc_net(5) describes."""
    for table in ("tcp", "tcp6"):
        wanted = [_as_listed(endpoint, table) for endpoint in (local, remote)]
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as lines:
            for _, *ends, _, _, _, _, uid, _, inode in (line.split()[:10] for line in lines):
                if ends == wanted and inode != "0":  # one that was closed is listed as root's
                    return int(uid)
    return None


def _as_listed(endpoint: Endpoint, table: str) -> str:
    """The address as 32-bit words in this machine's byte order, and the port, in hexadecimal."""
    host, port = endpoint
    mapped = table == "tcp6" and ":" not in host
    words = memoryview(ipaddress.ip_address("::ffff:" * mapped + host).packed).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
