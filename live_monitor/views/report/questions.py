"""What the first screen answers: how late, whether a gap between two runs is more than chance, and what was missed.

The last question, why, is answered by `breakdown`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from live_monitor.catalogue import kind_of
from live_monitor.comparison import Comparison, Difference
from live_monitor.comparison.estimates import MIN_UNITS
from live_monitor.languages import counted
from live_monitor.metrics.headlines import LAGS, foremost
from live_monitor.metrics.wording import notably_missed
from live_monitor.result import Result
from live_monitor.views.report.overview import figure

_PASSAGES, _PASSAGE_CHARACTERS = 3, 110
_HOLDS_FOR = {
    "items": "With many more items like these, the gap would",
    "blocks": "There are too few talks to speak for others, but over these the gap would",
    "repeats": "There are too few items to speak for others, but with more repeats of these the gap would",
}


@dataclass(frozen=True)
class Chance:
    answer: str
    reason: str


def chance(comparison: Comparison) -> Chance | None:
    """Of the gap that the verdict speaks of. None if there is no such gap."""
    fit = [at for at, run in enumerate(comparison.runs) if not run.unfit]
    having = {name: [at for at in fit if row.values[at]] for name, row in comparison.metrics.items()}
    if not (lag := foremost(LAGS, having)) or len(having[lag]) < 2:
        return None
    if len(comparison.runs) > 2:
        rule = "A run is called faster only if its lead is more than chance, allowing for the number of runs."
        return Chance("", f"{rule} Chance could explain the gap between runs with no clear difference.")
    difference = comparison.metrics[lag].differences[1]
    return _of_gap(difference, lag) if difference else None


def _of_gap(difference: Difference, lag: str) -> Chance:
    if difference.low is None or difference.high is None:
        enough = f"That takes {MIN_UNITS} items, {MIN_UNITS} repeats, or a few minutes of a talk."
        return Chance("Cannot tell", f"There is too little speech to rule out chance. {enough}")
    if difference.verdict == "unknown":
        return Chance("Cannot tell", f"The delays cannot be compared, since {difference.reason}.")

    def size(delay: float) -> str:
        return kind_of(lag).show(abs(delay)) + " words" * (kind_of(lag).unit == "words")

    least, most = map(size, sorted((difference.low, difference.high), key=abs))
    would = _HOLDS_FOR[difference.unit]
    if difference.verdict == "noise":
        return Chance("No", f"Chance could explain it. {would} likely be {most} or less, and could go either way.")
    likely = f"still be about {most}" if least == most else f"likely be between {least} and {most}"
    over = counted(difference.items, "item")
    return Chance("Yes", f"The gap is more than chance, on {over}. {would} {likely}.")


@dataclass(frozen=True)
class Passage:
    item: str
    start_s: float
    text: str


@dataclass(frozen=True)
class Missed:
    share: str | None
    """If it is None, `note` is the reason."""
    note: str
    is_notable: bool
    longest: list[Passage]


def missed(results: Sequence[Result]) -> list[Missed]:
    """For each run. Several share the room for passages."""
    return [_missed(result, _PASSAGES if len(results) == 1 else 1) for result in results]


def _missed(result: Result, most: int) -> Missed:
    summary = result.summary
    delivered = figure(summary, summary.not_measured, "delivered_share")
    if isinstance(delivered, str):
        return Missed(None, delivered, False, [])
    stretches = [(item.id, each) for item in result.items for each in item.missed]
    stretches.sort(key=lambda each: each[1].start_s - each[1].end_s)
    longest = [Passage(item, each.start_s, _cut(each.text)) for item, each in stretches[:most]]
    count, failed = summary.counts["delivered_share"], sum(not item.complete for item in result.items)
    note = "of what was said" if delivered < 1 else "was found to be missing"
    note += f", on {count:,} of {summary.items:,} items" if count < summary.items else ""
    note += f", counting {counted(failed, 'item')} that failed" if failed else ""
    if len(stretches) > most:
        note += f". The longest of {len(stretches):,} passages:"
    share = "Nothing" if delivered == 1 else "Under 1%" if delivered >= 0.995 else f"{1 - delivered:.0%}"
    return Missed(share, note, bool(notably_missed(summary)), longest)


def _cut(text: str) -> str:
    return text if len(text) <= _PASSAGE_CHARACTERS else f"{text[:_PASSAGE_CHARACTERS].rstrip()}…"
