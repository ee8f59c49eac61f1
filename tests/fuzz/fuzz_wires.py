"""Whatever a system sends is recorded so that it can be read back, or ends the call with an AdapterError."""

import contextlib
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import live_monitor_adapters as adapters
from live_monitor import InputError
from live_monitor.audio import wav_bytes
from live_monitor.inputs import simulstream_log
from live_monitor_adapters.audio import opus
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services import simuleval
from live_monitor_adapters.transports.http import Response
from live_monitor_adapters.transports.rtc.engine import Packet, Reassembler
from live_monitor_adapters.wire import parse_json
from testkit import azure_service, bytedance_service
from testkit.http_services import speech_segment
from testkit.speech import hiss
from testkit.systems import GRADIUM_VOICE, KEYS, WEBSOCKET
from tests.fuzz.damage import damaged_bytes, fuzz, fuzzing
from tests.test_properties import CUTS, chunked, read, record

ERROR = {"code": "odd", "message": "words"}
OTHER_MESSAGES = {
    "openai": [
        {"type": "error", "error": ERROR},
        {"type": "session.output_audio.delta", "delta": "AAAA", "sample_rate": 16_000, "channels": 1},
    ],
    "gemini": [{"error": ERROR}, {"goAway": {"timeLeft": "5s"}}],
    "qwen": [
        {"type": "response.done", "response": {"status": "failed"}},
        {"type": "response.audio_transcript.done", "transcript": "words"},
    ],
    "palabra": [{"message_type": "error", "data": json.dumps(ERROR)}, {"message_type": "warning", "data": ERROR}],
    "json": [{"error": ERROR}, {"type": "started"}],
    "deepl": [
        {"source_transcript_update": {"concluded": [{"text": "words"}]}},
        {"target_media_chunk": {"data": ["AAAA"], "content_type": "audio/pcm;encoding=s16le;rate=16000"}},
    ],
    "zoom": [{"type": "error", "error": ERROR | {"fatal": False}}, {"type": "session.closed", "reason": "completed"}],
    "simulstream": [{"new": "a b", "deleted": " "}, {"end_of_processing": True}],
    "soniox": [
        {"tokens": [{"text": "a", "is_final": False, "translation_status": "original"}], "finished": True},
        {"tokens": [], "error_code": 503, "error_message": "words"},
    ],
    "gradium": [{"type": "ready", "sample_rate": 48_000}, {"type": "error", "code": 1011, "message": "words"}],
    "twilio": [{"event": "clear"}, {"event": "mark", "mark": {"name": "a"}}],
}
DESCRIBED = {"audio_path": "payload.audio", "text_path": "payload.text", "format": "f32le", "ready": {"type": "*"}}
PACKETS = list(opus.OpusEncoder(16_000).encode(hiss(0.06, -10).pcm))


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)


def assert_recordable(events):
    with tempfile.TemporaryDirectory() as name:
        read(record(Path(name, "a"), list(events)))


def decoded(name, messages, options=None):
    url = "http://127.0.0.1" if name == "deepl" else "ws://127.0.0.1"
    wire = choose(url, name, options, Languages("en", "de")).wire()
    return (event for message in messages for event in wire.decode(message))


@pytest.mark.parametrize("kind", range(4))
@pytest.mark.parametrize("name", OTHER_MESSAGES)
def test_json_protocols(name, kind):
    mock, options = WEBSOCKET[name](), {"json": DESCRIBED, "gradium": GRADIUM_VOICE}.get(name)
    audio = (getattr(mock, "audio", None) or (lambda _: {}))(bytes(range(12)))
    seed = [audio, getattr(mock, "text", lambda _: {})("words"), *OTHER_MESSAGES[name]][kind]
    fuzz(seed, lambda message: assert_recordable(decoded(name, [message], options)), adapters.AdapterError)


def test_deepl_s_errors():
    """Here even the seed ends the call."""

    def attempt(message):
        with contextlib.suppress(adapters.AdapterError):
            assert_recordable(decoded("deepl", [message]))

    fuzz({"error": {"error_code": 429, "error_message": "words"}}, attempt, ())


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("part", ["headers", "body", "audio"])
def test_azure(part, older):
    mock = azure_service.Azure(older=older)
    head, body = mock.text("words").split("\r\n\r\n")
    seed, framed = {
        "headers": (mock.text("words", final=False).encode(), lambda data: data.decode(errors="replace")),
        "body": (json.loads(body), lambda data: f"{head}\r\n\r\n{data.decode(errors='replace')}"),
        "audio": (mock.audio(bytes(range(12))), bytes),
    }[part]
    fuzz(seed, lambda data: assert_recordable(decoded("azure", [framed(data)])), adapters.AdapterError)


@pytest.mark.parametrize("kind", ["text", "ogg_opus", "pcm"])
def test_bytedance(kind):
    writer, mock = opus.OggWriter(), bytedance_service.ByteDance()
    speech = writer.headers(24_000) + writer.page(PACKETS[0], 960)
    seed = {"text": mock.text("wörds"), "ogg_opus": mock.audio(speech), "pcm": mock.audio(bytes(range(12)))}[kind]
    options = {"session": {"target_audio.format": "pcm"}} if kind == "pcm" else None
    fuzz(seed, lambda data: assert_recordable(decoded("bytedance", [data], options)), adapters.AdapterError)


def test_simulstream_s_logs(tmp_path):
    def attempt(data):
        (tmp_path / "metrics.jsonl").write_bytes(data)
        list(simulstream_log.import_log(tmp_path / "metrics.jsonl", elapsed=True))

    step = {"id": 1, "total_audio_processed": 1.0, "computation_time": 0.1, "deleted_tokens": []}
    steps = [step | {"generated_tokens": ["Ġf", "Ã"]}, step | {"generated_tokens": ["Ã¼r"], "deleted_tokens": ["Ã"]}]
    fuzz([{"id": 1, "metadata": {"wav_name": "a.wav"}}, *steps], attempt, InputError)


def test_simuleval_s_segments():
    def attempt(body):
        if (segment := Response("http://127.0.0.1", 0, body, None).json()).get("content"):
            assert_recordable([simuleval._output(segment)])

    fuzz(speech_segment(bytes(range(6)), 16_000), attempt, adapters.AdapterError)


@fuzzing
@given(st.data(), CUTS)
def test_ogg_and_opus(data, cuts):
    """A damaged page stops at the checksum, so packets are damaged inside sound pages too."""
    writer = opus.OggWriter()
    packets = [data.draw(st.just(packet) | damaged_bytes(packet)) for packet in PACKETS]
    stream = writer.headers(24_000) + b"".join(writer.page(packet[:60_000], 960) for packet in packets)
    stream = data.draw(st.just(stream) | damaged_bytes(stream))
    with contextlib.suppress(adapters.AdapterError):
        assert_recordable(decoded("hibiki", [b"\1" + chunk for chunk in chunked(stream, cuts)]))


@fuzzing
@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**8),
            st.integers(-5, 5) | st.integers(0, 2**16),
            st.integers(0, 2**32 - 1),
            st.sampled_from(PACKETS).flatmap(lambda packet: st.just(packet) | damaged_bytes(packet)),
            st.integers(0, 1),
        ),
        max_size=8,
    )
)
def test_rtp(packets):
    stream, audio, now_ns = Reassembler(opus.OpusDecoder().decode), [], 0
    with contextlib.suppress(adapters.AdapterError):
        for wait_ns, sequence, *rest in packets:
            audio += stream.add(Packet(now_ns := now_ns + wait_ns, sequence % 2**16, *rest))
        audio += stream.release(now_ns + 10**9)
    assert [at_ns for at_ns, _ in audio] == sorted(at_ns for at_ns, _ in audio)
    assert stream.totals.lost >= 0


@fuzzing
@given(st.lists(st.sampled_from(["[" * 60, '{"a":' * 60, "]" * 60, "}" * 60, '"', "\\", ",", "1"])).map("".join))
def test_json_depth(text):
    with contextlib.suppress(ValueError):
        assert parse_json(text) == json.loads(text)


def test_wav_chunks():
    file = wav_bytes(hiss(0.002, -10).pcm, 24_000, 2)
    fuzz(file * 2, lambda data: assert_recordable(decoded("pcm", [data[:30], data[30:]])), adapters.AdapterError)


def test_a_profile_s_placeholders():
    def write(send):
        wire = choose("ws://127.0.0.1:1", "json", {"ready": {}, "send": send.decode(errors="replace")}).wire()
        wire.decode('{"id": [7, "a"]}')
        [message] = wire.encode(b"\0\0")
        assert isinstance(message, bytes) or isinstance(json.loads(message), dict)

    seed = {"data": "${audio}", "at": ["${frame:text}", "$$ ${time_ms} ${lang}"], "of": "${ready.id}"}
    fuzz(seed, write, adapters.AdapterError)
