"""Hand tasks to ranks, the costliest first, and stop them all together.

On every rank, tasks run on a second thread. The main thread stays free to pass messages and hear signals,
so rank 0 works like any other, and a stop does not wait for a task.
"""

import os
import queue
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from .families import Families
from .launch import LaunchError, launched_ranks

# A blocking MPI call spins, and would starve a working rank on the same core.
_POLL_SECONDS = 0.003
# A rank that is at work, or alone, can only be told to stop, and each look takes time from its task.
_SLOW_POLL_SECONDS = 0.1
_RECENT_FAMILIES = 16
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)

Worker = Callable[[Any], Any]


class Stopped(Exception):
    """A signal or a task asked the run to stop, and it can be resumed. The message says why."""


class TaskFailed(RuntimeError):
    """A task raised an exception, whose traceback is the message, or its rank was lost."""


class TaskRefused(ValueError):
    """A task found the user's input bad. Rank 0 raises it again, with no traceback."""


class _Message(NamedTuple):
    kind: str
    rank: int
    body: Any = None


class Pool:
    """The ranks of a run. Rank 0 calls `start`, then `map` or `drain`; every other calls `serve`."""

    def __init__(self, comm: Any = None) -> None:
        self._comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1
        self._recent: list[deque[float]] = [deque(maxlen=_RECENT_FAMILIES) for _ in range(self.size)]
        self._launcher = os.getppid()
        self._orders: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def start(self, make_worker: Callable[[], Worker]) -> None:
        """Have each rank call `make_worker` before its first task. What it returns runs the tasks."""
        for rank in range(self.size):
            self._send(rank, "start", make_worker)

    def map(
        self,
        tasks: Sequence[Any],
        costs: Sequence[float],
        on_result: Callable[[float], None] = lambda share: None,
        families: bool = False,
    ) -> list[Any]:
        """The tasks' results, in the tasks' order. `on_result` is told the share of their cost that is done.

        With `families`, ranks keep to tasks of the costs that they know.
        """
        if families:
            chooser = Families(tasks, costs, self._recent)
            ended = self._run(chooser, chooser.take)
        else:
            order = sorted(range(len(tasks)), key=costs.__getitem__)[::-1]
            ended = self.drain(deque((index, tasks[index]) for index in order))
        results: dict[int, Any] = {}
        done, total = 0.0, sum(costs) or 1
        for index, result in ended:
            results[index], done = result, done + costs[index]
            on_result(done / total)
        return [results[index] for index in range(len(tasks))]

    def drain(self, waiting: deque[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """Run (label, task) pairs from the left of a queue, and give (label, result) as each ends.

        The caller may add to the queue between results.
        """
        return self._run(waiting, lambda rank: waiting.popleft())

    def _run(self, waiting: Sized, take: Callable[[int], tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        idle = list(range(self.size))
        running: dict[int, Any] = {}
        while waiting or running:
            while waiting and idle:
                running[idle[-1]], task = take(idle[-1])
                self._send(idle.pop(), "task", task)
            kind, rank, body = self._receive()
            if kind == "stop":
                raise Stopped(body)
            if kind == "refusal":
                raise TaskRefused(body)
            if kind == "failure":
                raise TaskFailed(f"a task failed on rank {rank}:\n{body}")
            idle.append(rank)
            yield running.pop(rank), body

    def serve(self) -> None:
        """Run rank 0's tasks until it closes the pool."""
        busy = False
        while (message := self._receive(busy)).kind != "close":
            busy = message.kind == "task"
            if message.rank == self.rank:
                self._send(0, message.kind, message.body)
            else:
                self._orders.put(message)

    def close(self) -> None:
        """Abandon unfinished tasks, and part only when no message is on its way."""
        self._orders.put(_Message("close", self.rank))
        if self.rank:
            self._send(0, "closed")
            return
        for rank in range(1, self.size):
            self._send(rank, "close")
        for _ in range(1, self.size):
            while self._receive().kind != "closed":
                pass

    def on_signal(self, number: int, frame: object) -> None:
        self._inbox.put(_Message("stop", self.rank, f"stopped by {signal.Signals(number).name}"))

    def _send(self, rank: int, kind: str, body: Any = None) -> None:
        message = _Message(kind, self.rank, body)
        if rank == self.rank:
            self._orders.put(message)
        else:
            self._comm.send(message, rank)

    def _receive(self, busy: bool = False) -> _Message:
        while True:
            if self._comm:
                if os.getppid() != self._launcher:
                    # The launcher was killed outright. Nothing else would end this rank, or free its archive.
                    os._exit(1)
                if arrived := self._comm.improbe():
                    try:
                        return arrived.recv()
                    except RuntimeError as error:
                        raise TaskFailed(f"a message was cut short, as when a rank is killed: {error}") from None
            try:
                return self._inbox.get(timeout=_POLL_SECONDS if self._comm and not busy else _SLOW_POLL_SECONDS)
            except queue.Empty:
                pass

    def _work(self) -> None:
        worker = None
        while (order := self._orders.get()).kind != "close":
            if order.kind == "start":
                make_worker, worker = order.body, None
                continue
            try:
                worker = worker or make_worker()
                self._inbox.put(_Message("result", self.rank, worker(order.body)))
            except TaskRefused as error:
                self._inbox.put(_Message("refusal", self.rank, str(error)))
            except Stopped as reason:
                self._inbox.put(_Message("stop", self.rank, str(reason)))
            except BaseException:
                self._inbox.put(_Message("failure", self.rank, traceback.format_exc()))


@contextmanager
def join() -> Iterator[Pool]:
    """Join the ranks that a launcher started, or be the only one."""
    expected, comm = launched_ranks() or 1, None
    if expected > 1:
        from mpi4py import MPI

        if MPI.COMM_WORLD.size != expected:
            raise LaunchError(
                f"the launcher started {expected} ranks but MPI sees {MPI.COMM_WORLD.size}, so they do not match. "
                "Use the mpirun that came with Evolarium, `srun --mpi=pmi2`, or set MPI4PY_LIBMPI to your own MPI"
            )
        comm = MPI.COMM_WORLD.Dup()
    pool = Pool(comm)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                stack.callback(signal.signal, number, signal.signal(number, pool.on_signal))
        stack.callback(pool.close)
        yield pool


def leave(status: int) -> int:
    """Shut MPI down, and agree on an exit status: mpirun may report that of whichever rank ends last."""
    if mpi := sys.modules.get("mpi4py.MPI"):
        status = mpi.COMM_WORLD.allreduce(status, mpi.MAX)
        mpi.Finalize()
    return status
