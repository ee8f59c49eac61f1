"""The installed command, as a user meets it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import wave
from pathlib import Path

import pytest

import live_monitor as api
from testkit.command import LIVE_MONITOR, live_monitor
from testkit.processes import children, gone
from testkit.recordings import write_recording
from testkit.servers import Scripted, refusing, serving
from testkit.speech import burst, silence, streamed

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds child processes through /proc")
QUICK = ["--asr", "tiny", "--live-asr", "tiny"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run URL missing.wav", "No such file"),
        ("run URL empty.wav", "is empty"),
        ("run URL no-samples.wav", "no audio"),
        ("run URL notes.wav", "cannot be decoded"),
        ("run URL full", "holds no audio files"),
        ("run 127.0.0.1:1 talk.wav", "ws://HOST:PORT"),
        ("run ftp://127.0.0.1/?key=SECRET talk.wav", "ws://HOST:PORT"),
        ("run ws://127.0.0.1:99999 talk.wav", "ws://HOST:PORT"),
        ("run ws://[ talk.wav", "ws://HOST:PORT"),
        ("run URL talk.wav --nonsense", "--nonsense"),
        ("run", "SYSTEM"),
        ("run URL --source-lang ja", "no built-in sample"),
        ("run URL talk.wav --lang klingon", "unknown language 'klingon'"),
        ("run URL talk.wav --source-lang xx", "unknown language 'xx'"),
        ("run URL talk.wav --asr smol", "unknown model 'smol'"),
        ("run URL talk.wav --live-asr full", "model.bin"),
        ("run URL talk.wav --asr base.en --lang de", "only English"),
        ("run URL talk.wav --adapter morse", "unknown adapter"),
        ("run URL talk.wav --set colour=red", "no option 'colour'"),
        ("run URL talk.wav --set rate=SECRET", "option rate"),
        ("run URL talk.wav --set SECRET", "KEY=VALUE"),
        ("run URL talk.wav --frame-ms 0", "--frame-ms cannot be 0"),
        ("run URL talk.wav --quiet-s nan", "--quiet-s"),
        ("run URL talk.wav --anchor middle", "--anchor"),
        ("run URL talk.wav --ref ...", "no words"),
        ("run URL talk.wav --ref a --ref-file notes.wav", "both"),
        ("run URL talk.wav --ref-file missing.txt", "missing.txt"),
        ("run URL talk.wav -o full", "never overwritten"),
        ("run URL talk.wav -o notes.wav/run", "not a writable folder"),
        ("run URL talk.wav --adapter hibiki --frame-ms 30", "multiple"),
        ("run URL talk.wav --adapter openai --set key_variable=NO_SUCH_KEY", "NO_SUCH_KEY"),
        ("run hibiki talk.wav --adapter pcm", "two adapters"),
        ("run ws://me:SECRET/x@127.0.0.1 talk.wav", "percent-encoded"),
        ("run ws://\udc80:SECRET@127.0.0.1 talk.wav", "percent-encoded"),
        ("run URL talk.wav --set Authorization:SECRET==", "no option of that name"),
        ("run URL talk.wav --set headers.A=${key}", "key_variable"),
        ("run missing.toml talk.wav", "missing.toml"),
        ("replay full --listen --speed 2", "--speed 1"),
        ("score talk.wav", "not stereo"),
        ("demo missing.wav", "No such file"),
        ("demo --model smol", "unknown model"),
        ("score missing", "does not exist"),
        ("score full", "no recording"),
        ("replay full --speed 0", "--speed"),
        ("serve echo --delay-s -1", "--delay-s"),
        ("serve interpreter --source-lang xx", "unknown language"),
    ],
)
def test_bad_input_is_one_line_before_any_download(tmp_path, source_file, arguments, cause):
    shutil.copy(source_file, tmp_path)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("not audio at all\n")
    with wave.open(str(tmp_path / "no-samples.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
    (tmp_path / "full/something").mkdir(parents=True)
    before = set(tmp_path.rglob("*"))
    no_models = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "LIVE_MONITOR_CACHE": str(tmp_path / "models"),
    }
    with refusing() as url:
        done = live_monitor(*arguments.replace("URL", url).split(), cwd=tmp_path, env=os.environ | no_models)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith("error: ") and cause in line and "SECRET" not in line
    assert set(tmp_path.rglob("*")) == before


def test_a_model_that_the_hub_cannot_give_is_one_line(tmp_path, source_file):
    with refusing() as url:
        done = live_monitor(
            "run", url, source_file, "--asr", "no/such", cwd=tmp_path, env=os.environ | {"HF_HUB_OFFLINE": "1"}
        )
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "'no/such' from the model hub" in line


def test_the_voice_detector_keeps_no_telemetry(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    code = "import os, live_monitor; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'; "
    code += "from live_monitor.speech.vad import Vad; Vad()"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_score_and_replay_give_exactly_the_live_result(tmp_path, source_file, reply):
    with serving(Scripted(burst(reply, 0.5, rate=24_000))) as url:
        options = ["--ref", reply.text, "--anchor", "end", "--quiet-s", 3, "--set", "output_rate=24000", *QUICK]
        live = live_monitor("run", url, source_file, "-o", tmp_path / "run", "--json", *options)
    result = json.loads(live.stdout)
    assert (live.returncode, result["format"], result["summary"]["scored"]) == (0, 1, 1)
    assert "|anchor:end|" in result["signature"] and "final: " in live.stderr
    assert (tmp_path / "run/result.json").read_text() == live.stdout

    moved = (tmp_path / "run").rename(tmp_path / "moved here")
    shutil.rmtree(moved / "talk/analysis")
    assert live_monitor("score", moved, "--json").stdout == live.stdout
    assert live_monitor("replay", moved / "talk", "--speed", 50, "--json").stdout == live.stdout
    other = json.loads(live_monitor("score", moved, "--json", "--ref", "Nothing like this was said").stdout)
    assert other["summary"]["asr_bleu"] < 10 < result["summary"]["asr_bleu"]


def test_a_refused_connection_exits_3_and_says_so(tmp_path, source_file):
    with refusing() as url:
        done = live_monitor("run", url, source_file, *QUICK, cwd=tmp_path)
    assert done.returncode == 3 and "connection refused" in done.stderr and "Traceback" not in done.stderr
    assert live_monitor("score", *tmp_path.glob("runs/*")).returncode == 3


def test_piped_output_is_plain_lines_that_end_in_the_summary(tmp_path, source, reply):
    write_recording(tmp_path / "talk", source, burst(reply, 1), reference=reply.text)
    done = live_monitor("replay", tmp_path, "--speed", 20, *QUICK)
    assert "\x1b" not in done.stdout and done.stdout.isascii()
    assert "final: It lives in total darkness" in done.stdout and "word lag n/a" in done.stdout
    lines = done.stdout.splitlines()
    first = next(index for index, line in enumerate(lines) if line.startswith("LAAL"))
    assert [line[:12].strip() for line in lines[first : first + 3]] == ["LAAL", "End Offset", "ASR-BLEU"]


@pytest.fixture
def running(request, tmp_path, source, reply):
    """A run in a process group of its own, four seconds into a long call in which `reply` has been heard.

    A segmenter is slow to load, so there is none unless the test names one.
    """
    server = Scripted(streamed(reply + silence(60), 0.2))
    with serving(server) as url:
        command = [LIVE_MONITOR, "run", url, (source + silence(60)).save(tmp_path / "talk.wav"), "--json", *QUICK]
        with subprocess.Popen(
            [*command, "-o", tmp_path / "run", "--segmenter", getattr(request, "param", "none")],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        ) as process:
            assert server.playing.wait(120)
            time.sleep(4)
            yield process, server
            process.kill()


@linux_only
@pytest.mark.parametrize(
    ("number", "running"),
    [pytest.param(signal.SIGINT, "segale", marks=pytest.mark.torch), (signal.SIGTERM, "none")],
    indirect=["running"],
)
def test_ctrl_c_keeps_and_scores_the_recording(running, reply, number):
    process, _ = running
    started = children(process.pid)
    os.killpg(process.pid, number)
    out, errors = process.communicate(timeout=60)
    [item] = json.loads(out)["items"]
    assert (process.returncode, item["ended_by"]) == (3, "interrupted")
    assert len(item["words"]) >= len(reply.words) - 2 and item["metrics"]["laal_s"] is not None
    assert "Traceback" not in errors and gone(started)


@linux_only
@pytest.mark.parametrize("victims", ["command", "probe", "both"])
def test_kill_9_loses_little_and_leaves_no_process(running, tmp_path, victims):
    process, server = running
    [probe] = children(process.pid)
    sent = len(server.received)
    for pid in {"command": [process.pid], "probe": [probe], "both": [probe, process.pid]}[victims]:
        os.kill(pid, signal.SIGKILL)
    process.communicate(timeout=60)
    assert gone([probe]) and process.returncode == (3 if victims == "probe" else -signal.SIGKILL)
    [item] = api.score(tmp_path / "run").items
    assert item.ended_by == "interrupted" and item.words
    assert (tmp_path / "run/talk/events.jsonl").read_text().count('"sent"') >= sent - 25


@linux_only
def test_a_suspended_probe_is_not_trusted_and_analysis_runs_below_it(running):
    process, _ = running
    [probe] = children(process.pid)
    threads = [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]
    assert max(os.getpriority(os.PRIO_PROCESS, thread) for thread in threads) >= 15
    assert os.getpriority(os.PRIO_PROCESS, probe) == os.nice(0)
    os.kill(probe, signal.SIGSTOP)
    time.sleep(0.6)
    os.kill(probe, signal.SIGCONT)
    time.sleep(0.6)
    process.send_signal(signal.SIGINT)
    [item] = json.loads(process.communicate(timeout=60)[0])["items"]
    assert not item["instrument"]["trusted"] and item["instrument"]["loop_lag_ms"]["max"] > 500
    assert any("Not trusted" in warning for warning in item["warnings"])


@linux_only
def test_killing_the_demo_stops_its_interpreter(tmp_path):
    with subprocess.Popen([LIVE_MONITOR, "demo", *QUICK], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert "playing" in process.stdout.readline()
        started = children(process.pid)
        process.kill()
    assert len(started) == 2 and gone(started)


def test_a_reader_that_leaves_does_not_end_the_call(tmp_path, source_file, reply):
    with serving(Scripted(burst(reply, 0.5))) as url:
        command = [LIVE_MONITOR, "run", url, source_file, "-o", tmp_path, "--quiet-s", "1", *QUICK]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.close()
    assert process.returncode == 0 and json.loads((tmp_path / "result.json").read_text())["summary"]["scored"] == 1
