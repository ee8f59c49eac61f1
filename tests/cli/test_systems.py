"""The interpreter, the demo, and finding models."""

import json

import numpy as np
import pytest

from live_monitor.audio import from_pcm
from live_monitor.cli.systems.interpreter import LocalAgreement
from live_monitor.models import hub, whisper_files
from live_monitor.speech.whisper import Whisper
from testkit.command import live_monitor
from testkit.speech import sentences, silence

pytestmark = pytest.mark.slow


def test_a_word_is_said_once_two_translations_agree_and_the_rest_at_the_pause():
    translations = iter(["we saw a", "We saw the cat.", "the dog run"])
    prefixes = []

    def translate(_, said):
        prefixes.append(said)
        return next(translations).split()

    policy, audio = LocalAgreement(translate), (sentences("ljspeech")[2] + silence(1)).audio
    said = [policy.step(part) for part in np.split(audio, [32_000, 48_000])]
    assert said == [[], ["We", "saw"], ["the", "dog", "run"]]
    assert prefixes == [[], [], ["We", "saw"]]


def test_the_demo_translates_and_measures(tmp_path):
    done = live_monitor("demo", "--json", "--quiet-s", 6, cwd=tmp_path, timeout=900)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["items"][0]["ended_by"] == "quiet"
    assert 0.5 < result["summary"]["laal_s"] < 20 and 0 < result["summary"]["end_offset_s"] < 30
    assert result["summary"]["asr_chrf"] > 35 and result["summary"]["asr_bleu"] > 5


def test_the_demo_takes_other_speech_and_says_what_that_says(tmp_path):
    speech = sentences("ljspeech")[0].save(tmp_path / "own.wav")
    done = live_monitor("demo", speech, "--json", "--quiet-s", 6, "--live-asr", "none", cwd=tmp_path, timeout=900)
    [item] = json.loads(done.stdout)["items"]
    assert "meeting" in item["transcript"] and item["reference"] is None


def test_a_model_is_converted_once_and_then_loads_as_a_folder(tmp_path, monkeypatch, reply):
    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path))
    folder = whisper_files.model_folder("tiny")
    assert list(tmp_path.iterdir()) == [folder]
    monkeypatch.setattr(hub, "download", None)
    assert whisper_files.model_folder("openai/whisper-tiny") == folder
    whisper = Whisper(str(folder))
    assert "total darkness" in whisper.decode(whisper.encode(from_pcm(reply.pcm)), "en").text


def test_a_failed_conversion_leaves_nothing_but_its_download(tmp_path, monkeypatch):
    def fail(_, target):
        (target / "model.bin").touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path))
    monkeypatch.setattr("live_monitor.models.conversion.convert_whisper", fail)
    with pytest.raises(whisper_files.ModelError, match="No space left"):
        whisper_files.model_folder("tiny")
    assert {file.name for file in tmp_path.glob("*/*")} <= {"lock", "model.safetensors", ".cache"}
