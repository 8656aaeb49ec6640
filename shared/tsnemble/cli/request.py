"""What `tsnemble demo`, `run` or `embed` was asked to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsnemble.params import Kind


@dataclass(frozen=True)
class Request:
    """`params` and `reading` hold what was typed, for `MapParams` and `ReadOptions` to judge."""

    kind: Kind
    output: Path
    params: dict[str, Any]
    reading: dict[str, Any] = field(default_factory=dict)
    labels_file: Path | None = None
    compare: str | None = None
    place: tuple[Path, ...] = ()
    server: str | None = None
    n_jobs: int | None = None
    extend: bool = False
    quiet: bool = False
