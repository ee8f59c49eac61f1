"""What a view is shown while an item is measured or replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from live_monitor.analysis.call_log import MAX_LIMIT_MS, within_limits
from live_monitor.analysis.observations import Interval
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import Added, Instrument, Segment, Stretch, Turn, Word
from live_monitor.result import Item
from live_monitor_replay import Cause, EndedBy

Phase = Literal["connecting", "playing", "listening", "waiting for quiet", "waiting for an answer", "finishing"]
# Less than this may be a cough or a filler, which needs no translation.
LEAST_UNANSWERED_S = 1
LONG_SILENCE_S = 5
# More words in a row than a name or a quotation has.
FOREIGN_WORDS = 40
# How far the system has got is only known roughly, so this much at the end of a stretch of speech is not owed.
_LAST_WORDS_S = 2


@dataclass(frozen=True)
class Talk:
    """The source's sentences that have begun, in order. The final figures come from matching the whole talk again."""

    settled: Sequence[Segment] = ()
    provisional: Sequence[Segment] = ()
    """Their text and lag may still change."""
    waiting: Sequence[Segment] = ()
    """It is too soon to say whether they will be translated."""
    drift_s_per_min: float | None = None
    coverage: float | None = None

    @property
    def lag_s(self) -> float | None:
        """Of the latest sentence that has one."""
        recent = [*self.settled[-10:], *self.provisional]
        return next((each.lag_s for each in reversed(recent) if each.lag_s is not None), None)


class WordLag(NamedTuple):
    at_s: float
    """When the source's word began."""
    lag_s: float

    @property
    def heard_s(self) -> float:
        return self.at_s + self.lag_s


@dataclass(frozen=True)
class Course:
    """The lag of each linked word so far, in the order heard. The final figures come from linking the whole again."""

    settled: Sequence[WordLag] = ()
    provisional: Sequence[WordLag] = ()
    lag_s: float | None = None
    """The median of the latest few. None if the latest output translates nothing of the source."""
    unlinked_words: int = 0
    """How many words have been heard since the last one that was linked."""
    delivered: Sequence[tuple[float, bool]] = ()
    """For each source word up to the last that was linked, when it began and whether it was delivered."""
    missed: Sequence[Stretch] = ()
    added: Sequence[Added] = ()
    """Its places are among the snapshot's final and provisional words, or among those of the system's text."""
    turns: Sequence[Turn] = ()
    """Those before the latest that has a link, whose translation may still go on."""
    directions: Mapping[str, "Course"] = field(default_factory=dict)
    """In a two-way call, each direction's own, by a name such as `en-fr`."""
    silent_s: float = 0
    """For one direction, how much of its source has gone untranslated while the other was heard."""

    @cached_property
    def delivered_share(self) -> float | None:
        return 1 - sum(each.count for each in self.missed) / len(self.delivered) if self.delivered else None


@dataclass(frozen=True)
class Progress:
    """Through the items of a run."""

    done: int
    total: int
    left_s: float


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
    """The latest stretches, as in `heard_speech`."""
    heard_speech: Sequence[Interval]
    final_words: Sequence[Word]
    provisional_words: Sequence[Word]
    system_text: str
    laal_s: float | None
    """Running LAAL, over final and provisional words. A microphone has none."""
    backlog_s: float
    silent_s: float
    """How much speech the source has had since the system was last heard."""
    instrument: Instrument
    """For a microphone, over the last half minute."""
    talk: Talk | None = None
    """None unless the output is matched to sentences."""
    progress: Progress | None = None
    """None for a single item."""
    last_heard_s: float | None = None
    """When the system was last heard, or sent text if it sends no audio. None if it has not been yet."""
    ended_by: EndedBy | None = None
    """None while the call goes on."""
    end_reason: str | None = None
    behind_s: float = 0
    """How long the oldest window of heard speech has been waiting for its final words."""
    cause: Cause | None = None
    """Which side ended the call."""
    course: Course | None = None
    """None unless word lag is measured."""
    foreign_words: int = 0
    """How many of the latest final words, in a row, were not spoken in the target language."""
    held_s: float = 0
    """This much of the latest audio is not in the snapshot yet, since a leak is being taken out of it."""
    output_name: str | None = None
    """Which of the source's outputs this is, such as `de`. None if there is only the usual one."""
    off_air: Literal["source", "output"] | None = None
    """The side whose live stream is down. There is then no lag."""
    off_air_reason: str | None = None
    on_air_s: float = 0
    """When a live stream last came back. Nothing that was said before is owed."""
    source_words: Sequence[TimedWord] = ()
    """The latest that have begun, each with the space after it. There are none unless the source is transcribed."""

    @property
    def trust(self) -> Literal["trusted", "unsteady", "NOT trusted"] | None:
        """In our own timing. A percentile may be back within its limit when the call ends, so it is only `unsteady`."""
        instrument = self.instrument
        if not instrument.untrusted:
            return "trusted" if instrument.measured else None
        spreads = instrument.send_lateness_ms, instrument.loop_lag_ms
        is_for_good = all(map(within_limits, spreads)) or max(each.max or 0 for each in spreads) > MAX_LIMIT_MS
        return "NOT trusted" if is_for_good else "unsteady"

    @property
    def silent_direction(self) -> str | None:
        """The one that `silent_s` is of, if the other is still heard."""
        directions = self.course.directions if self.course else {}
        return next((name for name, each in directions.items() if each.silent_s == self.silent_s > 0), None)

    @property
    def word_lag_s(self) -> float | None:
        """That of the latest words. While nothing is heard, it is at least the age of the speech that is still owed."""
        if (course := self.course) is None or self.off_air:
            return None
        linked_s = max((each.at_s for each in [*course.settled[-1:], *course.provisional]), default=0)
        if course.lag_s is not None:
            reached_s = max(linked_s, (self.last_heard_s or 0) - course.lag_s)
        elif self.last_heard_s is None or self.silent_s >= LONG_SILENCE_S:
            reached_s = linked_s
        else:
            return None
        now_s = self.now_s - self.held_s
        spoken = ((max(start, reached_s, self.on_air_s), min(end, now_s)) for start, end in self.source_speech)
        owed = [(start, end) for start, end in spoken if start < end]
        if owed and 0 < reached_s == owed[0][0] and owed[0][1] - reached_s < _LAST_WORDS_S:
            del owed[0]
        if sum(end - start for start, end in owed) < LEAST_UNANSWERED_S:
            return course.lag_s
        return max(course.lag_s or 0, now_s - owed[0][0])

    @property
    def lag_s(self) -> float | None:
        """The latest sentence's lag, or else running LAAL. It climbs while source speech goes unanswered."""
        if self.off_air:
            return None
        measured_s = self.talk.lag_s if self.talk else self.laal_s
        return max(measured_s or 0, self.silent_s) if self.silent_s else measured_s


class Observer(Protocol):
    """Called from an analysis thread. A slow observer delays the display, never a timestamp."""

    def update(self, snapshot: Snapshot) -> None: ...

    def item_closed(self, item: Item) -> None: ...


def unanswered_s(source_speech: Sequence[Interval], last_heard_s: float, now_s: float) -> float:
    return sum(max(0.0, min(end, now_s) - max(start, last_heard_s)) for start, end in source_speech)
