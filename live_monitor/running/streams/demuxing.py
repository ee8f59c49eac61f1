"""Read a stream with FFmpeg, and decode the tracks that are wanted. Each packet is stamped as it is demuxed.

FFmpeg is told which protocols and formats it may use, so that nothing a server sends can name a file for it to open.
"""

import contextlib
import errno
import shutil
import ssl
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import av
from av.container import InputContainer

from live_monitor.audio import ASR_RATE, Resampler, Samples, to_pcm
from live_monitor.host import children
from live_monitor.running.streams.addresses import (
    INHERITED,
    Kind,
    Offered,
    Parts,
    Sink,
    StreamError,
    choose_tracks,
    own_address,
)
from live_monitor.running.streams.timeline import SAMPLE_NS, Piece

TIMEOUT_S = 10
_CONTAINERS = "aac,ac3,eac3,flac,flv,live_flv,loas,matroska,mov,mp3,mpegts,nut,ogg,wav,au"
_UNTIMED = ("aac", "ac3", "eac3", "mp3")
_PROTOCOLS_AND_FORMAT: dict[Kind, tuple[str, str | None]] = {
    "rtmp": ("rtmp,rtmps,tcp,tls", "flv"),
    "rtsp": ("tcp,tls,udp,rtp", "rtsp"),
    "udp": ("udp", None),
    "rtp": ("rtp,udp", "rtp"),
    "sdp": ("file,rtp,udp", "sdp"),
    "pipe": ("pipe,file", None),
}
_CAUSES = {
    errno.ECONNREFUSED: "the connection was refused",
    errno.ECONNRESET: "the connection was reset",
    errno.ETIMEDOUT: f"nothing came for {TIMEOUT_S} s",
    errno.EIO: "the server hung up, or has no such stream",
}


def read(kind: Kind, address: str, parts: Parts, sink: Sink) -> None:
    """Returns when the stream ends."""
    protocols, format_name = _PROTOCOLS_AND_FORMAT[kind]
    options = {"protocol_whitelist": protocols}
    if kind in ("rtmp", "rtsp"):
        options |= {"rtmp_live": "live", "rtsp_flags": "prefer_tcp", "allowed_media_types": "audio", "tls_verify": "1"}
        options |= {"ca_file": trusted} if (trusted := ssl.get_default_verify_paths().cafile) else {}
    elif kind in ("udp", "rtp"):  # left to itself, FFmpeg receives on every address
        options |= {"overrun_nonfatal": "1"} | ({"localaddr": own} if (own := own_address(address)) else {})
    elif not address.startswith(INHERITED):
        address = f"file:{address}"
    with _opened(address, format_name, options, None if kind == "pipe" else TIMEOUT_S) as container:
        sink.connected("pipe" if kind == "pipe" else "RTP" if kind == "sdp" else kind.upper())
        Decoder(parts, sink).play(container)


def read_bytes(file: Any, transport: str, parts: Parts, sink: Sink) -> None:
    """From something with a `read` that returns what has come so far."""
    with opened(file) as container:
        sink.connected(transport)
        Decoder(parts, sink).play(container)


def opened(file: Any) -> contextlib.AbstractContextManager[InputContainer]:
    return _opened(file, None, {"protocol_whitelist": "none"}, None)


@contextlib.contextmanager
def _opened(
    file: Any, format_name: str | None, options: dict[str, str], timeout_s: float | None
) -> Iterator[InputContainer]:
    formats = ",".join(filter(None, [_CONTAINERS, format_name]))
    options = {"format_whitelist": formats, "analyzeduration": "1000000", **options}
    try:
        container = av.open(
            file, "r", format_name, container_options=options, timeout=timeout_s, metadata_errors="ignore"
        )
        with container:
            yield container
    except av.error.ExitError:
        raise StreamError(_CAUSES[errno.ETIMEDOUT]) from None
    except av.error.EOFError:
        raise StreamError("it ended") from None
    except av.FFmpegError as error:  # its own text has the whole URL in it
        if isinstance(error, av.error.InvalidDataError) or error.errno == errno.EINVAL:
            raise StreamError("it is not audio in a format that can be listened to") from None
        raise StreamError(_CAUSES.get(error.errno or 0) or str(error.strerror)) from None


class Mono:
    """One part of a track, at 16 kHz."""

    def __init__(self, rate: int, channel: int | None) -> None:
        self.rate, self._channel = rate, channel
        self._resampler = Resampler(rate, ASR_RATE)
        self._given = self._made = 0

    def piece(self, part: int | None, arrived_ns: int, start_ns: int, channels: Samples) -> Piece:
        """`channels` has a row for each. The filter holds a little back, so the piece starts as much sooner."""
        if (self._channel or 1) > len(channels):
            raise StreamError(f"it has no #channel={self._channel}, only {len(channels)}", lasting=True)
        held_ns = self._given * 10**9 // self.rate - self._made * SAMPLE_NS
        samples = self._resampler.feed(channels[self._channel - 1] if self._channel else channels.mean(axis=0))
        self._given, self._made = self._given + channels.shape[1], self._made + len(samples)
        return Piece(part, arrived_ns, start_ns - held_ns, to_pcm(samples))


@dataclass
class _Decoding:
    codec: Any
    monos: dict[int, Mono | None]
    planar: av.AudioResampler | None = None
    shape: object = None
    next_ns: int = 0


class Decoder:
    """It may be given one container after another, as the segments of a stream. They then decode as one.

    With `only_clock`, the audio is wanted just for its timestamps.
    """

    def __init__(self, parts: Parts, sink: Sink, *, only_clock: bool = False) -> None:
        self._parts, self._sink, self._only_clock = parts, sink, only_clock
        self._tracks: dict[int, _Decoding] = {}
        self._layout: object = None

    def play(self, container: InputContainer, arrived_ns: int | None = None, shift_ns: int = 0) -> None:
        """`arrived_ns` is for a container that arrived whole. `shift_ns` is added to its timestamps."""
        streams = container.streams.audio
        if (layout := [each.codec_context and (each.name, each.sample_rate) for each in streams]) != self._layout:
            offered = [Offered(each.metadata.get("language")) for each in streams]
            self._layout, self._tracks = layout, {}
            for part, place in choose_tracks(offered, self._parts, self._sink).items():
                if streams[place].codec_context is None:
                    raise StreamError("its audio is in a codec that cannot be decoded", lasting=True)
                self._tracks.setdefault(place, _Decoding(_own_codec(streams[place]), {})).monos[part] = None
        if not shift_ns and container.format.name in _UNTIMED:  # each segment would begin at 0
            shift_ns = max(track.next_ns for track in self._tracks.values())
        tracks = {streams[place].index: track for place, track in self._tracks.items()}
        for packet in container.demux([streams[place] for place in self._tracks]):
            at_ns = arrived_ns or time.monotonic_ns()
            if packet.size and (track := tracks.get(packet.stream_index)):
                with contextlib.suppress(av.FFmpegError):  # a damaged packet leaves a hole
                    for frame in track.codec.decode(packet):
                        if frame.pts is not None and packet.time_base:
                            track.next_ns = shift_ns + round(frame.pts * packet.time_base * 10**9)
                        self._hand_over(track, frame, at_ns)

    def _hand_over(self, track: _Decoding, frame: av.AudioFrame, arrived_ns: int) -> None:
        if (shape := (frame.format.name, frame.layout.name, frame.sample_rate)) != track.shape:
            track.shape, track.planar = shape, None if shape[0] == "fltp" else av.AudioResampler("fltp")
            track.monos = {part: Mono(frame.sample_rate, self._parts[part].channel) for part in track.monos}
        frame.pts = None
        for each in track.planar.resample(frame) if track.planar else [frame]:
            channels: Any = each.to_ndarray()
            for part, mono in list(track.monos.items()):
                assert mono is not None
                try:
                    piece = mono.piece(None if self._only_clock else part, arrived_ns, track.next_ns, channels)
                except StreamError as error:
                    del track.monos[part]
                    self._sink.lost(part, error)
                else:
                    self._sink.take(piece)
            track.next_ns += each.samples * 10**9 // each.sample_rate


def _own_codec(stream: av.AudioStream) -> Any:
    """One that outlives the stream's container."""
    theirs = stream.codec_context
    codec: Any = av.CodecContext.create(theirs.name, "r")
    codec.extradata = theirs.extradata
    if theirs.sample_rate and theirs.layout.nb_channels:
        codec.sample_rate, codec.layout = theirs.sample_rate, theirs.layout
    return codec


class Partial:
    """A file whose `read` does not wait for more than has come, and that FFmpeg cannot seek in."""

    def __init__(self, file: IO[bytes], first: bytes = b"") -> None:
        self._file: Any = file
        self._first = first

    def read(self, size: int) -> bytes:
        data, self._first = self._first[:size], self._first[size:]
        try:
            return data or self._file.read1(size)
        except Exception:  # PyAV would print it. The stream has ended, however that came about
            return b""


def read_srt(address: str, parts: Parts, sink: Sink, started: list["subprocess.Popen[bytes]"]) -> None:
    """PyAV's wheels lack the protocol. The URL goes through stdin, since a command line would show its key."""
    command = [shutil.which("ffmpeg") or "ffmpeg", "-nostdin", "-loglevel", "quiet", "-analyzeduration", "1000000"]
    command += ["-protocol_whitelist", "pipe,fd,srt", "-format_whitelist", "concat,mpegts"]
    command += ["-f", "concat", "-safe", "0", "-i", "pipe:0", "-map", "0:a", "-c", "copy"]
    command += ["-max_interleave_delta", "100000", "-flush_packets", "1", "-f", "nut", "pipe:1"]
    quoted = address.replace("'", "'\\''")
    script = f"file '{quoted}'\noption analyzeduration 1000000\noption timeout {TIMEOUT_S * 10**6}\n"
    with children.child(command, subprocess.DEVNULL) as process:
        started[:] = [process]
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(script.encode())
        process.stdin.close()
        if not (first := process.stdout.read(1)):
            raise StreamError("ffmpeg could not connect, or was built without SRT")
        read_bytes(Partial(process.stdout, first), "SRT", parts, sink)
