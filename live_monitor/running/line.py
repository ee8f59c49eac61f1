"""Hold the first calls of a load test's step until all of them are prepared."""

import contextlib
import threading
from collections.abc import Iterator

from live_monitor.probe.job import Job
from live_monitor.probe.process import Probe, RunningCall


class StartingLine(Probe):
    """To prepare a call is to hear its source through. Unheld, the first could be over before the last began."""

    def __init__(self, calls: int) -> None:
        super().__init__()
        self._awaited = calls
        self._arrivals = threading.Condition()

    def arrive(self) -> None:
        with self._arrivals:
            self._awaited -= 1
            self._arrivals.notify_all()

    @contextlib.contextmanager
    def call(self, job: Job) -> Iterator[RunningCall]:
        self.arrive()
        with self._arrivals:
            self._arrivals.wait_for(lambda: self._awaited <= 0)
        with super().call(job) as call:
            yield call
