"""Between mono PCM16 and the samples that a system takes and sends: bare, or as WAV files."""

import struct
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Audio

Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]

_BYTES = {"u8": 1, "mulaw": 1, "alaw": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4}
# By a WAV file's format tag and its bits per sample.
_IN_WAV = {
    (1, 8): "u8",
    (1, 16): "s16le",
    (1, 24): "s24le",
    (1, 32): "s32le",
    (3, 32): "f32le",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}
_G711 = ("mulaw", "alaw")
_EXTENSIBLE = 0xFFFE
_LONGEST_HEADER = 2**16
# A writer that streams cannot know the length. It puts 0, or something huge.
_KNOWN_LENGTHS = range(1, 2**30)
_COMPRESSED = {b"OggS\0": "Ogg", b"fLaC\0": "FLAC", b"ID3\3\0": "MP3", b"ID3\4\0": "MP3", b"\x1aE\xdf\xa3": "WebM"}


def to_floats(pcm: bytes) -> NDArray[np.float32]:
    return np.asarray(np.frombuffer(pcm, "<i2") / 32768, "<f4")


def from_floats(samples: Sequence[float] | NDArray[np.float32]) -> bytes:
    bounded = np.nan_to_num(np.asarray(samples, np.float32)).clip(-1, 32767 / 32768)
    return bytes(np.rint(bounded * 32768).astype("<i2").tobytes())


def encoded(pcm: bytes, encoding: Encoding) -> bytes:
    if encoding in _G711:
        return bytes(_g711(encoding)[0][np.frombuffer(pcm, "<u2")].tobytes())
    return to_floats(pcm).tobytes() if encoding == "f32le" else pcm


@cache
def _g711(law: str) -> tuple[NDArray[np.uint8], NDArray[np.int16]]:
    """FFmpeg's code for every sample, and its sample for every code."""
    import av

    codecs = [av.CodecContext.create(f"pcm_{law}", "w"), av.CodecContext.create(f"pcm_{law}", "r")]
    encoder, decoder = (each for each in codecs if isinstance(each, av.AudioCodecContext))
    for codec in (encoder, decoder):
        codec.sample_rate, codec.layout, codec.format = 8000, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(np.arange(2**16, dtype="<u2").view("<i2")[None], format="s16", layout="mono")
    frame.sample_rate = 8000
    codes = np.frombuffer(b"".join(map(bytes, encoder.encode(frame))), np.uint8)
    return codes, np.asarray(decoder.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0], "<i2")


@dataclass(frozen=True)
class Layout:
    encoding: str
    channels: int = 1
    rate: int | None = None
    length: int | None = None
    """In a WAV file, how many bytes of samples are still to come, if it says."""

    def mono_pcm(self, data: bytes) -> bytes:
        if self.encoding == "f32le":
            pcm = from_floats(np.frombuffer(data, "<f4"))
        elif self.encoding in _G711:
            pcm = _g711(self.encoding)[1][np.frombuffer(data, "u1")].tobytes()
        elif self.encoding == "u8":
            pcm = ((np.frombuffer(data, "u1").astype("<i2") - 128) * 256).tobytes()
        else:
            pcm = np.frombuffer(data, "u1").reshape(-1, _BYTES[self.encoding])[:, -2:].tobytes()
        return pcm if self.channels == 1 else from_floats(to_floats(pcm).reshape(-1, self.channels).mean(axis=1))


_BARE_PCM = Layout("s16le")


def is_wav(data: bytes) -> bool:
    return data[:4] == b"RIFF" and data[8:12] == b"WAVE"


def wav_header(data: bytes) -> tuple[Layout, int] | None:
    """The layout of a WAV file's samples, and where they begin. None if the header is not all there yet."""
    layout, at = None, 12
    while at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        at += 8
        if name == b"data" and layout:
            return replace(layout, length=size if size in _KNOWN_LENGTHS else None), at
        if name == b"data" or at + size > _LONGEST_HEADER:
            raise AdapterError("the system sent a WAV file with a damaged header")
        if name == b"fmt " and at + size <= len(data):
            layout = _layout(data[at : at + size].ljust(26, b"\0"))
        at += size + size % 2
    return None


def _layout(fields: bytes) -> Layout:
    tag, channels, rate, bits, inner_tag = struct.unpack_from("<HHI6xH8xH", fields)
    tag = inner_tag if tag == _EXTENSIBLE else tag
    if (tag, bits) not in _IN_WAV or not channels or not rate:
        found = f"format {tag}, {bits} bits, {channels} channels, {rate} Hz"
        raise AdapterError(f"the system sent a WAV file that cannot be read ({found})")
    return Layout(_IN_WAV[tag, bits], channels, rate)


class SampleReader:
    """Turns a system's messages into audio. A WAV header, in every message or only the first, says what follows."""

    def __init__(self, encoding: Encoding) -> None:
        self._layout = _BARE_PCM if encoding == _BARE_PCM.encoding else Layout(encoding)
        encoded(b"", encoding)  # any tables are made before the clock starts
        self._unread = b""
        self._begun = False

    def read(self, message: bytes) -> Iterator[Audio]:
        if self._begun and self._layout is _BARE_PCM and not self._unread and not is_wav(message):
            return iter([Audio(message)])  # the usual case, which the timing loop meets with every chunk
        return self._read(message)

    def _read(self, message: bytes) -> Iterator[Audio]:
        if not self._begun and (kind := next((name for s, name in _COMPRESSED.items() if message.startswith(s)), None)):
            raise AdapterError(f"the system sent {kind} audio, where samples or WAV were expected. Ask it for PCM.")
        self._begun |= bool(message)
        data, self._unread = message if is_wav(message) else self._unread + message, b""
        while is_wav(data):
            if not (header := wav_header(data)):
                self._unread = data
                return
            self._layout, start = header
            data = yield from self._samples(data[start:])
        if data or not message:  # an empty one still counts towards the limit on messages
            yield from self._samples(data)

    def _samples(self, data: bytes) -> Generator[Audio, None, bytes]:
        """Returns the next file, if one follows in the same message."""
        layout, rest = self._layout, b""
        if layout.length is not None and len(data) >= layout.length:  # tags may follow the samples
            data, rest = data[: layout.length], data[layout.length :]
        whole = len(data) - len(data) % (_BYTES[layout.encoding] * layout.channels)
        if layout == _BARE_PCM:  # the recorder joins the halves of a sample, and notes one that is left over
            yield Audio(data)
            return b""
        self._unread = data[whole:]
        if layout.length is not None:
            self._layout = replace(layout, length=layout.length - whole or None)
        yield Audio(layout.mono_pcm(data[:whole]), layout.rate)
        return rest[at:] if is_wav(rest[(at := rest.find(b"RIFF")) :]) else b""
