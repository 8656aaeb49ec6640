"""Vet an HDF5 file in a process of its own.

A damaged file can send the HDF5 library into an endless loop that no signal handler interrupts,
and a sound one can point at any other file on the machine.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  It teaches HDF5 zstd, Blosc and other compression.

from tsnemble.errors import InputError

PATIENCE_SECONDS = 15.0  # and one more for each 10 MB


def vet(path: Path, max_bytes: int) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(path), str(max_bytes)]
    seconds = PATIENCE_SECONDS + path.stat().st_size / 1e7
    try:
        done = subprocess.run(command, capture_output=True, timeout=seconds, check=True, text=True)
    except subprocess.SubprocessError as error:
        raise InputError("The file cannot be read as HDF5: it is damaged or cut short.") from error
    if link := done.stdout.strip():
        raise InputError(f"{link} is a link to data elsewhere; save the data itself.")


def _first_link(path: str, max_bytes: int) -> str | None:
    """Walk the file, reading its attributes and text, up to the first link."""

    def visit(name: str, link: Any) -> str | None:
        # Links within the file count too: AnnData writes none, and they can form loops.
        if not isinstance(link, h5py.HardLink) or (item := file[name]).id in seen:
            return name
        seen.add(item.id)
        dict(item.attrs)
        if isinstance(item, h5py.Dataset):
            if item.is_virtual or item.external:
                return name
            if item.dtype.hasobject and item.nbytes <= max_bytes:
                item[()]
        return None

    with h5py.File(path, "r", locking=False) as file:
        seen = {file["/"].id}
        found: str | None = file.visititems_links(visit)
    return found


if __name__ == "__main__":
    if name := _first_link(sys.argv[1], int(sys.argv[2])):
        print(ascii(name[:60]))
