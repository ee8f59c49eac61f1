"""Where a command's progress and result go, and how it ends."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from live_monitor.analysis.snapshot import Observer
from live_monitor.errors import InputError
from live_monitor.result import Result
from live_monitor.views import junit
from live_monitor.views.plain import PlainView
from live_monitor.views.summary import print_load, print_summary, print_warnings
from live_monitor.views.terminal import TerminalView
from live_monitor.views.text import discard, print_line


def show(work: Callable[[Observer], Result], as_json: bool, junit_file: Path | None) -> NoReturn:
    """Run `work` under the live view, print its result, and exit with the result's status."""
    junit.check(junit_file)
    progress = Console(stderr=as_json, markup=False, emoji=False, highlight=False)
    redraws = progress.is_terminal and not progress.is_dumb_terminal
    with TerminalView(progress) if redraws else PlainView(sys.stderr if as_json else sys.stdout) as view:
        result = work(view)
    if junit_file:
        junit.write(junit_file, result)
    try:
        print_line(result.to_json() if as_json else _summary(result, progress), sys.stdout)
    except OSError as error:
        discard(sys.stdout)
        raise InputError(
            f"cannot print the result: {error.strerror}. What was recorded is kept, and `score` gives it again."
        ) from error
    print_warnings(result, Console(stderr=True))
    raise typer.Exit(result.exit_status)


def _summary(result: Result, console: Console) -> str:
    with console.capture() as captured:
        print_summary(result, console)
        if result.load:
            console.print()
            print_load(result.load, console)
    return captured.get().rstrip("\n")


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C, Ctrl-Break or SIGTERM sets the event, so that the call is ended and scored. A second leaves."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
