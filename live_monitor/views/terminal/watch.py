"""A watch on a terminal, as plain lines, and as JSON lines."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Self, TextIO

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from live_monitor.catalogue import listed
from live_monitor.languages import counted
from live_monitor.metrics import headlines
from live_monitor.views import junit
from live_monitor.views.board import Board, lag_of
from live_monitor.views.terminal import can_redraw
from live_monitor.views.terminal.frame import frame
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
    Started,
    Status,
    budget_sentence,
    by_direction,
)

STATUS_INTERVAL_S = 60
REDRAW_INTERVAL_S = 0.25


class WatchView:
    """Events scroll up. Below them a terminal redraws the present, and a log gets a line about it each minute.

    Given `json_lines`, every event also goes there.
    """

    def __init__(self, console: Console, json_lines: TextIO | None = None, board: Board | None = None) -> None:
        self._console, self._board = console, board or Board()
        self._json_lines = json_lines
        shared = json_lines is not None and json_lines.isatty()  # a redraw would wipe them out
        redraws = can_redraw(console) and not shared
        # JSON lines must reach stdout itself, not the view's console.
        self._live = (
            Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) if redraws else None
        )
        self._statuses: dict[str | None, Status] = {}
        self._drawn_s = 0.0
        self._logged_s: dict[str | None, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, status: Status) -> None:
        if self._live:
            self._redraw(self._live, status)
        elif status.elapsed_s >= self._logged_s.get(status.output_name, 0) + STATUS_INTERVAL_S:
            self._logged_s[status.output_name] = status.elapsed_s
            lag = f"; lag now {seconds(lag_of(status.call)[1])}" if status.call else ""
            firing = ", ".join(alert.budget or alert.alert for alert in status.firing) or "nothing"
            told = f"{_whose(status)}{_totals(status)}; {_window(status)}{lag}; firing: {firing}"
            self._print(Text(f"{_stamp(datetime.now())}  {told}"))

    def _redraw(self, live: Live, status: Status) -> None:
        before, self._statuses[status.output_name] = self._statuses.get(status.output_name), status
        self._board.update(status)
        is_news = before is not None and _phase(before) != _phase(status)  # no other may follow for a while
        if is_news or status.elapsed_s >= self._drawn_s + REDRAW_INTERVAL_S:
            self._drawn_s = status.elapsed_s
            live.update(render_statuses(list(self._statuses.values()), self._board, self._console))
            live.start()
            live.refresh()

    def event(self, event: Event) -> None:
        if self._json_lines:
            _write(event.to_json(), self._json_lines)
        if isinstance(event, Started):
            self._board.expect(event.outputs)
        routine = isinstance(event, Removed) or (isinstance(event, Connected) and not event.reconnected)
        if not (routine and self._live):
            self._print(_line(event))
        if isinstance(event, Ended):
            for name, ended in event.outputs.items() or [("", event)]:
                for line in _summary(ended):
                    self._print(Text.assemble((f"{printable(name)}: " if name else "", "bold"), line))

    def _print(self, line: Text) -> None:
        if self._live:
            self._console.print(line)
        else:
            _write(line.plain, self._console.file)  # type: ignore[arg-type]


def render_statuses(statuses: Sequence[Status], board: Board, console: Console) -> RenderableType:
    """Alerts come first, so that a low terminal cannot cut them off. A few lines are left to the events above."""
    first, is_one = statuses[0], len(statuses) == 1
    totals = _totals(first) if is_one else f"up {clock(max(each.elapsed_s for each in statuses))}"
    lines = [Text.assemble(("watch   ", "dim"), f"{totals}, window {clock(first.window_s)}")]
    if is_one and first.directions:
        lines += [
            Text.assemble(("window  ", "dim"), by_direction({name: own})) for name, own in first.directions.items()
        ]
    elif is_one:
        lines.append(Text.assemble(("window  ", "dim"), _figures(first.figures)))
    height = console.height - max(1, (console.height - 18) // 4)
    firing = [each for status in statuses for each in status.firing]
    room = max(1, min(height // 3, height - len(lines) - len(statuses)))
    for each in firing if len(firing) <= room else firing[: room - 1]:
        told = f"{_local(each):%H:%M:%S} {_whose(each)}{each.alert}: {printable(each.message)}"
        lines.append(Text.assemble(("FIRING  ", "bold red"), told))
    if len(firing) > room:
        others = ", ".join(f"{_whose(each)}{each.alert}" for each in firing[room - 1 :])
        lines.append(Text.assemble(("FIRING  ", "bold red"), others))
    return frame(board.tiles(), console, height, lines)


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
    return Text.assemble(
        (f"{_stamp(_local(event))}  ", "dim"), (_whose(event) + label + printable(event.message), style)
    )


def _local(event: Event) -> datetime:
    return datetime.fromisoformat(event.time).astimezone()


def _summary(ended: Ended) -> list[Text]:
    lines = [Text(f"In the last window: {by_direction(ended.directions) or _figures(ended.summary)}")]
    if ended.failed_calls:  # the words that were heard before it failed do count in word lag
        lines.append(Text("A failed call counts as an empty translation, and stays out of LAAL and End Offset."))
    lines += [Text(f"still firing: {each.alert}: {printable(each.message)}", "red") for each in ended.firing]
    for budget in ended.budgets:
        if how := ended.broken.get(str(budget)):
            lines.append(Text.assemble(("budget BROKEN: ", "bold red"), printable(how)))
        else:
            lines.append(Text.assemble(("budget met: ", "green"), printable(budget_sentence(budget))))
    return lines + ([Text(f"last failure: {printable(ended.last_failure)}", "red")] if ended.last_failure else [])


def _whose(news: Event | Status) -> str:
    return f"{printable(news.output_name)} " if news.output_name else ""


def _phase(status: Status) -> str | None:
    return status.call.phase if status.call else None


def _totals(status: Status) -> str:
    return f"up {clock(status.elapsed_s)}, {counted(status.calls, 'call')} ended, {status.failed_calls} failed"


def _window(status: Status) -> str:
    filled_s = min(status.window_s, status.elapsed_s)
    return f"last {clock(filled_s)}: {by_direction(status.directions) or _figures(status.figures)}"


def _figures(figures: Figures) -> str:
    return listed(figures, headlines.of_window(figures)) or "nothing measured"


def _stamp(moment: datetime) -> str:
    return f"{moment:%m-%d %H:%M:%S}"


def _write(line: str, file: TextIO) -> None:
    try:
        print(line, file=file, flush=True)
    except OSError:  # the reader has gone or the disk is full. The other ways of alerting still work
        discard(file)
