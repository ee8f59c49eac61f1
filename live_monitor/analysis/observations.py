"""What the analyser found in one item's recording: all that scoring needs. Times are seconds from time zero."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Self

from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.sentences.segmenters import Choice
from live_monitor.evidence import Instrument, Leak, Network, Streams, Word
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.item import IMPORTED, WordsRead
from live_monitor.result import CUT_SHORT, RateOrigin, SourceKind
from live_monitor.settings import Anchor, Expect, Settings
from live_monitor.speech.playout import SHORTEST_GAP_S
from live_monitor_replay import Cause, EndedBy, Pacing, Start

Interval = tuple[float, float]

# Speech that ends this close to the user's stop was probably cut by it.
_CUT_OFF_S = 0.5
# The VAD needs some of this to be sure of the quiet.
_CALLING_QUIET_S = 1.5


def anchored(words: Sequence[Word | TimedWord], anchor: Anchor) -> list[float]:
    return [word.end_s if anchor == "end" else word.start_s for word in words]


def lagging_lengths(source_duration_s: float, source_sent_s: float, length: int | None) -> tuple[float, int | None]:
    """T and m of metrics/lagging.py. With no reference, the words so far are spread over the source played so far."""
    return (min(source_duration_s, source_sent_s) if length is None else source_duration_s), length


@dataclass(frozen=True, kw_only=True)
class Packets:
    """The chunks of audio as they arrived, whatever was in them."""

    arrivals_s: list[float] = field(default_factory=list)
    durations_s: list[float] = field(default_factory=list)
    backlog_max_s: float = 0
    streams_silence: bool = False
    queued_silence_s: float = 0
    """The most by which silence waiting in the player's queue delayed any speech."""
    stops_mid_speech: bool = False
    """The last chunk ends in the middle of a sound of speech."""
    stalls_s: list[float] = field(default_factory=list)
    """The length of each stall: a break of 20 ms or more inside speech, for lack of audio or by lost packets."""
    breaks: list[Interval] = field(default_factory=list)
    """When playback was dry inside speech, however briefly."""

    @property
    def has_long_stall(self) -> bool:
        """Long enough to misplace a word."""
        return max(self.stalls_s, default=0) >= SHORTEST_GAP_S


@dataclass(frozen=True, kw_only=True)
class Track:
    """What one side said or wrote: the speaker, the system's voice, or its captions."""

    language: str | None = None
    speech: list[Interval] = field(default_factory=list)
    text: str = ""
    words: list[Word] = field(default_factory=list)
    said: list[TimedWord] = field(default_factory=list)
    """The same words, each with the punctuation and space that follow it, for matching."""
    arrivals_s: list[float] = field(default_factory=list)
    """When each word's anchor arrived. For the source, when its start was sent, as far as that was recorded."""
    doubtful: list[Interval] = field(default_factory=list)
    other_languages: dict[str, float] = field(default_factory=dict)
    """Each with the highest probability that a window gave it."""
    log_probability: float = 0
    """How sure the recogniser was of the words: the mean over its windows."""

    def without(self, parts: Sequence[range]) -> Self:
        """Less these words, and the stretches of speech that held only them."""
        gone = {at for part in parts for at in part}
        kept = [at not in gone for at in range(len(self.words))]
        words, said = list(compress(self.words, kept)), list(compress(self.said, kept))
        return replace(
            self,
            speech=[(a, b) for a, b in self.speech if any(a < word.end_s and word.start_s < b for word in words)],
            text=text_of(said),
            words=words,
            said=said,
            arrivals_s=list(compress(self.arrivals_s, kept)),
        )


@dataclass(frozen=True, kw_only=True)
class Sound:
    """What the system's audio shows as a whole, once the call is over."""

    echo: bool = False
    """It is a copy of the source."""
    leak: Leak | None = None
    cancelled_s: float = 0
    cancelled_speech: Sequence[tuple[float, float]] = ()
    """When the system cancelled audio, and how many seconds of that were speech."""
    holes_s: float = 0
    """For audio that others recorded: the dead silence inside its sounds, which is all that shows of its stalls."""
    sounds_like_rate: int | None = None
    wav_rate: int | None = None
    """What a WAV header that was recorded as sound states."""
    unlisted_s: float = 0
    """How much of it no event points at."""


@dataclass(frozen=True, kw_only=True)
class Observations:
    id: str
    source_id: str
    source_name: str | None
    folder: Path | None
    settings: Settings
    pacing: Pacing
    annotations: Annotations
    """As given, with the source's sentences and text from ASR where they were needed."""
    source_language: str | None
    sentences_by_asr: bool
    segmenter: Choice

    source_kind: SourceKind
    source_duration_s: float
    source_sent_s: float
    source: Track = field(default_factory=Track)
    """It has words only for word lag, and only those that were played."""
    last_word_s: float | None = None
    """The end of the source's last word by ASR. It is known even if the words are not wanted."""
    other_turns_s: Sequence[float] = ()
    """For one direction of a two-way call, when each turn of the other began."""
    link_failure: str | None = None
    """Why a model that word lag needs could not be used."""
    words_are_given: bool = False
    """The source's words are those of a text, and not the recogniser's."""
    text_differs: bool = False
    """The transcript that was given is not of this speech, so the source's words are the recogniser's own."""

    ended_by: EndedBy
    end_reason: str | None = None
    cause: Cause = "system"
    ended_s: float

    expect: Expect | None = None
    """What the system owes, if the user or its adapter says."""
    rate: int | None = None
    rate_origin: RateOrigin | None = None
    sound: Sound = field(default_factory=Sound)
    packets: Packets
    heard: Track = field(default_factory=Track)
    announcements: list[Word] = field(default_factory=list)

    captions: Track
    words_read: WordsRead | None = None
    erasure: float | None = None
    cumulative_text: bool = False
    """Its fragments seem meant to replace one another."""
    renewals_s: list[float] = field(default_factory=list)
    session: object = None
    """The service's own settings, as they were given."""

    instrument: Instrument
    network: Network | None = None
    streams: Streams | None = None
    round_trip_s: float | None = None
    start: Start | None = None
    notes: dict[str, list[str]] = field(default_factory=dict)
    """The first few distinct details of each kind of note."""
    stage_events: dict[str, list[tuple[float, str]]] = field(default_factory=dict)
    """By the stage's name: when each of its events came, and its text."""
    unknown_lines: list[int] = field(default_factory=list)
    last_error: tuple[float, str] | None = None
    """The time and the words of the last error that the system reported."""
    farewell_s: float | None = None
    """When the end message was sent."""

    @property
    def reference(self) -> str | None:
        return self.annotations.reference and self.annotations.reference.replace("\n", " ")

    @property
    def imported(self) -> bool:
        """We did not make the call, so nothing is known of its pacing."""
        return self.source_kind in IMPORTED

    @property
    def text_only(self) -> bool:
        """The text is what is timed."""
        return bool(self.captions.words) and not self.packets.arrivals_s and self.expect != "speech"

    @property
    def output(self) -> Track:
        """The one that is timed."""
        return self.captions if self.text_only else self.heard

    @property
    def cut_short(self) -> bool:
        """The user's stop is the normal end of a microphone's call, but not of a file's."""
        return self.ended_by in CUT_SHORT or (self.ended_by == "user" and self.source_kind in ("file", "text"))

    @property
    def source_was_cut(self) -> bool:
        return self.cut_short and self.source_sent_s < self.source_duration_s

    @property
    def source_end_s(self) -> float | None:
        """The end of its last word, or of its last speech if no word is known. A cough may follow the word."""
        return self.last_word_s or (self.source.speech[-1][1] if self.source.speech else None)

    @property
    def last_speech_s(self) -> float:
        """In the source or from the system."""
        return max((end for _, end in [*self.source.speech[-1:], *self.heard.speech[-1:]]), default=0)

    @property
    def missed_the_quiet(self) -> bool:
        """Whether the call went on well after `quiet_s` of quiet."""
        last_s = max(self.source_duration_s, self.last_speech_s, *(word.end_s for word in self.captions.words[-1:]))
        return self.ended_s > last_s + self.pacing.quiet_s + _CALLING_QUIET_S

    @property
    def was_stopped(self) -> bool:
        """We or the user ended the call, so the last answers may have been on their way."""
        return self.ended_by in ("user", "interrupted") or self.cause == "monitor"

    @property
    def tail_was_cut(self) -> bool:
        """Whether more speech could have come: the call ended before `quiet_s` of quiet."""
        if self.streams:
            return True
        if self.ended_by == "quiet" and self.end_reason and self.packets.arrivals_s:  # the flush was given up on
            return self.packets.stops_mid_speech or (
                bool(self.heard.arrivals_s) and self.heard.arrivals_s[-1] > self.ended_s - 1
            )
        if self.ended_by == "error" and self.farewell_s is not None:  # it still had the end message to answer
            return True
        if self.ended_by == "user" and not self.cut_short:
            return self.ended_s < self.last_speech_s + _CUT_OFF_S
        last_sound_s = max(self.source_duration_s, self.heard.speech[-1][1] if self.heard.speech else 0)
        return self.cut_short and (self.source_was_cut or self.ended_s < last_sound_s + self.pacing.quiet_s)
