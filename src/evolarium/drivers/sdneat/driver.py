"""Hand runs to the ranks for some seconds at a time, and commit as results come in."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ...archive.writer import Writer
from ...errors import InputError
from ...model import sdneat
from ...mpi.pool import Pool, Stopped, TaskFailed
from .. import BaseDriver, Sample, Step
from ..functions import load_function
from .results import Results
from .sample import sample
from .settings import Settings
from .variables import VARIABLES
from .worker import Key, Worker

if TYPE_CHECKING:
    import xarray

# A rank reports after this long, in the middle of a run if need be.
_SLICE_SECONDS = 10.0
# Quick runs go out together, in lots that take about this long.
_LOT_SECONDS = 0.2
# A commit writes everything anew, so the wait for the next is at least this many times as long as it took.
_WORK_PER_COMMIT = 30


class Driver(BaseDriver):
    numerics_version = sdneat.NUMERICS_VERSION
    variables = VARIABLES
    unit = "generations"
    settings: Settings

    def __init__(self, settings: Settings, recorded: Mapping[str, Any] | None) -> None:
        self.settings, worker = settings, Worker(settings)
        try:
            self._interface = worker.task(0).interface
            settings.check_size(self._interface.inputs, self._interface.outputs)
        except ValueError as error:
            raise InputError(str(error)) from None
        self.inputs = {"fitness": load_function(settings.fitness)[1]} if settings.fitness else {}
        self.sizes = {"run": settings.runs, "generation": settings.generations, "gene": 1}
        self.total = len(settings.methods) * settings.runs * settings.generations

    def steps(self, archive: Writer, done: int, pool: Pool, on_progress: Callable[[float], None]) -> Iterator[Step]:
        settings, results = self.settings, Results(self.settings, archive)
        pool.start(partial(Worker, settings))
        keys = ((method, run) for run in range(settings.runs) for method in range(len(settings.methods)))
        pending = deque(key for key in keys if not results.is_over(key))
        waiting: deque[tuple[list[Key], Any]] = deque()

        def hand_out(runs: int) -> None:
            lot = [pending.popleft() for _ in range(max(1, min(runs, len(pending) // (2 * pool.size))))]
            waiting.append((lot, ([(key, results.checkpoints.get(key, b"")) for key in lot], _SLICE_SECONDS)))

        out = min(pool.size, len(pending))
        for _ in range(out):
            hand_out(1)
        due = time.monotonic() + _SLICE_SECONDS
        try:
            for lot, (advances, fault, seconds) in pool.drain(waiting):
                for advance in advances:
                    results.absorb(advance)
                if fault:
                    raise InputError(f"{settings.fitness or settings.task}: {fault}. What was finished is kept")
                pending.extendleft(key for key in reversed(lot) if not results.is_over(key))
                out -= 1
                while pending and out < pool.size:
                    hand_out(int(len(advances) * _LOT_SECONDS / seconds))
                    out += 1
                on_progress(results.done())
                if out and (start := time.monotonic()) >= due:
                    yield self._step(results)
                    due = start + max(0.9 * _SLICE_SECONDS, _WORK_PER_COMMIT * (time.monotonic() - start))
        except (InputError, Stopped, TaskFailed):
            yield self._step(results)
            raise
        yield self._step(results)

    def sample(self, ranks: int) -> Sample:
        return sample(self.settings, ranks, _SLICE_SECONDS)

    def summary(self, archive: "xarray.DataTree") -> str:
        from ...analysis.sdneat.findings import findings

        return "\n".join(findings(archive.to_dataset()))

    def _step(self, results: Results) -> Step:
        reached = {"runs": self.settings.runs, "generations": self.settings.generations}
        replacements = results.replacements(self._interface)
        return Step({}, results.done(), reached, results.line(), replacements=replacements, sizes=dict(results.sizes))
