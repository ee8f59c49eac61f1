"""What FFmpeg alone gets wrong in decoding: files that were joined, gaps in timestamps, and a file's full scale."""

import contextlib
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from live_monitor.audio import Samples

_BLOCK_BYTES = 2**20
_HEAD_BYTES = 27 + 255  # the longest that is read: an Ogg page's
_ID3V1_BYTES = 128
# By FFmpeg's name for the format. Each fixes some 45 bits or more, so that sound does not match by chance.
_BEGINNINGS = {
    "wav": re.compile(rb"RIFF.{4}WAVE", re.DOTALL),
    "flac": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    "mp3": re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0][\0-\x7f]{4}"),
    "ogg": re.compile(rb"OggS\0\x02\0{8}"),
    "matroska": re.compile(rb"\x1aE\xdf\xa3.{1,48}?B\x82.(?:webm|matroska)", re.DOTALL),
}

# The other formats store no times. FFmpeg makes some up, which go wrong where the rate changes.
_TIMED = ("asf", "flac", "flv", "matroska", "mov", "mpeg", "mpegts", "nut", "ogg")
# Under one lost packet of 20 ms, and well over the millisecond to which containers round.
_SHORTEST_GAP_S = 0.015
# A recorder stamps a frame when it gets to it. If the frames of the next second or so catch up, there was no gap.
_FRAMES_AHEAD = 50
_SHORTEST_LAST_GAP_S = 0.1

_WHOLE_FRAMES = {"aac": (1024, 2048), "mp3": (576, 1152)}
_MP3_PRIMING = 1105

# Turning channels over must make the mix this much more powerful. For two equally loud, that is a correlation of -0.5.
_CANCELLING = 3
# A few wild samples do not decide the scale.
_WILD_SHARE = 0.001
_FLOAT_EXPONENTS = 129
_INTEGER_BITS = (15, 23, 31)
# Floats may be over full scale. Past 2**7, they are taken for integers.
_OVER_BITS, _FAR_OVER_BITS = 1, 7


class Part(io.RawIOBase):
    """A range of a file's bytes, as a file."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._at = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._at, self._size))
        data = self._file.read(max(0, min(len(buffer), self._size - self._at)))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def joined_parts(file: IO[bytes], format_name: str) -> list[tuple[int, int]]:
    """The first byte and the exclusive end of each file in this one. Together they cover it."""
    size = file.seek(0, io.SEEK_END)
    starts = _boxed(file, size) if format_name == "mov" else _marked(file, size, format_name)
    return list(pairwise([0, *filter(None, starts), size]))


def _marked(file: IO[bytes], size: int, format_name: str) -> Iterator[int]:
    """A file can begin with several marks: an Ogg page for each of its tracks, or one tag after another."""
    if (beginning := _BEGINNINGS.get(format_name)) is None:
        return
    header_end = -1
    for block_start in range(0, size, _BLOCK_BYTES):
        file.seek(block_start)
        block = file.read(_BLOCK_BYTES + _HEAD_BYTES)
        for match in beginning.finditer(block):
            if (at := match.start()) >= _BLOCK_BYTES or (start := block_start + at) < header_end:
                continue
            follows_header = start == header_end
            header_end = start + _header_bytes(block[at : at + _HEAD_BYTES], format_name)
            closing_tag = format_name == "mp3" and header_end + _ID3V1_BYTES >= size
            if not (follows_header or closing_tag):
                yield start


def _header_bytes(head: bytes, format_name: str) -> int:
    if format_name == "ogg":
        segments = int.from_bytes(head[26:27])
        return 27 + segments + sum(head[27 : 27 + segments])
    if format_name == "mp3":
        footer = 10 if head[5] & 0x10 else 0
        return 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) + footer
    return 0


def _boxed(file: IO[bytes], size: int) -> Iterator[int]:
    """An MP4 is a row of boxes, each led by its length and kind."""
    start = 0
    while start < size:
        file.seek(start)
        head = file.read(16)
        if head[4:8] == b"ftyp":
            yield start
        length = int.from_bytes(head[:4])
        if (length := int.from_bytes(head[8:]) if length == 1 else length) < 8:
            return
        start += length


def format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


@dataclass
class Track:
    """An audio track of an open file. Time zero is the start of its earliest track, of sound or picture."""

    container: InputContainer
    index: int = 0
    zero_s: float | None = field(default=None, init=False)
    """Time zero on the container's clock, once a frame has been read."""
    lost_s: float = field(default=0, init=False)
    """The length of the packets so far that could not be decoded."""

    def frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds of silence that precede it.

        No sample is dropped or stretched: where timestamps drift, overlap or begin again, the frames just follow on.
        """
        offset_s, has_peers = 0.0, len(self.container.streams.audio) > 1
        for number, (frame, offsets_s) in enumerate(_looking_ahead(self._offsets())):
            step_s = min(max(offset_s, min(offsets_s)), max(offsets_s)) - offset_s
            offset_s += step_s
            shortest_s = _SHORTEST_GAP_S if len(offsets_s) > _FRAMES_AHEAD // 5 else _SHORTEST_LAST_GAP_S
            is_start = has_peers and not number  # tracks are set against each other, so each begins exactly
            yield (step_s if step_s > (0 if is_start else shortest_s) else 0), frame

    def _offsets(self) -> Iterator[tuple[av.AudioFrame, float]]:
        """Each frame, with how much later it is stamped than the samples before it would put it."""
        stream, format_name = self.container.streams.audio[self.index], format_of(self.container)
        tick_s = float(stream.time_base or 0)
        counted_s, offset_s = 0.0, 0.0
        for packet in self.container.demux(stream):
            try:
                frames = stream.decode(packet)
                lost = not frames and format_name == "aac"  # its decoder passes over some damage in silence
            except av.FFmpegError:
                frames, lost = [], True
            if lost:
                self.lost_s += (length_s := (packet.duration or 0) * tick_s)
                offset_s += length_s
            for frame in frames:
                if format_name in _TIMED and frame.pts is not None:
                    if self.zero_s is None:
                        self.zero_s = min([frame.pts * tick_s - counted_s - offset_s, *self._other_starts_s()])
                    offset_s = frame.pts * tick_s - self.zero_s - counted_s
                yield frame, offset_s
                counted_s += frame.samples / frame.rate

    def _other_starts_s(self) -> Iterator[float]:
        streams = self.container.streams
        # Among several its own counts too, so that all have one zero, whatever their codecs leave out.
        for stream in (*_moving(self.container), *(streams.audio if len(streams.audio) > 1 else ())):
            if stream.start_time is not None and stream.time_base:
                yield float(stream.start_time * stream.time_base)


def _moving(container: InputContainer) -> list[av.VideoStream]:
    return [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]


def priming_s(container: InputContainer) -> float:
    """The silence that an encoder put first, where the file does not mark it and has no other track to go by.

    It is at least one frame of AAC, and 1105 samples of MP3 by LAME. A decoder leaves out what is marked.
    """
    streams = container.streams
    if len(streams.audio) > 1 or streams.subtitles or _moving(container) or streams.audio[0].codec_context is None:
        return 0
    codec = streams.audio[0].codec_context.codec.canonical_name
    with contextlib.suppress(av.FFmpegError):
        for frame in streams.audio[0].decode(next(container.demux(streams.audio[0]))):
            if frame.samples in _WHOLE_FRAMES.get(codec, ()):
                return (frame.samples if codec == "aac" else _MP3_PRIMING) / frame.rate
    return 0


def _looking_ahead(stamped: Iterable[tuple[av.AudioFrame, float]]) -> Iterator[tuple[av.AudioFrame, deque[float]]]:
    """Each frame, with its own offset and those of the frames that follow."""
    frames: deque[av.AudioFrame] = deque()
    offsets_s: deque[float] = deque()
    for frame, offset_s in stamped:
        frames.append(frame)
        offsets_s.append(offset_s)
        if len(frames) > _FRAMES_AHEAD:
            yield frames.popleft(), offsets_s
            offsets_s.popleft()
    while frames:
        yield frames.popleft(), offsets_s
        offsets_s.popleft()


class Phases:
    """Is given blocks of samples, with a column for each channel."""

    def __init__(self, channels: int) -> None:
        self._count = 0
        self._sums = np.zeros(channels)
        self._products = np.zeros((channels, channels))

    def add(self, block: Samples) -> None:
        wide = block.astype(np.float64)
        self._count += len(wide)
        self._sums += np.ones(len(wide)) @ wide
        self._products += wide.T @ wide

    def signs(self) -> Samples | None:
        """1 or -1 for each channel, or None if their plain mean cancels little."""
        covariance = self._products - np.outer(self._sums, self._sums) / max(1, self._count)
        signs = np.where(covariance[covariance.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
        cancels = signs.min() < 0 and signs @ covariance @ signs > _CANCELLING * covariance.sum()
        return signs * signs[0] if cancels else None


class Magnitudes:
    """Of floats as a file stores them. Programs often write integers there without scaling them to ±1."""

    def __init__(self) -> None:
        self._counts: NDArray[np.int64] = np.zeros(_FLOAT_EXPONENTS, np.int64)

    def add(self, block: Samples) -> None:
        self._counts += np.bincount(np.frexp(block[block != 0])[1].clip(0), minlength=_FLOAT_EXPONENTS)

    def full_scale(self) -> float | None:
        """The value that stands for 1, or None if the samples are too large to be sound."""
        bits = int(np.searchsorted(self._counts.cumsum(), (1 - _WILD_SHARE) * self._counts.sum()))
        if bits <= _OVER_BITS:
            return 1
        if bits <= _FAR_OVER_BITS:
            return 2.0 ** (bits + 1)
        return next((2.0**each for each in _INTEGER_BITS if bits <= each + _OVER_BITS), None)
