"""What a system can do to a call, each by a real server. The calls are mostly idle, so they all run at once.

Each must leave a recording that opens, a true `ended_by`, a message that names the cause, and no process.
"""

import asyncio
import os
import socket
import struct
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import live_monitor
from live_monitor.running.probe.call import AUDIO_LIMIT
from live_monitor_adapters.wire import MAX_MESSAGE_BYTES
from live_monitor_replay import Audio, End, Reader
from testkit import services
from testkit.http_services import Rtc, SimulEvalService, serving_http
from testkit.processes import children, gone, linux_only
from testkit.servers import Scripted, serving
from testkit.speech import Script, burst, silence, streamed, tone
from testkit.systems import serving_service

ERRORS = {
    "reset": "the connection dropped: it was reset",
    "stops reading": "has read no audio for 15 s",
    "broken ogg": "Ogg page with a wrong checksum",
    "oversized": "message of more than 64 MiB",
    "oversized over http": "message of more than 64 MiB",
    "audio flood": "more than the limit of 600 seconds of audio",
    "message flood": "more than the limit of 50,000 messages",
    "text flood": "more than the limit of 100,000 characters of text",
    "vanishes": "no packet has come from the system for 15 s",
}
SPEAK_FIRST = ("reset", "stops reading", "broken ogg", "oversized")


async def reset(connection):
    await asyncio.sleep(1)
    tcp = connection.transport.get_extra_info("socket")
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.transport.abort()


async def freeze(connection):
    """As a process that has hung: it reads and says nothing more, and its socket stays open."""
    connection.transport.pause_reading()
    await asyncio.Future()


async def announce_a_huge_message(connection):
    connection.transport.write(b"\x82\x7f" + struct.pack("!Q", MAX_MESSAGE_BYTES + 1))


def flood(message, at_once=1):
    async def send(connection):
        while True:
            for _ in range(at_once):
                await connection.send(message)
            await asyncio.sleep(0.01)

    return send


class BadJson(services.OpenAI):
    def text(self, text):
        return text


class Vanishing(Rtc):
    """As a machine that loses its power. UDP says nothing of that."""

    async def play(self, zero_s):
        await super().play(zero_s)
        for protocol in self.connection.getSenders()[0].transport.transport._connection._protocols:
            protocol.transport.sendto = lambda *_: None


def scenarios(source, reply):
    """Each call's name, server and arguments, the longest first."""
    speech, long = burst(reply, 0.1), {"source": source + silence(12)}
    # A high rate fills the sockets' buffers in a second or two.
    fast = {"options": {"input_rate": 192_000}, "quiet_s": 30}
    yield "stops reading", serving(Scripted(speech, freeze, 192_000), ping_interval=None), long | fast
    yield "vanishes", serving_http(Vanishing(streamed(silence(0.2), rate=48_000))), {"quiet_s": 3}
    yield "hangs", serving(Scripted(speech, freeze)), {"source": source + silence(2) + source + source}
    endless = reply + silence(0.3) + tone(60)
    yield "endless tone", serving(Scripted(streamed(endless, 0.1, 0.1))), {"quiet_s": 3}
    yield "half a sample", serving(Scripted(speech + Script(((0.5, b"\1"),)))), {}
    torn = Script(((0.1, '{"type": "session.output_audio.del'),)) + burst(reply, 0.1, rate=24_000)
    yield "bad json", serving_service(BadJson(torn)), {"adapter": "openai"}
    yield "reset", serving(Scripted(speech, reset)), long
    hibiki = services.Hibiki(burst(reply + silence(0.5), 0.1, 0.02, rate=24_000))
    hibiki.pages[-5] = hibiki.pages[-5][:-1] + bytes([hibiki.pages[-5][-1] ^ 1])
    yield "broken ogg", serving_service(hibiki), long | {"adapter": "hibiki"}
    yield "oversized", serving(Scripted(speech, announce_a_huge_message)), long
    huge = SimulEvalService(lambda _: asyncio.sleep(0, bytes(MAX_MESSAGE_BYTES + 1)))
    yield "oversized over http", serving_http(huge), long | {"adapter": "simuleval"}
    # Almost all that is allowed is in the message that passes the limit, so there is little to score.
    too_much = silence(2).pcm * (AUDIO_LIMIT.at_once * 3 // 4)
    yield "audio flood", serving(Scripted(Script(((0.1, silence(1).pcm),)), flood(too_much))), long
    yield "message flood", serving(Scripted(Script(), flood(b"", 5000))), long
    yield "text flood", serving(Scripted(Script(), flood(" " * 9000))), long | {"options": {"text": True}}


@pytest.fixture(scope="module")
def calls(source, reply, tmp_path_factory, vendor_keys):
    folder = tmp_path_factory.mktemp("faults")

    async def call(index, name, url, arguments):
        await asyncio.sleep(index * 0.5)  # starting a probe takes half a core for a moment
        arguments = {"source": source, "output": folder / name, "quiet_s": 1} | arguments
        played = arguments.pop("source").save(folder / f"{name}.wav")
        result = await live_monitor.measure(url, played, asr="tiny", live_asr="none", **arguments)
        with Reader(result.scored[0].recording) as reader:
            events = list(reader.events())
        return name, SimpleNamespace(result=result, item=result.items[0], events=events)

    async def call_all(started):
        return dict(await asyncio.gather(*(call(index, *each) for index, each in enumerate(started))))

    with ExitStack() as stack:
        before = set(children(os.getpid()))
        done = asyncio.run(call_all([(n, stack.enter_context(server), a) for n, server, a in scenarios(source, reply)]))
        return done | {"left": set(children(os.getpid())) - before}


def warned(call, words):
    return any(words in warning for warning in call.item.warnings)


def assert_kept(call, reply):
    """The speech that came before the fault is all there."""
    words = call.item.words
    assert words[-1].end_s - words[0].start_s == pytest.approx(reply.words[-1][2] - reply.words[0][1], abs=1)


@pytest.mark.parametrize("name", ERRORS)
def test_a_fault_ends_the_call_as_an_error_that_names_it(calls, name):
    call = calls[name]
    assert (call.item.ended_by, call.result.exit_status) == ("error", 3)
    assert ERRORS[name] in call.item.warnings[0]
    assert call.events[-1] == End(call.events[-1].at_ns, "error", call.item.end_reason)
    assert call.item.metrics.end_offset_s is None


@pytest.mark.parametrize("name", SPEAK_FIRST)
def test_what_came_before_a_fault_is_scored(calls, name, reply):
    assert_kept(calls[name], reply)


def test_a_flood_is_not_written(calls):
    assert [event.samples for event in calls["audio flood"].events if isinstance(event, Audio)] == [16_000]


def test_a_system_that_hangs_with_its_socket_open_is_told_from_one_that_has_finished(calls, reply):
    call = calls["hangs"]
    assert call.item.ended_by == "quiet" and warned(call, "seems to have stopped early")
    assert "may have hung or been busy: it did not answer a ping" in call.item.warnings[0]
    assert not warned(calls["endless tone"], "may have hung")
    assert_kept(call, reply)


def test_an_endless_tone_is_no_speech_and_cannot_hold_the_call_open(calls, reply):
    call = calls["endless tone"]
    assert (call.item.ended_by, call.result.exit_status) == ("quiet", 0)
    assert sum(event.samples for event in call.events if isinstance(event, Audio)) / 16_000 > reply.duration_s + 2
    assert_kept(call, reply)


def test_half_a_sample_is_pointed_out(calls, reply):
    call = calls["half a sample"]
    assert call.item.ended_by == "quiet" and warned(call, "samples and a half")
    assert (call.result.scored[0].recording / "output.pcm").read_bytes() == reply.pcm


def test_bad_json_is_pointed_out_and_the_call_goes_on(calls, reply):
    call = calls["bad json"]
    assert call.item.ended_by == "quiet" and warned(call, 'not JSON, and whatever it held was lost. It began: {"type"')
    assert_kept(call, reply)


@linux_only
def test_no_process_is_left(calls):
    assert gone(calls["left"])
