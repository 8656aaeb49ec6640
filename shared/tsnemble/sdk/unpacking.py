"""A downloaded result, put into a folder without mixing it with another run."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tsnemble.errors import StoreError
from tsnemble.pipeline.opening import open_run
from tsnemble.store.folder import Folder
from tsnemble.store.location import exclusively
from tsnemble.store.run import MANIFEST


def unpack(packed: Path, target: Path) -> None:
    """`target` may hold an earlier revision of the same run, or files of other names."""
    with ZipFile(packed) as archive, exclusively(target) as folder:
        names = archive.namelist()
        if folder.read(MANIFEST) is None:
            for top in sorted({name.partition("/")[0] for name in names}):
                if (target / top).exists():
                    raise StoreError(f"{target} already holds {top}: choose another folder.")
        elif not _continues(archive, folder):
            raise StoreError(f"{target} already holds a different run: choose another folder.")
        for name in names:  # in their order, so that a copy which is cut short can be made again
            folder.volatile().write(name, archive.read(name))


def _continues(archive: ZipFile, folder: Folder) -> bool:
    """Whether the archive has the folder's manifest, and every one of its plans."""
    with TemporaryDirectory(prefix="tsnemble-") as scratch:
        archive.extractall(scratch)
        fetched = open_run(Folder.at(scratch))
        if folder.read(MANIFEST) != fetched.folder.read(MANIFEST):
            return False
        try:
            held = open_run(folder).plans()
        except StoreError:  # it was cut short before its first plan
            held = []
        return held == fetched.plans()[: len(held)]
