"""The public functions: `measure`, `measure_each`, `watch`, `score` and `opened`. Commands are thin callers of them.

Their keyword arguments are the options of settings.py. None leaves one at its default.
"""

import asyncio
import inspect
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from live_monitor import settings
from live_monitor.analysis.snapshot import Observer
from live_monitor.errors import InputError, Stopped
from live_monitor.inputs import samples
from live_monitor.result import Result
from live_monitor.running.caller import load_models
from live_monitor.running.planning import Plan, plan
from live_monitor.running.runner import check_folders, run_plans
from live_monitor.scoring.results import score_path
from live_monitor.watching.watch_events import Ended, WatchObserver
from live_monitor_adapters import AdapterError
from live_monitor_replay import RecordingError

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_STOP_INTERVAL_S = 0.1


def _taking(groups: settings.Groups) -> Callable[[_Function], _Function]:
    """Show these options in a function's signature in place of its `**arguments`, for `help` and for notebooks."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option.type)
            for name, option in settings.options_of(groups).items()
        ]
        function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        return function

    return decorate


@contextmanager
def _checking(arguments: settings.Arguments, groups: settings.Groups) -> Iterator[None]:
    """Refuse unknown arguments. Turn the exceptions of the adapters and the recording format into ours."""
    settings.check_names(arguments, groups)
    try:
        yield
    except (AdapterError, RecordingError) as error:
        raise InputError(str(error)) from error


def _planned(systems: Sequence[PathLike], source: PathLike | None, arguments: settings.Arguments) -> list[Plan]:
    plans = [plan(system, source, arguments) for system in systems]
    if source is None:
        both_given = bool(arguments.get("lang") and arguments.get("source_lang"))
        log.info(samples.notice(plans[0].settings, both_given=both_given))
    return plans


class _Stop(threading.Event):
    """Counts as set once the caller's event is. That one may be shared with other calls, so it is only ever read."""

    def __init__(self, callers: threading.Event | None) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or (self._callers is not None and self._callers.is_set())


@_taking(settings.MEASURING)
async def measure(
    system: str | AbstractContextManager[str],
    source: PathLike | None = None,
    *,
    observer: Observer | None = None,
    stop: threading.Event | None = None,
    **arguments: Any,
) -> Result:
    """Play `source` into `system` in wall-clock time, record each call under `output`, and score the run.

    With no `source`, the built-in sample is played.
    Arguments are named as the options of `live-monitor run`; `options` is its `--set`, and a list for
    `parallel` gives the steps of a load test. Input that cannot be used raises a LiveMonitorError before
    anything is played. A call that fails does not raise: see each item's `ended_by`. Setting `stop` acts as
    Ctrl-C does, and is how a microphone ends. Cancelling also ends the calls and keeps their recordings,
    but returns nothing.

    `system` may be a context manager that starts a WebSocket server and gives its URL. It is entered once all
    else has been checked and loaded.
    """
    [result] = (await measure_each([system], source, observer=observer, stop=stop, **arguments)).values()
    return result


@_taking(settings.MEASURING)
async def measure_each(
    systems: Sequence[str | AbstractContextManager[str]],
    source: PathLike | None = None,
    *,
    observer: Observer | None = None,
    stop: threading.Event | None = None,
    **arguments: Any,
) -> dict[str, Result]:
    """As `measure`, for several systems whose calls take turns. The results are by name, for `comparison.compare`."""
    stopping, loaded = _Stop(stop), threading.Event()

    def run() -> dict[str, Result]:
        if isinstance(systems, str) or not systems:
            raise InputError("give a list of one system or more.")
        with _checking(arguments, settings.MEASURING), ExitStack() as stack:
            named = [each if isinstance(each, str | os.PathLike) else "ws://127.0.0.1" for each in systems]
            plans = _planned(named, source, arguments)
            check_folders(plans)
            load_models(plans[0])
            for at, system in enumerate(systems):
                if not (isinstance(system, str | os.PathLike) or stopping.is_set()):
                    plans[at] = plans[at].at_url(stack.enter_context(system))
            loaded.set()
            if stopping.is_set():
                raise Stopped
            return run_plans(plans, observer, stopping)

    # A thread of its own: the loop's shared pool is small, and calls gathered together would take turns.
    thread = ThreadPoolExecutor(1, "measure")
    running = asyncio.wrap_future(thread.submit(run))
    thread.shutdown(wait=False)
    try:
        while not running.done():
            if stopping.is_set() and not loaded.is_set():  # a download cannot be interrupted, so it is left behind
                running.cancel()
                raise Stopped
            await asyncio.wait([running], timeout=_STOP_INTERVAL_S)
        return running.result()
    except asyncio.CancelledError:
        stopping.set()
        await asyncio.gather(running, return_exceptions=True)
        raise


@_taking(settings.WATCHING)
def watch(
    system: str,
    source: PathLike | None = None,
    *,
    observer: WatchObserver | None = None,
    stop: threading.Event | None = None,
    **arguments: Any,
) -> Ended:
    """Play `source` into `system` again and again. It blocks until `stop` is set or `duration_s` has passed.

    Arguments are named as the options of `live-monitor watch`; `options` is its `--set`. Input that cannot
    be used raises a LiveMonitorError before anything is played. Calls that fail raise alerts, not exceptions.
    """
    from live_monitor.watching.loop import watch_plan  # its HTTP client and server are slow to import

    with _checking(arguments, settings.WATCHING):
        [checked] = _planned([system], source, arguments)
        watching = settings.watch_settings(arguments, of_microphone=checked.microphone is not None)
        return watch_plan(checked, watching, observer, stop or threading.Event())


@_taking(settings.SCORING)
def score(
    path: PathLike,
    *,
    cluster: str | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
    **arguments: Any,
) -> Result:
    """Score a run, a recording, a stereo file, a SimulEval log, or with `test_set` a folder of translations.

    Arguments are named as the options of `live-monitor score`. Settings and references default to those
    that a run was made with. `observer` is told of each item as it closes. Given a `speed`, it is also
    shown the call again, at that many times real time. Raises a LiveMonitorError if the input cannot be used.
    """
    with _checking(arguments, settings.SCORING), score_path(Path(path), arguments, cluster, observer, speed) as result:
        return result


@_taking(settings.OPENING)
@contextmanager
def opened(path: PathLike, **arguments: Any) -> Iterator[Result]:
    """As `score`. Until the block ends, each item's `recording` can be read, even one made from a file."""
    with _checking(arguments, settings.OPENING), score_path(Path(path), arguments) as result:
        yield result
