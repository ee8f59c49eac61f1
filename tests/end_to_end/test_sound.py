"""The microphone, listening and the device adapter, through real loopback sound devices."""

import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

import live_monitor_replay as recordings
from live_monitor.host.playback import live_blocks
from live_monitor.speech.stream import find_speech
from testkit.command import LIVE_MONITOR, live_monitor, served
from testkit.recordings import write_recording
from testkit.servers import Scripted, refusing, serving
from testkit.sound import needs_sound, sound_server
from testkit.speech import Script, burst, silence

QUICK = ["--live-asr", "none", "--json"]
MARGIN_S = 0.4


@pytest.fixture
def sound():
    with sound_server() as (environment, server):
        yield environment, server


def item_of(done):
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["items"][0]


def test_listening_to_a_call_that_has_begun_starts_at_its_present(tmp_path):
    write_recording(tmp_path / "call", silence(10), Script(), ended_s=10)
    events = tmp_path / "call" / "events.jsonl"
    lines = sorted(events.read_text().splitlines(keepends=True), key=lambda line: json.loads(line)["at_ns"])
    events.write_text("".join(lines[: len(lines) * 7 // 10]))

    def write_the_rest(_):
        events.write_text("".join(lines))

    with recordings.Reader(tmp_path / "call") as reader, pytest.MonkeyPatch.context() as patch:
        patch.setattr("live_monitor.host.playback.time", SimpleNamespace(sleep=write_the_rest))
        assert sum(map(len, live_blocks(reader, 16_000))) / 4 / 16_000 == pytest.approx(3, abs=0.3)


@needs_sound
def test_devices_are_listed_and_a_wrong_one_is_refused(sound, source_file):
    environment, _ = sound
    assert "ears" in live_monitor("devices", env=environment).stdout
    for arguments in (["device", source_file, "--set", "play=nothing"], ["hibiki", "mic:nothing"]):
        done = live_monitor("run", *arguments, env=environment)
        assert done.returncode == 2 and "device matches 'nothing'" in done.stderr


@pytest.mark.parametrize("arguments", ["devices", "run URL mic", "run URL FILE --listen", "run device FILE"])
def test_a_missing_portaudio_is_one_line(arguments, source_file, tmp_path):
    without = "import ctypes.util; ctypes.util.find_library = lambda _: None; import live_monitor.cli.__main__"
    with refusing() as url:
        words = [{"URL": url, "FILE": source_file}.get(word, word) for word in arguments.split()]
        done = subprocess.run([sys.executable, "-c", without, *words], capture_output=True, text=True, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "libportaudio2" in line


@needs_sound
def test_a_microphone_is_measured_until_ctrl_c(sound, reply, tmp_path):
    environment, _ = sound
    with served("echo", "--delay-s", 0.8) as url:
        command = [LIVE_MONITOR, "run", url, "mic:ears", "-o", tmp_path / "run", "--ref", reply.text, *QUICK]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as run:
            assert any("listening" in line for line in run.stderr)
            subprocess.run(["paplay", "-d", "ears", reply.save(tmp_path / "said.wav")], env=environment, check=True)
            time.sleep(3)
            run.send_signal(signal.SIGINT)
            out, _ = run.communicate(timeout=60)
    [item] = json.loads(out)["items"]
    print(f"End Offset {item['metrics']['end_offset_s']} s, lateness {item['instrument']['send_lateness_ms']}")
    assert (run.returncode, item["ended_by"], item["metrics"]["asr_bleu"] > 60) == (0, "user", True)
    assert 0.8 < item["metrics"]["end_offset_s"] < 0.82 + MARGIN_S
    assert live_monitor("score", tmp_path / "run", "--json").stdout == out


@needs_sound
def test_the_device_adapter_reads_a_direct_loopback_as_no_delay(sound, reply, tmp_path):
    options = ["--set", "play=ears", "--set", "record=ears", "--quiet-s", 1, "--ref", reply.text, *QUICK]
    source = (silence(1) + reply).save(tmp_path / "talk.wav")
    item = item_of(live_monitor("run", "device", source, "-o", tmp_path / "run", *options, env=sound[0]))
    print(f"End Offset {item['metrics']['end_offset_s']} s, lateness {item['instrument']['send_lateness_ms']}")
    assert (item["ended_by"], item["metrics"]["asr_bleu"] > 60) == ("quiet", True)
    assert item["metrics"]["end_offset_s"] == pytest.approx(0, abs=MARGIN_S)


@needs_sound
@pytest.mark.parametrize("command", ["run", "replay"])
def test_listening_has_the_source_left_and_the_translation_right(sound, source, source_file, reply, tmp_path, command):
    environment, script = sound[0], burst(reply, 2)
    record = ["parec", "-d", "ears.monitor", "--rate=16000", "--channels=2", "--format=s16le", "--latency-msec=50"]
    with (tmp_path / "ears.pcm").open("wb") as file, subprocess.Popen(record, env=environment, stdout=file) as parec:
        try:
            if command == "run":
                with serving(Scripted(script)) as url:
                    arguments = ["run", url, source_file, "-o", tmp_path / "run", "--quiet-s", 1]
                    done = live_monitor(*arguments, "--listen-device", "ears", *QUICK, env=environment)
            else:
                folder = write_recording(tmp_path / "run", source, script, ended_by="system", ended_s=2.5)
                done = live_monitor("replay", folder, "--listen-device", "ears", *QUICK, env=environment)
            time.sleep(0.5)
        finally:
            parec.terminate()
    assert done.returncode == 0, done.stderr
    heard = np.fromfile(tmp_path / "ears.pcm", "<i2")
    left, right = (find_speech(heard[ear::2].tobytes(), 16_000) for ear in (0, 1))
    assert left[-1][1] - left[0][0] == pytest.approx(source.words[-1][2] - source.words[0][1], abs=MARGIN_S)
    assert right[0][0] - left[0][0] == pytest.approx(script.words[0][1] - source.words[0][1], abs=MARGIN_S)
    assert right[-1][1] - right[0][0] == pytest.approx(reply.words[-1][2] - reply.words[0][1], abs=MARGIN_S)


@needs_sound
def test_a_sound_device_that_blocks_moves_no_figure(sound, source_file, reply, tmp_path):
    environment, server = sound

    class Freezing(Scripted):
        async def __call__(self, connection):
            server.send_signal(signal.SIGSTOP)
            await super().__call__(connection)

    script = burst(reply, 1)
    with serving(Freezing(script)) as url:
        options = ["-o", tmp_path / "run", "--quiet-s", 1, "--listen-device", "ears", *QUICK]
        item = item_of(live_monitor("run", url, source_file, *options, env=environment, timeout=120))
    assert (item["ended_by"], len(item["words"])) == ("quiet", len(reply.words))
    assert item["metrics"]["start_offset_s"] == pytest.approx(script.words[0][1], abs=MARGIN_S)
    assert item["instrument"]["send_lateness_ms"]["max"] < 1000
