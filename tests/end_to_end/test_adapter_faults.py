"""What each service can do wrong or oddly, one call at a time."""

import asyncio
import http
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from aiohttp import web

import live_monitor
from live_monitor_replay import Note, Reader
from testkit import services
from testkit.http_services import Rtc, SimulEvalService, serving_http, speech_segment
from testkit.servers import Scripted, serving
from testkit.services import KEY
from testkit.speech import Script, burst, silence, streamed
from testkit.systems import KEYS, assert_no_secret, serving_service, speaking

MARGIN_S = 0.5

pytestmark = pytest.mark.usefixtures("vendor_keys")


@pytest.fixture
def measure(source_file, tmp_path):
    def measure(url, adapter=None, source=source_file, **arguments):
        arguments = {"output": tmp_path / "run", "quiet_s": 1, "live_asr": "none", "asr": "base"} | arguments
        result = asyncio.run(live_monitor.measure(url, source, adapter=adapter, **arguments))
        assert_no_secret(result.folder)
        return result.items[0]

    return measure


@pytest.mark.parametrize("name", ["openai", "gemini", "qwen", "palabra", "openai-webrtc"])
def test_a_wrong_key_is_named_in_the_service_s_words_and_never_repeated(measure, monkeypatch, tmp_path, reply, name):
    for variable in KEYS:
        monkeypatch.setenv(variable, "sk-wrong-9999")
    with speaking(name, reply, 0, tmp_path) as (arguments, _):
        item = measure(arguments["system"], name)
    assert item.ended_by == "error"
    assert "rejected the key (HTTP 401: Incorrect API key provided: ***)" in item.warnings[0]


def test_azure_takes_its_own_key_in_its_own_header(measure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-this-one")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with serving_service(mock := services.OpenAI()) as url:
        assert measure(f"{url}/openai/v1/realtime/translations", "openai", options={"azure": True}).ended_by == "quiet"
    assert (mock.request.headers["api-key"], mock.request.headers.get("Authorization")) == (KEY, None)


def error_event(code, message):
    return {"type": "error", "error": {"type": "invalid_request_error", "code": code, "message": message}}


@pytest.mark.parametrize(
    ("name", "mock", "message"),
    [
        (
            "openai",
            lambda: services.OpenAI(before_ready=lambda s: s.say(error_event("invalid_value", "No Klingon"))),
            "refused the call (invalid_value: No Klingon)",
        ),
        (
            "openai",
            lambda: services.OpenAI(Script(((0.5, error_event("rate_limit_exceeded", "Slow down")),))),
            "rate limit or quota (rate_limit_exceeded: Slow down)",
        ),
        (
            "openai",
            lambda: services.OpenAI(Script(((0.5, {"type": "session.output_audio.delta", "delta": "%%"}),))),
            "not base64",
        ),
        (
            "gemini",
            lambda: services.Gemini(before_ready=lambda s: s.connection.close(1007, "API key not valid")),
            "rejected the key",
        ),
        (
            "gemini",
            lambda: services.Gemini(before_ready=lambda s: s.connection.close(1011, "You exceeded your quota")),
            "exceeded your quota",
        ),
        (
            "hibiki",
            lambda: services.Hibiki(before_ready=lambda _: asyncio.sleep(60)),
            "not ready within 2 s. It may be busy",
        ),
    ],
    ids=["bad option", "rate limit", "bad base64", "key in a close", "quota in a close", "busy"],
)
def test_each_failure_has_its_own_message(measure, name, mock, message):
    with serving_service(mock()) as url:
        item = measure(url, name, options={"ready_timeout_s": 2})
    assert item.ended_by == "error" and message in item.warnings[0]


def test_http_429_is_a_rate_limit(measure):
    def refuse(connection, _):
        return connection.respond(http.HTTPStatus.TOO_MANY_REQUESTS, "10 requests a minute")

    with serving(None, process_request=refuse) as url:
        assert "rate limit or quota (HTTP 429: 10 requests a minute)" in measure(url, "qwen").warnings[0]


def test_unknown_events_and_passing_errors_are_recorded_and_the_call_goes_on(measure, tmp_path, reply):
    odd = Script(
        ((0.3, {"type": "session.weather", "sky": "grey"}), (0.4, error_event("hiccup", "Over quota for a moment")))
    )
    with serving_service(services.OpenAI(odd + burst(reply, 0.5, rate=24_000))) as url:
        item = measure(url, "openai")
    assert item.complete and any("hiccup: Over quota" in warning for warning in item.warnings)
    with Reader(tmp_path / "run/talk") as reader:
        assert any(isinstance(event, Note) and "grey" in event.detail for event in reader.events())


def test_speech_that_only_a_flush_releases_is_kept_with_a_warning(measure, reply):
    flush = [pcm for _, pcm in burst(reply, 0, rate=24_000).messages]
    with serving_service(services.OpenAI(flush=flush)) as url:
        item = measure(url, "openai")
    assert (item.ended_by, len(item.words)) == ("quiet", len(reply.words))
    assert any("only after the end message" in warning for warning in item.warnings)


def test_a_stated_sample_rate_is_obeyed_and_may_not_change(measure, reply):
    def stated(rate, pcm):
        return {"type": "session.output_audio.delta", "delta": services.b64(pcm), "sample_rate": rate}

    with serving_service(services.OpenAI(Script(((0.5, stated(16_000, reply.pcm)), (1, stated(8000, b"00")))))) as url:
        item = measure(url, "openai")
    assert item.words[-1].end_s == pytest.approx(0.5 + reply.words[-1][2], abs=MARGIN_S)
    assert "from 16000 to 8000 Hz" in item.end_reason


def test_the_link_stays_up_while_pongs_never_come(measure, tmp_path, reply):
    """A stock client pings after 20 s and hangs up 20 s later. Ours pings only as the call begins and ends."""
    pings = []

    class Deaf(Scripted):
        async def __call__(self, connection):
            send_frame = connection.protocol.send_frame
            connection.protocol.send_frame = lambda f: pings.append(f) if f.opcode == 10 else send_frame(f)
            await super().__call__(connection)

    with serving(Deaf(streamed(silence(20) + reply, chunk_s=0.1)), ping_interval=None) as url:
        item = measure(url, source=silence(21).save(tmp_path / "long.wav"))
    assert (item.complete, len(item.words), len(pings)) == (True, len(reply.words), 2)
    assert item.metrics.round_trip_s is None


def test_a_slow_agent_falls_behind_and_its_silence_is_not_taken_for_quiet(measure, source, reply):
    async def policy(service):
        await asyncio.sleep(1)
        if service.segments[-1]["finished"]:
            return speech_segment(burst(reply, 0, 99, rate=22_050).messages[0][1], 22_050, finished=True)

    with serving_http(service := SimulEvalService(policy)) as url:
        item = measure(url, "simuleval", quiet_s=0.5)
    assert item.metrics.start_offset_s == pytest.approx(0.32 + len(service.segments) + reply.words[0][1], abs=MARGIN_S)
    assert item.instrument.send_blocked_ms.max < 500


def test_a_text_agent_is_reset_between_utterances_and_may_never_finish(measure):
    words = iter([("Good", False), ("morning", True), ("to you", False)])

    async def policy(_):
        word, finished = next(words, (None, False))
        return word and {"data_type": "text", "content": word, "finished": finished}

    with serving_http(service := SimulEvalService(policy)) as url:
        item = measure(url, "simuleval", ref="Good morning to you")
    assert (item.ended_by, item.metrics.text_bleu, service.resets, item.complete) == ("quiet", 100, 2, True)


def test_webrtc_keeps_its_length_and_times_at_five_percent_loss(measure, tmp_path, reply):
    clip = silence(2) + reply + silence(1)
    script = streamed(clip, 0.2, rate=48_000)
    lost = set(np.random.default_rng(0).choice(range(1, len(script.messages) - 1), len(script.messages) // 20, False))
    with serving_http(Rtc(script, drops=lost.__contains__)) as url:
        item = measure(url, quiet_s=2.5)
    assert (tmp_path / "run/talk/output.pcm").stat().st_size == 1920 * len(script.messages)  # mono, so not twice that
    assert (item.network.lost, item.network.packets) == (len(lost), len(script.messages) - len(lost))
    assert item.words[-1].end_s == pytest.approx(script.words[-1][2], abs=MARGIN_S)
    assert any("packets were lost" in warning for warning in item.warnings)


def test_webrtc_pauses_that_the_timestamps_omit_are_still_waited_for(measure, reply):
    script = streamed(reply, 0.3, rate=48_000) + streamed(reply, 4.3, rate=48_000)
    with serving_http(mock := Rtc(script, then_close=True)) as url:
        item = measure(url, quiet_s=8, options={"extra": {"video_transform": "none"}})
    assert (item.ended_by, mock.offers[0]["video_transform"]) == ("system", "none")
    assert item.words[-1].end_s == pytest.approx(script.words[-1][2], abs=MARGIN_S)
    assert {(b.timestamp - a.timestamp) % 2**32 for a, b in pairwise(mock.packets)} == {960}


def without_candidates(sdp):
    return "".join(line for line in sdp.splitlines(keepends=True) if not line.startswith("a=candidate"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sdp: sdp.replace("a=sendrecv", "a=recvonly"), "one-way: it will send no audio"),
        (lambda sdp: sdp.replace("a=sendrecv", "a=sendonly"), "one-way: it will take no audio"),
        (lambda sdp: "nonsense", "SDP answer cannot be used"),
        (lambda sdp: without_candidates(sdp).replace("a=ice-pwd:", "a=ice-pwd:x"), "ICE failed"),
    ],
    ids=["recvonly", "sendonly", "not SDP", "no path"],
)
def test_an_answer_that_cannot_work_is_explained(measure, edit, message):
    with serving_http(Rtc(edit=edit)) as url:
        assert message in measure(url, options={"ice_timeout_s": 2}).warnings[0]


def test_fastrtc_refuses_with_http_200(measure):
    mock = Rtc()
    mock.connection = SimpleNamespace(close=lambda: asyncio.sleep(0))
    with serving_http(mock) as url:
        assert "concurrency_limit_reached" in measure(url, "fastrtc").warnings[0]


def test_a_token_in_a_greeting_is_blanked_if_the_service_repeats_it(measure):
    async def repeat(connection):
        await connection.close(1008, f"bad: {await connection.recv()}")

    with serving(repeat) as url:
        item = measure(url, "json", options={"greeting": {"auth": {"token": KEY}}, "ready": {"ok": True}})
    assert '"token": "***"' in item.end_reason


def test_a_redirect_to_another_origin_keeps_the_post_and_loses_the_key(measure):
    seen = []

    class Elsewhere(Rtc):
        async def raw_offer(self, request):
            seen.append(request.headers.get("api-key"))
            return await super().raw_offer(request)

    class Moved(Rtc):
        async def redirect(self, request):
            seen.append(request.headers.get("api-key"))
            raise web.HTTPFound(f"{elsewhere}/whip")

    with serving_http(Elsewhere()) as elsewhere, serving_http(Moved()) as url:
        options = {"key_variable": "ACME_KEY", "headers": {"api-key": "${key}"}}
        assert measure(f"{url}/moved", "sdp", options=options, quiet_s=0).ended_by == "quiet"
    assert seen == [KEY, None]


def test_a_flush_that_never_finishes_leaves_the_end_offset_unknown(measure, reply):
    class Dawdling(services.OpenAI):
        async def say_finished(self):
            self.script = streamed(reply + reply + reply, rate=24_000)
            await self.play(asyncio.get_running_loop().time())

    with serving_service(Dawdling()) as url:
        item = measure(url, "openai")
    assert item.words and "at least" in item.not_measured["end_offset_s"]
