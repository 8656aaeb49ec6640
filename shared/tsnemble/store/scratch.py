"""A run that nobody keeps. What fits in memory is never written."""

from typing import Any, Self

from tsnemble.store.folder import Arrays
from tsnemble.store.run import Output, Run


class ScratchRun(Run):
    """The arrays of the result stay in `held`, and so do the working ones if it is `roomy`."""

    def __init__(self, run: Run, held: dict[str, Arrays], roomy: bool) -> None:
        super().__init__(run.folder, run.manifest, run.plan.revision)
        self._held, self._roomy = held, roomy

    def at(self, revision: int | None) -> Self:
        return type(self)(Run(self.folder, self.manifest, revision), self._held, self._roomy)

    def _write(self, place: str, output: Output) -> None:
        self._held[place] = {**output.arrays, **(output.working if self._roomy else {})}
        super()._write(place, Output(working={} if self._roomy else output.working))

    def _read(self, place: str, name: str, task: str) -> Any:
        held = self._held.get(place, {})
        return held[name] if name in held else super()._read(place, name, task)
