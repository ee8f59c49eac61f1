"""Parakeet is converted from its publisher's checkpoint, and must then be the model that transformers runs."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from live_monitor.models import converted, hub, parakeet_files
from live_monitor.models.parakeet_files import REPOSITORY
from live_monitor.speech.parakeet import Parakeet, text_of
from testkit.speech import RATE, sentences

pytestmark = pytest.mark.slow
CONVERT = (
    "from live_monitor.models.parakeet_files import model_folder; model_folder();"
    "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
)


@pytest.fixture(scope="module")
def checkpoint():
    """In the Hugging Face cache, so that it is fetched only once."""
    files = "config.json", "generation_config.json", "processor_config.json", "tokenizer.json", "tokenizer_config.json"
    return [hub.download(REPOSITORY, name) for name in (*files, "model.safetensors")][-1].parent


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_conversion_that_was_killed_leaves_no_model_and_the_next_leaves_only_one(checkpoint, tmp_path):
    command, env = [sys.executable, "-c", CONVERT], os.environ | {"LIVE_MONITOR_CACHE": str(tmp_path)}
    folder = tmp_path / parakeet_files.converted_folder().name
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not any(each.stat().st_size for each in tmp_path.glob(".*/*/*/model.bin")):
            time.sleep(0.05)
        first.kill()
    assert first.returncode < 0 and not folder.exists()

    env |= {"HF_HUB_DISABLE_PROGRESS_BARS": "0"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "Converting Parakeet: 100%" in done.stderr and int(done.stdout) < 2_000_000
    assert list(tmp_path.iterdir()) == [folder] and "CC BY 4.0" in (folder / "NOTICE").read_text()
    assert converted.fault(REPOSITORY, folder) is None
    (folder / parakeet_files.ENCODER).write_bytes(b"")
    assert "encoder.onnx is damaged" in converted.fault(REPOSITORY, folder)


@pytest.mark.torch
def test_features_frames_and_text_are_those_of_transformers(checkpoint):
    import torch
    from transformers import AutoProcessor, ParakeetForTDT

    ours = Parakeet(parakeet_files.model_folder())
    processor, theirs = AutoProcessor.from_pretrained(checkpoint), ParakeetForTDT.from_pretrained(checkpoint).eval()
    for clip in (sentences("john")[1], sentences("ljspeech")[8]):
        given = processor(clip.audio, sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            wanted = theirs.get_audio_features(**given).pooler_output[0].numpy()
            [text] = processor.batch_decode(
                theirs.generate(**given, max_new_tokens=200).sequences, skip_special_tokens=True
            )
        features = ours.features(clip.audio)
        assert features == pytest.approx(given["input_features"][0, : len(features)].numpy(), abs=0.01)
        frames = ours.encode(features)
        assert np.linalg.norm(frames - wanted[: len(frames)]) < 0.2 * np.linalg.norm(wanted)
        assert text_of(ours.decode(wanted[: len(frames)])) == text
        assert text_of(ours.decode(frames)).lower().strip(".") == text.lower().strip(".") != ""
