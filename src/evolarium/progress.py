"""Show how a run goes: a bar on a terminal, plain lines in a log. Both give the time left."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

# mpirun gives its ranks pipes, so a command that starts ranks from a terminal passes on its width in this.
TERMINAL_WIDTH = "EVOLARIUM_TERMINAL_WIDTH"


class Reporter:
    def __init__(self, bar: Progress, unit: str, done: int, total: int) -> None:
        self._bar, self._total = bar, total
        self._task = bar.add_task(unit, total=total, completed=done, left="")
        # The first piece of work pays for starting up, so the pace is measured from its end.
        self._paced_from: tuple[float, float] | None = None

    def say(self, line: str) -> None:
        self._bar.console.print(line, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def advance(self, done: float) -> None:
        now, self._left = time.monotonic(), ""
        self._paced_from = since, start = self._paced_from or (now, done)
        if start < done < self._total:
            self._left = f"ETA {timedelta(seconds=round((now - since) * (self._total - done) / (done - start)))}"
        self._bar.update(self._task, completed=done, left=self._left)

    def committed(self, done: int, line: str) -> None:
        self.advance(done)
        self.say(f"{line}; {self._left}" if self._left and self._bar.disable else line)


@contextmanager
def reporting(unit: str, done: int, total: int) -> Iterator[Reporter]:
    width = os.environ.get(TERMINAL_WIDTH)
    console = Console(force_terminal=True, width=int(width)) if width else Console()
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[left]}"))
    bar = Progress(*columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal)
    with bar:
        yield Reporter(bar, unit, done, total)
