"""The live view of a call: redrawn on a terminal, or as plain lines for a pipe or a log."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from math import inf
from typing import Self, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.segment import SegmentLines
from rich.text import Text

from live_monitor.analysis.snapshot import Course, Snapshot
from live_monitor.catalogue import kind_of
from live_monitor.evidence import Added, Stretch, Word
from live_monitor.languages import counted, join_units
from live_monitor.metrics import headlines
from live_monitor.result import Item
from live_monitor.views.board import Board, lag_of
from live_monitor.views.terminal.frame import frame, last_frame
from live_monitor.views.terminal.summary import clock, item_table, trust
from live_monitor.views.text import print_line, printable, seconds

REDRAW_INTERVAL_S = 0.18
# The table of items has a row for so many lines of the terminal.
LINES_PER_ITEM = 10
STATUS_INTERVAL_S = 2
# Words change places, so what lies this near the latest link may yet be answered. A printed line stays printed.
_REORDERED_S = 5


class TerminalView:
    """Redraws in place. When it closes, a single item's last frame stays, or the table of several."""

    def __init__(self, console: Console, board: Board, *, verbose: bool = False) -> None:
        self._console, self._board, self._verbose = console, board, verbose
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._items: list[Item] = []
        self._last: Snapshot | None = None
        self._phases: dict[str | None, str] = {}
        self._drawn_s = -inf
        self._table: tuple[object, list[RenderableType], int] = None, [], 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._last and len(self._items) == 1:
            self._console.print(last_frame(self._last, self._items[0], self._console), "")
        if len({each.output_name for each in self._items}) == len(self._items) and not self._verbose:
            return  # the result has a row for each output
        if self._items:
            self._console.print(item_table(self._items), "")

    def update(self, snapshot: Snapshot) -> None:
        self._last = snapshot
        self._board.update(snapshot)
        is_news = self._phases.get(snapshot.output_name) != snapshot.phase
        self._phases[snapshot.output_name] = snapshot.phase
        if is_news or time.monotonic() >= self._drawn_s + REDRAW_INTERVAL_S:
            self._draw()

    def item_closed(self, item: Item) -> None:
        self._items.append(item)
        self._board.item_closed(item)
        self._draw()

    def _draw(self) -> None:
        console, self._drawn_s = self._console, time.monotonic()
        table, table_lines = self._latest_items()
        # One line is the cursor's, and one is left to what was printed before.
        self._live.update(Group(frame(self._board.tiles(), console, console.height - 2 - table_lines), *table))
        self._live.start()  # not before now, so that download bars have the terminal to themselves
        self._live.refresh()

    def _latest_items(self) -> tuple[list[RenderableType], int]:
        """Their table, and its height. It is laid out again only when it changes."""
        console = self._console
        if self._items and self._table[0] != (key := (len(self._items), console.size)):
            table = item_table(self._items[-max(1, console.height // LINES_PER_ITEM) :])
            lines = console.render_lines(Group(Text(), table), pad=False)
            fits = len(lines) <= console.height // 2
            self._table = key, [SegmentLines(lines, new_lines=True)] * fits, len(lines) * fits
        return self._table[1:]


class PlainView:
    """Final words, settled sentences and what was missed or added are printed once each, and a status every 2 s."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._outputs: dict[str | None, _PlainOutput] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.flush()

    def update(self, snapshot: Snapshot) -> None:
        self._of(snapshot.output_name).update(snapshot)

    def item_closed(self, item: Item) -> None:
        self._of(item.output_name).item_closed(item)

    def _of(self, name: str | None) -> "_PlainOutput":
        return self._outputs.setdefault(name, _PlainOutput(self._file, f"{name:<3} " if name else ""))


class _PlainOutput:
    def __init__(self, file: TextIO, label: str) -> None:
        self._file, self._label = file, label
        self._id: str | None = None
        self._printed_until_s, self._printed_sentences = -inf, 0
        self._status_s = 0.0
        self._told_s: dict[tuple[str, str], float] = {}

    def update(self, snapshot: Snapshot) -> None:
        def joined(words: Sequence[Word]) -> str:
            return join_units([word.text for word in words], snapshot.language)

        if snapshot.id != self._id:
            self._id, self._printed_until_s, self._printed_sentences, self._status_s = snapshot.id, -inf, 0, 0.0
            if progress := snapshot.progress:
                done = f"{progress.done} of {progress.total} items done"
                self._print(f"{snapshot.id}: playing, {done}, about {clock(progress.left_s)} left")
        now, talk = f"{snapshot.now_s:6.1f} s", snapshot.talk
        # By time, since the words before may be heard again without a leak or a greeting.
        printed = bisect_right(snapshot.final_words, self._printed_until_s, key=lambda word: word.start_s)
        if new := snapshot.final_words[printed:]:
            self._printed_until_s = new[-1].start_s
            self._print(f"{now}  final: {joined(new)}")
        for each in talk.settled[self._printed_sentences :] if talk else []:
            self._printed_sentences += 1
            outcome = f"lag {seconds(each.lag_s)}: {each.text}" if each.text else "untranslated"
            self._print(f"{now}  sentence at {each.start_s:.1f} s, {outcome}")
        course = snapshot.course or Course()
        for latest in [*course.settled[-1:], *course.provisional][-1:]:
            self._tell(snapshot.id, now, "missed", course.missed, latest.at_s - _REORDERED_S)
            self._tell(snapshot.id, now, "added", course.added, latest.heard_s - _REORDERED_S)
        if snapshot.now_s >= self._status_s + STATUS_INTERVAL_S:
            self._status_s = snapshot.now_s
            guess = f"; provisional: {joined(snapshot.provisional_words)}" if snapshot.provisional_words else ""
            health = "" if snapshot.trust in ("trusted", None) else f", timing {snapshot.trust}"
            name, lag_s = lag_of(snapshot)
            lag = f"{snapshot.off_air} off air" if snapshot.off_air else f"{name} {seconds(lag_s)}"
            lag += "".join(f", {way} {seconds(each.lag_s)}" for way, each in course.directions.items())
            delivered = "" if course.delivered_share is None else f"delivered {course.delivered_share:.0%}, "
            self._print(
                f"{now}  {snapshot.phase}, {lag}, {delivered}"
                f"backlog {snapshot.backlog_s:.1f} s, silent {snapshot.silent_s:.1f} s{health}{guess}"
            )

    def item_closed(self, item: Item) -> None:
        for side, stretches in (("missed", item.missed), ("added", item.added)):
            self._tell(item.id, f"{'end':>8}", side, stretches, inf)
            self._told_s.pop((item.id, side), None)
        names = headlines.of_item(item)
        told = [f"{item.verdict.state.upper()} ({item.verdict.cause})"] if item.verdict.cause else []
        told += [f"{kind_of(name).label} {kind_of(name).show(item.metrics[name])}" for name in names]
        told += [counted(len(item.output_words), "word"), f"ended by {item.ended_by}", f"timing {trust(item)}"]
        self._print(f"{item.id}: {', '.join(told)}")

    def _tell(self, call: str, now: str, side: str, stretches: Sequence[Stretch], until_s: float) -> None:
        """Those that have ended by `until_s`, and have not been told yet."""
        for each in stretches if call == self._id else ():
            if self._told_s.get((call, side), -inf) < each.end_s < until_s:
                self._told_s[call, side] = each.end_s
                kind = each.kind if isinstance(each, Added) else side
                self._print(f"{now}  {kind} at {each.start_s:.1f} s: {each.text}")

    def _print(self, line: str) -> None:
        print_line(printable(self._label + line), self._file)
