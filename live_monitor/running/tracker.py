"""How far a run has got, and how long the rest will take."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from live_monitor.analysis.snapshot import Observer, Progress, Snapshot
from live_monitor.inputs.item import Input
from live_monitor.result import Item
from live_monitor.running.planning import Plan

# Until an item has shown how long this system takes: its lag, and connecting.
_USUAL_EXTRA_S = 5


class ProgressTracker:
    """Tells the observer how far the run has got, and shows it the oldest call in progress. It is thread-safe."""

    def __init__(
        self,
        observer: Observer | None,
        plan: Plan,
        todo: Sequence[Input],
        total: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._observer = observer
        self._clock = clock
        self._total, self._parallel = total, plan.parallel
        self._waiting, self._waiting_s = len(todo), sum(item.duration_s for item in todo)
        self._running: dict[str, tuple[float, float]] = {}
        """When each began, and the length of its source."""
        self._showable: list[str] = []
        self._extra_s, self._timed = plan.pacing.least_quiet_s + _USUAL_EXTRA_S, 0
        self._lock = threading.RLock()

    def began(self, item: Input, *, showable: bool) -> None:
        with self._lock:
            if showable:
                self._showable.append(item.id)
            self._waiting, self._waiting_s = self._waiting - 1, self._waiting_s - item.duration_s
            self._running[item.id] = self._clock(), item.duration_s

    def ended(self, item: Input) -> None:
        with self._lock:
            self._showable = [each for each in self._showable if each != item.id]
            began_s, duration_s = self._running.pop(item.id)
            if (extra_s := self._clock() - began_s - duration_s) > 0:  # a call that failed early says nothing
                self._timed += 1
                self._extra_s += (extra_s - self._extra_s) / self._timed

    def shows(self, item: Input) -> bool:
        with self._lock:
            return self._showable[:1] == [item.id]

    def progress(self) -> Progress:
        with self._lock:
            now_s = self._clock()
            running_s = [
                max(0, began_s + length_s + self._extra_s - now_s) for began_s, length_s in self._running.values()
            ]
            work_s = sum(running_s) + self._waiting_s + self._waiting * self._extra_s
            done = self._total - self._waiting - len(self._running)
            return Progress(done, self._total, max([work_s / self._parallel, *running_s]))

    def update(self, snapshot: Snapshot) -> None:
        with self._lock:
            if self._observer:
                self._observer.update(replace(snapshot, progress=self.progress()) if self._total > 1 else snapshot)

    def item_closed(self, item: Item) -> None:
        with self._lock:
            if self._observer:
                self._observer.item_closed(item)
