"""The summary charts. Names of runs and items stay outside them, in the page's own text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean, median

import numpy as np
from markupsafe import Markup

from live_monitor.catalogue import kind_of
from live_monitor.metrics.aggregation import one_per_group, word_points
from live_monitor.metrics.delivery_curve import delivery_curve, timed_items
from live_monitor.metrics.headlines import lag_metric, published_lag, quality_metric
from live_monitor.result import Item, Result, Scored
from live_monitor.views.report import svg
from live_monitor.views.report.overview import cause_of
from live_monitor.views.report.svg import Axes, Axis, Point, around, between, percent

_MOST_TALKS = 12
_MOST_MARKED, _MOST_STAIRS = 30, 1000
_PACE_BINS = 10
_TICK_WIDTH = 80
_BREAKING_GAPS = 5
# An item's word lag is drawn through time if it is this long, or is the only one.
_TALK_S = 45
_MOST_STEPS, _SHORTEST_STEP_S = 120, 1
_BY_MOMENT = "The line is the median of the words at each moment. A lone spike may be a word that was linked wrongly."
_BY_SENTENCE = "Delay of each sentence", "Sentence lag"


@dataclass(frozen=True)
class Mark:
    """The page draws it over the picture, so that it has a name and keeps its size on a small screen."""

    run: int
    item: Item | None
    """None for the whole run."""
    place: tuple[float, float]
    reading: str


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup
    readings: Sequence[str] = ()
    """A few words on each run. They are empty for a run that is not in the chart."""
    marks: Sequence[Mark] = ()


def charts(results: Sequence[Result]) -> tuple[list[Chart], list[Chart]]:
    """The delivery curve, which is wide, and then the small charts of whole runs. None is empty."""
    curves = [delivery_curve(result) for result in results]
    return _delivery(curves), [*_quality_against_latency(results), *_distributions(results, curves), *_pace(results)]


def talk_ids(results: Sequence[Result]) -> list[str]:
    drawn = (
        item.id
        for result in results
        for item in result.items
        if sentence_lags(item) or ((item.source_duration_s >= _TALK_S or len(result.items) == 1) and word_lags(item))
    )
    return list(dict.fromkeys(drawn))


def _delivery(curves: Sequence[list[Point] | None]) -> list[Chart]:
    if not any(curves):
        return []
    across = _from_zero("Time since it was said (s)", [lag_s for curve in curves for lag_s, _ in curve or ()])
    pictures = (_rising(Axes(across, percent("Share of the source"), width), curves) for width in svg.WIDTHS)
    caption = (
        "How much of what was said has arrived within each delay. Further left is faster, and higher is more complete."
    )
    return [Chart("What arrives, and when", caption, Markup().join(pictures), list(map(_arrived, curves)))]


def _rising(axes: Axes, curves: Sequence[list[Point] | None]) -> Markup:
    across, lines = axes.x, []
    step = (across.high - across.low) / _MOST_STAIRS
    for run, curve in enumerate(curves):
        if curve is not None:
            rises = {round(lag_s / step) * step: share for lag_s, share in curve}
            edges_s, shares = [across.low, *np.repeat(list(rises), 2), across.high], np.repeat([0, *rises.values()], 2)
            places = axes.places(zip(edges_s, shares, strict=True))
            lines += [*svg.curve(places, run, 2), *svg.curve(places[-1:], run, 2, marked=True)]
    return axes.inline(lines)


def _arrived(curve: list[Point] | None) -> str:
    if not curve:
        return "not known" if curve is None else "nothing arrives"
    half = next((f"half within {lag_s:.2f} s, " for lag_s, share in curve if share >= 0.5), "")
    return f"{half}{curve[-1][1]:.0%} in the end"


def _distributions(results: Sequence[Result], curves: Sequence[list[Point] | None]) -> list[Chart]:
    """That of word lag always reaches 100%, so it is drawn only if the delivery curves leave a run's lags out."""
    runs = [timed_items(result) for result in results]
    by_word = [[link.lag_s for item in items for link in item.links] for items in runs]
    is_needed = any(lags_s and not curve for lags_s, curve in zip(by_word, curves, strict=True))
    samples = [
        ("word_lag_s", "timed words", by_word if is_needed else [[]]),
        ("", "sentences", [[lag_s for item in items for _, lag_s in sentence_lags(item)] for items in runs]),
    ]
    for name in (published_lag(results), "end_offset_s"):
        values = [[value for item in items if (value := item.metrics[name]) is not None] for items in runs]
        samples.append((name, "items", values))
    drawn = [
        _distribution(*((kind_of(name).title, kind_of(name).label) if name else _BY_SENTENCE), unit, values)
        for name, unit, values in samples
        if max(map(len, values)) > 1
    ]
    if not drawn and not any(curves):  # one item in each run
        words = [[lag_s for scored in each.scored for _, lag_s in pace_lags(scored)] for each in results]
        drawn = [_distribution("Delay", "Behind an even pace", "words", words)] if any(words) else []
    return drawn


def _distribution(title: str, label: str, unit: str, runs: list[list[float]]) -> Chart:
    across = _from_zero(f"{label} (s)", [value for values in runs for value in values])
    axes, step = Axes(across, percent(f"Share of {unit}")), (across.high - across.low) / _MOST_STAIRS
    lines = [
        line
        for run, values in enumerate(runs)
        if values
        for line in svg.curve(axes.places(_stairs(values, step)), run, 2)
    ]
    spread = "half within {:.2f} s, 9 in 10 within {:.2f} s"
    spreads = [spread.format(*np.percentile(each, [50, 90])) if each else "" for each in runs]
    caption = f"The share of {unit} within each delay. Further left is faster."
    return Chart(f"{title}: its spread", caption, axes.inline(lines), spreads)


def _stairs(values: list[float], step: float) -> list[Point]:
    """The share of values up to each. They are rounded to `step`, so that many words make no large page."""
    steps, counts = np.unique(np.round(np.divide(values, step)), return_counts=True)
    shares = np.cumsum([0, *counts]) / len(values)
    return list(zip(np.repeat(steps * step, 2).tolist(), np.repeat(shares, 2)[1:-1].tolist(), strict=True))


def _from_zero(label: str, values: list[float]) -> Axis:
    """Or a difference of milliseconds would fill the chart."""
    return between(label, min(0, 1.08 * min(values)), max(0.1, 1.08 * max(values)))


def _pace(results: Sequence[Result]) -> list[Chart]:
    """For items that have no links or sentences to measure a lag from."""
    unmatched = ([each for each in result.scored if not (each.item.segments or each.item.links)] for result in results)
    runs = [[lag for each in scored for lag in pace_lags(each)] for scored in unmatched]
    if not any(runs):
        return []
    bands = {run: _band(words) for run, words in enumerate(runs) if words}
    every_s = [0, *(lag_s for band in bands.values() for edge in band for _, lag_s in edge)]
    axes = Axes(percent("Position in the source"), around("Behind an even pace (s)", every_s))
    areas, lines = [], []
    for run, (low, middle, high) in bands.items():
        areas.append(svg.line(axes.places([*low, *reversed(high)]), "none", fill=svg.colour(run), opacity=0.14))
        lines += svg.curve(axes.places(middle), run, 2, marked=True)
    caption = (
        "How far words came behind an even pace, as in LAAL: the median, "
        "and the 10th to 90th percentile. Only for whole calls with no delay by word or sentence."
    )
    return [Chart("Delay through the source", caption, axes.inline(areas + lines))]


def _band(words: list[Point]) -> list[list[Point]]:
    """The 10th, 50th and 90th percentile of the lags in each part of the source."""
    shares, lags_s = np.array(words).T
    bins = (shares * _PACE_BINS).astype(int)
    members = [bins == each for each in np.unique(bins)]
    return [[(shares[each].mean(), np.percentile(lags_s[each], rank)) for each in members] for rank in (10, 50, 90)]


def talks(results: Sequence[Result]) -> list[Chart]:
    """The lag through each talk, or through those with the highest."""
    by_id = [{item.id: item for item in result.items} for result in results]
    lags, by_word = {}, set()
    for talk in talk_ids(results):
        items = [each.get(talk) for each in by_id]
        # A chart has one measure. It is word lag, unless a run would be left out by that.
        if all(word_lags(item) or not sentence_lags(item) for item in items if item):
            by_word.add(talk)
        lags[talk] = [(word_lags if talk in by_word else sentence_lags)(item) if item else [] for item in items]
    if len(lags) > _MOST_TALKS:
        worst = sorted(lags, key=lambda talk: -max(lag_s for run in lags[talk] for _, lag_s in run))
        lags = {talk: lags[talk] for talk in worst[:_MOST_TALKS]}
    every_s = [0, *(lag_s for runs in lags.values() for run in runs for _, lag_s in run)]
    drawn = []
    for talk, runs in lags.items():
        up = around(f"{'Word' if talk in by_word else 'Sentence'} lag (s)", every_s)
        last_s = max(at_s for points in runs for at_s, _ in points)
        pictures = (_through_time(Axes(_minutes(last_s, width), up, width), runs) for width in svg.WIDTHS)
        slowest = [
            _slowest(each[talk], by_word=talk in by_word) if points else ""
            for each, points in zip(by_id, runs, strict=True)
        ]
        caption = _BY_MOMENT * (talk in by_word)
        drawn.append(Chart(talk, caption, Markup().join(pictures), slowest))
    return drawn


def _through_time(axes: Axes, runs: Sequence[list[Point]]) -> Markup:
    return axes.inline(
        line
        for run, points in enumerate(runs)
        for piece in _unbroken(points)
        for line in svg.curve(axes.places(piece), run, 1.5, marked=len(points) <= _MOST_MARKED or len(piece) == 1)
    )


def _unbroken(points: list[Point]) -> list[list[Point]]:
    """A line through a silence, or through a passage that was missed, would show a lag that no word had."""
    gaps_s = np.diff([at_s for at_s, _ in points])
    cuts = (np.flatnonzero(gaps_s > _BREAKING_GAPS * np.median(gaps_s)) + 1).tolist() if points[1:] else []
    return [points[start:end] for start, end in pairwise([0, *cuts, len(points)]) if points]


def _minutes(last_s: float, width: int) -> Axis:
    end_s, most = max(1, 1.02 * last_s), max(6, width // _TICK_WIDTH)
    step_s = next((s for s in (2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600) if end_s <= most * s), 7200)
    ticks = {float(s): "{}:{:02}".format(*divmod(s, 60)) for s in range(0, int(end_s) + 1, step_s)}
    return Axis("Time in the source (min:s)", 0, end_s, ticks)


def _slowest(item: Item, *, by_word: bool) -> str:
    """A word may be later than the line ever is."""
    lags_s = [link.lag_s for link in item.links] if by_word else [lag_s for _, lag_s in sentence_lags(item)]
    verdict = f", {item.verdict.state}: {cause_of(item)}" if item.verdict.cause else ""
    return f"slowest {'word' if by_word else 'sentence'}: {max(lags_s):.2f} s{verdict}"


def _quality_against_latency(results: Sequence[Result]) -> list[Chart]:
    lag, quality = lag_metric(*results), quality_metric(*results)
    points: list[tuple[int, Item | None, float, float]] = [
        (run, item, x, y)
        for run, result in enumerate(results)
        for item in timed_items(result)
        if (x := item.metrics[lag]) is not None and (y := item.metrics[quality]) is not None
    ]
    shown, total = len(points), sum(len(result.items) for result in results)
    if not shown:
        return []
    across, up = kind_of(lag), kind_of(quality)

    def reading(x: float, y: float) -> str:
        return f"{across.label} {across.show(x)}, {up.label} {up.show(y)}"

    wholes = [""] * len(results)
    for run, summary in enumerate(result.summary for result in results):
        if (x := summary[lag]) is not None and (y := summary[quality]) is not None:
            wholes[run] = reading(x, y)
            points += [(run, None, x, y)] * (summary.items > 1)
    axes = Axes(
        _from_zero(f"Delay: {across.label} (s)", [x for _, _, x, _ in points]),
        Axis(f"Quality: {up.label}", 0, 105, {score: str(score) for score in range(0, 101, 25)}),
    )
    marks = [Mark(run, item, axes.place_in_percent(x, y), reading(x, y)) for run, item, x, y in points]
    caption = "Up and to the left is better. Click a mark to open its item."
    if len(points) > shown:
        caption += " A large one is a whole run."
    if any(item and item.verdict.state == "doubtful" for _, item, _, _ in points):
        caption += " One in a ring is doubtful."
    if shown < total:
        caption += f" Left out, as failed or for lack of a figure: {total - shown:,} of {total:,}."
    return [Chart("Quality against delay", caption, axes.inline(), wholes, marks)]


def sentence_lags(item: Item) -> list[tuple[float, float]]:
    """When each starts in the source, and its lag. Sentences translated as one count once."""
    return [(each.start_s, each.lag_s) for each in one_per_group(item.segments) if each.lag_s is not None]


def word_lags(item: Item) -> list[tuple[float, float]]:
    """The median lag of the words in each step of the source, at their mean time.

    It is empty for an item with no word lag. One that failed keeps what was heard, as it does its sentences.
    """
    if item.metrics.word_lag_s is None:
        return []
    points = sorted(word_points("word_lag_s", item.source_words, item.links))
    step_s = max(_SHORTEST_STEP_S, item.source_duration_s / _MOST_STEPS)
    steps = (list(each) for _, each in groupby(points, lambda point: point[0] // step_s))
    return [(fmean(at_s for at_s, _ in step), median(lag_s for _, lag_s in step)) for step in steps]


def pace_lags(scored: Scored) -> list[tuple[float, float]]:
    """For each word, the share of the source at which an even pace would place it, and how much later it came.

    These are LAAL's terms, d_i - (i-1) * T/max(n,m), continued past the end of the source.
    A call that was cut short has none, since its n is unknown.
    """
    item = scored.item
    delays_s = scored.delays_s if item.complete else []
    length = max(len(delays_s), item.reference_length or 0)
    return [(i / length, delay_s - i / length * item.source_duration_s) for i, delay_s in enumerate(delays_s)]
