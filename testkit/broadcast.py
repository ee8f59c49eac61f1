"""Put audio on the air in real time: through a real mediamtx, as Icecast does, and as HLS. All is on 127.0.0.1."""

import contextlib
import io
import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np
import pytest

import live_monitor_replay as recordings
from live_monitor.audio import ASR_RATE, from_pcm, resample
from live_monitor.running.listening import tuned_in

RATE = 48_000
needs_mediamtx = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def free_port(kind=socket.SOCK_STREAM):
    """Even, as RTP wants."""
    while True:
        with socket.socket(type=kind) as taken:
            taken.bind(("127.0.0.1", 0))
            if (port := taken.getsockname()[1]) % 2 == 0 or kind == socket.SOCK_STREAM:
                return port


@dataclass(frozen=True)
class Programme:
    """Audio at 48 kHz that goes round and round. Its first sample was spoken at `origin_s`, on the monotonic clock."""

    audio: np.ndarray
    origin_s: float

    @classmethod
    def of(cls, audio_16k, origin_s=None):
        return cls(resample(audio_16k, ASR_RATE, RATE), time.monotonic() if origin_s is None else origin_s)

    def later(self, delay_s):
        return Programme(self.audio, self.origin_s + delay_s)

    def frames(self, from_s, over, frame_s=0.02):
        """From that moment on, each once its last sample has been spoken."""
        first, size = round((from_s - self.origin_s) * RATE), round(frame_s * RATE)
        for at in range(first, 2**62, size):
            if over.wait(max(0, self.origin_s + (at + size) / RATE - time.monotonic())):
                return
            yield self.frame(at, size, at - first)

    def frame(self, at, size, pts):
        samples = self.audio.take(np.arange(at, at + size) % len(self.audio))
        frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), pts
        return frame


def encode(programmes, where, format_name, codec, over, burst_s=0, languages=(), **options):
    """A track for each programme, until `over` is set or the other end has gone."""
    options = {"flush_packets": "1", "max_delay": "0"} | options
    with av.open(where, "w", format_name, container_options=options, timeout=5) as container:
        streams = [container.add_stream(codec, RATE, layout="mono", options=_QUICKLY.get(codec)) for _ in programmes]
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        container.start_encoding()
        from_s = time.monotonic() - burst_s
        for frames in zip(*(each.frames(from_s, over) for each in programmes), strict=False):
            for stream, frame in zip(streams, frames, strict=True):
                container.mux(stream.encode(frame))


_QUICKLY = {"aac": {"aac_coder": "fast", "b": "64k"}, "libopus": {"compression_level": "0", "b": "48k"}}
_BY_SCHEME = {
    "rtmp": ("flv", "aac", {}),
    "rtsp": ("rtsp", "libopus", {"rtsp_transport": "tcp"}),
    "udp": ("mpegts", "mp2", {"pes_payload_size": "0"}),
    "rtp": ("rtp_mpegts", "mp2", {}),
}


@contextlib.contextmanager
def in_thread(work):
    """`work` is given an event, which is set as the block ends."""
    over = threading.Event()
    (thread := threading.Thread(target=work, args=(over,), daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join(10)


def published(url, *programmes, languages=()):
    """As an encoder does, it connects again whenever it is cut off, and goes on from the present."""
    format_name, codec, options = _BY_SCHEME[url.partition(":")[0]]
    where = f"{url}?localaddr=127.0.0.1&pkt_size=1316" if url.startswith(("udp", "rtp")) else url

    def publish(over):
        while not over.is_set():
            with contextlib.suppress(av.FFmpegError):
                encode(programmes, where, format_name, codec, over, languages=languages, **options)
            over.wait(0.2)

    return in_thread(publish)


class Mediamtx:
    """It can be killed, and started again on the same ports."""

    def __init__(self, segment_s=1, variant="fmp4"):
        self._ports = {name: free_port() for name in ("rtmp", "rtsp", "hls", "webrtc")}
        self._ports |= {name: free_port(socket.SOCK_DGRAM) for name in ("srt", "webrtcLocalUDP")}
        self._config = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self._ports.items()} | {
            **dict.fromkeys(("api", "metrics", "pprof", "playback", "webrtcIPsFromInterfaces"), False),
            "logLevel": "error",
            "rtspTransports": ["tcp"],
            "webrtcICEServers2": [],
            "webrtcAdditionalHosts": ["127.0.0.1"],
            "hlsAlwaysRemux": True,
            "hlsVariant": variant,
            "hlsSegmentDuration": f"{segment_s}s",
            "paths": {"all_others": {}},
        }

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name, "mediamtx.yml").write_text(json.dumps(self._config))
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        self._process = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=self._folder.name, stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._ports["webrtc"])):
                return
            time.sleep(0.05)
        raise RuntimeError("mediamtx did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def url(self, transport, path):
        port = self._ports["webrtc" if transport == "whep" else transport]
        return {
            "whep": f"http://127.0.0.1:{port}/{path}/whep",
            "hls": f"http://127.0.0.1:{port}/{path}/index.m3u8",
            "srt": f"srt://127.0.0.1:{port}?streamid=read:{path}",
        }.get(transport, f"{transport}://127.0.0.1:{port}/{path}")


@contextlib.contextmanager
def web_server(answer):
    """Its URL. `answer(request, over)` gives a body, a status with headers, or None if it has answered by itself."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(OSError, av.FFmpegError):
                if (found := answer(self, over)) is not None:
                    status, headers, body = (200, {}, found) if isinstance(found, bytes) else (*found, b"")
                    self.send_response(status, self.path)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            over.set()
            server.shutdown()


class _Socket:
    """A reader that has gone ends the stream. PyAV would print the error."""

    def __init__(self, file, over):
        self._file, self._over, self._is_gone = file, over, False

    def write(self, data):
        try:
            self._file.write(data)
        except OSError:
            self._is_gone = True

    def wait(self, timeout_s):
        return self._over.wait(timeout_s) or self._is_gone


def icecast(programme, burst_s, format_name="mp3", codec="libmp3lame"):
    """Like Icecast, it greets each listener with the last `burst_s` at once."""

    def answer(request, over):
        request.send_response(200)
        request.end_headers()
        listener = _Socket(request.wfile, over)
        encode([programme], listener, format_name, codec, listener, burst_s, write_xing="0")

    return web_server(answer)


def hls(programmes, subtitles=None, segment_s=1, requests=None):
    """A main playlist at /live.m3u8. Both are by language, and a subtitle is (start_s, end_s, text) from the origin.

    The origin is the first programme's. Its timestamp is 100 s.
    """
    origin_s, subtitles, size = next(iter(programmes.values())).origin_s, subtitles or {}, round(segment_s * RATE)
    lines = ["#EXTM3U"]
    for kind, group, suffix in (("AUDIO", programmes, "ts"), ("SUBTITLES", subtitles, "vtt")):
        lines += [f'#EXT-X-MEDIA:TYPE={kind},GROUP-ID="g",LANGUAGE="{at}",URI="{at}.{suffix}.m3u8"' for at in group]
    lines += ['#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="g",SUBTITLES="g"', "picture.m3u8"]

    def audio(programme, number):
        with av.open(file := io.BytesIO(), "w", "mpegts", container_options={"mpegts_copyts": "1"}) as container:
            stream = container.add_stream("mp2", RATE, layout="mono")
            first = number * size + round((origin_s - programme.origin_s) * RATE)
            container.mux(stream.encode(programme.frame(first, size, 100 * RATE + number * size)) + stream.encode(None))
        return file.getvalue()

    def text(cues, number):
        def clock(at_s):
            return f"{at_s // 60:02.0f}:{at_s % 60:06.3f}"

        own = [each for each in cues if each[0] < (number + 1) * segment_s and each[1] > number * segment_s]
        blocks = [f"{clock(start_s)} --> {clock(end_s)}\n{words}\n" for start_s, end_s, words in own]
        return "\n".join(["WEBVTT\nX-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:9000000\n", *blocks]).encode()

    def answer(request, _):
        if requests is not None:
            requests.append(request)
        if (name := request.path.partition("?")[0].rpartition("/")[2]) == "live.m3u8":
            return "\n".join(lines).encode()
        language, suffix, last = name.split(".")
        if (found := (programmes if suffix == "ts" else subtitles).get(language)) is None:
            return 404, {}
        if last != "m3u8":
            return (audio if suffix == "ts" else text)(found, int(last))
        numbers = range(max(0, (whole := int((time.monotonic() - origin_s) / segment_s)) - 4), whole)
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:{round(segment_s)}\n#EXT-X-MEDIA-SEQUENCE:{numbers.start}\n"
        return (head + "".join(f"#EXTINF:{segment_s},\n{language}.{suffix}.{at}\n" for at in numbers)).encode()

    return web_server(answer)


@dataclass(frozen=True)
class Recorded:
    """Both sides on the recording's clock."""

    source: np.ndarray
    output: np.ndarray
    events: list

    @classmethod
    def at(cls, folder):
        with recordings.Reader(folder) as reader:
            events, source = list(reader.events()), from_pcm(reader.source_pcm())
            output = np.zeros_like(source)
            for chunk in (each for each in events if isinstance(each, recordings.Audio)):
                first = round((chunk.at_ns - events[0].at_ns) * ASR_RATE / 1e9)
                output[first : first + chunk.samples] = from_pcm(reader.output_pcm(chunk))
        return cls(source, output, events)

    def delay_s(self, from_s=0, until_s=None):
        """Of the output's waveform against the source's."""
        span = slice(round(from_s * ASR_RATE), until_s and round(until_s * ASR_RATE))
        return offset_s(self.source[span], self.output[span])

    def of(self, kind):
        return [each for each in self.events if isinstance(each, kind)]


def offset_s(early, late):
    size = len(early) + len(late)
    likeness = np.fft.irfft(np.fft.rfft(late, size) * np.fft.rfft(early, size).conj(), size)
    assert likeness.max() > 0, "one side is silent"
    return ((likeness.argmax() + len(early)) % size - len(early)) / ASR_RATE


def record(folder, floor, heard, length_s, **arguments):
    """By the name of each output, what the probe alone makes of it. No model is run."""
    with contextlib.ExitStack() as stack:
        plan = stack.enter_context(tuned_in([floor], {"heard": heard, **arguments}, length_s, threading.Event()))
        jobs = [plan.create(item, folder / item.folder_name) for item in plan.items]
        for call in [stack.enter_context(plan.probe.call(job)) for job in jobs]:
            assert call.finished.wait(length_s + 120)
            assert not call.failure, call.failure
    return {item.output_name: Recorded.at(folder / item.folder_name) for item in plan.items}
