"""A watch of an event on the air, in which one booth is dead."""

import json
import subprocess
import time
import urllib.request

import numpy as np
import pytest

import live_monitor
from live_monitor.audio import ASR_RATE, from_pcm
from live_monitor.inputs import media, samples
from testkit.broadcast import Programme, Recorded, icecast
from testkit.command import LIVE_MONITOR
from testkit.servers import refusing

KEY = "hunter2"


def sample(language, origin_s):
    audio = from_pcm(media.decode(samples.audio(language), ASR_RATE))
    return Programme.of(np.pad(audio, (0, 32 * ASR_RATE - len(audio))), origin_s)


def test_each_language_has_its_own_alerts_metrics_and_recordings(tmp_path):
    now_s, folder = time.monotonic(), tmp_path / "watch"
    with icecast(sample("es", now_s), 4) as floor, icecast(sample("en", now_s + 3), 1) as booth, refusing() as dead:
        command = [LIVE_MONITOR, "watch", f"{floor}/{KEY}", "--source-lang", "es", "--asr", "tiny", "-o", folder]
        command += ["--heard", f"en={booth}?key={KEY}", "--heard", f"de={dead.replace('ws://', f'rtmp://me:{KEY}@')}"]
        command += ["--max-call-s", "16", "--budget", "word_lag_s<6", "--prometheus", "0", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
            events = []
            while sum(each["type"] == "connected" for each in events) < 4:
                events.append(json.loads(watch.stdout.readline() or pytest.fail(watch.stderr.read())))
            scraped = urllib.request.urlopen(events[0]["metrics_url"]).read().decode()
            before_the_end = len(events)
            watch.terminate()
            events += map(json.loads, watch.stdout)
            logged = watch.stderr.read()

    ended, alerts = events[-1], [each for each in events[:before_the_end] if each["type"] == "alert"]
    assert (watch.returncode, ended["outputs"]["en"]["failed_calls"], events[0]["outputs"]) == (3, 0, ["en", "de"])
    assert 0.5 < ended["outputs"]["en"]["summary"]["word_lag_s"] < 6
    assert {each["output_name"] for each in alerts} == {"de"} and len({each["id"] for each in alerts}) == len(alerts)
    assert alerts[0]["message"].startswith("The output is off the air: the connection was refused.")
    firing = [line for line in scraped.splitlines() if line.startswith('live_monitor_alert_firing{alert="connection"')]
    assert {line.partition('language="')[2][:2]: line.split()[-1] for line in firing} == {"en": "0.0", "de": "1.0"}
    assert scraped.count("# TYPE live_monitor_alert_firing ") == 1

    first, second = (Recorded.at(folder / f"00000{number}-en").events for number in (1, 2))
    assert second[0].at_ns == first[-1].at_ns == first[0].at_ns + 16 * 10**9
    call = next(each for each in events if each["type"] == "call" and each["output_name"] == "en")
    assert live_monitor.score(folder / "000001-en").summary.word_lag_s == call["metrics"]["word_lag_s"]
    live_monitor.report(folder, tmp_path / "report.html")
    written = [str(path).encode() + path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY.encode() not in b"".join(written) and KEY not in scraped + logged + json.dumps(events)
