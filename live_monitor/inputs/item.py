"""One item to score: a recording, or text that came with no audio."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.analysis import stored
from live_monitor.analysis.evidence import IMPORTED, SourceKind
from live_monitor.audio import ASR_RATE
from live_monitor.corpora.entries import Annotations
from live_monitor.errors import InputError


@dataclass(frozen=True)
class TextOutput:
    kind: SourceKind
    fragments: list[tuple[float, str]]
    """Each with its time in seconds. They join with nothing between them."""


@dataclass(frozen=True)
class Input:
    id: str
    source_id: str
    name: str
    duration_s: float
    """Of the source. A microphone's is infinite."""
    annotations: Annotations
    output: Path | TextOutput
    recorded_settings: Mapping[str, object] = field(default_factory=dict)
    index: int = 0


def of_recording(folder: Path) -> Input:
    header = recordings.read_header(folder)
    return Input(
        id=header.id,
        source_id=header.source_id or header.id,
        name=header.source.name or header.id,
        duration_s=(header.source.samples or inf) / header.source.sample_rate,
        annotations=stored.annotations_of(folder, header),
        output=folder,
        recorded_settings=header.settings,
        index=header.index,
    )


def make_recording(
    folder: Path,
    kind: SourceKind,
    names: tuple[str, str],
    source_pcm: bytes,
    chunks: Iterable[tuple[float, bytes]],
    notes: Iterable[str] = (),
) -> Input:
    """From audio at 16 kHz that we did not record. `names` are the id and the source's name; chunks have times."""
    header = recordings.Header(
        format=recordings.FORMAT,
        id=names[0],
        source=recordings.Source(name=names[1], sample_rate=ASR_RATE, samples=len(source_pcm) // 2),
        output=recordings.Output(sample_rate=ASR_RATE),
        system=recordings.System(adapter=IMPORTED[kind]),
    )
    recordings.create(folder, header, source_pcm)
    writer = recordings.Writer(folder)
    writer.add(recordings.Start(0))
    for note in notes:
        writer.add(recordings.Note(0, note))
    end_s = 0.0
    for at_s, pcm in chunks:
        writer.add_audio(round(at_s * 1e9), pcm)
        end_s = max(end_s, at_s) + len(pcm) / 2 / ASR_RATE
    writer.add(recordings.End(round(end_s * 1e9), "system"))
    writer.close()
    if writer.failure:
        raise InputError(f"{writer.failure}. Set TMPDIR to a folder with room.")
    return of_recording(folder)


def make_failed(folder: Path, header: recordings.Header, reason: str) -> None:
    """The recording of an item that could not be played, so that it counts as failed. Its source is one sample."""
    recordings.create(folder, header, bytes(2))
    writer = recordings.Writer(folder)
    writer.add(recordings.End(0, "error", reason))
    writer.close()


def in_real_time(pcm: bytes) -> list[tuple[float, bytes]]:
    """As chunks of a second, each arriving when it is due to play."""
    size = 2 * ASR_RATE
    return [(at / size, pcm[at : at + size]) for at in range(0, len(pcm), size)]
