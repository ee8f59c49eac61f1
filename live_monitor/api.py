"""The public functions: measuring, watching, scoring, comparing, reporting and exporting. Commands are thin callers.

Their keyword arguments are the options of settings.py. None leaves one at its default.
"""

import asyncio
import inspect
import logging
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from live_monitor import comparison, settings
from live_monitor.analysis.snapshot import Observer
from live_monitor.comparison import naming
from live_monitor.comparison.cautions import check_recognisers
from live_monitor.comparison.pairing import without_words
from live_monitor.comparison.ranking import checked_limits
from live_monitor.errors import InputError, Stopped
from live_monitor.inputs import samples
from live_monitor.inputs.places import place_of
from live_monitor.languages import language_of
from live_monitor.metrics.headlines import check_known
from live_monitor.metrics.outputs import chosen
from live_monitor.result import Result
from live_monitor.running.caller import load_models
from live_monitor.running.folder import runs_in
from live_monitor.running.listening import tuned_in
from live_monitor.running.planning import Plan
from live_monitor.running.runner import check_folders, run_plans
from live_monitor.running.saved import read_result, saved_result
from live_monitor.running.targets import plan_targets
from live_monitor.scoring.results import score_path
from live_monitor.watching.watch_events import Ended, WatchObserver
from live_monitor_adapters import AdapterError
from live_monitor_replay import RecordingError

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Run = PathLike | Result
Runs = Run | Sequence[Run] | Mapping[str, Run]
"""One run, several, or several by name. A folder of several systems stands for their runs."""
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
    if arguments.get("offset_s"):
        raise InputError("--offset-s is for --heard. Leave it out.")
    plans = [plan_targets(system, source, arguments) for system in systems]
    if source is None:
        both_given = bool(arguments.get("lang") and arguments.get("source_lang"))
        log.info(samples.notice(plans[0].settings, both_given=both_given or bool(plans[0].targets)))
    return plans


@contextmanager
def _with_wall(observer: Observer | WatchObserver | None, arguments: settings.Arguments) -> Iterator[Any]:
    """The observer to give the calls. If a wall is asked for, it is served until the block ends, and told too."""
    if (address := settings.layered(settings.WallSettings, arguments).address) is None:
        yield observer
        return
    from live_monitor.views.board import Board, budgets_in
    from live_monitor.views.wall import Wall

    wall = Wall(Board(budgets_in(settings.layered(settings.OutputSettings, arguments).budgets)), observer)
    with wall.serving(*address) as url:
        log.info("The wall is at %s", url)
        yield wall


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

    With no `source`, the built-in sample is played. With several languages as `lang`, it is played once for each.
    Arguments are named as the options of `live-monitor run`; `options` is its `--set`, and a list for
    `parallel` gives the steps of a load test. Input that cannot be used raises a LiveMonitorError before
    anything is played. A call that fails does not raise: see each item's `ended_by`. Setting `stop` acts as
    Ctrl-C does, and is how a microphone ends. Cancelling also ends the calls and keeps their recordings,
    but returns nothing.

    `system` may be a context manager that starts a WebSocket server and gives its URL. It is entered once all
    else has been checked and loaded. With `heard`, it is the floor's live stream, and all is only listened to.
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
    """As `measure`, for several systems whose calls take turns. The results are by name, for `compare`."""
    stopping, loaded = _Stop(stop), threading.Event()

    def run() -> dict[str, Result]:
        if isinstance(systems, str) or not systems:
            raise InputError("give a list of one system or more.")
        with _checking(arguments, settings.MEASURING), ExitStack() as stack:
            shown = stack.enter_context(_with_wall(observer, arguments))
            named = [each if isinstance(each, str | os.PathLike) else "ws://127.0.0.1" for each in systems]
            duration_s = settings.layered(settings.RunSettings, arguments).duration_s
            if arguments.get("heard"):
                plans = [stack.enter_context(tuned_in([*systems, source], arguments, duration_s, stopping))]
            elif duration_s:
                raise InputError("--duration-s is for --heard. Leave it out.")
            else:
                plans = _planned(named, source, arguments)
            check_folders(plans)
            for target in plans[0].targets.values() or plans[:1]:
                load_models(target)
            for at, system in enumerate(systems):
                if not (isinstance(system, str | os.PathLike) or stopping.is_set()):
                    plans[at] = plans[at].at_url(stack.enter_context(system))
            loaded.set()
            if stopping.is_set():
                raise Stopped
            return run_plans(plans, shown, stopping)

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
    With `heard`, `system` is the floor's live stream, and all is only listened to.
    """
    from live_monitor.watching.loop import watch_plan  # its HTTP client and server are slow to import

    stop = _Stop(stop)
    with _checking(arguments, settings.WATCHING), ExitStack() as stack:
        if len(settings.langs_of(arguments)) > 1:
            raise InputError("a watch of a system is in one language. Start one for each, with its own --lang.")
        shown = stack.enter_context(_with_wall(observer, arguments))
        if arguments.get("heard"):
            length_s = settings.layered(settings.WatchSettings, arguments).max_call_s
            checked = stack.enter_context(tuned_in([system, source], arguments, length_s, stop))
        else:
            [checked] = _planned([system], source, arguments)
        watching = settings.watch_settings(arguments, of_microphone=checked.microphone is not None)
        return watch_plan(checked, watching, shown, stop)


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

    With `heard`, `path` is the source, and `heard` is a file of speech or subtitles, a list, or a dict by language.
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


@_taking(settings.OPENING)
def compare(
    runs: Runs,
    *,
    names: Sequence[str] | None = None,
    show: Sequence[str] = (),
    fail_on_worse: bool = False,
    anonymise: bool = False,
    rank: bool = False,
    regimes: Sequence[float] = (),
    latency: str | None = None,
    quality: str | None = None,
    **arguments: Any,
) -> comparison.Comparison | comparison.Ranking:
    """Say which run is faster and better than the first, beyond noise. With `rank`, rank them all.

    A run is a result, a saved result, or whatever `score` reads. Arguments are named as the options of
    `live-monitor compare`. `fail_on_worse` raises nothing: it sets the comparison's `gate`. Of runs with several
    outputs, `lang` chooses the one to compare.
    """
    limits, shown = check_comparing(rank, fail_on_worse, regimes), list(dict.fromkeys(show))
    if (latency or quality) and not rank:
        raise InputError("--latency and --quality are for a ranking. Add --rank.")
    named = named_runs(runs, names, arguments, "--fail-on-worse" if fail_on_worse else None)
    naming.check_pair(len(named))
    names = naming.hidden_names(list(named)) if anonymise else list(named)
    results = list(results_to_compare(dict(zip(names, named.values(), strict=True)), arguments))
    if anonymise:
        check_recognisers(names, results)  # while they can still be named
        results = comparison.anonymised(results)
    if rank:
        ranking = comparison.rank(results, names, latency=latency, quality=quality, regimes=limits, shown=shown)
        check_known("--show", shown, ranking.metrics)
        return ranking
    found = comparison.compare(results, names)
    check_known("--show", shown, found.metrics)
    return found.model_copy(update={"gate": comparison.gate(found, shown)}) if fail_on_worse else found


@_taking(settings.OPENING)
def report(
    runs: Runs,
    output: PathLike,
    *,
    names: Sequence[str] | None = None,
    audio_mb: float = 10,
    anonymise: bool = False,
    ratings: Sequence[PathLike] = (),
    **arguments: Any,
) -> dict[str, str]:
    """Write one HTML page, with audio, that works offline. Returns what the page calls each run, by its name.

    A run is a result, or whatever `score` reads. Arguments are named as the options of `live-monitor report`.
    """
    from live_monitor.views.report import check_output, render, write_output

    if not (math.isfinite(audio_mb) and audio_mb >= 0):
        raise InputError(f"--audio-mb cannot be {audio_mb}. Give a number, 0 or more.")
    named = named_runs(runs, names, arguments)
    names = list(named)
    check_output(Path(output))
    with _checking(arguments, settings.OPENING), ExitStack() as stack:
        results = [stack.enter_context(_opened(run, arguments)) for run in named.values()]
        page = render(results, names, audio_mb, anonymise=anonymise, ratings=list(map(Path, ratings)))
    write_output(Path(output), page)
    return dict(zip(names, naming.hidden_names(names) if anonymise else names, strict=True))


@_taking(settings.OPENING)
def export(
    runs: Runs, output: PathLike, *, to: str, names: Sequence[str] | None = None, **arguments: Any
) -> list[Path]:
    """Write a run into the folder `output`, in the format `to`. Returns the files. None is ever overwritten.

    A run is a result, or whatever `score` reads. Only csv takes several. Arguments are named as the options of
    `live-monitor export`.
    """
    from live_monitor.views import export as formats

    named = named_runs(runs, names, arguments)
    if len(named) > 1 and to != "csv":
        raise InputError(f"only csv holds several runs. Export each to {to} by itself.")
    formats.check_folder(Path(output))
    if to == "csv":
        results = {name: run if isinstance(run, Result) else score(run, **arguments) for name, run in named.items()}
        return formats.write(formats.csv_files(results), Path(output))
    [run] = named.values()
    if isinstance(run, Result) and to not in ("wav", "folder"):  # the others need no recording
        return formats.export(run, to, Path(output))
    with _checking(arguments, settings.OPENING), _opened(run, arguments) as result:
        return formats.export(result, to, Path(output))


def _opened(run: Path | Result, arguments: settings.Arguments) -> AbstractContextManager[Result]:
    if not isinstance(run, Result):
        return opened(run, **arguments)
    if any(each.recording and not each.recording.exists() for each in run.scored):
        raise InputError("a result's recordings are gone. Give the path that it was scored from, or use `opened`.")
    return nullcontext(run)


def named_runs(
    runs: Runs, names: Sequence[str] | None, arguments: settings.Arguments, in_order_for: str | None = None
) -> dict[str, Path | Result]:
    """Each run by its name. Raises an InputError if one is not there, or if `arguments` can apply to none.

    Calls that began together do not show which system was given first. So a folder of several is refused with names,
    and with the option `in_order_for`.
    """
    settings.check_names(arguments, settings.OPENING)
    if isinstance(runs, Mapping):
        names, runs = names or list(runs), list(runs.values())
    given = [runs] if isinstance(runs, str | os.PathLike | Result) else runs
    found: list[Path | Result] = []
    for run in given:
        if isinstance(run, Result):
            found.append(run)
        else:  # with a test set, each is a folder of translations, and with what was heard, a source
            found += [Path(run)] if arguments.get("test_set") or arguments.get("heard") else runs_in(Path(run))
    if not found:
        raise InputError("give one run or more.")
    paths = [(run.folder or Path("run")) if isinstance(run, Result) else run for run in found]
    if (in_order_for or names) and len(found) > len(given):
        each = " ".join(map(str, paths))
        raise InputError(f"{in_order_for or '--name'} depends on the order of the runs. Give each: {each}")
    names = list(names or naming.run_names(paths))
    naming.check_names(names, len(found))
    if absent := [str(run) for run in found if isinstance(run, Path) and not place_of(run).path.exists()]:
        raise InputError(f"there is no {' and no '.join(absent)}. Give the folder of each run.")
    named = dict(zip(names, found, strict=True))
    _check_applies(arguments, [name for name, run in named.items() if isinstance(run, Result)], len(named))
    return {name: _chosen(run, name, arguments) if isinstance(run, Result) else run for name, run in named.items()}


def _chosen(result: Result, name: str, arguments: settings.Arguments) -> Result:
    """What was scored already keeps its languages, so --lang can only choose among them."""
    if (codes := settings.langs_of(arguments)) and result.outputs:
        return chosen(result, codes, name)
    if codes and {each.language for each in result.scored} != set(map(language_of, codes)):
        raise InputError(f"--lang cannot apply to {name}, a saved result in another language. Give its folder.")
    return result


def _check_applies(arguments: settings.Arguments, scored: Sequence[str], runs: int) -> None:
    """`scored` names those of the runs that are results already."""
    options = settings.options_of(settings.OPENING)
    given = [key for key, value in arguments.items() if value is not None and key != "lang"]
    flags = ", ".join(settings.flag_of(options[key]) for key in given)
    if flags and len(scored) == runs:
        raise InputError(
            f"{flags} cannot apply to saved results, which are not scored again. "
            "Give the folders with the recordings, or no such option."
        )
    if flags and scored:
        log.warning(
            "%s cannot apply to %s: a saved result keeps the settings that it was scored with.",
            *(flags, ", ".join(scored)),
        )


def check_comparing(rank: bool, fail_on_worse: bool, regimes: Sequence[float]) -> Sequence[float]:
    """Refuse what cannot go together, before any run is read. Returns the regimes' limits in order."""
    if rank and fail_on_worse:
        raise InputError("--fail-on-worse needs a baseline, and --rank has none. Give one of them.")
    if regimes and not rank:
        raise InputError("--regime is for a ranking. Add --rank.")
    return checked_limits(regimes)


def results_to_compare(
    runs: Mapping[str, Path | Result], arguments: settings.Arguments, kept_open: ExitStack | None = None
) -> Iterator[Result]:
    """Read or score one run at a time. Recordings can be read for as long as `kept_open` is."""
    paths = {name: place_of(run).path for name, run in runs.items() if isinstance(run, Path)}
    files = {name: file for name, path in paths.items() if (file := saved_result(path))}
    if kept_open and files:
        raise InputError("ratings are matched to the runs' recordings, and a saved result has none. Give the folders.")
    _check_applies(arguments, list(files), len(runs))
    for name, run in runs.items():
        if isinstance(run, Result):
            yield run
        elif kept_open:
            yield without_words(kept_open.enter_context(opened(run, **arguments)))
        elif name in files:
            yield without_words(_chosen(read_result(files[name], name), name, arguments))
        else:
            yield without_words(score(run, **arguments))
