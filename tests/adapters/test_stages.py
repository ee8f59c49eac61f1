"""The events by which a system shows its own stages."""

import json

import pytest

import live_monitor_replay as recordings
from live_monitor.analysis.call_log import CallLog
from live_monitor_adapters import AdapterError, Audio, Note, Text
from live_monitor_adapters.generic_json import MOST_STAGES
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services.azure import AzureWire
from testkit.systems import KEYS

PROFILE = """
url = "ws://127.0.0.1:1"
adapter = "json"
[options]
audio_path = "data"
text_path = "caption"
[{table}]
transcript = {{ type = "heard" }}
translation = {{ caption = "*" }}
"first audio" = {{ first = true }}
"""


@pytest.mark.parametrize("table", ["stages", "options.stages"])
def test_a_profile_names_its_stages_and_their_text_is_found(tmp_path, table):
    (path := tmp_path / "a.toml").write_text(PROFILE.format(table=table))
    wire = choose(str(path)).wire()
    messages = [{"type": "heard", "results": [{"transcript": "Hola"}]}, {"caption": "Hi"}]
    messages.append({"first": True, "data": "AQA=", "text": "Hi"})
    assert [event for message in messages for event in wire.decode(json.dumps(message))] == [
        Note("stage transcript", "Hola"),
        Text("Hi"),
        Note("stage translation", "Hi"),
        Audio(b"\1\0"),
        Note("stage first audio"),
    ]


def test_no_stage_of_a_profile_is_crowded_out_by_the_transcripts():
    sides = {"source": {"sample_rate": 16_000, "samples": 1}, "output": {"sample_rate": 16_000}}
    log = CallLog(recordings.Header(format=recordings.FORMAT, id="call", **sides))
    kinds = ["stage partial transcript", "source_text", *(f"stage {at}" for at in range(MOST_STAGES))]
    for event in [recordings.Start(0), *(recordings.Note(1, kind, "Hola") for kind in kinds)]:
        log.add(event)
    assert len(log.stage_events) == len(kinds)


@pytest.mark.parametrize("stages", [{"heard": "transcript"}, {"": {}}, {"a\x1b": {}}, dict.fromkeys("abcdefghijk", {})])  # noqa: RUF024
def test_stages_that_are_no_named_patterns_are_refused(stages):
    with pytest.raises(AdapterError, match="stages"):
        choose("ws://127.0.0.1:1", "json", {"stages": stages})


def test_services_give_their_partial_transcripts(monkeypatch):
    monkeypatch.setenv("PALABRA_API_KEY", KEYS["PALABRA_API_KEY"])
    palabra = {"message_type": "partial_transcription", "data": {"transcription": {"text": "Hola"}}}
    azure = {"Text": "Hola", "Translation": {"Translations": [{"Text": "Hi"}]}}
    partial = Note("stage partial transcript", "Hola")
    assert choose("palabra").wire().decode(json.dumps(palabra)) == [partial]
    assert AzureWire({}).decode(f"Path:translation.hypothesis\r\n\r\n{json.dumps(azure)}") == [Text("Hi"), partial]
