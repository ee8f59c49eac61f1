"""Both sides of a recording as audio on one clock: sample k of each is heard k / rate seconds after time zero."""

from pathlib import Path

import numpy as np

from live_monitor.audio import Samples, from_pcm, resample, silence
from live_monitor.speech.playout import Playout
from live_monitor.speech.stream import SpeechStream
from live_monitor_replay import Audio, Format, Reader, Start


def tracks(recording: Path, rate: int, playout: str = "queue") -> tuple[Samples, Samples]:
    """The source, and the system as that player would have played it. Each ends with its last sample."""
    with Reader(recording) as reader:
        zero_ns, output_rate = 0, reader.header.output.sample_rate
        chunks = []
        for event in reader.events():
            match event:
                case Start():
                    zero_ns = event.at_ns
                case Format():
                    output_rate = event.sample_rate
                case Audio():
                    chunks.append((event.at_ns - zero_ns, reader.output_pcm(event)))
        source = resample(from_pcm(reader.source_pcm()), reader.header.source.sample_rate, rate)
    player = _drained(chunks, output_rate) if playout == "drain" else _queued(chunks, output_rate)
    return source, resample(_played(player, from_pcm(b"".join(pcm for _, pcm in chunks))), output_rate, rate)


def _queued(chunks: list[tuple[int, bytes]], rate: int) -> Playout:
    player = Playout(rate)
    for arrived_ns, pcm in chunks:
        player.add(arrived_ns, len(pcm) // 2)
    return player


def _drained(chunks: list[tuple[int, bytes]], rate: int) -> Playout:
    stream = SpeechStream(rate)
    for arrived_ns, pcm in chunks:
        stream.receive(arrived_ns, pcm)
    stream.finish()
    return stream.drain


def _played(player: Playout, received: Samples) -> Samples:
    if not player.played:
        return silence(0)
    starts = [round(part.start_ns * player.rate / 1e9) for part in player.played]
    early = max(0, -starts[0])  # a greeting can begin before time zero
    heard = np.zeros(early + max(0, starts[-1]) + player.played[-1].samples + 1, np.float32)
    for start, part in zip(starts, player.played, strict=True):
        heard[early + start :][: part.samples] = received[part.offset_samples :][: part.samples]
    return heard[early:-1]
