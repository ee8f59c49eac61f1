"""Opus packets, one for every 20 ms, with nothing held back."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

from live_monitor_adapters.base import AdapterError

RATE = 48_000
PACKET_MS = 20
# What a decoder puts out trails what the encoder took in by this much.
LOOK_AHEAD_NS = 6_500_000


class OpusEncoder:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._samples = 0
        self._codec = av.CodecContext.create("libopus", "w")
        assert isinstance(self._codec, av.AudioCodecContext)
        self._codec.sample_rate, self._codec.layout, self._codec.format = rate, "mono", "s16"
        self._codec.time_base = Fraction(1, rate)
        self._codec.bit_rate = 64_000
        # Not "voip", whose high-pass filter and speech model would alter the source more than need be.
        self._codec.options = {"application": "audio", "frame_duration": str(PACKET_MS)}
        self._codec.open()

    def encode(self, pcm: bytes) -> Iterator[bytes]:
        """`pcm` is a whole number of packets of mono PCM16."""
        assert isinstance(self._codec, av.AudioCodecContext)
        for samples in np.frombuffer(pcm, "<i2").reshape(-1, 1, self._rate * PACKET_MS // 1000):
            frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
            frame.sample_rate, frame.pts = self._rate, self._samples
            self._samples += frame.samples
            yield from map(bytes, self._codec.encode(frame))


class OpusDecoder:
    """To mono PCM16 at 48 kHz, whatever was encoded. It is given no header, so it skips no samples."""

    def __init__(self) -> None:
        codec = av.CodecContext.create("libopus", "r")
        assert isinstance(codec, av.AudioCodecContext)
        codec.sample_rate, codec.layout, codec.format = RATE, "mono", "s16"
        self._codec = codec

    def decode(self, packet: bytes) -> bytes:
        if not packet:  # to FFmpeg, an empty packet is the end of the stream
            return b""
        try:
            return b"".join(frame.to_ndarray().tobytes() for frame in self._codec.decode(av.Packet(packet)))
        except av.FFmpegError:
            raise AdapterError("the system sent a packet that is not Opus") from None
