"""Quotas, rejected keys and renewed connections, and calls to several systems. A text source keeps them quick."""

import asyncio
import http
import json

import pytest

import live_monitor
from live_monitor import comparison
from live_monitor.inputs.item import Input
from live_monitor.running.caller import MOST_REFUSALS, Admission
from live_monitor.running.planning import plan
from live_monitor.running.runner import check_folders, interleaved
from live_monitor_replay import Audio, End, Note, Reader
from testkit.command import live_monitor as command
from testkit.limited import CAPTIONER, Captioner, RenewingGemini
from testkit.probing import record
from testkit.recordings import write_recording
from testkit.results import clip, result_of
from testkit.servers import serving
from testkit.speech import Script, hiss, silence
from testkit.systems import serving_service

QUICK = {"asr": "tiny", "live_asr": "none", "word_lag": False, "words_per_min": 600, "source_lang": "en"}


def lines(folder, count):
    (folder / "source.txt").write_text("the old bridge fell down\n" * count)
    return folder / "source.txt"


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s

    def until_turn(self, admission):
        began_s = self.now_s
        while not admission.take_turn():
            self.now_s += 0.25
        return self.now_s - began_s


def refusal(kind="rate_limit", retry_after_s=None):
    return End(0, "error", refusal=kind, retry_after_s=retry_after_s)


def test_calls_keep_their_pace():
    admission = Admission(12, patient=True, clock=(clock := Clock()))
    assert [clock.until_turn(admission) for _ in range(3)] == [0, 5, 5]


def test_waits_double_and_end_if_the_limit_never_lifts():
    admission, waits_s = Admission(None, patient=True, clock=(clock := Clock())), []
    while not admission.closed:
        waits_s.append(clock.until_turn(admission))
        assert admission.ended(refusal()) == (len(waits_s) <= MOST_REFUSALS)
    assert waits_s == [0, 1, 2, 4, 8, 16, 32]


def test_retry_after_is_obeyed_even_when_a_place_comes_free():
    admission = Admission(None, patient=False, clock=(clock := Clock()))
    assert admission.take_turn() and admission.take_turn()
    assert admission.ended(refusal(retry_after_s=40)) and not admission.ended(None)
    assert clock.until_turn(admission) == 40


@pytest.mark.slow
def test_twelve_items_against_a_quota_of_two_are_all_measured(tmp_path):
    service = Captioner(delay_s=0.3, quota=2)
    with serving(service, process_request=service.admit) as url:
        measuring = live_monitor.measure(
            url, lines(tmp_path, 12), parallel=4, output=tmp_path / "a", **CAPTIONER | QUICK
        )
        result = asyncio.run(measuring)
    assert (result.exit_status, result.summary.scored, service.refused > 0) == (0, 12, True)
    assert 0.39 < result.summary.over_items["laal_s"].median < 0.8  # a word and the delay, but no wait for a place
    assert live_monitor.score(tmp_path / "a").summary == result.summary


@pytest.mark.slow
def test_a_rejected_key_is_tried_once(tmp_path):
    tries = []

    def refuse(connection, request):
        tries.append(request)
        return connection.respond(http.HTTPStatus.UNAUTHORIZED, "Invalid API key")

    with serving(Captioner(), process_request=refuse) as url:
        result = asyncio.run(live_monitor.measure(url, lines(tmp_path, 5), output=tmp_path / "a", **CAPTIONER | QUICK))
    assert (len(tries), result.unplayed, result.exit_status) == (1, 4, 3)


@pytest.mark.slow
def test_nothing_is_lost_when_gemini_says_go_away_twice(tmp_path, vendor_keys):
    source, service = hiss(4, -20), RenewingGemini(cuts_s=[0.8, 2.4])
    with serving_service(service) as url:
        events = record(url, source.save(tmp_path / "a.wav"), tmp_path / "a", 1.5, adapter="gemini")
    assert service.handles == [None, "handle-1", "handle-2"] and events[-1].ended_by == "quiet"
    assert sum(isinstance(each, Note) and each.kind == "renewal" for each in events) == 2
    with Reader(tmp_path / "a") as reader:
        heard = b"".join(reader.output_pcm(each) for each in events if isinstance(each, Audio))
    frames = [source.pcm[at : at + 3200] for at in range(0, len(source.pcm), 3200)]
    assert all(service.pcm.count(frame) == heard.count(frame) == 1 for frame in frames)


def test_a_source_longer_than_the_service_allows_is_warned_of(tmp_path, vendor_keys, caplog):
    plan("ws://127.0.0.1:1", silence(610).save(tmp_path / "a.wav"), {"adapter": "gemini"})
    assert "10.2 minutes long, and a call to gemini is known to last 10 at most" in caplog.text


@pytest.mark.parametrize(
    ("held", "urls", "words"),
    [
        ("line-1", ["a", "b"], "run of one system"),
        ("127-0-0-1-a/line-1", ["a"], "same systems"),
        ("127-0-0-1-a/line-1", ["a?model=x", "a?model=y"], "same name"),
    ],
)
def test_resuming_never_mixes_up_systems(tmp_path, held, urls, words):
    write_recording(tmp_path / "run" / held, silence(0.1), Script(), ended_s=0.1)
    arguments = {"adapter": "json", "output": tmp_path / "run", "resume": True}
    with pytest.raises(live_monitor.InputError, match=words):
        check_folders([plan(f"ws://127.0.0.1/{each}", lines(tmp_path, 1), arguments) for each in urls])


def test_a_system_that_only_writes_is_not_called_faster_than_one_that_speaks():
    speaks = result_of(clip(f"a{at}", 2 + at / 100) for at in range(9))
    writes = result_of(clip(f"a{at}", 0.5, signature={"output": "text"}) for at in range(9))
    found = comparison.compare([speaks, writes], ["old", "new"])
    assert "new gave only text" in found.verdict and found.metrics["laal_s"].differences[1].verdict == "unknown"
    assert comparison.gate(found).outcome != "passed"


def test_systems_take_turns_at_being_first():
    items = [Input(name, name, name, 1, index=index) for index, name in enumerate("abc")]
    order = " ".join(f"{item.id}{system}" for system, item in interleaved([items, items, items[1:]]))
    assert order == "a0 a1 b1 b2 b0 c2 c0 c1"


@pytest.mark.slow
def test_several_systems_from_a_settings_file_end_in_a_comparison(tmp_path):
    order, options = [], 'send = { word = "${text}", last = "${last}" }\ntext_path = "text"\nfinished.done = true'
    slow, quick = Captioner(1.0, log=order), Captioner(0, log=order)
    with serving(slow) as slow_url, serving(quick) as quick_url:
        (tmp_path / "a.toml").write_text(f'name = "Acme Pro"\nurl = "{slow_url}"')
        (tmp_path / "run.toml").write_text(
            f'system = ["a.toml", "{quick_url}"]\nsource = "{lines(tmp_path, 2).name}"\nadapter = "json"\n'
            f'output = "out"\nasr = "medium"\nlive-asr = "none"\nword_lag = false\n'
            f"words_per_min = 600\n[set]\n{options}"
        )
        done = command("run", "--settings", tmp_path / "run.toml", "--asr", "tiny", "--json", "-q")
    assert (done.returncode, done.stderr, order) == (0, "", [slow, quick, quick, slow])
    found = json.loads(done.stdout)
    assert list(found["runs"]) == ["Acme Pro", quick_url.removeprefix("ws://")]
    assert [run["name"] for run in found["comparison"]["runs"]] == list(found["runs"])
    first, second = (run["summary"] for run in found["runs"].values())
    assert first["laal_s"] - second["laal_s"] == pytest.approx(1, abs=0.4)
    assert 0 < first["connect_s"] <= first["ready_s"] < 5
    assert live_monitor.score(tmp_path / "out/Acme-Pro").summary.laal_s == first["laal_s"]
    assert command("report", tmp_path / "out", "-o", tmp_path / "a.html", "--audio-mb", 0).returncode == 0
    assert all(run.name in (tmp_path / "a.html").read_text("utf-8") for run in (tmp_path / "out").glob("*/"))
