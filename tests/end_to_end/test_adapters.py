"""Every network adapter against its mock, in real time."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

import live_monitor
from live_monitor.audio import from_pcm, resample
from testkit.many_calls import measure_all
from testkit.systems import ADAPTERS, WITH_SPEECH, WITH_TEXT, assert_no_secret, speaking

AT_S = 2.5
MARGIN_S = 0.5
# Recognising the same speech again takes most of the time, so some calls get a smaller model.
QUICK = ["azure", "deepl", "zoom", "bytedance", "simulstream", "soniox", "gradium", "twilio"]
LANGUAGES = {"gemini": "en-GB", "deepl": "en-GB", "json": "en-GB", "palabra": "en-gb", "zoom": "en-US"}
LANGUAGES |= dict.fromkeys(["openai", "qwen", "azure", "bytedance", "simulstream", "soniox", "gradium"], "en")

pytestmark = pytest.mark.alone  # many probes start at once, and the mocks must still speak on time


@pytest.fixture(scope="module")
def calls(source_file, reply, tmp_path_factory, vendor_keys):
    folder = tmp_path_factory.mktemp("adapters")
    options = {"source": source_file, "ref": reply.text, "lang": "en-GB", "quiet_s": 2}
    mocks, arguments = {}, {}
    with ExitStack() as stack:
        for name in ADAPTERS:
            system, mocks[name] = stack.enter_context(speaking(name, reply, AT_S, folder))
            arguments[name] = {**system, **options, "output": folder / name} | (
                {"asr": "tiny"} if name in QUICK else {}
            )
        results = measure_all(arguments, stagger_s=1.2)
    return {name: SimpleNamespace(result=each, item=each.items[0], mock=mocks[name]) for name, each in results.items()}


@pytest.mark.parametrize("name", WITH_SPEECH)
def test_the_same_speech_is_heard_at_the_same_time(calls, name, reply):
    call = calls[name]
    assert (call.result.exit_status, getattr(call.mock, "faults", [])) == (0, []), call.item.warnings
    assert call.item.metrics.start_offset_s == pytest.approx(AT_S + reply.words[0][1], abs=MARGIN_S)
    assert call.item.words[-1].end_s == pytest.approx(AT_S + reply.words[-1][2], abs=MARGIN_S)
    assert call.item.metrics.asr_bleu > 60
    assert live_monitor.score(call.result.folder) == call.result
    assert_no_secret(call.result.folder)


@pytest.mark.parametrize("name", WITH_TEXT)
def test_the_system_s_own_text_is_recorded(calls, name, reply):
    metrics = calls[name].item.metrics
    assert (metrics.text_bleu, metrics.text_laal_s) == (100, pytest.approx(AT_S, abs=MARGIN_S))
    erased = name in ("azure", "deepl", "bytedance", "simulstream", "soniox")  # they take one word back
    assert metrics.erasure == pytest.approx(erased / len(reply.words), abs=1e-3)


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_service_gets_the_language_and_the_source_at_its_own_rate(calls, name, source):
    mock = calls[name].mock
    expected = resample(source.audio, 16_000, mock.input_rate)
    assert mock.language == LANGUAGES[name]
    assert from_pcm(mock.pcm)[: len(expected)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "name", ["openai", "qwen", "palabra", "json", "azure", "deepl", "zoom", "bytedance", "gradium", "twilio"]
)
def test_the_end_message_waits_for_the_quiet(calls, name):
    assert calls[name].mock.ended_at_s > calls[name].item.words[-1].end_s + 2 - MARGIN_S


def test_each_opus_packet_leaves_in_its_own_page_and_ffmpeg_reads_them(calls, source):
    mock = calls["hibiki"].mock
    assert [message.count(b"OggS\0") for message in mock.messages] == [3] + [1] * (len(mock.messages) - 1)
    decoded, expected = mock.decoded(), resample(source.audio, 16_000, 48_000)
    assert len(decoded) == 960 * len(mock.messages)
    assert np.corrcoef(decoded[312 : 312 + len(expected)], expected)[0, 1] > 0.95  # 6.5 ms of look-ahead


def test_signalling_is_finished_properly(calls):
    assert calls["sdp"].mock.deleted
    assert calls["pipecat"].mock.said_to_us == ["client-ready"]
    assert (calls["openai-webrtc"].mock.language, calls["openai-webrtc"].mock.said_to_us) == ("en", ["session.close"])


def test_simuleval_gets_each_sample_once_and_the_last_frame_is_marked(calls, source):
    segments = calls["simuleval"].mock.segments
    assert [segment["finished"] for segment in segments] == [False] * (len(segments) - 1) + [True]
    assert np.concatenate([segment["content"] for segment in segments]) == pytest.approx(from_pcm(source.pcm))
    assert calls["simuleval"].item.ended_by == "system"
