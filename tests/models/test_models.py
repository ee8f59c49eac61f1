"""Checkpoints as other people publish them."""

import json
import shutil
from functools import partial

import numpy as np
import pytest

from live_monitor.errors import ModelError
from live_monitor.models import hub, whisper_files
from live_monitor.models.conversion import Checkpoint, convert_whisper
from live_monitor.models.pytorch import steps_of
from live_monitor.speech.whisper import Whisper
from testkit.speech import sentences


def save_as_bfloat16(weights, path):
    header, data = {}, bytearray()
    for name, tensor in weights.items():
        stored = (np.asarray(tensor, np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        header[name] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": [len(data), len(data) + len(stored)]}
        data += stored
    path.write_bytes(len(text := json.dumps(header).encode()).to_bytes(8, "little") + text + data)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.slow
def test_a_bfloat16_checkpoint_that_lists_its_teachers_heads_converts_and_times_words(tmp_path):
    fetch, speech = partial(hub.download, "openai/whisper-tiny"), sentences("john")[1]
    for name in ("config.json", "generation_config.json", "tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(fetch(name), tmp_path / name)
    save_as_bfloat16(Checkpoint(fetch("model.safetensors")), tmp_path / "model.safetensors")
    edit(tmp_path / "generation_config.json", alignment_heads=[[3, 1], [25, 6]])
    (converted := tmp_path / "converted").mkdir()
    convert_whisper(tmp_path.joinpath, converted)
    whisper = Whisper(str(converted))
    encoded = whisper.encode(speech.audio)
    assert "darkness" in whisper.decode(encoded, "en").text
    assert len(whisper.align(encoded, ["total", "darkness"], "en")) == 3

    before = whisper_files.identity(str(converted))
    edit(converted / "config.json", alignment_heads=[[3, 1], [25, 6]])
    assert whisper_files.identity(str(converted)) != before
    with pytest.raises(ModelError, match="decoder layer 25"):
        Whisper(str(converted))


def test_a_size_whose_folder_is_replaced_is_another_model(tmp_path, monkeypatch):
    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path))
    (folder := whisper_files.converted_folder("small")).mkdir()
    identities = set()
    for weights in (b"one", b"two"):
        (folder / "model.bin").write_bytes(weights * 10**6)
        identities.add(whisper_files.identity("small"))
    assert len(identities) == 2


@pytest.mark.parametrize(("mode", "wanted"), [("cls_token", [1, 2]), ("mean_tokens", [2, 1]), ("max_tokens", [3, 2])])
def test_pooling_follows_the_configuration_and_not_the_name(tmp_path, mode, wanted):
    (pooling := tmp_path / "labse/1_Pooling").mkdir(parents=True)
    (pooling / "config.json").write_text(json.dumps({"pooling_mode_lasttoken": False, f"pooling_mode_{mode}": True}))
    (pooling.parent / "modules.json").write_text(json.dumps([{"path": "1_Pooling", "type": "models.Pooling"}]))
    [pool] = steps_of(str(pooling.parent))
    assert pool(np.array([[1, 2], [3, 0]])).tolist() == wanted
