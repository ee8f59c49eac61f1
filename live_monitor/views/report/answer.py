"""The sentence that a page leads with: how long the delay is, and who is faster if the verdicts let that be said."""

from collections.abc import Sequence
from dataclasses import dataclass

from live_monitor.comparison import Comparison
from live_monitor.metrics.headlines import lag_metric, quality_metric
from live_monitor.result import Result, Summary
from live_monitor.views.report.overview import figure

_IN_SECONDS = (
    "The times here are delays: the wait from something being said until its translation reaches the listener."
)
_IN_WORDS = "The source was text, so delay is how many of its words the translation trails by."


@dataclass(frozen=True)
class Answer:
    sentence: str
    notes: list[str]
    """What delay means, and what else bears on the sentence."""


def answer(results: Sequence[Result], names: Sequence[str], comparison: Comparison | None) -> Answer:
    """For several runs it is the verdict of `compare`, so that the two never disagree."""
    others: list[str] = []
    if comparison:
        sentence, *others = comparison.clauses
    elif len(results) > 1:
        sentence = "These runs have no item in common, so none can be called faster"
    else:
        sentence = _alone(results[0])
    summaries = [result.summary for result in results]
    notes = []
    if any(each.laal_s is not None for each in summaries):
        notes.append(_IN_SECONDS)
        if any(each.source_kind.startswith("log") for result in results for each in result.scored):
            notes.append("Times from a log are simulated, so a real listener may wait longer.")
    elif any(each.laal_words is not None for each in summaries):
        notes.append(_IN_WORDS)
    if others:
        notes.append(f"Also, {'; '.join(others)}.")
    if all(each[quality_metric(*results)] is None for each in summaries):
        notes.append("How good the translation is was not measured.")
    return Answer(f"{sentence}.", notes)


def _alone(result: Result) -> str:
    summary, metric = result.summary, lag_metric(result)
    if (delay_s := summary[metric]) is not None:
        who = "The text" if result.is_by_text else "The listener"
        behind = f"{delay_s:z.1f} s behind the speaker{_only(summary, metric)}"
    elif summary.laal_words is not None:
        who = "The translation"
        behind = f"{summary.laal_words:z.1f} words behind the source{_only(summary, 'laal_words')}"
    elif all(item.verdict.state == "failed" for item in result.items):
        return "There is no delay to report, because every item failed"
    else:
        return f"No delay was measured: {figure(summary, summary.not_measured, metric)}"
    return f"{who} seems to be {behind}, but that is doubtful" if summary.doubt else f"{who} is {behind}"


def _only(summary: Summary, metric: str) -> str:
    count = summary.counts[metric]
    return f", measured on {count:,} of {summary.items:,} items" if count < summary.items else ""
