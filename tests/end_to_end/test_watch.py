"""`watch` against real servers in real time. The watches are mostly idle, so they all run at once."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import live_monitor
from live_monitor.analysis.asr_passes import load_recogniser
from live_monitor.host import resources
from live_monitor.metrics.text_quality import normaliser
from live_monitor.models.whisper_files import spellings_file
from live_monitor.scoring.results import score_inputs
from live_monitor.settings import Settings
from live_monitor.watching import loop
from testkit import prometheus, services
from testkit.command import LIVE_MONITOR
from testkit.http_services import serving_http
from testkit.processes import children, gone, linux_only
from testkit.servers import Scripted, free_port, refusing, serving
from testkit.sound import needs_sound, sound_server
from testkit.speech import Script, burst, sentences, silence
from testkit.watching import Hook

pytestmark = linux_only

QUICK = {"asr": "tiny", "live_asr": "none", "quiet_s": 2}
PATIENCE_S, STARVED_S = 180, 15
QUERY_KEY, HOOK_KEY = "query-key-0123456789", "hook-key-0123456789"


@pytest.fixture(scope="module", autouse=True)
def no_webhook_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LIVE_MONITOR_WEBHOOK", raising=False)
        yield


class Seen:
    """Keeps what a watch tells, and stops it once `calls` have ended."""

    def __init__(self, calls, after_call=lambda _: None):
        self.statuses, self.events, self.stop = [], [], threading.Event()
        self._calls, self._after_call = calls, after_call

    def update(self, status):
        self.statuses.append(status)
        if status.calls >= self._calls:
            self.stop.set()
        elif status.call is None:
            self._after_call(status.calls)

    def event(self, event):
        self.events.append(json.loads(event.to_json()))

    def watch(self, url, source, folder, **options):
        options = QUICK | {"duration_s": PATIENCE_S} | options
        self.ended = live_monitor.watch(url, source, output=folder, observer=self, stop=self.stop, **options)
        return self


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def changes(events):
    """Without the instrument's, which a busy machine may raise."""
    return [f"{each['alert']} {each['state']}" for each in of_type(events, "alert") if each["alert"] != "instrument"]


def seconds(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def fetch(url):
    with urllib.request.urlopen(url) as response:
        return response.read()


def in_turn(*handlers):
    """One for each connection. The last takes all that come after."""
    waiting = list(handlers)
    return lambda connection: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(connection)


@contextlib.contextmanager
def command(folder, *arguments, env):
    """Gives the process, and a function that reads its events until one passes a test."""
    events = []

    def read_until(wanted):
        for line in process.stdout:
            events.append(json.loads(line))
            if wanted(events[-1]):
                return events
        raise AssertionError(f"{events}\n{(folder / 'stderr').read_text()}")

    quick = ["--asr", "tiny", "--json", *([] if "--live-asr" in arguments else ["--live-asr", "none"])]
    words = [LIVE_MONITOR, "watch", *quick, *arguments, "-o", folder / "watch", "--duration-s", PATIENCE_S]
    with (
        (folder / "stderr").open("w") as errors,
        subprocess.Popen(list(map(str, words)), env=env, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield process, read_until
            process.wait(PATIENCE_S)
        finally:
            process.kill()


def unbroken(length_s):
    trimmed = (each.cut(each.words[0][1], each.words[-1][2]) for each in sentences("ljspeech"))
    return sum(trimmed, silence(0)).cut(0, length_s)


def unanswered(folder, source_file, reply):
    speech = unbroken(30).save(folder / "speech.wav")
    with serving(Scripted(burst(reply, 30))) as url:
        return Seen(1).watch(url, speech, folder / "watch", silence_s=10, word_lag=False)


def session_limit(folder, source_file, reply):
    async def expire(connection):
        await connection.close(1000, "session limit reached")

    speech = unbroken(9).save(folder / "speech.wav")
    limited = Scripted(burst(reply, 0.5) + Script(((7, b"\0\0"),)), then=expire)
    with serving(in_turn(limited, Scripted(burst(reply, 0.5)))) as url:
        return Seen(2).watch(url, speech, folder / "watch", ref=reply.text)


def hiccup(folder, source_file, reply):
    async def hang_up(connection):
        await connection.close(1011)

    with serving(in_turn(Scripted(burst(reply.cut(0, 1.5), 0.5)), hang_up)) as url:
        return Seen(2).watch(url, source_file, folder / "watch", word_lag=False, budgets=["failure_rate<=50%"])


def starved(folder, source_file, reply):
    """As on a busy machine, the analysis gets no turn until well after the watch's time is up."""

    class Starved(Seen):
        def update(self, status):
            super().update(status)
            if status.call and status.call.phase == "playing":
                time.sleep(max(0, STARVED_S + 8 - status.elapsed_s))

    speech = (reply + silence(STARVED_S + 8)).save(folder / "speech.wav")
    with serving(Scripted(Script())) as url:
        return Starved(1).watch(url, speech, folder / "watch", duration_s=STARVED_S, word_lag=False)


def cut_short(folder, source_file, reply):
    class Impatient(Seen):
        def update(self, status):
            super().update(status)
            if status.calls and status.call and status.call.heard_speech:
                self.stop.set()

    with serving(Scripted(burst(reply.cut(0, 1.5), 0.5))) as url:
        return Impatient(9).watch(url, source_file, folder / "watch", word_lag=False, quiet_s=5)


def outage(folder, source_file, reply):
    with refusing() as url, serving_http(hook := Hook(held=True)) as hook_url:
        seen = Seen(4).watch(url, source_file, folder / "watch", webhook=hook_url)
    seen.hook = hook
    return seen


def lost_clip(folder, source_file, reply):
    (clips := folder / "clips").mkdir()
    for name in "ab":
        shutil.copy(source_file, clips / f"{name}.wav")
    with serving(Scripted(burst(reply.cut(0, 1.5), 0.5))) as url:
        seen = Seen(3, lambda calls: calls and (clips / "b.wav").unlink(missing_ok=True))
        return seen.watch(url, clips, folder / "watch")


def kept(folder, source_file, reply):
    for name in ("000007-talk", "notes"):
        (folder / "watch" / name).mkdir(parents=True)
    (folder / "watch/watch.jsonl").touch()
    with serving(Scripted(burst(reply.cut(0, 1.5), 1))) as url:
        budgets = ["laal_s<0.5", "end_offset_s<9"]
        seen = Seen(3).watch(url, source_file, folder / "watch", keep=1, every=10, budgets=budgets)
        (folder / "watch/watch.jsonl").unlink()  # as a rotation of logs would
        seen.restarted = Seen(1).watch(url, source_file, folder / "watch", keep=1, budgets=["laal_s<99"])
    return seen


def rate_limited(folder, source_file, reply):
    """The command, which is then stopped as systemd does by default: with a signal to each of its processes."""
    attempts_s = []

    def refuse_once(connection, request):
        attempts_s.append(time.monotonic())
        if len(attempts_s) == 1:
            (response := connection.respond(429, "slow down")).headers["Retry-After"] = "12"
            return response

    speech = unbroken(9).save(folder / "speech.wav")
    with serving(Scripted(Script()), process_request=refuse_once) as url:
        (profile := folder / "acme.toml").write_text(f'name = "Acme"\nurl = "{url}"')
        with command(folder, profile, speech, "--no-word-lag", "--prometheus", 0, env=None) as (process, read_until):
            started, *_ = read_until(lambda event: event["type"] == "reconnecting")
            pages = [fetch(started["metrics_url"].replace("metrics", path)) for path in ("healthz", "metrics")]
            read_until(lambda event: event["type"] == "connected")
            for pid in (process.pid, *children(process.pid)):
                os.kill(pid, signal.SIGTERM)
            events = read_until(lambda event: event["type"] == "ended")
    return SimpleNamespace(events=events, attempts_s=attempts_s, pages=pages)


def deployed(folder, source_file, reply):
    """The command, on a system that repeats our keys in a refusal, then in an error, and then translates."""
    keys = f"{services.KEY} {QUERY_KEY}"
    attempts = []

    def refuse_once(connection, request):
        attempts.append(request)
        return connection.respond(401, f"Incorrect key: {keys}") if len(attempts) == 1 else None

    async def hang_up(connection):
        await connection.send(
            json.dumps({"type": "error", "error": {"code": "busy", "message": f"no room for {keys}"}})
        )
        await connection.close(1011, f"goodbye {keys}")

    async def translate(connection):
        service = services.OpenAI(Script(((0.5, f"hello {keys}"),)) + burst(reply, 3, rate=24_000))
        service.request = SimpleNamespace(path=connection.request.path.replace(f"token={QUERY_KEY}&", ""))
        await service(connection)

    with (
        serving(in_turn(hang_up, translate), process_request=refuse_once) as url,
        serving_http(hook := Hook(statuses=[200, 404])) as hook_url,
        contextlib.ExitStack() as stack,
    ):
        env = os.environ | {"OPENAI_API_KEY": services.KEY, "LIVE_MONITOR_WEBHOOK": f"{hook_url}/{HOOK_KEY}"}
        system = f"{url}/v1/realtime/translations?token={QUERY_KEY}"
        port = free_port()
        options = ["--adapter", "openai", "--quiet-s", 2, "--prometheus", port, "--junit", folder / "junit.xml"]
        budgets = ["--budget", "asr_bleu>101", "--budget", "end_offset_s<9"]
        speech = [reply.save(folder / "speech.wav"), "--ref", reply.text, "--live-asr", "tiny"]
        if prometheus.INSTALLED:
            (store := folder.parent / "prometheus").mkdir()
            ask = stack.enter_context(prometheus.scraping(port, store))
            ask("up")  # the watch starts once scrapes have: errors from before the first one would be no increase
        with command(folder, system, *speech, *options, *budgets, env=env) as (process, read_until):
            [started] = read_until(lambda _: True)
            read_until(lambda event: event.get("ended_by") == "quiet")
            read_until(lambda event: event["type"] == "connected")
            queries = ["live_monitor_laal_seconds_count > 0", "live_monitor_errors_total > 0", "ALERTS", "up"]
            answers = (
                [ask(query) for query in [*queries, *prometheus.dashboard_queries()]] if prometheus.INSTALLED else None
            )
            (folder / "metrics").write_bytes(fetch(started["metrics_url"]))
            probes = children(process.pid)
            process.send_signal(signal.SIGTERM)
            events = read_until(lambda event: event["type"] == "ended")
    return SimpleNamespace(
        events=events, status=process.returncode, hook=hook, answers=answers, probes=probes, attempts=attempts
    )


def microphone(folder, source_file, reply):
    async def echo(connection):
        async for message in connection:
            await connection.send(message)

    with sound_server() as (env, _), serving(echo) as url:
        options = ["--max-call-s", 8, "--segmenter", "none"]
        with command(folder, url, "mic:ears", *options, env=env) as (process, read_until):
            read_until(lambda event: event["type"] == "connected")
            subprocess.run(["paplay", "-d", "ears", source_file], env=env, check=True)
            read_until(lambda event: event["type"] == "connected")
            process.send_signal(signal.SIGINT)
            events = read_until(lambda event: event["type"] == "ended")
    return SimpleNamespace(events=events, status=process.returncode)


@pytest.fixture(scope="module")
def watched(source_file, reply, tmp_path_factory):
    """Gives a function from a scenario to its outcome and its folder."""
    load_recogniser("tiny", Settings(), resources.workers(spare_cores=0))
    normaliser("en", spellings_file("tiny"))
    scenarios = [unanswered, deployed, kept, rate_limited, session_limit, lost_clip, outage, hiccup]
    scenarios += [cut_short]
    scenarios += [] if needs_sound.args[0] else [microphone]
    folders = {scenario: tmp_path_factory.mktemp(scenario.__name__) for scenario in scenarios}
    with ThreadPoolExecutor(len(scenarios)) as pool:
        futures = {}
        for scenario in scenarios:
            futures[scenario] = pool.submit(scenario, folders[scenario], source_file, reply)
            time.sleep(0.5)  # starting a probe takes half a core for a moment
    return lambda scenario: (futures[scenario].result(), folders[scenario])


def test_lag_climbs_while_thirty_seconds_of_speech_go_unanswered(watched):
    seen, _ = watched(unanswered)
    calls = [each.call for each in seen.statuses if each.call and 3 < each.call.now_s < 29.5]
    assert calls[-1].lag_s > 15
    assert [call.lag_s for call in calls] == pytest.approx([call.now_s for call in calls], rel=0.2, abs=0.5)
    assert changes(seen.events) == ["silence firing", "silence resolved"]


def test_a_call_that_the_server_ends_is_kept_scored_and_marked(watched):
    seen, folder = watched(session_limit)
    cut, whole = of_type(seen.events, "call")
    assert (cut["ended_by"], whole["ended_by"], seen.ended.exit_status) == ("error", "quiet", 3)
    assert "session limit reached" in cut["end_reason"] and cut["warnings"]
    assert cut["metrics"]["start_offset_s"] == pytest.approx(whole["metrics"]["start_offset_s"], abs=1)
    [item] = live_monitor.score(folder / "watch" / cut["recording"]).items
    assert item.ended_by == "error" and len(item.words) > 5 and item.metrics.laal_s == cut["metrics"]["laal_s"]


def test_a_reconnection_is_an_event_and_a_recording_of_its_own(watched):
    seen, folder = watched(session_limit)
    connections = [(each["recording"], each["reconnected"]) for each in of_type(seen.events, "connected")]
    assert connections == [("000001-speech", False), ("000002-speech", True)]
    assert changes(seen.events) == ["connection firing", "connection resolved"]
    assert [item.ended_by for item in live_monitor.score(folder / "watch").items] == ["error", "quiet"]


def test_the_folder_holds_every_event_and_the_alerts_alone(watched):
    seen, folder = watched(session_limit)
    assert lines(folder / "watch/watch.jsonl") == seen.events
    assert lines(folder / "watch/alerts.jsonl") == of_type(seen.events, "alert")


def test_an_outage_is_one_alert_and_retries_back_off_while_the_webhook_hangs(watched):
    seen, _ = watched(outage)
    waits, calls = of_type(seen.events, "reconnecting"), of_type(seen.events, "call")
    assert [each["wait_s"] for each in waits] == [1, 2, 4]
    assert all(seconds(call) - seconds(wait) >= wait["wait_s"] for wait, call in zip(waits, calls[1:], strict=True))
    assert changes(seen.events) == ["connection firing"]
    assert [body["alert"] for body in seen.hook.bodies] == ["connection"]
    assert (seen.ended.failed_calls, seen.ended.exit_status) == (4, 3)


def test_a_call_that_cannot_be_made_is_an_alert_and_the_watch_goes_on(watched):
    seen, folder = watched(lost_clip)
    assert "b.wav" in seen.ended.last_failure and seen.ended.failed_calls == 1
    assert "instrument" in [alert.alert for status in seen.statuses for alert in status.firing]
    assert sorted(path.name for path in (folder / "watch").glob("0*")) == ["000001-a", "000003-a"]


def test_keep_holds_across_a_restart_and_spares_what_an_alert_names_and_what_is_not_ours(watched):
    seen, folder = watched(kept)
    names = sorted(path.name for path in (folder / "watch").iterdir() if path.is_dir())
    events, calls = [*seen.events, *seen.restarted.events], {f"{number:06}-talk" for number in range(8, 12)}
    # The budget's alert names the first call. On a busy machine the instrument's may name any.
    named = {each["recording"] for each in of_type(events, "alert") if each["state"] == "firing"} & calls
    latest = {max(group) for group in (named, calls - named) if group}
    assert names == [".own", "000007-talk", *sorted(latest), "notes"]
    assert sorted(each["recording"] for each in of_type(events, "removed")) == sorted(calls - latest)
    [alert] = [each for each in of_type(seen.events, "alert") if each["alert"] == "budget"]
    assert alert["recording"] == "000008-talk" and alert["message"].endswith(f"Listen to {folder}/watch/000008-talk.")


def test_a_rate_limit_is_waited_out_for_as_long_as_the_service_asks(watched):
    outcome, _ = watched(rate_limited)
    refused_s, taken_s = outcome.attempts_s
    assert taken_s - refused_s >= 12 and [each["wait_s"] for each in of_type(outcome.events, "reconnecting")] == [12]


def test_a_watch_is_healthy_while_its_system_is_down_and_its_series_bear_the_profile_s_name(watched):
    health, metrics = watched(rate_limited)[0].pages
    assert health == b"ok\n" and b'live_monitor_healthy{language="en",system="Acme"} 1.0' in metrics


def test_a_signal_to_every_process_is_an_orderly_stop(watched):
    events = watched(rate_limited)[0].events
    last = of_type(events, "call")[-1]
    assert (last["ended_by"], last["counted"], events[-1]["failed_calls"]) == ("user", False, 1)
    assert "probe" not in json.dumps(of_type(events, "alert"))


def test_calls_begin_no_sooner_than_the_interval(watched):
    seen, _ = watched(kept)
    assert next(each.elapsed_s for each in seen.statuses if each.call and each.calls == 2) >= 20


def test_the_duration_ends_a_call_however_slow_the_analysis(tmp_path, source_file, reply):
    seen = starved(tmp_path, source_file, reply)  # alone, or its time could be up before its call began
    calls = [each.call for each in seen.statuses if each.call]
    assert calls[-1].ended_by == "user" and 0 < calls[-1].now_s < STARVED_S + 1


def test_the_end_does_not_wait_for_the_words_of_a_call_that_will_not_count(watched):
    seen, folder = watched(cut_short)
    whole, cut = of_type(seen.events, "call")
    assert (cut["ended_by"], cut["counted"], cut["metrics"]) == ("user", False, dict.fromkeys(whole["metrics"]))
    assert [path.parts[-3] for path in folder.rglob("score.json")] == [whole["recording"]]
    assert (seen.ended.calls, seen.ended.exit_status) == (2, 0)


def test_a_broken_budget_fires_once_and_is_exit_status_1(watched):
    seen, _ = watched(kept)
    assert changes(seen.events) == ["budget firing"]
    assert (seen.ended.exit_status, list(seen.ended.broken)) == (1, ["laal_s<0.5"])


def test_failures_within_a_budget_on_their_rate_are_borne(watched):
    seen, _ = watched(hiccup)
    assert (seen.ended.failed_calls, seen.ended.summary["failure_rate"], seen.ended.exit_status) == (1, 0.5, 0)


def test_sigterm_ends_the_watch_with_its_result_and_no_process(watched):
    outcome, folder = watched(deployed)
    assert (outcome.status, outcome.events[-1]["failed_calls"]) == (3, 2) and gone(outcome.probes)
    assert lines(folder / "watch/watch.jsonl") == outcome.events
    failed = {
        case.get("name"): case.find("failure") is not None
        for case in ElementTree.parse(folder / "junit.xml").iter("testcase")
    }
    assert failed == {"asr_bleu>101": True, "end_offset_s<9": True, "every call was answered": True}


def test_the_webhook_gets_each_alert_in_order(watched):
    outcome, _ = watched(deployed)
    alerts = of_type(outcome.events, "alert")
    assert [{name: body[name] for name in alerts[0]} for body in outcome.hook.bodies] == alerts
    assert "connection resolved" in changes(alerts)


def test_no_key_is_in_any_alert_metric_log_or_recording(watched):
    outcome, folder = watched(deployed)
    assert QUERY_KEY in outcome.attempts[0].path and services.KEY in outcome.attempts[0].headers["Authorization"]
    assert outcome.hook.paths[0].endswith(HOOK_KEY)
    assert "***" in json.dumps(outcome.events) and "HTTP 404" in (folder / "stderr").read_text()
    written = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for place, data in (written | {"told": json.dumps([outcome.events, outcome.hook.bodies]).encode()}).items():
        assert not [key for key in (services.KEY, QUERY_KEY, HOOK_KEY) if key.encode() in data], place


@prometheus.needs_prometheus
def test_a_real_prometheus_scrapes_it_and_evaluates_the_rules(watched):
    outcome, folder = watched(deployed)
    laals, errors, alerts, [(_, up)], *_ = outcome.answers
    assert up == 1 and laals[0][1] >= 1
    assert {labels["kind"]: count for labels, count in errors} == {"connection": 2, "webhook": 1}
    assert "TranslationBudgetBroken" in [labels["alertname"] for labels, _ in alerts]
    subprocess.run(["promtool", "check", "metrics"], input=(folder / "metrics").read_bytes(), check=True)


@prometheus.needs_prometheus
def test_every_query_of_the_dashboard_gives_numbers_for_the_system_and_its_language(watched):
    outcome, _ = watched(deployed)
    queries, system = prometheus.dashboard_queries(), outcome.events[0]["system"]
    answers = dict(zip(queries, outcome.answers[-len(queries) :], strict=True))
    for query, series in answers.items():
        assert {(labels["system"], labels["language"]) for labels, _ in series} == {(system, "en")}, query
    [(_, word_lag_s)] = answers[queries[0]]
    assert word_lag_s == pytest.approx(3, abs=1)


@needs_sound
def test_a_microphone_is_called_again_and_ctrl_c_is_its_normal_end(watched):
    outcome, _ = watched(microphone)
    first, last = of_type(outcome.events, "call")
    assert (first["ended_by"], first["counted"], last["counted"], outcome.status) == ("user", True, False, 0)
    assert first["metrics"]["laal_s"] is not None and changes(outcome.events) == []


@needs_sound
@pytest.mark.parametrize("ended_by", ["user", "error"])
def test_a_microphone_s_next_call_goes_on_while_the_last_is_scored(tmp_path, monkeypatch, ended_by):
    """Scoring is held up until the system has had a second of the next call."""
    heard, was_heard = [], []

    async def listen(connection):
        heard.append(pcm := bytearray())
        async for message in connection:
            pcm += message
            if ended_by == "error" and pcm is heard[0] and len(pcm) > 2 * 32_000:
                return

    def slowly(*arguments, **options):
        if not was_heard:
            deadline_s = time.monotonic() + STARVED_S
            while sum(map(len, heard[1:])) < 32_000 and time.monotonic() < deadline_s:
                time.sleep(0.05)
            was_heard.append(sum(map(len, heard[1:])) >= 32_000)
            seen.stop.set()
        return score_inputs(*arguments, **options)

    seen = Seen(2)
    monkeypatch.setattr(loop, "score_inputs", slowly)
    monkeypatch.setattr(loop, "LONGEST_BACKOFF_S", 1)
    with sound_server() as (env, _), serving(listen) as url:
        for name in ("PULSE_SERVER", "ALSA_CONFIG_PATH"):
            monkeypatch.setenv(name, env[name])
        monkeypatch.setattr("live_monitor_adapters.transports.sound.find_device", lambda *_: None)  # the probe's works
        length_s = 2 if ended_by == "user" else 100
        seen.watch(url, "mic:ears", tmp_path, max_call_s=length_s, keep=1, word_lag=False, segmenter="none")
    assert was_heard == [True] and len(heard) == 2
    first, second = of_type(seen.events, "call")
    assert (first["ended_by"], second["ended_by"]) == (ended_by, "user")
    sent = (tmp_path / second["recording"] / "source.pcm").read_bytes()
    assert len(sent) == pytest.approx(len(heard[1]), abs=640)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budgets": ["lal_s<3"]}, "Did you mean laal_s"),
        ({"keep": 0}, "--keep"),
        ({"every": -1}, "--every"),
        ({"window_s": float("nan")}, "--window-s"),
        ({"max_call_s": 60}, "is for a microphone"),
        ({"prometheus": "127.0.0.1"}, "PORT or HOST:PORT"),
        ({"webhook": f"127.0.0.1/{HOOK_KEY}"}, "no web address"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(options, message, source_file, tmp_path):
    with refusing() as url, pytest.raises(live_monitor.InputError, match=message) as raised:
        Seen(1).watch(url, source_file, tmp_path / "watch", **options)
    assert HOOK_KEY not in str(raised.value) and not (tmp_path / "watch").exists()


def test_a_folder_that_holds_something_else_is_refused(source_file, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with refusing() as url, pytest.raises(live_monitor.InputError, match="not the folder of a watch"):
        Seen(1).watch(url, source_file, tmp_path)
