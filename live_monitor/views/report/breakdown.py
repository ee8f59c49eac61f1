"""Where a run's time goes: the parts of its lag as one bar, and the system's stages as a waterfall."""

from collections.abc import Sequence
from dataclasses import dataclass

from live_monitor.metrics.wording import PARTS, part_in_words, what_would_help, where_time_goes, why_late
from live_monitor.result import Result, Summary

_LEAST_SHOWN_S = 0.05


@dataclass(frozen=True)
class Span:
    """`left` and `width` are in percent, along a scale that the runs share."""

    label: str
    shown: str
    left: float = 0
    width: float = 0
    kind: str = ""


@dataclass(frozen=True)
class Breakdown:
    sentence: str
    """If there are no `parts`, it says why."""
    mean: str
    """The lag that the parts add up to, which is not the median that leads the page."""
    parts: list[Span]
    stages: list[Span]
    notes: list[str]


def breakdowns(results: Sequence[Result]) -> list[Breakdown]:
    """One for each run."""
    summaries = [result.summary for result in results]
    ends_s = [each.diagnosis.mean_lag_s for each in summaries if each.diagnosis]
    ends_s += [stage.after_s or 0 for each in summaries for stage in each.stages]
    scale = 100 / max([_LEAST_SHOWN_S, *ends_s])
    return [
        Breakdown(
            why_late(summary) or _why_not(result),
            f"{summary.diagnosis.mean_lag_s:z.1f} s" if summary.diagnosis else "",
            _parts(summary, scale),
            _stages(summary, scale, "shown" if result.is_by_text else "heard"),
            [*filter(None, [what_would_help(summary.diagnosis)]), *where_time_goes(summary)],
        )
        for result, summary in zip(results, summaries, strict=True)
    ]


def _why_not(result: Result) -> str:
    if all(item.verdict.state == "failed" for item in result.items):
        return "It failed, so there is no delay to explain."
    if result.summary.word_lag_s is None:
        return "Not known: telling why takes the lag of each word, which was not measured."
    return "There is no delay to explain." if result.summary.diagnosis else "Not known: too few words were timed."


def _parts(summary: Summary, scale: float) -> list[Span]:
    if not (found := summary.diagnosis):
        return []
    return [
        Span(PARTS[name], part_in_words(found, name), width=scale * part_s, kind=name.removesuffix("_s"))
        for name, part_s in found.parts
        if part_s >= _LEAST_SHOWN_S
    ]


def _stages(summary: Summary, scale: float, last: str) -> list[Span]:
    """Each begins where the one before it ends. `last` is the listener's, though captions may come later still."""
    if not (summary.stages and summary.diagnosis):
        return []
    timed = [(each.name, each.after_s) for each in summary.stages if each.after_s is not None]
    spans, before_s = [], 0.0
    for name, after_s in sorted([*timed, (last, summary.diagnosis.mean_lag_s)], key=lambda each: each[1]):
        spans.append(Span(name, f"{after_s:z.2f} s", scale * before_s, scale * max(0, after_s - before_s)))
        before_s = max(before_s, after_s)
    return spans + [Span(each.name, f"n/a: {each.reason}") for each in summary.stages if each.after_s is None]
