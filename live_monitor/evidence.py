"""What an item's figures rest on: words, links, stretches and sentences. Times are seconds from time zero."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Word(_Record):
    """A word as a listener heard it. `arrived_s` is when the chunk holding its start arrived.

    For a word of the source, the times are when it was spoken, and `arrived_s` is when its frame was sent.
    """

    text: str
    start_s: float
    end_s: float
    arrived_s: float
    first_s: float | None = Field(default=None, exclude_if=lambda value: value is None)
    """For a word of text: when a word first stood in its place, before any revision."""


class WordLink(_Record):
    """A word of output and the source word that it translates. The lag is from the start of one to that of the other.

    The lag is `framing_s` + `system_s` + `playout_s`. A part that could not be observed is None.
    """

    source: int
    """An index into the item's `source_words`."""
    word: int
    """An index into the item's `words`, or its `text_words` if it has no others."""
    lag_s: float
    framing_s: float | None = None
    """Until the frame that holds the source word's start was sent."""
    system_s: float | None = None
    """From then until the word arrived."""
    to_caption_s: float | None = None
    """From that frame's sending until the word's caption arrived."""
    caption_to_audio_s: float | None = None
    """The caption's lead: from then until the word was heard."""
    playout_s: float | None = None
    """From the word's arrival until it was played."""


Surplus = Literal["repeat", "untranslated", "foreign", "added"]


class Stretch(_Record):
    """Some words in a row, of the source or of the output."""

    start_s: float
    end_s: float
    text: str
    words: tuple[int, int]
    """Where they start and end among the words of their side."""

    @property
    def count(self) -> int:
        return self.words[1] - self.words[0]


class Added(Stretch):
    """Output that translates nothing of the source."""

    kind: Surplus
    """Said before, left in the source's language, in a third language, or none of those."""


class SpokenNumber(Stretch):
    """A number in the source, in digits or in words."""

    kept: bool
    """Its value reached the listener, at about that place."""


class Turn(Stretch):
    """What one speaker said before stopping. If it got no translation, it has no `answer` and no times for one."""

    answer: tuple[int, int] | None = None
    """Where its translation starts and ends among the item's `words`, or its `text_words` if it has no others."""
    turn_gap_s: float | None = None
    turn_end_s: float | None = None
    direction: str | None = None
    """Such as `en-fr`, under --between."""


class Segment(_Record):
    """A source sentence, with what was said for it. If nothing was, `text` is empty and the lags are None.

    Sentences that were translated as one have the same `group`, and each carries the lags of the whole group.
    """

    start_s: float
    end_s: float
    text: str
    lag_s: float | None
    yaal_s: float | None = None
    laal_s: float | None = None
    reference: str | None = None
    source_text: str | None = None
    group: int = 0
    words: tuple[int, int] = (0, 0)
    """Where its words start and end among the item's `words`, or its `text_words` if it has no others."""

    @property
    def translated(self) -> bool:
        return bool(self.text)

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2


class Spread(_Record):
    """Milliseconds. None if there was nothing to time."""

    p50: float | None = None
    p99: float | None = None
    max: float | None = None


class Instrument(_Record):
    """The probe's own timing error. Time blocked in a send is the system's or the network's."""

    send_lateness_ms: Spread
    loop_lag_ms: Spread
    send_blocked_ms: Spread
    trusted: bool

    @property
    def measured(self) -> bool:
        """False if nothing was sent, or the call was not ours. It is then neither trusted nor `untrusted`."""
        return self.send_lateness_ms.max is not None

    @property
    def untrusted(self) -> bool:
        return self.measured and not self.trusted


class Network(_Record):
    """What came back over a transport that can lose packets. One too late to be played counts as lost."""

    packets: int
    lost: int
    jitter_ms: float


class Gap(_Record):
    """A time for which a live stream was off the air."""

    side: Literal["source", "output"]
    start_s: float
    end_s: float
    reason: str


class Streams(_Record):
    """How a floor and an output that were only listened to reached us. None stands for one that never did."""

    source_transport: str | None
    transport: str | None
    uncertainty_s: float | None
    """By how much the two transports may move any lag. It is 0 for parts of one stream, which share its clock."""
    gaps: list[Gap]


class Leak(_Record):
    """A copy of the source in the system's audio."""

    delay_s: float
    level_db: float
    """Against the source itself."""


LagCause = Literal["steady", "waits_for_pause", "speaks_longer", "falls_behind", "network", "unclear"]


class Parts(_Record):
    """They add up to the mean lag."""

    steady_s: float
    waits_for_pause_s: float = 0
    speaks_longer_s: float = 0
    falls_behind_s: float = 0
    network_s: float = 0
    unexplained_s: float = 0


class Estimates(_Record):
    """The mean lag after one change, by playing the recording's timing again. None if the recording cannot show it."""

    faster_10_s: float | None = None
    faster_20_s: float | None = None
    pauses_trimmed_s: float | None = None
    no_network_s: float | None = None


class Diagnosis(_Record):
    """Why the listener is behind, as docs/diagnosis.md describes it."""

    cause: LagCause
    mean_lag_s: float
    links: int
    """How many it rests on."""
    parts: Parts
    estimates: Estimates
    not_estimated: str | None = None
    """Why faster speech and trimmed pauses have no estimate."""
    may_be_waiting_s: float = 0
    """So much of the unexplained part is either waiting for a pause or steady. More sentences would show which."""
    may_be_hidden_s: float = 0
    """So much of `speaks_longer_s` may hide another cause, because the voice never rested and its audio did not come
    early. Unless it is 0, that part and what faster speech or trimmed pauses would save are upper bounds.
    """
    may_be_slow_s: float = 0
    """So much of that may be slow computing. If that could be the larger part, the cause is unclear."""


class Stage(_Record):
    """One of the system's own events on the way to the listener."""

    name: str
    after_s: float | None
    """The mean time from the start of a source word until the event that holds it."""
    links: int = 0
    """How many it rests on."""
    reason: str | None = None
    """Why it has no time."""
