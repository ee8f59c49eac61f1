"""`Input`, one item to play or to score, and how it is read from a recording or made into one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.audio import ASR_RATE, wav_bytes
from live_monitor.errors import InputError
from live_monitor.inputs import media, spoken
from live_monitor.inputs.entries import Annotations, Clip, Sentence, joined
from live_monitor.result import SourceKind

IMPORTED: dict[SourceKind, str] = {
    "stereo": "stereo file",
    "files": "heard file",
    "log-delays": "SimulEval log, by delays",
    "log-elapsed": "SimulEval log, by elapsed",
    "untimed": "finished translation",
}
"""What stands for the adapter in a recording that was made from other people's files."""
AS_HEARD: tuple[SourceKind, ...] = ("stereo", "files")
"""Both sides were recorded by others, as a listener got them."""
BEGAN, LEAK_OFFSET, FLOOR_LANGUAGE = "heard began", "leak offset", "floor language"
"""The kinds of note for a heard file: its --offset-s, one that a leak suggests, and that it sounds as the source."""
NO_SOURCE = "no source"
"""The kind of note that says that the source's audio is only silence of the right length."""


@dataclass(frozen=True)
class WordsRead:
    """From a log whose source is text: how many of its words had been read as each unit of output was written."""

    delays: list[float]
    source_length: float
    by_character: bool


@dataclass(frozen=True)
class TextOutput:
    kind: SourceKind
    fragments: list[tuple[float, str]]
    """Each with its time in seconds. They join with nothing between them."""
    erased: Sequence[int] = ()
    """For each, how many characters before it it takes the place of."""
    words_read: WordsRead | None = None


@dataclass(frozen=True)
class Input:
    """One item. Before its call it has `audio` to play, and afterwards an `output` to score."""

    id: str
    source_id: str
    name: str
    duration_s: float
    """Of the source. A microphone's is infinite."""
    annotations: Annotations = field(default_factory=Annotations)
    output: Path | TextOutput | None = None
    """The folder of its recording, or text that came with no audio."""
    recorded_settings: Mapping[str, object] = field(default_factory=dict)
    index: int = 0
    audio: Clip | bytes | None = None
    """A clip to decode, PCM16 at the adapter's rate, or None for the microphone."""
    folder_name: str = "item"
    streams: int | None = None
    """In a load test, the step that it belongs to."""
    output_name: str | None = None
    """Which of the source's outputs it is, such as `de`. None if there is only the usual one."""


def of_recording(folder: Path) -> Input:
    header = recordings.read_header(folder)
    return Input(
        id=header.id,
        source_id=header.source_id or header.id,
        name=header.source.name or header.id,
        duration_s=(header.source.samples or inf) / header.source.sample_rate,
        annotations=annotations_of(folder, header),
        output=folder,
        recorded_settings=header.settings,
        index=header.index,
        output_name=header.output_name,
    )


def make_recording(
    folder: Path,
    kind: SourceKind,
    names: tuple[str, str],
    source_pcm: bytes,
    chunks: Iterable[tuple[float, bytes | str]],
    notes: Mapping[str, str] | None = None,
    output_name: str | None = None,
) -> Input:
    """From audio at 16 kHz that we did not record. `names` are the id and the source's name.

    Chunks have times, and are audio or text. `notes` are details by their kind.
    """
    header = recordings.Header(
        format=recordings.FORMAT,
        id=names[0],
        output_name=output_name,
        source=recordings.Source(name=names[1], sample_rate=ASR_RATE, samples=len(source_pcm) // 2),
        output=recordings.Output(sample_rate=ASR_RATE),
        system=recordings.System(adapter=IMPORTED[kind]),
    )
    recordings.create(folder, header, source_pcm)
    writer = recordings.Writer(folder)
    writer.add(recordings.Start(0))
    for note in (notes or {}).items():
        writer.add(recordings.Note(0, *note))
    end_s = 0.0
    for at_s, chunk in chunks:
        if isinstance(chunk, str):
            writer.add(recordings.Text(round(at_s * 1e9), chunk))
            end_s = at_s
        else:
            writer.add_audio(round(at_s * 1e9), chunk)
            end_s = max(end_s, at_s) + len(chunk) / 2 / ASR_RATE
    writer.add(recordings.End(round(end_s * 1e9), "system"))
    writer.close()
    if writer.failure:
        raise InputError(f"{writer.failure}. Set TMPDIR to a folder with room.")
    return of_recording(folder)


def in_real_time(pcm: bytes) -> list[tuple[float, bytes]]:
    """As chunks of a second, each arriving when it is due to play."""
    size = 2 * ASR_RATE
    return [(at / size, pcm[at : at + size]) for at in range(0, len(pcm), size)]


def renditions(annotations: Annotations) -> dict[str, bytes]:
    """The files of the human renditions, by name."""
    clips = zip(
        recordings.RENDITION_FILES, [annotations.reference_audio, annotations.second_reference_audio], strict=True
    )
    return {name: wav_bytes(media.decode_clip(clip, ASR_RATE), ASR_RATE) for name, clip in clips if clip}


def annotated(header: recordings.Header, annotations: Annotations) -> recordings.Header:
    """The header with the item's texts in it, so that the recording can be moved and scored alone."""
    segments = [recordings.Segment(**vars(sentence)) for sentence in annotations.sentences]
    texts = {"reference": annotations.reference, "source_text": annotations.source_text}
    return header.model_copy(update={"segments": segments, "source_words": list(annotations.source_words), **texts})


def annotations_of(folder: Path, header: recordings.Header) -> Annotations:
    first, second = (Clip(folder / name) if (folder / name).is_file() else None for name in recordings.RENDITION_FILES)
    recorded = tuple(Sentence(**segment.model_dump()) for segment in header.segments)
    sentences = spoken.sentences(recorded)

    def whole(name: str) -> str | None:
        """The header's text, unless its segments have notes such as "(Applause)", which that would repeat."""
        every, said = (joined(getattr(each, name) for each in among) for among in (recorded, sentences))
        return said if said != every else getattr(header, name) or said

    return Annotations(
        reference=spoken.words(whole("reference")),
        source_text=whole("source_text"),
        sentences=sentences,
        source_words=tuple(header.source_words),
        reference_audio=first,
        second_reference_audio=second,
    )
