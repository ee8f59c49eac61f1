"""The parts of a watch, each alone: its webhook, its view and its sentences."""

import io
import threading
import time

import pytest
from rich.console import Console

from live_monitor.analysis.analyser import Analyser
from live_monitor.analysis.asr_passes import FinalPass
from live_monitor.analysis.snapshot import Talk
from live_monitor.inputs.entries import Annotations, Sentence
from live_monitor.settings import Settings
from live_monitor.speech.asr import Recognised
from live_monitor.views.terminal.watch import WatchView, render_statuses
from live_monitor.watching import webhook
from live_monitor_replay import Reader
from testkit.http_services import serving_http
from testkit.recordings import write_recording
from testkit.results import talk
from testkit.showing import board_of
from testkit.speech import burst, silence
from testkit.watching import Hook, alert, moment, status


def wait_for(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def test_posting_does_not_wait_for_a_slow_webhook():
    failed = []
    with serving_http(hook := Hook(held=True)) as url, webhook.Webhook(url, lambda: failed.append(1)) as sender:
        for number in range(3):
            sender.post(alert(number))
        wait_for(lambda: hook.bodies)
        assert len(hook.bodies) == 1
        hook.released = True
        wait_for(lambda: len(hook.bodies) == 3)
    assert [body["id"] for body in hook.bodies] == [0, 1, 2] and not failed


def test_a_busy_webhook_is_tried_again_and_one_that_refuses_is_not(monkeypatch, caplog):
    monkeypatch.setattr(webhook, "RETRY_AFTER_S", (0, 0))
    failed, hook = [], Hook([503, 429, 200, 404, 500, 500, 500])
    with serving_http(hook) as url, webhook.Webhook(f"{url}/secret", lambda: failed.append(1)) as sender:
        for number in range(4):
            sender.post(alert(number, "<!channel>"))
        wait_for(lambda: len(hook.bodies) == 8)
    assert [body["id"] for body in hook.bodies] == [0, 0, 0, 1, 2, 2, 2, 3] and len(failed) == 2
    assert "<!" not in hook.bodies[0]["text"] and "HTTP 404" in caplog.text and "secret" not in caplog.text


@pytest.mark.parametrize("alerts", [0, 1, 5])
def test_the_view_fits_80_by_24_with_every_alert_and_the_figures(alerts):
    console = Console(file=io.StringIO(), width=80, height=24)
    call = moment(60, talk=Talk(talk("a", [2] * 9).item.segments), system_text="hello")
    now = status(call, firing=[alert(message="long " * 40)] * alerts)
    console.print(render_statuses([now], board_of(now), console))
    lines = console.file.getvalue().splitlines()
    assert len(lines) < 24 and sum(line.startswith("FIRING") for line in lines) == alerts
    assert "sentence lag 2.00 s" in console.file.getvalue() and "trusted" in lines[-1]


def test_what_a_system_says_reaches_a_log_as_text():
    plain, json_lines = io.StringIO(), io.StringIO()
    WatchView(Console(file=plain), json_lines).event(alert(message="[bold]\x1b[2J\nforged"))
    for written in (plain.getvalue(), json_lines.getvalue()):
        assert "[bold]" in written and "\x1b" not in written and written.count("\n") == 1


@pytest.mark.slow
def test_a_sentence_is_not_untranslated_while_its_speech_waits_for_our_recogniser(reply, tmp_path, monkeypatch):
    may_go_on = threading.Event()
    monkeypatch.setattr(FinalPass, "_recognise", lambda *_, **__: may_go_on.wait(60) and Recognised())
    recording = write_recording(tmp_path / "call", silence(5), burst(reply, 2), ended_by=None, ended_s=50)
    known = Annotations(sentences=(Sentence(0, 4, reference=reply.text),))

    def judged():
        analyser.view.snapshot()
        if analyser.view._talk._job.running:
            analyser.view._talk._job.running.result()
        return analyser.view.snapshot()

    with Reader(recording) as reader, Analyser(reader, Settings(live_asr="none"), known, 1) as analyser:
        analyser.follow([reader.events()])
        waiting = judged()
        may_go_on.set()
        wait_for(lambda: analyser.output.settled(1) and analyser.source.settled(1))
        assert (len(waiting.talk.waiting), waiting.talk.coverage) == (1, None) and waiting.behind_s > 35
        assert (judged().talk.coverage, judged().behind_s) == (0, 0)  # it was recognised as no words
