"""What a user brings for one item: its audio, and whatever is known about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from live_monitor.inputs.places import Heard


@dataclass(frozen=True)
class Clip:
    """A media file or a part of one. With a `row`, the media is in that row of a Parquet file."""

    path: Path
    start_s: float = 0.0
    end_s: float | None = None
    row: int | None = None
    track: int | None = None
    channel: int | None = None
    """Both are counted from 1. Without them, it is the first audio track with its channels mixed."""


@dataclass(frozen=True)
class Sentence:
    """One sentence of a talk, in seconds from the start of its audio."""

    start_s: float
    end_s: float
    reference: str | None = None
    source_text: str | None = None


@dataclass(frozen=True)
class Annotations:
    """With `sentences`, `reference` and `source_text` are theirs, joined."""

    reference: str | None = None
    """That of a single talk keeps its line breaks, which part the turns of a two-way call."""
    source_text: str | None = None
    sentences: tuple[Sentence, ...] = ()
    source_lang: str | None = None
    reference_audio: Clip | None = None
    """A human rendition of the translation."""
    second_reference_audio: Clip | None = None
    """Another person's rendition, which gives a topline."""
    source_words: tuple[tuple[str, float, float], ...] = ()
    """Each with its start and end, where they are known without ASR."""
    origin: str = field(default="", compare=False, repr=False)
    """For messages: the file and line that say where the last sentence, or the clip, ends."""


@dataclass(frozen=True)
class Entry:
    """`id` is unique in its test set. `name` is the audio's file name, as the user knows it."""

    id: str
    name: str
    audio: Clip
    annotations: Annotations = Annotations()
    line: int | None = field(default=None, compare=False)
    """In a list of sources, its line. Texts are paired with the list by line."""
    heard: tuple[Heard, ...] = ()
    """From a manifest's `heard` columns. One whose cell is empty has an empty address."""
    heard_offset_s: float | None = None
    """From a manifest, for what --heard names."""


def joined(texts: Iterable[str | None]) -> str | None:
    return " ".join(filter(None, texts)) or None
