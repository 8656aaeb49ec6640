"""Objects as files. Each is written under a hidden name, and gets its own when it is whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tsnemble.errors import StoreError


@dataclass(frozen=True)
class Disk:
    root: Path
    durable: bool = True

    concurrency = 1  # a file is read sooner than a thread is woken

    def volatile(self) -> "Disk":
        return replace(self, durable=False)

    def read(self, key: str) -> bytes | None:
        with naming_failures(), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def write(self, key: str, content: bytes | memoryview) -> None:
        self._place(key, content, Path.replace)

    def create(self, key: str, content: bytes) -> bool:
        return self._place(key, content, _move_unless_taken)

    def remove(self, key: str) -> None:
        with naming_failures(), suppress(FileNotFoundError):
            self._path(key).unlink()
            self._flush_folders_above(key)

    def remove_all(self, prefix: str) -> None:
        shutil.rmtree(self._path(prefix), ignore_errors=True)  # a late writer clears up itself

    def keys(self, prefix: str) -> list[str]:
        with naming_failures():
            return [key for key, entry in _walk(self._path(prefix)) if not entry.is_dir()]

    def versions(self, prefix: str) -> dict[str, object]:
        found: dict[str, object] = {}
        with naming_failures():
            for key, entry in _walk(self._path(prefix)):
                with suppress(FileNotFoundError):
                    if not entry.is_dir():
                        found[key] = entry.inode(), entry.stat().st_mtime_ns
        return found

    def flush(self, prefix: str) -> None:
        if self.durable:
            # Flushes that wait side by side share one trip to the disk.
            with naming_failures(), ThreadPoolExecutor(16) as pool:
                list(pool.map(_flush, [Path(entry) for _, entry in _walk(self._path(prefix))]))
                self._flush_folders_above(f"{prefix}*")

    def _path(self, key: str) -> Path:
        if ".." in key:
            raise StoreError(f"{key} is outside the store.")
        return Path(f"{self.root}/{key}")

    def _place(
        self, key: str, content: bytes | memoryview, move: Callable[[Path, Path], object]
    ) -> bool:
        path = self._path(key)
        draft = path.with_name(f".{secrets.token_hex(8)}")
        with naming_failures():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(content)
                if self.durable:
                    _flush(draft)
                move(draft, path)
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
            self._flush_folders_above(key)
        return True

    def _flush_folders_above(self, key: str) -> None:
        """A name outlasts a power cut only if each folder on the way to it does."""
        if self.durable:
            for folder in Path(key).parents:
                _flush(self.root / folder)


@contextmanager
def naming_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"The store cannot be used: {error}") from error


def _walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Hidden files are our drafts, or what macOS and NFS leave lying about."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith("."):
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from _walk(Path(entry), f"{prefix}{entry.name}/")


def _move_unless_taken(draft: Path, path: Path) -> None:
    """Raise `FileExistsError` if `path` exists. Of any number of callers, one succeeds."""
    if os.name == "nt":
        draft.rename(path)  # which never replaces there
        return
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # exFAT and many network shares have no hard links, so take turns instead
        import fcntl

        with path.with_name(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if path.exists():
                raise FileExistsError(path) from None
            draft.rename(path)


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shares cannot flush a folder
            raise
    finally:
        os.close(descriptor)
