"""Pictures made of characters: lag as bars, who speaks when, and a figure in large digits."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import median

from rich.text import Text

from live_monitor.analysis.observations import Interval
from live_monitor.analysis.snapshot import Course, Snapshot
from live_monitor.evidence import Stretch
from live_monitor.views.terminal.summary import clock

Row = tuple[str, Text]
"""A line with its label."""

CELLS_PER_S = 2
SOURCE, HEARD, MISSED, ADDED = "bright_blue", "green", "red", "yellow"
_MOST_IN_A_COLUMN = 8
# Not every word is linked. A column with no link has the lag of the one before, for so many columns.
_HELD_COLUMNS = 3 * CELLS_PER_S
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_GLYPHS = "0123456789-."
_LARGE = (
    "█▀█ ▄█_ ▀▀█ ▀▀█ █_█ █▀▀ █▀▀ ▀▀█ █▀█ █▀█ ___ _",
    "█_█ _█_ █▀▀ _▀█ ▀▀█ ▀▀█ █▀█ __█ █▀█ ▀▀█ ▀▀▀ _",
    "▀▀▀ ▀▀▀ ▀▀▀ ▀▀▀ __▀ ▀▀▀ ▀▀▀ __▀ ▀▀▀ ▀▀▀ ___ ▀",
)


def large(number: str) -> list[str]:
    return [" ".join(row.split()[_GLYPHS.index(each)] for each in number).replace("_", " ") for row in _LARGE]


def bars(lags_s: Sequence[float | None], height: int, budget_s: float | None, style: str) -> list[Row]:
    """From the top. A label gives the lag at the foot of its row, where the budget's line runs too.

    A lag of NaN is drawn as a cross, and one that is off the scale as an arrow.
    """
    most_s = max((each for each in lags_s if each is not None and not math.isnan(each)), default=0)
    line = 0
    if budget_s and height > 1:
        line = max(1, min(math.floor(height * budget_s / max(most_s, 1.25 * budget_s)), height - 1))
        row_s = budget_s / line
    elif height == 1:
        row_s = max(1.1 * most_s, 2 * (budget_s or 0), 1)
    else:
        row_s = _round_up(max(1.15 * most_s, 1) / height)

    def cell(lag_s: float | None, row: int) -> tuple[str, str]:
        if lag_s is None or math.isnan(lag_s):
            eighths = 0
        else:
            eighths = (
                max(1, round(8 * lag_s / row_s), 8 * line + 1 if line and lag_s > (budget_s or 0) else 0) - 8 * row
            )
        if lag_s is None or eighths <= 0:
            empty = ("·", "dim") if lag_s is None else ("×", MISSED)
            return empty if row == 0 else ("_", "yellow") if row == line else (" ", "")
        is_over = budget_s is not None and lag_s > budget_s and row >= line
        return "▲" if row == height - 1 and eighths > 8 else _EIGHTHS[min(eighths, 8)], "yellow" if is_over else style

    def label(row: int) -> str:
        every = line or (1 if height < 4 else 2)
        return f"{row * row_s:>4.3g} s" if height > 1 and row % every == 0 else ""

    rows = []
    for row in reversed(range(height)):
        cells = [cell(each, row) for each in lags_s]
        if line and row == line and len(cells) > 30:
            _name_the_line(cells)
        rows.append((label(row), joined(cells)))
    return rows


def _name_the_line(cells: list[tuple[str, str]], name: str = " budget ") -> None:
    if (at := "".join(each for each, _ in cells).rfind("_" * (len(name) + 2))) >= 0:
        cells[at + 1 : at + 1 + len(name)] = [(each, "yellow") for each in name]


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 1.5, 2, 2.5, 4, 5, 10) if step * power >= value)


def joined(cells: Iterable[tuple[str, str]]) -> Text:
    runs = groupby(cells, lambda cell: cell[1])
    return Text.assemble(*(("".join(each for each, _ in run), style) for style, run in runs))


def _cells(call: Snapshot, width: int) -> range:
    """Those that have begun. The timeline scrolls once the present reaches the right edge."""
    stop = int(call.now_s * CELLS_PER_S) + 1
    return range(max(0, stop - width), stop)


def lags_on_timeline(call: Snapshot, width: int) -> list[float | None]:
    """The lag of the words heard in each cell. With no word lag, that of the sentence spoken in it, or NaN for none."""
    cells = _cells(call, width)
    lags_s: list[float | None] = [None] * width
    if course := call.course:
        columns: list[list[float]] = [[] for _ in cells]
        for at_s, lag_s in [*course.settled[-_MOST_IN_A_COLUMN * width :], *course.provisional]:
            if (cell := math.floor((at_s + lag_s) * CELLS_PER_S)) in cells:
                columns[cell - cells.start].append(lag_s)
        for at, column in enumerate(columns):
            if column:
                stop = min(at + 1 + _HELD_COLUMNS, len(cells))
                lags_s[at:stop] = [median(column)] * (stop - at)
        if (owed_s := call.word_lag_s) is not None and owed_s > (course.lag_s or 0):
            for at, cell in enumerate(cells):
                then_s = owed_s - (cells[-1] - cell) / CELLS_PER_S
                if then_s > (course.lag_s or 0) and cell >= (call.last_heard_s or 0) * CELLS_PER_S:
                    lags_s[at] = then_s
    elif talk := call.talk:
        for each in [*talk.settled[-width:], *talk.provisional]:
            first, stop = (round(at_s * CELLS_PER_S) for at_s in (each.start_s, each.end_s))
            for cell in range(max(first, cells.start), min(max(stop, first + 1), cells.stop)):
                lags_s[cell - cells.start] = math.nan if each.lag_s is None else each.lag_s
    return lags_s


def timeline(call: Snapshot, width: int) -> list[Row]:
    cells, course = _cells(call, width), call.course or Course()
    first_s = cells.start / CELLS_PER_S

    def covered(spans: Iterable[Interval], per_s: int) -> set[int]:
        edges = ((max(start, first_s) * per_s, min(end, call.now_s) * per_s) for start, end in spans)
        return {at for start, end in edges for at in range(math.ceil(start - 0.5), math.ceil(end - 0.5))}

    def track(speech: Sequence[Interval], style: str, faults: Sequence[Stretch], mark: tuple[str, str]) -> Text:
        halves = covered(speech, 2 * CELLS_PER_S)
        recent = faults[bisect_left(faults, first_s, key=lambda each: each.end_s) :]
        marked = covered(((each.start_s, each.end_s) for each in recent), CELLS_PER_S)
        shapes = ("·", "dim"), ("▌", style), ("▐", style), ("█", style)
        return joined(mark if at in marked else shapes[(2 * at in halves) + 2 * (2 * at + 1 in halves)] for at in cells)

    step = 10 * CELLS_PER_S
    marks = range(-(-cells.start // step) * step, cells.start + width - 8, step)
    axis = " " * (-cells.start % step) + "".join(f"{f'╵{clock(mark / CELLS_PER_S)}':<{step}}" for mark in marks)
    return [
        ("source", track(call.source_speech, SOURCE, course.missed, ("×", MISSED))),
        ("heard", track(call.heard_speech, HEARD, course.added, ("+", ADDED))),
        ("", Text(axis.rstrip(), "dim")),
    ]
