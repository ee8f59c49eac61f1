"""The live view of a call: redrawn on a terminal, or as plain lines for a pipe or a log."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import inf
from statistics import median
from typing import Self, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from live_monitor.analysis.live_links import MOST_UNLINKED_WORDS
from live_monitor.analysis.observations import Interval
from live_monitor.analysis.snapshot import FOREIGN_WORDS, LONG_SILENCE_S, Course, Snapshot, Talk
from live_monitor.catalogue import kind_of
from live_monitor.evidence import Added, Segment, Stretch, Word
from live_monitor.languages import join_units
from live_monitor.metrics import headlines
from live_monitor.result import Item
from live_monitor.views.terminal.summary import PROVISIONAL, clock, item_table, sentence_table, trust
from live_monitor.views.text import milliseconds, print_line, printable, seconds

LABEL_WIDTH = 8
CELLS_PER_S = 2
WORD_LINES = 6
TABLE_ROWS = 4
# A talk's chart and sentences take their room from the words and the table.
TALK_WORD_LINES = 2
TALK_TABLE_ROWS = 1
CHART_LINES = 3
SENTENCE_LINES = 4
MOST_IN_A_COLUMN = 8
STATUS_INTERVAL_S = 2
# Words change places, so what lies this near the latest link may yet be answered. A printed line stays printed.
_REORDERED_S = 5
MISSED, ADDED = "red", "yellow"
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class TerminalView:
    """Redraws in place. When it closes, a single item's last frame stays, or the table of several."""

    def __init__(self, console: Console, *, verbose: bool = False) -> None:
        self._console, self._verbose = console, verbose
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._items: list[Item] = []
        self._last: Snapshot | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._last and len(self._items) == 1:
            course = Course(missed=self._items[0].missed, added=self._items[0].added)
            self._console.print(render(replace(self._last, course=course), self._console, closed=True), "")
        if len(self._items) > (not self._verbose):
            self._console.print(item_table(self._items), "")

    def update(self, snapshot: Snapshot) -> None:
        self._last = snapshot
        self._draw()

    def item_closed(self, item: Item) -> None:
        self._items.append(item)
        self._draw()

    def _draw(self) -> None:
        parts = [render(self._last, self._console)] if self._last else []
        if self._items:
            rows = TALK_TABLE_ROWS if self._last and self._last.talk else TABLE_ROWS
            parts += [Text(), item_table(self._items[-rows:])]
        self._live.update(Group(*parts))
        self._live.start()  # not before now, so that download bars have the terminal to themselves
        self._live.refresh()


class PlainView:
    """Final words, settled sentences and what was missed or added are printed once each, and a status every 2 s."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._id: str | None = None
        self._printed_until_s, self._printed_sentences = -inf, 0
        self._status_s = 0.0
        self._told_s: dict[tuple[str, str], float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.flush()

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
            health = "" if snapshot.instrument.trusted else ", timing NOT trusted"
            delivered = "" if course.delivered_share is None else f"delivered {course.delivered_share:.0%}, "
            self._print(
                f"{now}  {snapshot.phase}, {_lag_now(snapshot)}, {delivered}"
                f"backlog {snapshot.backlog_s:.1f} s, silent {snapshot.silent_s:.1f} s{health}{guess}"
            )

    def item_closed(self, item: Item) -> None:
        for side, stretches in (("missed", item.missed), ("added", item.added)):
            self._tell(item.id, f"{'end':>8}", side, stretches, math.inf)
            self._told_s.pop((item.id, side), None)
        names = headlines.of_item(item)
        figures = ", ".join(f"{kind_of(name).label} {kind_of(name).show(item.metrics[name])}" for name in names)
        if (verdict := item.verdict).cause:
            figures = f"{verdict.state.upper()} ({verdict.cause}), {figures}"
        words = len(item.output_words)
        self._print(f"{item.id}: {figures}, {words} words, ended by {item.ended_by}, timing {trust(item)}")

    def _tell(self, call: str, now: str, side: str, stretches: Sequence[Stretch], until_s: float) -> None:
        """Those that have ended by `until_s`, and have not been told yet."""
        for each in stretches if call == self._id else ():
            if self._told_s.get((call, side), -math.inf) < each.end_s < until_s:
                self._told_s[call, side] = each.end_s
                kind = each.kind if isinstance(each, Added) else side
                self._print(f"{now}  {kind} at {each.start_s:.1f} s: {each.text}")

    def _print(self, line: str) -> None:
        print_line(printable(line), self._file)


def render(snapshot: Snapshot, console: Console, *, closed: bool = False) -> RenderableType:
    width = max(20, console.width - LABEL_WIDTH)
    rows = Table.grid()
    rows.add_column(width=LABEL_WIDTH, style="dim", no_wrap=True)
    rows.add_column(width=width, no_wrap=True)
    if not closed:
        rows.add_row("played", _progress(snapshot, width))
    account = _account(snapshot.course, width) if snapshot.course and not closed else []
    if not account:  # its rows take the place of blank ones
        rows.add_row()
    for label, line in zip(("source", "heard", ""), _timeline(snapshot, width), strict=True):
        rows.add_row(label, line)
    for label, line in account or [("", Text())]:
        rows.add_row(label, line)
    height = TALK_WORD_LINES if snapshot.talk else WORD_LINES - CHART_LINES * bool(snapshot.course and not closed)
    lines = _words(snapshot, console, width)[-height:]
    for index, line in enumerate(lines if closed else lines + [Text()] * (height - len(lines))):
        rows.add_row("" if index else "words", line)
    if text := snapshot.system_text.strip():
        rows.add_row("text", Text(printable(text[-4 * width :])).wrap(console, width)[-1])
    if not closed:
        rows.add_row("", Text.assemble(("final", "dim"), "  ", ("‹provisional›", f"dim {PROVISIONAL}")))
        for label, line in _chart(snapshot, width):
            rows.add_row(label, line)
        if snapshot.talk:
            _add_sentences(rows, snapshot.talk, width)
        rows.add_row()
        rows.add_row("lag", _lag(snapshot))
        if snapshot.talk:
            rows.add_row("", _talk_figures(snapshot, snapshot.talk))
    rows.add_row("probe", _health(snapshot))
    title = Text.assemble((printable(snapshot.id), "bold"), "  →  ", printable(snapshot.system))
    progress = None if closed else snapshot.progress
    left = f"  {progress.done} of {progress.total} done, about {clock(progress.left_s)} left" if progress else ""
    title.truncate(console.width - len(left), overflow="ellipsis")
    return Group(title.append(left, "dim"), rows)


def _account(course: Course, width: int) -> list[tuple[str, Text]]:
    """How much has been delivered, with the latest passage that was not, and the latest output that was added."""
    if course.delivered_share is None:
        return [("", Text())] * 2
    missed = Text(f"delivered {course.delivered_share:.0%}", "bold" if course.missed else "")
    for each in course.missed[-1:]:
        missed.append(f"   × missed at {clock(each.start_s)}: {printable(each.text)}", f"not bold {MISSED}")
    added = [
        Text(f"+ {each.kind} at {clock(each.start_s)}: {printable(each.text)}", ADDED) for each in course.added[-1:]
    ]
    for line in (missed, *added):
        line.truncate(width, overflow="ellipsis")
    return [("so far", missed), ("", added[0] if added else Text())]


def _chart(snapshot: Snapshot, width: int) -> list[tuple[str, Text]]:
    """Word lag stands under the timeline, on its scale. A talk's sentences are drawn over its whole length."""
    if course := snapshot.course:
        first_s = _first_cell(snapshot, width) / CELLS_PER_S
        return _word_lag_chart(course, first_s, 1 / CELLS_PER_S, width, CHART_LINES)
    if talk := snapshot.talk:
        until_s = snapshot.source_duration_s or max(snapshot.now_s, width)
        return _sentence_lag_chart(talk.settled, talk.provisional, until_s, width, CHART_LINES)
    return []


def _first_cell(snapshot: Snapshot, width: int) -> int:
    return max(0, int(snapshot.now_s * CELLS_PER_S) + 1 - width)


def _add_sentences(rows: Table, talk: Talk, width: int) -> None:
    waiting = talk.waiting[:1]
    provisional = talk.provisional[len(waiting) - SENTENCE_LINES :]
    settled = talk.settled[max(0, len(talk.settled) + len(provisional) + len(waiting) - SENTENCE_LINES) :]
    if shown := len(settled) + len(provisional) + len(waiting):
        rows.add_row("latest", sentence_table(settled, width, provisional, waiting))
    for _ in range(SENTENCE_LINES - shown):
        rows.add_row()


def _talk_figures(snapshot: Snapshot, talk: Talk) -> Text:
    drift = kind_of("drift_s_per_min").show(talk.drift_s_per_min)
    if snapshot.course:
        return Text(f"sentence lag {seconds(talk.lag_s)}   drift {drift}")
    laal = "" if snapshot.source_duration_s is None else f"   running LAAL {seconds(snapshot.laal_s)}"
    return Text(f"drift {drift}   sentences timed {kind_of('coverage').show(talk.coverage)}{laal}")


def _progress(snapshot: Snapshot, width: int) -> RenderableType:
    total_s = snapshot.source_duration_s
    if total_s is None:
        return Text(f"{snapshot.now_s:.1f} s from the microphone, {snapshot.phase}. Ctrl-C finishes")
    played_s = min(snapshot.now_s, total_s)
    label = f" {played_s:{len(f'{total_s:.1f}')}.1f} / {total_s:.1f} s  {snapshot.phase:<17}"
    row = Table.grid()
    row.add_row(ProgressBar(total_s, played_s, width=max(4, width - len(label))), label)
    return row


def _timeline(snapshot: Snapshot, width: int) -> tuple[Text, Text, Text]:
    """Two cells a second. It scrolls once the present reaches the right edge."""
    first, present = _first_cell(snapshot, width), int(snapshot.now_s * CELLS_PER_S)

    def track(speech: Sequence[Interval], style: str, faults: Sequence[Stretch], mark: Text) -> Text:
        visible = [(start, end) for start, end in speech if end * CELLS_PER_S > first]
        marked = [each for each in faults if each.end_s * CELLS_PER_S > first]
        cells = Text(style=style)
        for cell in range(first, present + 1):
            left, right = (
                any(start <= (cell + part) / CELLS_PER_S < min(end, snapshot.now_s) for start, end in visible)
                for part in (0.25, 0.75)
            )
            is_marked = any(each.start_s <= (cell + 0.5) / CELLS_PER_S < each.end_s for each in marked)
            cells.append(mark if is_marked else "█" if left and right else "▌" if left else "▐" if right else "·")
        return cells

    step, course = 10 * CELLS_PER_S, snapshot.course or Course()
    marks = range(-(-first // step) * step, first + width - 6, step)
    axis = " " * (-first % step) + "".join(f"{f'╵{mark // CELLS_PER_S} s':<{step}}" for mark in marks)
    return (
        track(snapshot.source_speech, "blue", course.missed, Text("×", MISSED)),
        track(snapshot.heard_speech, "green", course.added, Text("+", ADDED)),
        Text(axis.rstrip(), "dim"),
    )


def latest_words(words: Sequence[Word], block: int) -> Sequence[Word]:
    """Old words leave in blocks, so that the lines do not rewrap with every new word."""
    return words[max(0, len(words) // block - 1) * block :]


def _words(snapshot: Snapshot, console: Console, width: int) -> list[Text]:
    """The latest lines. Brackets mark provisional and added words where there is no colour."""
    final = latest_words(snapshot.final_words, WORD_LINES * width)
    text = _marked(final, snapshot)
    if snapshot.provisional_words:
        guess = _marked(snapshot.provisional_words, snapshot)
        text.append(Text.assemble(" ‹" if final else "‹", guess, "›", style=PROVISIONAL))
    return list(text.wrap(console, width))


def _marked(words: Sequence[Word], snapshot: Snapshot) -> Text:
    added = [each for each in (snapshot.course or Course()).added if words and each.end_s > words[0].start_s]

    def kind_of_word(word: Word) -> str | None:
        return next(
            (each.kind for each in added if each.start_s <= (word.start_s + word.end_s) / 2 <= each.end_s), None
        )

    parts = []
    for kind, run in groupby(words, kind_of_word):
        said = printable(join_units([word.text for word in run], snapshot.language))
        parts.append(Text(f"[{kind}: {said}]", ADDED) if kind else Text(said))
    return Text(join_units(["", ""], snapshot.language)).join(parts)


def _lag(snapshot: Snapshot) -> Text:
    if snapshot.foreign_words >= FOREIGN_WORDS:
        return Text(f"none: the last {snapshot.foreign_words} words were not in {snapshot.language}", "bold red")
    if snapshot.course and snapshot.course.unlinked_words > MOST_UNLINKED_WORDS and snapshot.word_lag_s is None:
        return Text(f"none: the last {snapshot.course.unlinked_words} words match nothing in the source", "bold red")
    silent = "bold red" if snapshot.silent_s >= LONG_SILENCE_S else ""
    return Text.assemble(
        (f"{_lag_now(snapshot):<21}", "bold"),
        f"  backlog {snapshot.backlog_s:.1f} s   ",
        (f"silent for {snapshot.silent_s:.1f} s of source", silent),
    )


def _health(snapshot: Snapshot) -> Text:
    instrument = snapshot.instrument
    if not instrument.measured:
        return Text("nothing sent yet", "dim")
    return Text.assemble(
        ("trusted", "green") if instrument.trusted else ("NOT trusted", "bold red"),
        f"   p99: sends {milliseconds(instrument.send_lateness_ms.p99)} late",
        f", loop {milliseconds(instrument.loop_lag_ms.p99)}",
        f", blocked {milliseconds(instrument.send_blocked_ms.p99)}",
    )


def _word_lag_chart(course: Course, first_s: float, step_s: float, width: int, height: int) -> list[tuple[str, Text]]:
    """Rows from the top, each with its label. A column shows the median lag of the words heard in its time."""
    columns: list[list[float]] = [[] for _ in range(width)]
    for at_s, lag_s in [*course.settled[-MOST_IN_A_COLUMN * width :], *course.provisional]:
        if 0 <= (column := math.floor((at_s + lag_s - first_s) / step_s)) < width:
            columns[column].append(lag_s)
    lags_s = [max(0, median(each)) if each else None for each in columns]
    return _bars(lags_s, ["" if lag_s is None else "magenta" for lag_s in lags_s], height)


def _sentence_lag_chart(
    settled: Sequence[Segment], provisional: Sequence[Segment], until_s: float, width: int, height: int
) -> list[tuple[str, Text]]:
    """Rows from the top, each with its label. A column shows the worst lag of its time, or a cross for none."""
    step_s = max(until_s, 1) / width
    lags_s: list[float | None] = [None] * width
    styles = [""] * width
    for segments, style in ((settled, "magenta"), (provisional, "cyan")):
        for each in segments:
            first = min(int(each.start_s / step_s), width - 1)
            for column in range(first, max(first + 1, min(int(each.end_s / step_s), width))):
                if each.lag_s is not None:
                    lags_s[column], styles[column] = max(each.lag_s, lags_s[column] or 0), style
                styles[column] = styles[column] or "red"
    return _bars(lags_s, styles, height)


def _bars(lags_s: Sequence[float | None], styles: Sequence[str], height: int) -> list[tuple[str, Text]]:
    top_s = max(1, math.ceil(max((lag_s or 0 for lag_s in lags_s), default=0)))
    rows = []
    for row in reversed(range(height)):
        line = Text()
        for lag_s, style in zip(lags_s, styles, strict=True):
            if lag_s is None:
                line.append(" " if row else "×" if style else "·", style or "dim")
            else:
                eighths = max(1, round(8 * height * lag_s / top_s)) - 8 * row
                line.append(_EIGHTHS[min(max(eighths, 0), 8)], style)
        rows.append((f"{top_s:>4} s" if row == height - 1 else "" if row else "   0 s", line))
    return rows


def _lag_now(snapshot: Snapshot) -> str:
    """The best figure that the call has, with its name."""
    if snapshot.course:
        return f"word lag {seconds(snapshot.word_lag_s)}"
    if snapshot.talk:
        return f"sentence lag {seconds(snapshot.talk.lag_s)}"
    return "lag n/a" if snapshot.laal_s is None else f"running LAAL {seconds(snapshot.laal_s)}"
