"""How far a run is, and a display of it for a terminal, a notebook or a log."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_LOG_INTERVAL = 10.0  # seconds


@dataclass(frozen=True)
class StageProgress:
    stage: str
    done: int  # tasks
    total: int
    fraction: float  # counts the running tasks' parts too
    weight: float  # this stage's share of the run's work, roughly


Listener = Callable[[Sequence[StageProgress]], None]


def overall(stages: Sequence[StageProgress]) -> float:
    return sum(stage.weight * stage.fraction for stage in stages)


def ignore_progress(stages: Sequence[StageProgress]) -> None:
    """The listener of a quiet run."""


@contextmanager
def show_progress(shown: bool = True) -> Iterator[Listener]:
    """Yield a listener that draws a bar for each stage, or writes lines if stderr is a file."""
    if not shown:
        yield ignore_progress
        return
    console, clock = Console(stderr=True), _Clock()
    if not (console.is_terminal or console.is_jupyter):
        yield _logger(console, clock)
        return
    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[note]}")
    with Progress(*columns, console=console, transient=True) as display:
        bars: dict[str, TaskID] = {}

        def draw(stages: Sequence[StageProgress]) -> None:
            rows = [(s.stage, s.fraction, f"{s.done}/{s.total}") for s in stages]
            for name, fraction, note in [*rows, ("all", overall(stages), clock.left(stages))]:
                if name not in bars:
                    bars[name] = display.add_task(name, total=1, note=note)
                display.update(bars[name], completed=fraction, note=note)

        yield draw


class _Clock:
    """Estimates the time left from the pace since the first report, which suits a resumed run."""

    _first: tuple[float, float] | None = None

    def left(self, stages: Sequence[StageProgress]) -> str:
        now, done = time.monotonic(), overall(stages)
        began, done_before = self._first = self._first or (now, done)
        if done < done_before + 0.01:
            return "time left not yet known"
        seconds = (now - began) * max(1 - done, 0) / (done - done_before)
        if seconds < 100:
            return f"about {math.ceil(seconds)} s left" if seconds > 1e-6 else "done"
        return f"about {seconds / 60:,.0f} min left"


def _logger(console: Console, clock: _Clock) -> Listener:
    finished: set[str] = set()
    last_line = time.monotonic()

    def log(stages: Sequence[StageProgress]) -> None:
        nonlocal last_line
        left, due = clock.left(stages), time.monotonic() - last_line > _LOG_INTERVAL
        for stage in stages:
            ended = stage.done == stage.total
            if stage.stage not in finished and (ended or (due and stage.fraction)):
                console.out(f"{stage.stage}: {stage.done}/{stage.total}, {left}", highlight=False)
                last_line = time.monotonic()
                finished.update([stage.stage] * ended)

    return log
