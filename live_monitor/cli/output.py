"""Where a command's progress and result go, and how it ends."""

import json
import logging
import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import NoReturn

import typer
from rich.console import Console

from live_monitor import comparison
from live_monitor.analysis.snapshot import Observer
from live_monitor.cli.options import Printing
from live_monitor.errors import InputError
from live_monitor.languages import counted
from live_monitor.result import Result
from live_monitor.views import junit
from live_monitor.views.board import Board, budgets_in
from live_monitor.views.comparisons import print_comparison
from live_monitor.views.comparisons import print_warnings as print_comparison_warnings
from live_monitor.views.terminal import can_redraw, captured, progress_console
from live_monitor.views.terminal.live import PlainView, TerminalView
from live_monitor.views.terminal.summary import print_load, print_summary, print_warnings
from live_monitor.views.text import discard, print_line, printable


def show(
    work: Callable[[Observer | None], dict[str, Result]],
    printing: Printing,
    budgets: Sequence[str] | None = None,
    *,
    real_time: bool = False,
) -> NoReturn:
    """Run `work` under the live view, print the result of each system, and exit with the worst status."""
    junit.check(printing.junit)
    progress = progress_console(stderr=printing.as_json)
    with _view(progress, printing, Board(budgets_in(budgets or ()), real_time=real_time)) as view:
        results = work(view)
    if printing.junit:
        junit.write(printing.junit, results)
    compared = _compared(results)
    if len(results) > 1 and not printing.quiet:  # before the result, which ends in the verdict
        for name, result in results.items():
            print_warnings(result, Console(stderr=True), f"{name}: ")
        for output, each in compared.items():
            print_comparison_warnings(each, Console(stderr=True), output and f"{output}: ")
    try:
        if printing.as_json:
            text = _json(results, compared)
        else:
            text = captured(progress, partial(_print_summaries, results, compared, printing))
        print_line(text, sys.stdout)
    except OSError as error:
        discard(sys.stdout)
        raise InputError(
            f"cannot print the result: {error.strerror}. What was recorded is kept, and `score` gives it again."
        ) from error
    if len(results) == 1 and not printing.quiet:
        print_warnings(next(iter(results.values())), Console(stderr=True))
    raise typer.Exit(max(result.exit_status for result in results.values()))


def _view(console: Console, printing: Printing, board: Board) -> AbstractContextManager[Observer | None]:
    if printing.quiet:
        logging.getLogger("live_monitor").setLevel(logging.WARNING)
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        return nullcontext()
    if can_redraw(console):
        return TerminalView(console, board, verbose=printing.verbose)
    return PlainView(sys.stderr if printing.as_json else sys.stdout)


def _compared(results: dict[str, Result]) -> dict[str, comparison.Comparison]:
    """For each output that several systems have. The usual one's name is empty."""
    having = defaultdict[str, dict[str, Result]](dict)
    for name, result in results.items():
        for output in sorted(each.name for each in result.outputs) or [""]:
            having[output][name] = result.of_output(output) if output else result
    return {output: comparison.compare(list(own.values()), list(own)) for output, own in having.items() if len(own) > 1}


def _json(results: dict[str, Result], compared: dict[str, comparison.Comparison]) -> str:
    if len(results) == 1:
        return next(iter(results.values())).to_json()
    runs = {name: result.model_dump() for name, result in results.items()}
    found = {output: json.loads(each.to_json()) for output, each in compared.items()}
    return json.dumps({"runs": runs, "comparison": found.get("", {"outputs": found})}, indent=2)


def _print_summaries(
    results: dict[str, Result], compared: dict[str, comparison.Comparison], printing: Printing, console: Console
) -> None:
    for name, result in results.items():
        if len(results) > 1:
            console.print(printable(name), style="bold underline")
        print_summary(result, console, verbose=printing.verbose)
        if printing.quiet and (count := len({each for item in result.items for each in item.warnings})):
            console.print(f"{counted(count, 'warning')}: see them without -q.", style="yellow")
        if result.load:
            console.print()
            print_load(result.load, console)
        console.print()
    for output, each in compared.items():
        if printing.verbose:
            print_comparison(each, console)
        line = f"{output}: {each.verdict}" if output else each.verdict
        console.print(printable(line), style="bold", soft_wrap=not console.is_terminal)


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
