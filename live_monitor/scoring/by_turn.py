"""An item as a conversation: its turns, the waits after them, and the speech that the system took back."""

from collections.abc import Sequence

from live_monitor.analysis.observations import Observations
from live_monitor.analysis.turns import answered, turns_in
from live_monitor.catalogue import pooled_over
from live_monitor.evidence import Turn
from live_monitor.metrics.aggregation import Figures, figure_of, turn_points
from live_monitor.scoring.by_word import NOT_DUE_S, Accounted, total_s
from live_monitor.wording import NO_SPEECH

NAMES = pooled_over("turns")


def turns(observed: Observations, accounted: Accounted, *, is_accounted: bool) -> list[Turn]:
    """Unless the item `is_accounted`, a word that seems missed or added may only have been misheard."""
    source, output = observed.source.said, observed.output.said
    if not accounted.source_words or observed.source_kind == "untimed" or not (is_accounted or accounted.links):
        return []
    missed, added = (accounted.missed, accounted.added) if is_accounted else ([], [])
    found = answered(turns_in(source, observed.other_turns_s), source, output, accounted.links, missed, added)
    return _due(observed, found)


def _due(observed: Observations, found: list[Turn]) -> list[Turn]:
    if not observed.was_stopped:
        return found
    due_s = observed.ended_s - NOT_DUE_S - max([0, *(each.turn_gap_s or 0 for each in found)])
    while found and not found[-1].answer and found[-1].end_s > due_s:
        found = found[:-1]
    return found[:-1] if found and found[-1].answer and observed.tail_was_cut else found


def figures(observed: Observations, found: Sequence[Turn], why_none: str | None) -> Figures:
    reason = why_none or "no turn was over when the call ended"
    waits: Figures = {name: figure_of(name, turn_points(name, found)) if found else reason for name in NAMES}
    cancelled_s = sum(length_s for _, length_s in observed.sound.cancelled_speech)
    sent_s = cancelled_s + total_s(observed.heard.speech)
    return waits | {"cancelled_share": cancelled_s / sent_s if sent_s else NO_SPEECH}
