"""Choose tasks for ranks that are quicker at a family of tasks once they have done one of it."""

from collections import deque
from collections.abc import Sequence
from typing import Any


class Families:
    """Tasks of equal cost are a family.

    Every family is started, the costliest first, so that no rare and slow one is left to the end. Then a rank keeps
    to the families that it has lately had, and failing those joins the one with most work left. Near the end the
    costliest go first again.
    """

    def __init__(self, tasks: Sequence[Any], costs: Sequence[float], recent: Sequence[deque[float]]) -> None:
        self._recent, self._left, self._work = recent, len(tasks), sum(costs)
        self._waiting: dict[float, list[tuple[int, Any]]] = {}
        for index, (task, cost) in enumerate(zip(tasks, costs, strict=True)):
            self._waiting.setdefault(cost, []).append((index, task))
        self._unstarted = sorted(self._waiting)

    def __len__(self) -> int:
        return self._left

    def take(self, rank: int) -> tuple[int, Any]:
        waiting, recent = self._waiting, self._recent[rank]
        if self._unstarted:
            family = self._unstarted.pop()
        elif max(waiting) * len(self._recent) > self._work:
            family = max(waiting)
        else:
            known = [cost for cost in recent if cost in waiting]
            family = max(known) if known else max(waiting, key=lambda cost: cost * len(waiting[cost]))
        if family in recent:
            recent.remove(family)
        recent.append(family)
        self._left, self._work = self._left - 1, self._work - family
        return waiting[family].pop() if len(waiting[family]) > 1 else waiting.pop(family)[0]
