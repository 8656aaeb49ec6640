"""Writing into the user's folder, without ever replacing a file that is not exactly ours."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from tsnemble.errors import StoreError
from tsnemble.store.location import STORE_NAME


class OutputFolder:
    """The store keeps the digest of each file that was written beside it."""

    def __init__(self, path: Path) -> None:
        self.path, self.store = path, path / STORE_NAME

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            if (file := self.path / name).exists() and not self._receipt(name, file).exists():
                raise StoreError(
                    f"{self.path} already holds {name}, which has been changed or was not written "
                    "by this run: move it, or choose another folder."
                )

    def write(self, name: str, write: Callable[[Path], object]) -> None:
        """The file appears whole or not at all."""
        draft = self.path / f".{name}.part"
        try:
            write(draft)
            receipt = self._receipt(name, draft)
            receipt.parent.mkdir(exist_ok=True)
            receipt.touch()
            draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)

    def _receipt(self, name: str, file: Path) -> Path:
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return self.store / "written" / f"{name}.{digest}"
