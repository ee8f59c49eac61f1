"""A watch on a terminal, as plain lines, and as JSON lines."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Self, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.segment import SegmentLines
from rich.text import Text

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.catalogue import listed
from live_monitor.languages import counted
from live_monitor.metrics import headlines
from live_monitor.views import junit
from live_monitor.views.terminal import can_redraw
from live_monitor.views.terminal.live import latest_words, render
from live_monitor.views.terminal.summary import clock
from live_monitor.views.text import discard, printable, seconds
from live_monitor.watching.watch_events import (
    Alert,
    CallEnded,
    Connected,
    Ended,
    Event,
    Figures,
    Reconnecting,
    Removed,
    Status,
    budget_sentence,
)

STATUS_INTERVAL_S = 60
REDRAW_INTERVAL_S = 0.25
# A call's view ends with its figures and the probe's health, in at most so many lines.
_LAST_LINES = 3


class WatchView:
    """Events scroll up. Below them a terminal redraws the present, and a log gets a line about it each minute.

    Given `json_lines`, every event also goes there.
    """

    def __init__(self, console: Console, json_lines: TextIO | None = None) -> None:
        self._console = console
        self._json_lines = json_lines
        shared = json_lines is not None and json_lines.isatty()  # a redraw would wipe them out
        redraws = can_redraw(console) and not shared
        # JSON lines must reach stdout itself, not the view's console.
        self._live = (
            Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) if redraws else None
        )
        self._shown_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, status: Status) -> None:
        if status.elapsed_s < self._shown_s + (REDRAW_INTERVAL_S if self._live else STATUS_INTERVAL_S):
            return
        self._shown_s = status.elapsed_s
        if self._live:
            self._live.update(render_status(status, self._console))
            self._live.start()
            self._live.refresh()
        else:
            lag = f"; lag now {seconds(_lag_s(status.call))}" if status.call else ""
            firing = ", ".join(alert.budget or alert.alert for alert in status.firing) or "nothing"
            self._print(Text(f"{_stamp(datetime.now())}  {_totals(status)}; {_window(status)}{lag}; firing: {firing}"))

    def event(self, event: Event) -> None:
        if self._json_lines:
            _write(event.to_json(), self._json_lines)
        routine = isinstance(event, Removed) or (isinstance(event, Connected) and not event.reconnected)
        if not (routine and self._live):
            self._print(_line(event))
        if isinstance(event, Ended):
            for line in _summary(event):
                self._print(line)

    def _print(self, line: Text) -> None:
        if self._live:
            self._console.print(line)
        else:
            _write(line.plain, self._console.file)  # type: ignore[arg-type]


def render_status(status: Status, console: Console) -> RenderableType:
    """Alerts come first, so that a low terminal cannot cut them off."""
    lag = f"   lag now {seconds(_lag_s(status.call))}" if status.call else ""
    lines = [
        Text.assemble(("watch   ", "dim"), f"{_totals(status)}, window {clock(status.window_s)}", (lag, "bold")),
        Text.assemble(("window  ", "dim"), _figures(status.figures)),
        *(
            Text.assemble(("FIRING  ", "bold red"), f"{_local(each):%H:%M:%S} {each.alert}: {printable(each.message)}")
            for each in status.firing
        ),
    ]
    if status.call is None:
        wait = "calling" if status.next_call_s is None else f"next call in {clock(status.next_call_s + 1)}"
        lines.append(Text(f"        {wait}. Ctrl-C finishes", "dim"))
    for line in lines:
        line.truncate(console.width, overflow="ellipsis")
    if status.call is None:
        return Group(*lines)
    call = render(replace(status.call, final_words=latest_words(status.call.final_words, console.width)), console)
    return Group(*lines, _fitted(call, console, console.height - 1 - len(lines)))


def _fitted(call: RenderableType, console: Console, height: int) -> SegmentLines:
    """Blank lines go first, and then those above the figures."""
    lines = console.render_lines(call, pad=False)
    blank = [at for at, line in enumerate(lines) if not any(segment.text.strip() for segment in line)]
    spare = dict.fromkeys([*blank, *reversed(range(len(lines) - _LAST_LINES))])
    dropped = list(spare)[: max(0, len(lines) - height)]
    return SegmentLines([line for at, line in enumerate(lines) if at not in dropped], new_lines=True)


def write_junit(path: Path, ended: Ended) -> None:
    """It fails just when the exit status does."""
    budgets = [junit.Case(str(budget), ended.broken.get(str(budget))) for budget in ended.budgets]
    failed = f"{ended.failed_calls} of {ended.calls} calls failed, last: " if ended.failed_calls else ""
    failure = f"{failed}{ended.last_failure}" if ended.exit_status == 3 else None
    calls = [junit.Case("every call was answered", failure)]
    junit.write_suites(path, {"budgets": budgets, "calls": calls}, ended.signature)


def _line(event: Event) -> Text:
    label, style = "", ""
    if isinstance(event, Alert):
        label, style = f"{event.state.upper()} {event.alert}: ", "bold red" if event.state == "firing" else "green"
    elif isinstance(event, Reconnecting) or (isinstance(event, CallEnded) and event.verdict.cause):
        style = "yellow"
    return Text.assemble((f"{_stamp(_local(event))}  ", "dim"), (label + printable(event.message), style))


def _local(event: Event) -> datetime:
    return datetime.fromisoformat(event.time).astimezone()


def _summary(ended: Ended) -> list[Text]:
    lines = [Text(f"In the last window: {_figures(ended.summary)}")]
    if ended.failed_calls:  # the words that were heard before it failed do count in word lag
        lines.append(Text("A failed call counts as an empty translation, and stays out of LAAL and End Offset."))
    lines += [Text(f"still firing: {each.alert}: {printable(each.message)}", "red") for each in ended.firing]
    for budget in ended.budgets:
        if how := ended.broken.get(str(budget)):
            lines.append(Text.assemble(("budget BROKEN: ", "bold red"), printable(how)))
        else:
            lines.append(Text.assemble(("budget met: ", "green"), printable(budget_sentence(budget))))
    return lines + ([Text(f"last failure: {printable(ended.last_failure)}", "red")] if ended.last_failure else [])


def _lag_s(call: Snapshot) -> float | None:
    return call.word_lag_s if call.course else call.lag_s


def _totals(status: Status) -> str:
    return f"up {clock(status.elapsed_s)}, {counted(status.calls, 'call')} ended, {status.failed_calls} failed"


def _window(status: Status) -> str:
    return f"last {clock(status.window_s)}: {_figures(status.figures)}"


def _figures(figures: Figures) -> str:
    return listed(figures, headlines.of_window(figures)) or "nothing measured"


def _stamp(moment: datetime) -> str:
    return f"{moment:%m-%d %H:%M:%S}"


def _write(line: str, file: TextIO) -> None:
    try:
        print(line, file=file, flush=True)
    except OSError:  # the reader has gone or the disk is full. The other ways of alerting still work
        discard(file)
