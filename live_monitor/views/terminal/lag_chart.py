"""Lag through a call on a terminal: a chart by word or by sentence, and the sentences beside their translations."""

import math
from collections.abc import Sequence
from datetime import timedelta
from statistics import median

from rich.table import Table
from rich.text import Text

from live_monitor.analysis.snapshot import Course, Snapshot
from live_monitor.result import Segment
from live_monitor.views.text import printable, seconds

PROVISIONAL = "italic cyan"
MOST_IN_A_COLUMN = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def clock(at_s: float) -> str:
    return str(timedelta(seconds=int(at_s))).removeprefix("0:")


def sentence_table(
    settled: Sequence[Segment], width: int, provisional: Sequence[Segment] = (), waiting: Sequence[Segment] = ()
) -> Table:
    """A line for each. Brackets mark what may still change."""
    table = Table.grid(padding=(0, 1))
    start_width = max([5, *(len(clock(each.start_s)) for each in [*settled, *provisional, *waiting])])
    text_width = max(4, (width - start_width - 12) // 2)
    for column_width in (start_width, 9):
        table.add_column(width=column_width, justify="right", no_wrap=True)
    for _ in range(2):
        table.add_column(width=text_width, no_wrap=True, overflow="ellipsis")
    for segments, form, style in ((settled, "{} ", ""), (provisional, "‹{}›", PROVISIONAL), (waiting, "", "dim")):
        for each in segments:
            nothing = Text("…", "dim") if segments is waiting else Text("untranslated", style or "red")
            table.add_row(
                Text(clock(each.start_s), "dim"),
                Text(form.format(seconds(each.lag_s)) if each.lag_s is not None else "", style),
                Text(printable(each.source_text or each.reference or ""), "dim"),
                Text(printable(each.text), style) if each.text else nothing,
            )
    return table


def word_lag_chart(course: Course, first_s: float, step_s: float, width: int, height: int) -> list[tuple[str, Text]]:
    """Rows from the top, each with its label. A column shows the median lag of the words heard in its time."""
    columns: list[list[float]] = [[] for _ in range(width)]
    for at_s, lag_s in [*course.settled[-MOST_IN_A_COLUMN * width :], *course.provisional]:
        if 0 <= (column := math.floor((at_s + lag_s - first_s) / step_s)) < width:
            columns[column].append(lag_s)
    lags_s = [max(0, median(each)) if each else None for each in columns]
    return _bars(lags_s, ["" if lag_s is None else "magenta" for lag_s in lags_s], height)


def sentence_lag_chart(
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


def lag_now(snapshot: Snapshot) -> str:
    """The best figure that the call has, with its name."""
    if snapshot.course:
        return f"word lag {seconds(snapshot.word_lag_s)}"
    if snapshot.talk:
        return f"sentence lag {seconds(snapshot.talk.lag_s)}"
    return "lag n/a" if snapshot.laal_s is None else f"running LAAL {seconds(snapshot.laal_s)}"
