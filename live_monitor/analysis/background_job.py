"""Work that is done again and again as a call goes on, and that the analysis never waits for."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, ParamSpec, TypeVar

from live_monitor.host.resources import background_pool

_P = ParamSpec("_P")
_T = TypeVar("_T")


class BackgroundJob(Generic[_T]):
    """One step at a time, on a thread of low priority."""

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
