"""What a page leads with: the figures and their intervals, the differences from the baseline, and the worst items."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from live_monitor.catalogue import Kind, Metrics, is_latency, kind_of
from live_monitor.comparison import Comparison, Difference, Interval, intervals
from live_monitor.languages import counted
from live_monitor.metrics.headlines import headline_metrics, lag_metric, published_lag, quality_metric
from live_monitor.metrics.wording import notably_missed
from live_monitor.result import Item, Result

Place = tuple[int, int]
"""The position of a run among the runs, and of an item in that run."""

_LONGEST_REASON = 300
_CAUSES = {
    "error": "call broke off",
    "deadline": "never fell quiet",
    "no_speech": "no output",
    "untranslated": "not translated",
    "sample_rate": "wrong sample rate",
    "unresponsive": "may have hung",
    "reported_error": "reported an error",
    "damaged": "damaged recording",
    "cumulative_text": "repeated text",
    "incomplete": "much was missed",
    "added_output": "much was added",
}


@dataclass(frozen=True)
class Cell:
    """One run's figure. If `value` is None, `note` is the reason."""

    value: str | None
    note: str
    interval: str | None = None
    """None too if it is too narrow to show."""
    bar: tuple[float, float, float] | None = None
    """The interval's low end, the value and the high end, in percent along a scale from zero that the runs share."""
    caveat: str | None = None
    """Why a value has no interval."""


@dataclass(frozen=True)
class Figure:
    name: str
    kind: Kind
    cells: list[Cell]


@dataclass(frozen=True)
class Statement:
    metric: str
    verdict: str
    text: str
    difference: str
    leading: bool


def figures(results: Sequence[Result]) -> dict[str, Figure]:
    found = [intervals(result) for result in results]
    return {name: _figure(name, results, [run.get(name) for run in found]) for name in all_metrics(results)}


def _figure(name: str, results: Sequence[Result], found: list[Interval | None]) -> Figure:
    kind = kind_of(name)
    ends = [0, *(end for each in found if each for end in (each.low, each.value, each.high) if end is not None)]
    cells = []
    for result, interval in zip(results, found, strict=True):
        summary = result.summary
        if interval is None:
            reason = str(figure(summary, summary.not_measured, name))
            cells.append(Cell(None, textwrap.shorten(reason, _LONGEST_REASON, placeholder=" …")))
            continue
        count = summary.counts[name]
        over = f"{count:,} of {counted(summary.items, 'item')}" if count < summary.items else ""
        if interval.low is None or interval.high is None:
            cells.append(Cell(kind.show(interval.value), over, caveat=interval.reason))
            continue
        span = max(ends) - min(ends)
        low, value, high = (
            2 + 94 * (x - min(ends)) / span if span else 50 for x in (interval.low, interval.value, interval.high)
        )
        shown = _range(kind.show(interval.low), kind.show(interval.high))
        cells.append(Cell(kind.show(interval.value), over, shown, (low, value, high)))
    return Figure(name, kind, cells)


def _range(low: str, high: str) -> str | None:
    """None if it is too narrow for its ends to differ."""
    return None if low == high else f"{low} to {high}"


def statements(comparison: Comparison, results: Sequence[Result]) -> list[Statement]:
    """Those about the headline metrics come first."""
    headlines = headline_metrics(results)
    found = []
    for name in dict.fromkeys([*headlines, *comparison.metrics]):
        if not (row := comparison.metrics.get(name)):
            continue
        label = _label(name) if name in headlines else row.label
        for run, difference in zip(comparison.runs, row.differences, strict=True):
            if difference:
                text = _statement(difference, name, run.name, comparison.runs[0].name)
                shown = _difference(difference, kind_of(name))
                found.append(Statement(label, difference.verdict, text, shown, name in headlines))
    return found


def _label(name: str) -> str:
    title, label = kind_of(name).title, kind_of(name).label
    return label if title == label else f"{title} ({label})"


def _statement(difference: Difference, metric: str, name: str, baseline: str) -> str:
    """Opposite findings share no wording, so that one cannot be misread as the other."""
    if difference.verdict == "unknown":
        return f"Cannot tell for {name}: {difference.reason}."
    if difference.verdict == "noise":
        return f"No clear difference between {name} and {baseline}."
    words = {"better": "faster", "worse": "slower"} if is_latency(metric) and kind_of(metric).plain else {}
    return f"{name} is {words.get(difference.verdict, difference.verdict)} than {baseline}."


def _difference(difference: Difference, kind: Kind) -> str:
    def signed(value: float) -> str:
        return ("−" if value < 0 else "+") + kind.show(abs(value)).removeprefix("+")

    low, high = difference.low, difference.high
    shown = None if low is None or high is None else _range(signed(low), signed(high))
    interval = f" ({shown})" if shown else ""
    return f"{signed(difference.value)}{interval} over {counted(difference.items, 'item')}"


def all_metrics(results: Sequence[Result]) -> list[str]:
    names = (name for result in results for name in result.summary.names)
    return list(dict.fromkeys(names))


def figure(metrics: Metrics, reasons: dict[str, str], name: str) -> float | str:
    """A metric's value, or the reason that there is none."""
    try:
        value = metrics[name]
    except KeyError:
        return "it was not asked for in this run"
    return reasons.get(name, "it was not measured") if value is None else value


def worst_first(results: Sequence[Result]) -> list[Place]:
    """Failed items, doubtful ones, those that miss much, and then the slowest. Those with no lag go by quality."""
    lags, quality = (lag_metric(*results), published_lag(results), "laal_words"), quality_metric(*results)

    def rank(place: Place) -> tuple[int, float, bool, float, float]:
        item = results[place[0]].items[place[1]]
        lag = next((lag for name in lags if (lag := item.metrics[name]) is not None), None)
        return gravity(item), -notably_missed(item.metrics), lag is None, -(lag or 0), item.metrics[quality] or 0

    return sorted(((run, index) for run, result in enumerate(results) for index in range(len(result.items))), key=rank)


def gravity(item: Item) -> int:
    """Sorts the worst verdict first."""
    return ("failed", "doubtful", "ok").index(item.verdict.state)


def cause_of(item: Item) -> str:
    """Why an item failed or is doubtful, in a word or two."""
    cause = item.verdict.cause or ""
    return _CAUSES.get(cause, cause.replace("_", " "))
