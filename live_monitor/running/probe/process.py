"""The parent's side of the probe: start its processes, and exchange orders and answers with them as JSON lines."""

import contextlib
import itertools
import math
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, JsonValue

from live_monitor.host import children, resources
from live_monitor.running.streams.addresses import Part

EXIT_TIMEOUT_S = 10
PROBE_FAILED = "the probe failed"
# One process keeps time for this many with ease. Another costs memory and a second to start.
STREAMS_PER_PROCESS = 16


class Tuning(BaseModel):
    """The live streams of an event, which a process joins once for all its calls, and the output that one records."""

    parts: list[Part]
    options: dict[str, JsonValue] = Field(default={}, repr=False)
    output: int = 1
    length_s: float | None = None
    """A recording ends after this long, and the output's next one begins where it ended."""
    is_sample: bool = False
    """It only shows the language, so the measurement does not follow on from it."""


class Job(BaseModel):
    """It goes through the probe's stdin, since a command line would show its credentials."""

    recording: Path
    url: str
    adapter: str
    options: dict[str, JsonValue]
    lang: str
    source_lang: str | None
    microphone: str | None
    stagger_s: float = 0
    """It connects no sooner than this after its process's call before it."""
    wait_s: float = 0
    """Nor sooner than this after it is ready to."""
    crowded: bool = False
    """It is one of many at once, so it writes to disk less often."""
    tuning: Tuning | None = None
    """If given, nothing is called, and live streams are listened to."""
    until_s: float | None = None
    """When to end it as the user would, by `time.perf_counter`, which all processes share."""


Activity = Literal["speaking", "owing", "quiet"]
"""What the system is doing. One that is owing has fallen quiet with some of the source unanswered."""


class Order(BaseModel):
    """Begin a call, say what its system is doing, or end it."""

    call: int
    what: Job | Activity | Literal["user", "interrupted"]


class Finished(BaseModel):
    """The call is over and its recording closed. `failure` is what the recording itself could not say."""

    call: int
    failure: str | None
    write_failed: bool = False


class RunningCall:
    def __init__(self, tell: Callable[[Job | Activity | Literal["user", "interrupted"]], None]) -> None:
        self.failure: str | None = None
        """Why it stopped, if the recording does not say."""
        self.write_failed = False
        self.finished = threading.Event()
        self.tell = tell
        self._ending = False
        self._activity: Activity = "speaking"

    @property
    def running(self) -> bool:
        return not self.finished.is_set()

    def report(self, activity: Activity) -> None:
        """Quiet is told again and again, since the probe ignores it while its link knows better."""
        if activity == "quiet" or activity != self._activity:
            self._activity = activity
            self.tell(activity)

    def end(self, ended_by: Literal["user", "interrupted"]) -> None:
        if not self._ending:
            self._ending = True
            self.tell(ended_by)


def processes_for(streams: int) -> int:
    """One core is left to the parent, which follows the calls."""
    return max(1, min(math.ceil(streams / STREAMS_PER_PROCESS), resources.workers(spare_cores=1)))


class Probe:
    """Calls that overlap are shared out among so many processes, each with one loop.

    A process ends with the last of its calls. If it dies, only its own calls fail, and the next call starts another.
    One that is `lasting` stays until this probe's block ends, so that it keeps its streams. It inherits `pipes`.
    """

    def __init__(self, processes: int = 1, *, lasting: bool = False, pipes: Sequence[int] = ()) -> None:
        self._most, self._lasting, self._pipes = processes, lasting, pipes
        self._processes: list[_Process] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            if process.usable:
                process.close()

    @contextlib.contextmanager
    def call(self, job: Job) -> Iterator[RunningCall]:
        """A call that is still going on when the block ends is interrupted."""
        with self._lock:
            self._processes = [each for each in self._processes if each.usable]
            # The processes take turns, so that the system sees calls begin as far apart as from one.
            turns = {"stagger_s": job.stagger_s * self._most}
            if len(self._processes) < self._most:
                turns["wait_s"] = job.stagger_s * len(self._processes)
                self._processes.append(_Process(self._pipes))
            process = min(self._processes, key=lambda each: each.users)
            process.users += 1
            call = process.begin(job.model_copy(update=turns))
        try:
            yield call
        finally:
            call.end("interrupted")
            call.finished.wait(EXIT_TIMEOUT_S)
            with self._lock:
                process.users -= 1
                if last := not (process.users or (self._lasting and process.usable)):
                    process.usable = False
            if last:
                process.close()


class _Process:
    """It is a module of its own, so the caller's script is never imported again."""

    def __init__(self, pipes: Sequence[int]) -> None:
        self.usable, self.users = True, 0
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        command = children.module_command("live_monitor.running.probe")
        self._process = children.start(command, self._stderr, timing=True, pipes=pipes)
        self._numbers = itertools.count()
        self._calls: dict[int, RunningCall] = {}
        self._death: str | None = None
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._listener = threading.Thread(target=self._listen, name="probe", daemon=True)
        self._listener.start()

    def begin(self, job: Job) -> RunningCall:
        number = next(self._numbers)
        call = RunningCall(lambda what: self._tell(Order(call=number, what=what)))
        with self._lock:
            self._calls[number] = call
            if self._death:
                self._finish(Finished(call=number, failure=self._death))
        call.tell(job)
        return call

    def close(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._listener.join()
        self._stderr.close()

    def _tell(self, order: Order) -> None:
        assert self._process.stdin is not None
        with self._writing, contextlib.suppress(OSError):  # it has died, which the listener reports
            self._process.stdin.write(order.model_dump_json().encode() + b"\n")
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for finished in map(Finished.model_validate_json, lines):
                with self._lock:
                    self._finish(finished)
        self.usable = False
        if (status := self._process.wait()) < 0:
            death = f"the probe was killed by signal {-status}"
        else:
            self._stderr.seek(0)
            last_line = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
            death = f"the probe stopped: {last_line or f'its exit status was {status}'}"
        with self._lock:
            self._death = death
            for number in list(self._calls):
                self._finish(Finished(call=number, failure=death))

    def _finish(self, finished: Finished) -> None:
        call = self._calls.pop(finished.call)
        call.failure, call.write_failed = finished.failure, finished.write_failed
        call.finished.set()


class StartBarrier(Probe):
    """Holds the first calls of a load test's step until all are prepared, so that none ends before the last begins."""

    def __init__(self, calls: int, processes: int = 1) -> None:
        super().__init__(processes)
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
