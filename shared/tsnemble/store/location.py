"""Where a run lies in a user's folder, and whose turn it is to write there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tsnemble.errors import StoreError
from tsnemble.store.folder import Folder
from tsnemble.store.run import MANIFEST

STORE_NAME = "result.zarr"


def store_in(location: str | Path) -> Path:
    """The run's own folder: `location` if it is one, and else `result.zarr` inside it."""
    if "://" in str(location):
        raise StoreError(f"A run is kept in a folder, and {location} is none.")
    path = Path(location).expanduser()
    return path if path.name == STORE_NAME or (path / MANIFEST).exists() else path / STORE_NAME


def check_unused(store: Path) -> None:
    """Refuse a folder that holds anything but a run. Hidden files, such as drafts, do not count."""
    if store.exists() and Folder.at(store).listing() and not (store / MANIFEST).exists():
        raise StoreError(
            f"{store.parent} already holds {store.name}, which is no run: choose another folder."
        )


@contextmanager
def exclusively(store: Path) -> Iterator[Folder]:
    """Create the folder, and keep other writers out. The lock ends with its process."""
    folder = Folder.at(store, create=True)
    try:
        held = FileLock(store / ".in-use").acquire(blocking=False)
    except Timeout:
        raise StoreError(
            f"Another run is using {store}: wait for it to end, or choose another folder."
        ) from None
    with held:
        yield folder
