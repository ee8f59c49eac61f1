"""What to beware of: verdicts, which come before any figure, and warnings, with the routine ones set apart."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from live_monitor.languages import counted
from live_monitor.result import Item, Result
from live_monitor.views.report.overview import cause_of

_NUMBERS = re.compile(r"\d+(?:[-.,] ?\d+)*")
_CONSEQUENCES = {
    "failed": "A failed item is left out of the run's delay, and counts as an empty translation in its quality.",
    "doubtful": "A doubtful item is included in the run's figures, which may therefore be wrong.",
    "untrusted": "The measuring machine was busy, so these delays may be too long. Run them again on an idle one.",
    "unplayed": "The figures cover only the items that were played.",
}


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
    """Warnings that differ only in their numbers. `text` is that of the first item."""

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


def kind_of_warning(warning: str) -> str:
    return _NUMBERS.sub("", warning)


def beside_verdict(item: Item) -> list[str]:
    """Its warnings, but for the one that is its verdict's reason."""
    return [warning for warning in item.warnings if warning != item.verdict.reason]


def notices(results: Sequence[Result]) -> dict[str, Notice]:
    """By `kind_of_warning`. The routine ones come last, and otherwise the most common first."""
    found: dict[str, Notice] = {}
    for run, result in enumerate(results):
        for item in result.items:
            for warning in beside_verdict(item):
                notice = found.setdefault(kind_of_warning(warning), Notice(warning))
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
