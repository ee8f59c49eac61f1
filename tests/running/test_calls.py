"""The probe and the pcm adapter against real servers: options, endings and credentials."""

import asyncio
import http
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import live_monitor
from live_monitor.audio import wav_bytes
from live_monitor_replay import Audio, Note, Reader, Sent
from testkit import services
from testkit.command import served
from testkit.servers import Scripted, background_loop, refusing, serving
from testkit.services import KEY
from testkit.speech import Script, burst, silence
from testkit.systems import assert_no_secret, serving_service

pytestmark = pytest.mark.slow


@pytest.fixture
def measure(source_file, tmp_path):
    def measure(url, source=source_file, **arguments):
        arguments = {"output": tmp_path / "run", "quiet_s": 1, "live_asr": "none"} | arguments
        return asyncio.run(live_monitor.measure(url, source, **arguments))

    return measure


def events_of(result, kind):
    with Reader(result.folder / result.items[0].id) as reader:
        return [event for event in reader.events() if isinstance(event, kind)]


def test_the_echo_reads_as_its_delay_plus_a_frame(measure, source):
    with served("echo", "--delay-s", 0.7) as url:
        result = measure(url, ref=source.text, frame_ms=100, quiet_s=2)
    delays_s = [
        (b.at_ns - a.due_ns) / 1e9 for a, b in zip(events_of(result, Sent), events_of(result, Audio), strict=False)
    ]
    assert min(delays_s) >= 0.7 and np.median(delays_s) < 0.75
    assert 0.78 < result.summary.end_offset_s < 1.3
    sent, returned = ((result.folder / "talk" / name).read_bytes() for name in ("source.pcm", "output.pcm"))
    assert returned.startswith(sent) and not any(returned[len(sent) :])
    assert result.summary.asr_chrf > 60 and result.exit_status == 0  # a word may be misheard


def test_rates_and_floats_are_options_and_samples_may_be_split(measure, source, reply):
    floats = (np.frombuffer(b"".join(pcm for _, pcm in burst(reply, 0, rate=24_000).messages), "<i2") / 32768).astype(
        "<f4"
    )
    data = floats.tobytes()
    server = Scripted(Script(tuple((1, data[at : at + 9999]) for at in range(0, len(data), 9999))), rate=2 * 8000)
    with serving(server) as url:
        result = measure(url, ref=reply.text, options={"input_rate": 8000, "output_rate": 24_000, "format": "f32le"})
    assert {len(message) for message in server.received} == {160 * 4}
    assert np.abs(np.frombuffer(b"".join(server.received), "<f4")).max() == pytest.approx(
        abs(source.audio).max(), rel=0.3
    )
    assert sum(event.samples for event in events_of(result, Audio)) == len(floats)
    assert result.summary.start_offset_s == pytest.approx(1 + reply.words[0][1], abs=0.5)
    assert result.summary.asr_bleu > 80


def test_a_message_of_megabytes_is_accepted_and_its_silence_is_not_waited_for(measure, reply):
    with serving(Scripted(Script(((0.2, (reply + silence(70)).pcm),)))) as url:
        [item] = measure(url, max_tail_s=20).items
    assert (len(item.words), item.ended_by) == (len(reply.words), "quiet")


def test_a_clean_close_after_the_source_is_the_system_ending(measure, reply):
    with serving(Scripted(burst(reply, 2.2), then=lambda connection: connection.close())) as url:
        result = measure(url, quiet_s=8)
    [item] = result.items
    assert (item.ended_by, result.exit_status, len(item.words)) == ("system", 0, len(reply.words))
    assert item.words[-1].end_s == pytest.approx(2.2 + reply.words[-1][2], abs=0.5)


async def drop(connection):
    await asyncio.sleep(0.2)
    connection.transport.abort()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (lambda connection: connection.close(1000, "done"), "before the source ended (done)"),
        (lambda connection: connection.close(1011, "out of memory"), "out of memory"),
        (drop, "dropped"),
    ],
)
def test_any_close_before_the_source_ends_is_an_error_and_what_was_heard_is_kept(
    measure, tmp_path, reply, ending, cause
):
    with serving(Scripted(burst(reply, 0.5), then=ending)) as url:
        result = measure(url, silence(20).save(tmp_path / "long.wav"))
    [item] = result.items
    assert (item.ended_by, result.exit_status, len(item.words)) == ("error", 3, len(reply.words))
    assert cause in item.warnings[0]


def test_a_refused_connection_is_a_result_and_not_an_exception(measure):
    with refusing() as url:
        result = measure(url)
    assert (result.items[0].ended_by, result.exit_status) == ("error", 3)
    assert "connection refused" in result.items[0].end_reason
    assert live_monitor.score(result.folder) == result


def test_a_server_that_never_answers_the_handshake_is_given_up_on(measure):
    with serving(Scripted(Script()), process_request=lambda *_: asyncio.sleep(30)) as url:
        assert "not ready within 0.5 s" in measure(url, options={"ready_timeout_s": 0.5}).items[0].end_reason


def test_credentials_reach_the_system_and_nothing_else(measure):
    server = Scripted(Script(((0.1, f"hello {KEY}q"),)), then=lambda c: c.close(1008, f"bad key {KEY}h"))
    with serving(server) as url:
        url = url.replace("//", f"//me:{KEY}p@") + f"/v1?token={KEY}q"
        result = measure(url, options={"headers": {"X-Key": f"Bearer {KEY}h"}})
    assert (server.request.path, server.request.headers["X-Key"]) == (f"/v1?token={KEY}q", f"Bearer {KEY}h")
    assert "bad key ***" in result.items[0].end_reason
    assert [note.detail for note in events_of(result, Note)] == ["hello ***"]
    assert_no_secret(result.folder)


def test_an_http_refusal_gives_the_service_s_words(measure):
    def refuse(connection, _):
        return connection.respond(http.HTTPStatus.UNAUTHORIZED, "key expired")

    with serving(Scripted(Script()), process_request=refuse) as url:
        assert "HTTP 401: key expired)" in measure(url).items[0].end_reason


def test_proxy_variables_do_not_capture_loopback(measure, monkeypatch):
    server = Scripted(Script())
    with refusing() as proxy, serving(server) as url:
        for name in ("ws_proxy", "http_proxy"):
            monkeypatch.setenv(name, proxy.replace("ws:", "http:"))
        assert measure(url, quiet_s=0).items[0].ended_by == "quiet"


def test_cancelling_keeps_the_recording(source_file, tmp_path, reply):
    server, shared = Scripted(burst(reply, 0.1)), threading.Event()

    async def cancel_midway(url):
        task = asyncio.create_task(
            live_monitor.measure(url, source_file, output=tmp_path, live_asr="none", stop=shared)
        )
        await asyncio.to_thread(server.playing.wait, 120)
        await asyncio.sleep(1)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    with serving(server) as url:
        asyncio.run(cancel_midway(url))
    [item] = live_monitor.score(tmp_path).items
    assert (item.ended_by, len(item.words)) == ("interrupted", len(reply.words))
    assert not shared.is_set()


def test_a_script_needs_no_main_guard_and_score_works_inside_a_running_loop(source_file, tmp_path, reply):
    """A notebook runs every cell inside its own event loop."""
    script = tmp_path / "script.py"
    script.write_text(
        "import asyncio, os, sys, live_monitor\n"
        "print('top', os.nice(0))\n"
        "async def cell():\n"
        "    live = await live_monitor.measure(*sys.argv[1:], quiet_s=1, asr='tiny')\n"
        "    print(live_monitor.score(live.folder) == live, live.folder.parent, live.summary.scored, os.nice(0))\n"
        "asyncio.run(cell())\n"
    )
    with serving(Scripted(burst(reply, 0.5))) as url:
        done = subprocess.run([sys.executable, script, url, source_file], cwd=tmp_path, capture_output=True, text=True)
    niceness = done.stdout.split()[1]
    assert done.stdout == f"top {niceness}\nTrue {Path('runs')} 1 {niceness}\n", done.stderr


def test_the_round_trip_is_that_of_the_path(measure):
    async def relay(reader, writer):
        async def carry(origin, target):
            while data := await origin.read(65536):
                asyncio.get_running_loop().call_later(0.1, target.write, data)

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer), return_exceptions=True)

    with serving(Scripted(Script())) as url, background_loop() as run:
        port = run(asyncio.start_server(relay, "127.0.0.1", 0)).sockets[0].getsockname()[1]
        assert 0.2 <= measure(f"ws://127.0.0.1:{port}", asr="tiny").summary.round_trip_s < 0.39


@pytest.mark.parametrize("crash", [lambda connection: connection.close(1011, "out of memory"), drop])
def test_a_crash_after_the_end_message_is_an_error(measure, reply, vendor_keys, crash):
    service = services.OpenAI(burst(reply, 0.1, rate=24_000))
    service.say_finished = lambda: crash(service.connection)
    with serving_service(service) as url:
        result = measure(url, adapter="openai", asr="tiny", word_lag=False)
    [item] = result.items
    assert (item.ended_by, item.verdict.cause, result.exit_status) == ("error", "error", 3)
    assert "out of memory" in item.end_reason or "dropped" in item.end_reason
    assert item.words and item.metrics.end_offset_s is None and result.summary.laal_s is None


def test_chunks_that_are_wav_files_are_read_at_the_rate_they_state(measure, reply):
    chunks = burst(reply, 0.1, rate=24_000).messages
    with serving(Scripted(Script(tuple((at_s, wav_bytes(pcm, 24_000)) for at_s, pcm in chunks)))) as url:
        result = measure(url, asr="tiny", word_lag=False)
    assert (result.items[0].output_rate, result.items[0].output_rate_origin) == (24_000, "stated")
    assert (result.scored[0].recording / "output.pcm").read_bytes() == b"".join(pcm for _, pcm in chunks)


def test_speech_that_gemini_takes_back_is_not_heard_or_waited_for(measure, reply, vendor_keys):
    queued = burst(reply + reply + reply + reply, 0.1, rate=24_000)
    with serving_service(services.Gemini(queued + Script(((2, {"serverContent": {"interrupted": True}}),)))) as url:
        result = measure(url, adapter="gemini", asr="tiny", live_asr="tiny", word_lag=False)
    assert result.items[0].words[-1].end_s == pytest.approx(2, abs=0.6)
    assert events_of(result, Sent)[-1].offset_samples / 16_000 < 3 * reply.duration_s
    assert live_monitor.score(result.folder) == result
