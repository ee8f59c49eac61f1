"""What a page opens with: the answer in one sentence, then the verdicts and the warnings to beware of."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from live_monitor.comparison import Comparison
from live_monitor.findings import Finding
from live_monitor.languages import counted
from live_monitor.metrics.headlines import lag_metric, quality_metric
from live_monitor.metrics.wording import what_is_missed, who_follows
from live_monitor.result import Item, Result, Summary
from live_monitor.views import outputs
from live_monitor.views.report.overview import cause_of, figure

_IN_SECONDS = (
    "The times here are delays: the wait from something being said until its translation reaches the listener."
)
_IN_WORDS = "The source was text, so delay is how many of its words the translation trails by."
_CONSEQUENCES = {
    "failed": "A failed item is left out of the run's delay, and counts as an empty translation in its quality.",
    "doubtful": "A doubtful item is included in the run's figures, which may therefore be wrong.",
    "untrusted": "The measuring machine was busy, so these delays may be too long. Run them again on an idle one.",
    "unplayed": "The figures cover only the items that were played.",
}


@dataclass(frozen=True)
class Answer:
    sentence: str
    notes: list[str]
    """What delay means, and what else bears on the sentence."""


def answer(
    results: Sequence[Result], names: Sequence[str], comparison: Comparison | None, runs_with_outputs: int = 0
) -> Answer:
    """For several runs it is the verdict of `compare`, so that the two never disagree.

    If there are `runs_with_outputs`, the results are their outputs, and it is the sentence that the terminal has.
    """
    others: list[str] = []
    if runs_with_outputs:
        sentence = outputs.sentence(dict(zip(names, results, strict=True)))
        others = ["these runs were not tested against chance, which live-monitor compare does"] * (
            runs_with_outputs > 1
        )
    elif comparison:
        sentence, *others = comparison.clauses
    elif len(results) > 1:
        sentence = "These runs have no item in common, so none can be called faster"
    else:
        sentence = _alone(results[0])
    summaries = [result.summary for result in results]
    # Runs that all miss as much would otherwise read as if none did.
    if len(results) > 1 and not runs_with_outputs and all(missed := [what_is_missed(each) for each in summaries]):
        sentence += "; " + ", ".join(f"{name} {what}" for name, what in zip(names, missed, strict=True))
    notes = []
    if any(each.laal_s is not None or each.word_lag_s is not None for each in summaries):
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
    who, missed = who_follows(result), what_is_missed(summary)
    if (delay_s := summary[metric]) is not None:
        behind = f"{delay_s:z.1f} s behind the speaker{_only(summary, metric)}"
    elif summary.laal_words is not None:
        who = "The translation"
        behind = f"{summary.laal_words:z.1f} words behind the source{_only(summary, 'laal_words')}"
    else:
        why = f"No delay was measured: {figure(summary, summary.not_measured, metric)}"
        if all(item.verdict.state == "failed" for item in result.items):
            why = "There is no delay to report, because every item failed"
        return f"{who} {missed}. {why}" if missed else why
    if missed:
        return f"{who} is {behind}, and {missed}" + ". These figures are doubtful" * bool(summary.doubt)
    return f"{who} seems to be {behind}, but that is doubtful" if summary.doubt else f"{who} is {behind}"


def _only(summary: Summary, metric: str) -> str:
    count = summary.counts[metric]
    return f", measured on {count:,} of {summary.items:,} items" if count < summary.items else ""


@dataclass(frozen=True)
class Alert:
    run: int
    kind: str
    """A key of `_CONSEQUENCES`. The table of items can be filtered by all but `unplayed`."""
    text: str
    examples: list[Item]
    """One for each cause."""

    @property
    def consequence(self) -> str:
        return _CONSEQUENCES[self.kind]


@dataclass
class Notice:
    """Findings that differ only in their numbers. `text` is that of the first item."""

    text: str
    ids: dict[int, dict[str, None]] = field(default_factory=dict)
    """By run, the items that have it."""
    varies: bool = False
    routine_in: set[int] = field(default_factory=set)
    """The runs in which most items have it, so that it marks none of them out."""

    @property
    def routine(self) -> bool:
        return self.routine_in == set(self.ids)


def alerts(results: Sequence[Result]) -> list[Alert]:
    """The gravest kind first."""
    found = [alert for run, result in enumerate(results) for alert in _alerts(run, result)]
    return sorted(found, key=lambda alert: list(_CONSEQUENCES).index(alert.kind))


def _alerts(run: int, result: Result) -> Iterator[Alert]:
    total = len(result.items)

    def share(count: int) -> str:
        return "its only item" if total == 1 else f"{count:,} of {total:,} items"

    for state, verb in (("failed", "failed"), ("doubtful", "is doubtful on")):
        causes = defaultdict(list)
        for item in result.items:
            if item.verdict.state == state:
                causes[cause_of(item)].append(item)
        if groups := sorted(causes.values(), key=len, reverse=True):
            ways = ", ".join(cause_of(each[0]) + (f" ({len(each):,})" if groups[1:] else "") for each in groups)
            yield Alert(run, state, f"{verb} {share(sum(map(len, groups)))}: {ways}.", [each[0] for each in groups])
    if untrusted := [item for item in result.items if item.instrument.untrusted]:
        yield Alert(run, "untrusted", f"was not timed reliably on {share(len(untrusted))}.", untrusted[:1])
    if result.unplayed:
        yield Alert(run, "unplayed", f"was stopped with {counted(result.unplayed, 'item')} still to play.", [])


def beside_verdict(item: Item) -> dict[str, Hashable]:
    """Each of its warnings with its kind, but for the one that is its verdict's reason."""
    if not item.findings:  # an earlier release saved only the sentences
        return {warning: warning for warning in item.warnings if warning != item.verdict.reason}
    told = list(zip(item.warnings, item.findings, strict=False))
    return {warning: _kind(finding) for warning, finding in told[item.findings[0].code == item.verdict.cause :]}


def _kind(finding: Finding) -> Hashable:
    return finding.code, *(text for value in finding.values.values() for text in _texts(value))


def _texts(value: object) -> Iterator[str]:
    """A system's message may hold a time or the number of a request, which makes no other kind of it."""
    if isinstance(value, str):
        yield re.sub(r"\d+", "", value)
    elif isinstance(value, list):
        yield from (text for each in value for text in _texts(each))


def notices(results: Sequence[Result]) -> dict[Hashable, Notice]:
    """By kind. The routine ones come last, and otherwise the most common first."""
    found: dict[Hashable, Notice] = {}
    for run, result in enumerate(results):
        for item in result.items:
            for warning, kind in beside_verdict(item).items():
                notice = found.setdefault(kind, Notice(warning))
                notice.varies |= warning != notice.text
                notice.ids.setdefault(run, {})[item.id] = None
    # An item that failed may have ended before it could earn a routine warning.
    sound = [{item.id for item in result.items if item.complete} for result in results]
    for notice in found.values():
        if _count(notice) > 1:
            notice.routine_in = {
                run for run, ids in notice.ids.items() if 2 * len(sound[run] & set(ids)) > len(sound[run])
            }
    return dict(sorted(found.items(), key=lambda each: (each[1].routine, -_count(each[1]))))


def _count(notice: Notice) -> int:
    return sum(map(len, notice.ids.values()))
