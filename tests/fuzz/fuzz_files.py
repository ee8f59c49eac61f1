"""Whatever a file or an argument holds, it is read or refused with a LiveMonitorError."""

import json
import os

import pytest

import live_monitor_replay as recordings
from live_monitor import LiveMonitorError, score
from live_monitor.cli import settings_file
from live_monitor.errors import InputError
from live_monitor.inputs import annotations, simuleval_log, testsets
from live_monitor.metrics import budgets
from live_monitor.metrics.text_quality import normalised_pair
from live_monitor.running.planning import plan
from live_monitor.settings import MEASURING, References, layered
from live_monitor_adapters import AdapterError
from live_monitor_adapters.registry import choose
from live_monitor_adapters.transports import network
from live_monitor_adapters.urls import public_url
from testkit.speech import hiss
from testkit.systems import documented
from tests.fuzz.damage import encoded, fuzz
from tests.replay.test_recording_format import EVENTS, HEADER

SEGMENTS = {
    "talk.yaml": b"- {duration: 0.4, offset: 0.1, wav: a.wav}\n- duration: 0.3\n  offset: 0.6\n  wav: a.wav\n",
    "segments.lst": b"a 0.1 0.5\na 0.6 0.9\n",
    "times.csv": b"wav,start,end\na.wav,0.1,0.5\na.wav,0.6,0.9\n",
    "talk.srt": b"1\n00:00:00,100 --> 00:00:00,500\n<i>One</i>\n\n2\n00:00:00,600 --> 00:00:00,900\n(Applause)\n",
    "talk.vtt": b"WEBVTT\n\na\n00:00.100 --> 00:00.500\nOne &amp;\n\nNOTE x\n\n00:00.600 --> 00:00.900\n<v B>Two\n",
}
TEST_SETS = {
    "set.csv": b'id,audio,reference,source_lang,offset,duration\nx,a.wav,"One, ""two"".",fr,0,0.5\ny,b.wav,3,es,,\n',
    "set.txt": b"Set, audio\nAudio\tStart (ms)\tEnd (s)\tReference (en)\tlang\na.wav\t100\t0.5\t#N/A\ten\n",
    "set.jsonl": [
        {"audio_filepath": "a.wav", "offset": 0.1, "duration": 0.5, "text": "One", "target_lang": "en"},
        {"id": "y", "audio": "b.wav", "reference": "Two", "source_lang": "pt-BR", "reference_audio": "a.wav"},
    ],
    "fairseq.tsv": b'id\taudio\tn_frames\ttgt_text\nx\ta.wav:0:8000\t8000\t"One\n',
    "covost_v2.fr_en.tsv": b"path\ttranslation\tsplit\na.wav\tOne\ttest\nb.wav\tTwo\ttrain\n",
    "fleurs.tsv": b"1\ta.wav\tUn.\tun\tu n |\t16000\tMALE\n2\tb.wav\tDeux.\tdeux\td e u x |\t16000\tFEMALE\n",
    "fragments-short.csv": b"id,lang_code,trans_id\nES_001_1,ES,EN_001_1\nEN_001_1,EN,ES_001_1\n",
    "source.txt": b"a.wav\nb.wav\n",
    "talk.yaml": SEGMENTS["talk.yaml"],
    "segments.lst": SEGMENTS["segments.lst"],
}
_INSTANCE = {"source": ["a.wav"], "source_length": 1000, "reference": "a b", "delays": [200, 700]}
LOG = [
    {"index": 0, "prediction": "a b", "elapsed": [300, 900], **_INSTANCE},
    {"index": 1, "prediction": "b.wav", "durations": [500, 500], **_INSTANCE},
    {"index": 2, "prediction": "b.wav", "intervals": [[200, 500], [700, 500]], "prediction_offset": 200, **_INSTANCE},
]
RECORDING = {
    "header.json": HEADER.model_dump(mode="json")
    | {"segments": [{"start_s": 0, "end_s": 1, "reference": "a"}], "settings": {"lang": "en", "segmenter": "lexical"}},
    "events.jsonl": json.loads(json.dumps([vars(event) for event in [recordings.Network(5, 9, 1, 7), *EVENTS]])),
}


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b", "ES_001_1", "EN_001_1"):
        hiss(1).save(tmp_path / f"{name}.wav")
    return tmp_path


def fuzz_file(path, seed, parse):
    def attempt(data):
        path.write_bytes(data)
        parse()

    fuzz(seed, attempt, (LiveMonitorError, AdapterError))


@pytest.mark.parametrize("name", TEST_SETS)
def test_test_sets(folder, name):
    (folder / "two.txt").write_text("One\nTwo\n")
    given = References(ref_file=folder / "two.txt") if name == "fleurs.tsv" else References()
    path = folder / name
    fuzz_file(path, TEST_SETS[name], lambda: testsets.check_audio(testsets.read(path, given, "en", None)))


@pytest.mark.parametrize("name", SEGMENTS)
def test_segment_files(folder, name):
    path = folder / name
    fuzz_file(path, SEGMENTS[name], lambda: annotations.read(References(segments=path), [("a.wav", 1)]))


@pytest.mark.parametrize("name", ["talk.srt", "talk.vtt"])
def test_references(folder, name):
    path = folder / name
    fuzz_file(path, SEGMENTS[name], lambda: annotations.read(References(ref_file=path), [("a.wav", 1)]))


def test_simuleval_logs(folder):
    fuzz_file(folder / simuleval_log.LOG_NAME, LOG, lambda: simuleval_log.read_log(folder))


def test_profiles(tmp_path, monkeypatch):
    """Choosing an adapter contacts nothing."""
    monkeypatch.setenv("ACME_KEY", "sk-test-0123456789")
    path = tmp_path / "a.toml"
    fuzz_file(path, documented("toml", "greeting").encode(), lambda: choose(str(path)).secrets())


def test_urls():
    seed = b"ws://me:secret@127.0.0.1:8765/path?token=a%20b&x"
    fuzz(seed, lambda url: choose(os.fsdecode(url)).blanker().message(os.fsdecode(url)), AdapterError)
    fuzz(seed, lambda url: public_url(os.fsdecode(url)), AdapterError)


def test_budgets():
    fuzz(b"p90(coverage)<=25%", lambda budget: budgets.parse([os.fsdecode(budget)]), LiveMonitorError)


def test_network_conditions():
    fuzz(b"4g,delay=200ms,loss=1%,seed=3", lambda text: network.parse(os.fsdecode(text)), AdapterError)


def test_settings_files(tmp_path):
    def attempt():
        found = settings_file.read(path, MEASURING)
        for group in MEASURING:
            layered(group, found)

    seed = b'system = ["a.toml"]\nsource = "~/a"\nref-file = "b"\nbudget = "c"\nasr = "./d"\n[set]\nrate = 1'
    fuzz_file(path := tmp_path / "a.toml", seed, attempt)


def test_text_sources(tmp_path):
    path = tmp_path / "a.txt"
    fuzz_file(path, "Good day.\n\n你好".encode(), lambda: plan("ws://127.0.0.1", path, {"adapter": "json"}))


@pytest.mark.parametrize("name", RECORDING)
def test_recordings(tmp_path, name):
    """They are scored too. There is no speech in them, so that is quick."""
    recordings.create(folder := tmp_path / "a", HEADER, bytes(4))
    for each, seed in (RECORDING | {"output.pcm": bytes(6)}).items():
        (folder / each).write_bytes(encoded(seed))
    fuzz_file(folder / name, RECORDING[name], lambda: score(folder, asr="tiny").to_json())


def test_numbers():
    def attempt(data):
        for language in ("de", "ru", "zh"):
            normalised_pair(data.decode(errors="replace"), "1.250 oder 6 % im Jahr 1984", language, None)

    fuzz(b"$1,250.5 at 3:30 in 1984 6%", attempt, InputError)
