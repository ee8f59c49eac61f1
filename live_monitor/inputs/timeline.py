"""Decode one file's audio track to frames, each with the silence that its timestamps put before it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer

# The other formats store no times. FFmpeg makes some up, which go wrong where the rate changes.
_TIMED = ("asf", "flac", "flv", "matroska", "mov", "mpeg", "mpegts", "nut", "ogg")
# Under one lost packet of 20 ms, and well over the millisecond to which containers round.
_SHORTEST_GAP_S = 0.015
# A recorder stamps a frame when it gets to it. If the frames of the next second or so catch up, there was no gap.
_FRAMES_AHEAD = 50
_SHORTEST_LAST_GAP_S = 0.1


def format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


@dataclass
class Track:
    """The first audio track of an open file. Time zero is the start of its earliest track, of sound or picture."""

    container: InputContainer
    lost_s: float = field(default=0, init=False)
    """The length of the packets so far that could not be decoded."""

    def frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds of silence that precede it.

        No sample is dropped or stretched: where timestamps drift, overlap or begin again, the frames just follow on.
        """
        offset_s = 0.0
        for frame, offsets_s in _looking_ahead(self._offsets()):
            step_s = min(max(offset_s, min(offsets_s)), max(offsets_s)) - offset_s
            offset_s += step_s
            shortest_s = _SHORTEST_GAP_S if len(offsets_s) > _FRAMES_AHEAD // 5 else _SHORTEST_LAST_GAP_S
            yield (step_s if step_s > shortest_s else 0), frame

    def _offsets(self) -> Iterator[tuple[av.AudioFrame, float]]:
        """Each frame, with how much later it is stamped than the samples before it would put it."""
        stream, format_name = self.container.streams.audio[0], format_of(self.container)
        tick_s = float(stream.time_base or 0)
        zero_s, counted_s, offset_s = None, 0.0, 0.0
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
                    if zero_s is None:
                        zero_s = min([frame.pts * tick_s - counted_s - offset_s, *self._other_starts_s()])
                    offset_s = frame.pts * tick_s - zero_s - counted_s
                yield frame, offset_s
                counted_s += frame.samples / frame.rate

    def _other_starts_s(self) -> Iterator[float]:
        streams = self.container.streams
        for stream in (*streams.video, *streams.audio[1:]):
            is_cover = stream.disposition & av.stream.Disposition.attached_pic
            if stream.start_time is not None and stream.time_base and not is_cover:
                yield float(stream.start_time * stream.time_base)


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
