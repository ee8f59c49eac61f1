"""The interface of an optional metric: the `Sample` it is given, the `Score` it returns, and its base class."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue, TypeAdapter

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples, from_pcm
from live_monitor.cache import Cache
from live_monitor.errors import InputError, LiveMonitorError, raised_at
from live_monitor.inputs.entries import Annotations, Clip
from live_monitor.result import Item
from live_monitor.settings import Settings
from live_monitor_replay.header import ANALYSIS_FOLDER

_CACHE_LINES = TypeAdapter(tuple[str, Any], config={"ser_json_inf_nan": "constants"})


class NotMeasured(LiveMonitorError):
    """Raised by a metric that is undefined for an item. The message is the reason."""


@dataclass(frozen=True, eq=False)
class Speech:
    """Mono floats at 16 kHz, from a clip's first speech to its last. `spans` are its stretches, in samples."""

    audio: Samples
    spans: tuple[Span, ...]

    @property
    def duration_s(self) -> float:
        return len(self.audio) / ASR_RATE

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.spans).encode() + self.audio.tobytes()).hexdigest()

    def windows(self, longest_s: float) -> list[Samples]:
        """The audio in parts of at most that length, cut between stretches. The pauses at the cuts are left out."""
        longest = asr_samples(longest_s)
        joined: list[Span] = []
        for start, end in self.spans:
            if joined and end - joined[-1][0] <= longest:
                joined[-1] = joined[-1][0], end
            else:
                joined += [(at, min(end, at + longest)) for at in range(start, end, longest)]
        return [self.audio[start:end] for start, end in joined]


def trimmed(audio: Samples, speech_s: Iterable[tuple[float, float]], what: str) -> Speech:
    """`audio` without the waiting before and after its speech. `what` names it in the reason if it has none."""
    spans = [(max(0, asr_samples(start)), min(len(audio), asr_samples(end))) for start, end in speech_s]
    spans = [(start, end) for start, end in spans if start < end]
    if not spans:
        raise NotMeasured(f"{what} has no speech")
    first = spans[0][0]
    return Speech(audio[first : spans[-1][1]], tuple((start - first, end - first) for start, end in spans))


def speech_in(clip: Clip, what: str) -> Speech:
    from live_monitor.inputs.media import decode_clip
    from live_monitor.speech.stream import find_speech

    pcm = decode_clip(clip, ASR_RATE)
    return trimmed(from_pcm(pcm), find_speech(pcm, ASR_RATE), what)


@dataclass(frozen=True)
class Sample:
    """One item. Audio is read when it is asked for, and a method raises NotMeasured if there is none."""

    item: Item
    """Its words with their times, its texts, its segments and the figures that every result has."""
    language: str
    annotations: Annotations = field(default_factory=Annotations)
    recording: Path | None = None
    settings: Settings = field(default_factory=Settings)
    text_only: bool = False
    """The system sent text and no audio."""

    def tracks(self) -> tuple[Samples, Samples]:
        """The source and the output as heard, untrimmed: sample k of each is k / 16000 s after time zero.

        A leak of the source is taken out of the output.
        """
        from live_monitor.speech.tracks import tracks

        if self.recording is None:
            raise NotMeasured("there is no audio")
        return tracks(self.recording, ASR_RATE, self.settings, self.item.output_rate, without_leak=bool(self.item.leak))

    def source(self) -> Speech:
        return trimmed(self.tracks()[0], self.item.source_speech, "the source")

    def output(self) -> Speech:
        return trimmed(self.tracks()[1], self.item.heard_speech, "the output")

    def rendition(self) -> Speech:
        if self.annotations.reference_audio is None:
            raise NotMeasured("there is no human rendition (--ref-audio)")
        return speech_in(self.annotations.reference_audio, "the human rendition")

    def second_rendition(self) -> Speech:
        if self.annotations.second_reference_audio is None:
            raise NotMeasured("there is no second human rendition")
        return speech_in(self.annotations.second_reference_audio, "the second human rendition")


@dataclass(frozen=True)
class Score:
    """A number, with whatever else there is to say about it. `details` go into the item's, under the metric's name."""

    value: float
    details: JsonValue = None
    warning: str | None = None


Outcome = Score | Exception
"""NotMeasured is a reason. Any other exception is a failure, which is warned of as well."""


def attempt(measure: Callable[[Sample], Score], samples: Sequence[Sample]) -> list[Outcome]:
    """Each item's outcome. One that fails leaves the others whole."""
    outcomes: list[Outcome] = []
    for sample in samples:
        try:
            outcomes.append(measure(sample))
        except Exception as error:
            if not isinstance(error, LiveMonitorError):
                error.add_note(raised_at(error))
            outcomes.append(error.with_traceback(None))  # its frames would keep the item's audio alive
    return outcomes


def model_cache(recording: Path | None) -> Cache[Any]:
    """What models have said of an item."""
    return Cache(recording / ANALYSIS_FOLDER / "quality.jsonl" if recording else None, _CACHE_LINES)


class Metric(ABC):
    """Making one loads no model."""

    name: str

    @abstractmethod
    def check(self, annotations: Sequence[Annotations]) -> None:
        """Raise if a reference, a package or the model is missing."""

    @abstractmethod
    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        """An outcome for each sample, under `name` and under the name of each baseline. All share a language."""

    @abstractmethod
    def signature(self) -> dict[str, str]:
        """What is behind the scores of the last `measure`."""


def require_all(
    annotations: Sequence[Annotations], has: Callable[[Annotations], object], needs: str, remedy: str
) -> None:
    if lacking := [index for index, each in enumerate(annotations, 1) if not has(each)]:
        which = "none was given" if len(lacking) == len(annotations) else f"item {lacking[0]} has none"
        raise InputError(f"{needs}, and {which}. {remedy}")


def described(error: BaseException) -> str:
    """One line. Our own errors explain themselves; others need their type."""
    line = str(error).strip().partition("\n")[0].rstrip(".")
    return line if isinstance(error, LiveMonitorError) else f"{type(error).__name__}: {line}".removesuffix(": ")
