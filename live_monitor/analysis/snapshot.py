"""What a view is shown while an item is measured or replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from live_monitor.analysis.evidence import Interval
from live_monitor.result import Instrument, Item, Word

Phase = Literal["connecting", "playing", "listening", "waiting for quiet", "finishing"]


@dataclass(frozen=True)
class Snapshot:
    """One moment, in seconds from time zero. Speech that has arrived but not been played is left out."""

    id: str
    system: str
    language: str
    phase: Phase
    now_s: float
    source_duration_s: float | None
    """None for a microphone."""
    source_speech: Sequence[Interval]
    heard_speech: Sequence[Interval]
    final_words: Sequence[Word]
    provisional_words: Sequence[Word]
    system_text: str
    laal_s: float | None
    """Running LAAL, over final and provisional words."""
    backlog_s: float
    silent_s: float
    """How much speech the source has had since the system was last heard."""
    instrument: Instrument


class Observer(Protocol):
    """Called from an analysis thread. A slow observer delays the display, never a timestamp."""

    def update(self, snapshot: Snapshot) -> None: ...

    def item_closed(self, item: Item) -> None: ...


def unanswered_s(source_speech: Sequence[Interval], last_heard_s: float, now_s: float) -> float:
    return sum(max(0.0, min(end, now_s) - max(start, last_heard_s)) for start, end in source_speech)
