"""A file, a folder, several files or data in memory, as the one file of a request."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZipFile

from tsnemble.errors import InputError
from tsnemble.sdk.connection import Connection
from tsnemble.sdk.models import ServiceInfo


def as_paths(data: Any) -> list[Path]:
    """The paths that `data` is, if it is any."""
    items = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | Path) for item in items):
        return []
    return [Path(item).expanduser() for item in items]


@contextmanager
def sending(data: Any, name: str | None, connection: Connection) -> Iterator[tuple[str, IO[bytes]]]:
    """`data` is paths or a `Dataset`. Yield the name and the content of a form's file."""
    with TemporaryDirectory(prefix="tsnemble-") as scratch:
        path = Path(scratch, "data.npz")
        if paths := as_paths(data):
            name, path = name or paths[0].resolve().name, _as_one_file(paths, path)
        else:
            from tsnemble.sdk.packing import pack  # pandas is slow to load

            pack(data, path)
        about = ServiceInfo.model_validate_json(connection.call("GET", "/v1/service").content)
        if (size := path.stat().st_size) > about.max_upload_bytes:
            raise InputError(
                f"The data takes {size:,} bytes, over this server's limit of "
                f"{about.max_upload_bytes:,} (TSNEMBLE_MAX_UPLOAD_BYTES)."
            )
        with path.open("rb") as content:
            yield name or "array", content


def _as_one_file(paths: list[Path], archive: Path) -> Path:
    """Of a folder, only what will be read is sent: Cell Ranger's also holds the reads."""
    from tsnemble.readers.folders import LIST, data_files, is_zarr, parts_of, short_names

    files = [
        x
        for path in paths
        for x in (data_files(path) if path.is_dir() and not is_zarr(path) else [path])
    ]
    if len(files) == 1 and parts_of(files[0]) == files:
        return files[0]
    listed = []
    with ZipFile(archive, "w") as zipped:
        for file, name in zip(
            files, short_names(files) if files[1:] else [files[0].name], strict=True
        ):
            # The server shortens the names in the same way, so the files keep their labels.
            short = Path(name).relative_to(Path(name).anchor)
            folder = short.parent if short.name == file.name else short
            listed.append((folder / file.name).as_posix())
            for part in parts_of(file):
                zipped.write(part, folder / part.relative_to(file.parent))
        zipped.writestr(LIST, "\n".join(listed))
    return archive
