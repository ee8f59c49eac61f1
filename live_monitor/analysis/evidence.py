"""All that is known about one item once its recording has been heard through. Seconds from time zero."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from live_monitor.result import CUT_SHORT, Instrument, Network, Word
from live_monitor.settings import Settings
from live_monitor_replay import EndedBy, Pacing

Interval = tuple[float, float]

STEREO = "stereo file"
"""Stands for the adapter in a recording that was made from one."""
# Speech that ends this close to the user's stop was probably cut by it.
_CUT_OFF_S = 0.5


@dataclass(frozen=True)
class Packets:
    """The chunks of audio as they arrived, whatever was in them."""

    arrivals_s: list[float]
    durations_s: list[float]
    backlog_max_s: float
    streams_silence: bool
    queued_silence_s: float
    """The most by which silence waiting in the player's queue delayed any speech."""
    stops_mid_speech: bool
    """The last chunk ends in the middle of a sound of speech."""
    stalls: int
    """How often playback ran dry in the middle of a sound."""


@dataclass(frozen=True)
class Evidence:
    id: str
    source_name: str | None
    folder: Path | None
    settings: Settings
    pacing: Pacing
    reference: str | None

    source_kind: Literal["file", "microphone", "stereo"]
    source_duration_s: float
    source_sent_s: float
    source_speech: list[Interval]

    ended_by: EndedBy
    end_reason: str | None
    ended_s: float

    assumed_rate: int | None
    """The output's sample rate, if it is only what the user or a default said."""
    packets: Packets
    speech: list[Interval]
    transcript: str
    words: list[Word]
    arrivals_s: list[float]
    """When each word's anchor arrived."""
    doubtful: list[Interval]
    other_languages: list[str]

    system_text: str
    text_words: list[Word]
    text_arrivals_s: list[float]
    """When each word of the system's own text arrived."""

    instrument: Instrument
    network: Network | None
    notes: dict[str, list[str]]
    """The first few distinct details of each kind of note."""
    unknown_lines: list[int]
    farewell_s: float | None
    """When the end message was sent."""

    @property
    def text_only(self) -> bool:
        return bool(self.text_arrivals_s) and not self.packets.arrivals_s

    @property
    def source_was_cut(self) -> bool:
        return self.ended_by in CUT_SHORT and self.source_sent_s < self.source_duration_s

    @property
    def last_speech_s(self) -> float:
        """In the source or from the system."""
        return max((end for _, end in [*self.source_speech[-1:], *self.speech[-1:]]), default=0)

    @property
    def tail_was_cut(self) -> bool:
        """Whether more speech could have come: the call ended before `quiet_s` of quiet."""
        if self.ended_by == "quiet" and self.end_reason and self.packets.arrivals_s:  # the flush was given up on
            return self.packets.stops_mid_speech or (bool(self.arrivals_s) and self.arrivals_s[-1] > self.ended_s - 1)
        if self.ended_by == "user":
            return self.ended_s < self.last_speech_s + _CUT_OFF_S
        last_sound_s = max(self.source_duration_s, self.speech[-1][1] if self.speech else 0)
        return self.ended_by in CUT_SHORT and (self.source_was_cut or self.ended_s < last_sound_s + self.pacing.quiet_s)
