"""Keep analysis from starving the probe of processor time, and keep its memory level over a long run."""

import ctypes
import gc
import os
import platform
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, ParamSpec, TypeVar

NICENESS = 15
MOST_WORKERS = 4
# On Windows, Ctrl-C does not interrupt a wait. Its handler runs only when the wait ends.
_SIGNAL_INTERVAL_S = 0.25

_P = ParamSpec("_P")
_T = TypeVar("_T")


def workers(spare_cores: int) -> int:
    """How many windows to recognise at once, leaving `spare_cores` free if the machine has them."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    return max(1, min(MOST_WORKERS, cores - spare_cores))


def background_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "analysis", initializer=_lower_priority)


def in_background(work: Callable[[], _T]) -> _T:
    """Run `work` at low priority and wait for it. Threads that it starts, such as a model's, inherit that."""
    pool = background_pool(1)
    try:
        future = pool.submit(work)
        while not wait([future], _SIGNAL_INTERVAL_S).done:
            pass
        return future.result()
    finally:
        pool.shutdown(wait=False)


def _lower_priority() -> None:
    # Only Linux has a priority for each thread. Lowering the process's would outlast the call,
    # in someone else's program, and the next probe would inherit it.
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, max(NICENESS, os.getpriority(os.PRIO_PROCESS, thread)))


_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Each call has new threads. glibc would give them ever more heaps, and each would keep the most it ever held."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_memory(*, collect: bool) -> None:
    """Give freed memory back to the system. To `collect` first takes a while, so it is for between calls."""
    if collect:
        gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class BackgroundJob(Generic[_T]):
    """Work that is done again and again, and never waited for: one step at a time, on a thread of low priority."""

    def __init__(self) -> None:
        self.running: Future[_T] | None = None
        """The step that was begun, until it is collected."""
        self._pool = background_pool(1)

    def begin(self, step: Callable[_P, _T], *arguments: _P.args, **keywords: _P.kwargs) -> None:
        assert self.running is None
        self.running = self._pool.submit(step, *arguments, **keywords)

    def collect(self) -> _T | None:
        """What the step gave, if it has ended since the last call. Raises what it raised."""
        if not (self.running and self.running.done()):
            return None
        outcome, self.running = self.running.result(), None
        return outcome

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
