"""Which part of the lag differs between two runs."""

from collections.abc import Sequence

from live_monitor.comparison.records import PartsChange, rounded
from live_monitor.evidence import Diagnosis
from live_monitor.metrics.aggregation import diagnosis_of, doubt_of
from live_monitor.metrics.wording import PARTS, part_in_words
from live_monitor.result import Item, Result

# The parts are right to about this.
_CHANGED_S = 0.2


def parts_change(results: tuple[Result, Result], names: tuple[str, str]) -> PartsChange | None:
    """The second run against the first, over the sources that have a diagnosis in both. None if either is in doubt."""
    having = [[item for item in result.items if item.diagnosis and item.complete] for result in results]
    shared = set.intersection(*({item.source_id for item in items} for items in having))
    before, after = (_believed([item for item in items if item.source_id in shared]) for items in having)
    if not (before and after):
        return None
    was_s, is_s = dict(before.parts), dict(after.parts)
    changes_s = {name: rounded(is_s[name] - was_s[name]) for name in PARTS}
    changed = sorted((name for name in PARTS if abs(changes_s[name]) >= _CHANGED_S), key=lambda n: -abs(changes_s[n]))
    told = "; ".join(
        f"{PARTS[name].removeprefix('from ')}, {part_in_words(before, name)} and then {part_in_words(after, name)}"
        for name in changed
    )
    statement = f"No part of the lag differs by {_CHANGED_S} s between {names[0]} and {names[1]}."
    if changed:
        statement = f"What changed from {names[0]} to {names[1]}: {told}."
    part = changed[0] if changed else None
    return PartsChange(part=part, changes_s=changes_s, between=(before, after), statement=statement)


def _believed(items: Sequence[Item]) -> Diagnosis | None:
    return None if doubt_of(items) else diagnosis_of(items)
