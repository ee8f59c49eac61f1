"""Opus packets, one for every 20 ms, and their Ogg pages (RFC 3533, RFC 7845). A stock muxer holds packets back."""

import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

from live_monitor_adapters.base import AdapterError

RATE = 48_000
PACKET_MS = 20
# What a decoder puts out trails what the encoder took in by this much.
LOOK_AHEAD_NS = 6_500_000

# Capture pattern, version, flags, granule position, serial number, page number, checksum, segment count.
_HEADER = struct.Struct("<4sBBqIIIB")
_CHECKSUM = slice(22, 26)
_FIRST_PAGE = 2
# Opus needs 60 KiB at most, but the tags may hold a picture.
MAX_PACKET_BYTES = 2**20
# Ten minutes of speech. Decoded, a few bytes can become thousands.
MOST_PACKETS_AT_ONCE = 30_000
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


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


def _checksum(page: bytes | bytearray) -> bytes:
    """Ogg's CRC is zlib's, with the bits in the other order and no inversions."""
    blanked = page[: _CHECKSUM.start] + bytes(4) + page[_CHECKSUM.stop :]
    mirrored = zlib.crc32(blanked.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_REVERSED_BITS)


class OggWriter:
    """Each packet gets a page of its own."""

    def __init__(self) -> None:
        self._pages = 0
        self._granule = 0

    def headers(self, input_rate: int) -> bytes:
        # No pre-skip, so that decoders which obey it and decoders which do not have one timeline.
        head = struct.pack("<8sBBHIhB", b"OpusHead", 1, 1, 0, input_rate, 0, 0)
        vendor = b"live-monitor"
        tags = b"OpusTags" + struct.pack("<I", len(vendor)) + vendor + struct.pack("<I", 0)
        return self.page(head, 0) + self.page(tags, 0)

    def page(self, packet: bytes, samples_at_48k: int) -> bytes:
        self._granule += samples_at_48k
        lacing = bytes([255] * (len(packet) // 255) + [len(packet) % 255])
        flags = 0 if self._pages else _FIRST_PAGE
        page = bytearray(
            _HEADER.pack(b"OggS", 0, flags, self._granule, 1, self._pages, 0, len(lacing)) + lacing + packet
        )
        page[_CHECKSUM] = _checksum(page)
        self._pages += 1
        return bytes(page)


class OggReader:
    """Takes the stream split anywhere, and gives each audio packet as soon as its page is whole."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._packet = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        self._buffer += data
        packets = []
        while len(self._buffer) >= _HEADER.size:
            pattern, *_, segments = _HEADER.unpack_from(self._buffer)
            if pattern != b"OggS":
                raise AdapterError("the system sent audio that is not an Ogg stream")
            position = _HEADER.size + segments
            lacing = self._buffer[_HEADER.size : position]
            if len(self._buffer) < (end := position + sum(lacing)):
                break
            if _checksum(self._buffer[:end]) != self._buffer[_CHECKSUM]:
                raise AdapterError("the system sent an Ogg page with a wrong checksum")
            for size in lacing:
                self._packet += self._buffer[position : position + size]
                position += size
                if size < 255:
                    packets.append(bytes(self._packet))
                    self._packet.clear()
            del self._buffer[:end]
            if len(self._packet) > MAX_PACKET_BYTES:
                raise AdapterError(f"the system sent an Ogg packet of more than {MAX_PACKET_BYTES // 2**20} MiB")
            if len(packets) > MOST_PACKETS_AT_ONCE:
                raise AdapterError(f"the system sent more than {MOST_PACKETS_AT_ONCE:,} Ogg packets in one message")
        return [packet for packet in packets if not packet.startswith((b"OpusHead", b"OpusTags"))]
