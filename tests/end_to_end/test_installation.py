"""An installation as a new user meets it, on any system: check it, prepare it, and measure with it."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from live_monitor.models.whisper_files import converted_folder, model_folder, spellings_file
from live_monitor.views.export import FORMATS
from testkit.command import LIVE_MONITOR, live_monitor, served
from testkit.recordings import write_recording
from testkit.servers import Scripted, refusing, serving
from testkit.speech import Script, burst, silence, streamed

TINY = ["--asr", "tiny", "--live-asr", "tiny"]


def with_no_models(folder, **more):
    """Offline, with empty caches."""
    empty = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub"), "LIVE_MONITOR_CACHE": str(folder / "models")}
    return os.environ | empty | more


def states(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize("transport", ["websocket", "webrtc"])
def test_an_echo_is_measured_and_scored_again(tmp_path, reply, transport):
    talk = reply.save(tmp_path / "réunion 会议.wav")
    with served("echo", "--delay-s", 1, "--transport", transport) as url:
        options = ["--ref", reply.text, "--quiet-s", 2, "--json", *TINY]
        live = live_monitor("run", url, talk, "-o", tmp_path / "run", *options)
    assert live.returncode == 0, live.stderr
    summary = json.loads(live.stdout)["summary"]
    assert summary["end_offset_s"] == pytest.approx(1.02, abs=0.5) and summary["asr_chrf"] > 80
    assert summary["word_lag_s"] == pytest.approx(1.02, abs=0.5) and 0 <= summary["round_trip_s"] < 0.5
    assert live_monitor("score", tmp_path / "run", "--json").stdout == live.stdout
    assert live_monitor("report", tmp_path / "run", "-o", tmp_path / "page.html").returncode == 0


def test_every_command_that_needs_no_extra(tmp_path, source, source_file):
    def done(*arguments):
        ended = live_monitor(*arguments, cwd=tmp_path)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    row = {"id": "a", "tts": "x", "source_language": "en", "target_language": "en", "target_text": source.text}
    row |= {"source_text": source.text, "source_audio": {"bytes": source_file.read_bytes(), "path": "a.wav"}}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "set.parquet")
    options = ["--quiet-s", 2, *TINY]
    done("setup", "models", "--asr", "tiny")
    with served("echo", "--delay-s", 0.5) as fast, served("echo", "--delay-s", 1.5) as slow:
        done("run", fast, "set.parquet", "-o", "fast", "--junit", "fast.xml", *options)
        done("run", slow, "set.parquet", "-o", "slow", *options)
        assert "connected" in done("watch", fast, source_file, "--duration-s", 3, "--prometheus", 0, *options)
    assert "behind the speaker" in done("score", "fast", "--verbose")
    assert "behind the speaker" in done("replay", "fast", "--speed", 20)
    assert "tabular" in done("compare", "fast", "slow", "--format", "latex", "--figure", "curve.pdf")
    done("compare", "fast", "slow", "--rank", "--figure", "curve.svg")
    done("report", "fast", "slow", "-o", "page.html")
    done("listening-test", "fast", "slow", "-o", "listening")
    for to in FORMATS:
        done("export", "fast", "--to", to, "-o", to)
    for name in ("fast.xml", "curve.pdf", "curve.svg", "page.html", "listening/*", *(f"{to}/*" for to in FORMATS)):
        assert any(tmp_path.glob(name)), name
    assert "webrtc" in done("adapters")
    checks = json.loads(done("doctor", "--json"))["checks"]
    assert [check["name"] for check in checks if check["state"] == "FAILED"] == []


def test_an_interrupt_ends_the_call_and_it_is_scored(tmp_path, source, reply):
    on_windows = sys.platform == "win32"
    server = Scripted(streamed(reply + silence(40), 0.2))
    with serving(server) as url:
        talk = (source + silence(40)).save(tmp_path / "talk.wav")
        with subprocess.Popen(
            [LIVE_MONITOR, "run", url, talk, "-o", tmp_path / "run", "--json", *TINY],
            stdout=subprocess.PIPE,
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP if on_windows else 0,
        ) as process:
            assert server.playing.wait(120)
            second = live_monitor("run", url, talk, "-o", tmp_path / "run", "--resume", *TINY)
            process.send_signal(signal.CTRL_BREAK_EVENT if on_windows else signal.SIGINT)
            [item] = json.loads(process.communicate(timeout=60)[0])["items"]
    assert (second.returncode, process.returncode, item["ended_by"]) == (2, 3, "interrupted")
    assert "another run is recording" in second.stderr


def test_a_refused_connection_is_named(tmp_path, source_file):
    with refusing() as url:
        done = live_monitor("run", url, source_file, *TINY, cwd=tmp_path)
    assert done.returncode == 3 and "connection refused" in done.stderr and "Traceback" not in done.stderr


def test_a_port_in_use_is_one_line():
    with serving(None) as url:
        done = live_monitor("serve", "echo", "--port", url.rpartition(":")[2])
    assert done.returncode == 2 and "cannot listen" in done.stderr and done.stderr.count("\n") == 1
    assert "already in use" in done.stderr or sys.platform == "win32"


def test_text_in_any_script_reaches_a_pipe(tmp_path, source):
    write_recording(tmp_path / "会议", source, Script(((1, "你好世界"),)))
    assert "会议" in live_monitor("score", tmp_path, "--lang", "zh").stdout


def test_after_setup_the_model_cache_alone_is_enough_offline(tmp_path, source, reply):
    done = live_monitor("setup", "models", "--asr", "tiny")
    assert done.returncode == 0 and "Whisper tiny (3 of 3)" in done.stderr
    offline = with_no_models(tmp_path, LIVE_MONITOR_CACHE=str(converted_folder("tiny").parent))
    checks = states(done := live_monitor("doctor", "--json", env=offline))
    assert done.returncode == 0 and [checks[name]["state"] for name in ("versions", "libraries", "clock")] == ["ok"] * 3
    assert "Whisper" not in checks["models"]["found"] or checks["models"]["state"] == "ok"
    write_recording(tmp_path / "talk", source, burst(reply, 1), reference=reply.text)
    result = json.loads(live_monitor("score", tmp_path / "talk", "--asr", "tiny", "--json", env=offline).stdout)
    assert "|norm:english-v4|" in result["signature"] and result["summary"]["asr_chrf"] > 80
    assert "|links:MiniLM" in result["signature"]


@pytest.mark.parametrize("has_spellings", [True, False])
def test_with_a_model_folder_nothing_is_fetched(tmp_path, source_file, reply, has_spellings):
    folder = shutil.copytree(model_folder("tiny"), tmp_path / "mine", ignore=lambda *_: ["normalizer.json"])
    if has_spellings:
        shutil.copyfile(spellings_file("tiny"), folder / "normalizer.json")
    with serving(Scripted(burst(reply, 0.5))) as url:
        options = ["--asr", folder, "--ref", reply.text, "--quiet-s", 1, "--json"]
        done = live_monitor("run", url, source_file, *options, cwd=tmp_path, env=with_no_models(tmp_path))
    assert done.returncode == 0, done.stderr
    assert ("|norm:english-v4|" if has_spellings else "|norm:english-no-spellings-v4|") in done.stdout
    assert ("holds no normalizer.json" in done.stderr) != has_spellings


def test_doctor_says_what_is_lacking_and_what_to_do(tmp_path):
    (tmp_path / "ctranslate2.py").write_text("raise ImportError('its DLL did not load')")
    (wrong := tmp_path / "aiortc-0.1.dist-info").mkdir()
    (wrong / "METADATA").write_text("Name: aiortc\nVersion: 0.1\n")
    done = live_monitor("doctor", "--json", env=with_no_models(tmp_path, PYTHONPATH=str(tmp_path)))
    checks = states(done)
    assert done.returncode == 2 and "versions, libraries, models" in done.stderr
    assert "aiortc is 0.1" in checks["versions"]["found"] and "its DLL did not load" in checks["libraries"]["found"]
    assert "setup models" in checks["models"]["remedy"] and checks["timers"]["state"] != "FAILED"
    assert all(check["remedy"] for check in checks.values() if check["state"] != "ok")


@pytest.mark.parametrize("library", ["typer", "av"])
def test_a_crash_is_not_taken_for_a_broken_budget(tmp_path, library):
    (tmp_path / f"{library}.py").write_text("raise TypeError('not as it was')")
    done = live_monitor("score", tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 4 and "not as it was" in done.stderr and "doctor" in done.stderr.splitlines()[-1]


def test_nor_is_a_reader_that_leaves():
    with subprocess.Popen([LIVE_MONITOR, "adapters"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert process.returncode not in (0, 1)
