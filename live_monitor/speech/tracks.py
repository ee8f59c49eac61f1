"""Both sides of a finished recording as audio. What the system cancelled is left out, as a client would."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from live_monitor.audio import Resampler, Samples, from_pcm, resample, silence, to_pcm
from live_monitor.settings import Settings
from live_monitor.speech.leak import Copy, Sides, find_copy
from live_monitor.speech.playout import Playout
from live_monitor.speech.stream import SpeechStream
from live_monitor_replay import Audio, Cancel, Format, Reader, Start

_BLOCK_SAMPLES = 8192


class Playback:
    """The system's audio as a client plays it. It reads the reader's events to their end, and keeps using it.

    With `joined`, chunks that play without a break count as one, so that a long talk takes little memory.
    """

    def __init__(self, reader: Reader, buffer_ns: int = 0, *, joined: bool = False) -> None:
        self._reader = reader
        self.rate = reader.header.output.sample_rate
        self.cancelled_s = 0.0
        zero_ns, received = 0, Playout(self.rate, buffer_ns)
        may_join = False
        for event in reader.events():
            match event:
                case Start():
                    zero_ns = event.at_ns
                case Format():
                    self.rate, received = event.sample_rate, Playout(event.sample_rate, buffer_ns)
                case Audio():
                    received.add(event.at_ns - zero_ns, event.samples, join=may_join)
                    may_join = joined
                case Cancel():
                    may_join = False
                    self.cancelled_s += received.cancel(event.at_ns - zero_ns) / 1e9
        self.queue = Playout(self.rate, buffer_ns)
        """Of the samples that were played, counted without the others."""
        self._chunks: list[Audio] = []
        self._cancelled: dict[int, list[Audio]] = {}
        for part in received.played:
            if samples := min(part.samples, -((part.start_ns - part.end_ns) * self.rate // 10**9)):
                self.queue.add(part.arrived_ns, samples)
                self._chunks.append(Audio(part.arrived_ns, part.offset_samples, samples))
            if part.samples - samples > 1:
                rest = Audio(part.arrived_ns, part.offset_samples + samples, part.samples - samples)
                self._cancelled.setdefault(part.end_ns, []).append(rest)
        self._indices = {chunk.offset_samples: index for index, chunk in enumerate(self._chunks)}

    @cached_property
    def copy(self) -> Copy | None:
        """Of the source, in the output."""
        return find_copy(sides_of(self._reader, self.queue, self.output))

    def pcm(self, event: Audio, without: Copy | None = None) -> bytes:
        """The part of a chunk that was played, which may be none."""
        if (index := self._indices.get(event.offset_samples)) is None:
            return b""
        part = self.queue.played[index]
        if without:
            return to_pcm(without.removed(part.offset_samples, part.samples))
        return self._reader.output_pcm(self._chunks[index])

    def chunks(self, without: Copy | None = None) -> Iterator[tuple[int, bytes]]:
        """Each with when it arrived, in nanoseconds from time zero."""
        return ((chunk.at_ns, self.pcm(chunk, without)) for chunk in self._chunks)

    def cancelled(self) -> Iterator[tuple[float, bytes]]:
        """What was taken back each time, with when that was, in seconds from time zero."""
        for at_ns, chunks in self._cancelled.items():
            yield at_ns / 1e9, b"".join(map(self._reader.output_pcm, chunks))

    def output(self, first: int, count: int) -> Samples:
        samples = silence(count)
        for index in range(self.queue.index_at(first), self.queue.index_at(first + count - 1) + 1):
            part, chunk = self.queue.played[index], self._chunks[index]
            start, end = max(first, part.offset_samples), min(first + count, part.offset_samples + part.samples)
            if start < end:
                wanted = replace(chunk, offset_samples=chunk.offset_samples + start - part.offset_samples)
                samples[start - first : end - first] = from_pcm(
                    self._reader.output_pcm(replace(wanted, samples=end - start))
                )
        return samples


def source_samples(reader: Reader, first: int, count: int, rate: int) -> Samples:
    """Whole seconds are read, since only those begin on a sample at both rates."""
    own_rate, second = reader.header.source.sample_rate, max(0, first // rate)
    pcm = reader.source_part(second * own_rate, (count // rate + 3) * own_rate)
    found = np.pad(resample(from_pcm(pcm), own_rate, rate), (max(0, -first), count))
    return np.pad(part := found[max(0, first - second * rate) :][:count], (0, count - len(part)))


def sides_of(reader: Reader, queue: Playout, output: Callable[[int, int], Samples]) -> Sides:
    source = partial(source_samples, reader)
    return Sides(queue.rate, lambda: queue.end_samples, output, source, lambda at: queue.start_ns(at) / 1e9)


def tracks(
    recording: Path,
    rate: int,
    settings: Settings,
    output_rate: int | None = None,
    *,
    without_leak: bool = False,
) -> tuple[Samples, Samples]:
    """As `track_blocks`, with each side whole."""
    with Reader(recording, output_rate) as reader:
        source, heard = track_blocks(reader, rate, settings, without_leak=without_leak)
        return np.concatenate(list(source)), np.concatenate(list(heard))


def track_blocks(
    reader: Reader, rate: int, settings: Settings, *, without_leak: bool = False
) -> tuple[Iterator[Samples], Iterator[Samples]]:
    """The source, and the system as that player would have played it, on one clock. Each ends with its last sample.

    They are read as they are asked for.
    """
    playback = Playback(reader, settings.jitter_buffer_ns, joined=settings.playout != "drain")
    copy = playback.copy if without_leak else None
    player = _drained(playback.chunks(copy), playback.queue) if settings.playout == "drain" else playback.queue
    source = map(from_pcm, reader.source_blocks(_BLOCK_SAMPLES))
    heard = _played(player, copy.removed if copy else playback.output)
    return _resampled(source, reader.header.source.sample_rate, rate), _resampled(heard, playback.rate, rate)


def _resampled(blocks: Iterable[Samples], from_rate: int, to_rate: int) -> Iterator[Samples]:
    resampler = Resampler(from_rate, to_rate)
    yield from map(resampler.feed, blocks)
    yield resampler.flush()


def _drained(chunks: Iterable[tuple[int, bytes]], queue: Playout) -> Playout:
    stream = SpeechStream(queue.rate, queue.buffer_ns)
    for arrived_ns, pcm in chunks:
        stream.receive(arrived_ns, pcm)
    stream.finish()
    return stream.drain


def _played(player: Playout, received: Callable[[int, int], Samples]) -> Iterator[Samples]:
    """From time zero, though a greeting can begin before it."""
    reached = 0
    for part in player.played:
        start = round(part.start_ns * player.rate / 1e9)
        for at in range(reached, start, _BLOCK_SAMPLES):
            yield silence(min(_BLOCK_SAMPLES, start - at))
        for at in range(max(0, reached - start), part.samples, _BLOCK_SAMPLES):
            yield received(part.offset_samples + at, min(_BLOCK_SAMPLES, part.samples - at))
        reached = max(reached, start + part.samples)
