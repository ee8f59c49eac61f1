"""Custom metrics, what is checked before playing, and the presets."""

import sys

import pytest

from live_monitor import quality
from live_monitor.errors import InputError, ModelError
from live_monitor.evidence import Word
from live_monitor.inputs.entries import Annotations
from live_monitor.settings import PRESETS, Settings, layered
from testkit.quality import WAIT_S, measured, rendered, spoken_item, text_item
from testkit.results import result_of

PLUGIN = """
import sys
import numpy as np
from live_monitor.quality import NotMeasured, Score

print("loading")

def word_count(sample):
    print("counting")
    return np.float32(len(sample.item.words))
word_count.signature = "v|2"

def spoken_s(sample):
    return Score(sample.output().duration_s, {"heard_s": len(sample.tracks()[1]) / 16000})

def per_word(sample): return 1 / len(sample.item.words)
def nothing(sample): return None
def crashes(sample): return sample.item.words[9]
def declines(sample): raise NotMeasured("it is Tuesday")
def not_a_number(sample): return float("nan")
def text(sample): return "0.5"
def exits(sample): sys.exit(1)
def odd_details(sample): return Score(1, {"set": {1}})
def meddles(sample): sample.item.words.clear(); return 1
def laal_s(sample): return 0
constant = 3
"""
WORDS = [Word(text=text, start_s=1, end_s=2, arrived_s=1) for text in ("good", "day")]


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "broken.py").write_text("import absent_package")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield
    sys.modules.pop("mine", None)


def test_a_function_in_the_working_directory_is_a_metric_and_keeps_off_stdout(capsys):
    (scored,) = measured([text_item(words=WORDS)], metrics=("mine:word_count",))
    assert scored.item.metrics["word_count"] == 2 and scored.item.metrics.laal_s == 1.5
    assert scored.signature == {"metric-word_count": "mine:word_count v/2"}
    assert capsys.readouterr().out == ""


def test_an_installed_entry_point_is_a_metric(tmp_path, monkeypatch):
    package = tmp_path / "mine-1.4.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1.4\n")
    (package / "entry_points.txt").write_text("[live_monitor.metrics]\nbrevity = mine:per_word\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert quality.names(Settings(metrics=("brevity", "speaker", "brevity"))) == ["brevity", "speaker_similarity"]
    (scored,) = measured([text_item(words=WORDS)], metrics=("brevity",))
    assert scored.item.metrics["brevity"] == 0.5
    assert scored.signature == {"metric-brevity": "mine:per_word 1.4"}


def test_a_metric_is_given_speech_without_the_waiting(tmp_path, source, reply):
    spoken, log = measured([spoken_item(tmp_path / "item", source, reply), text_item()], metrics=("mine:spoken_s",))
    assert spoken.item.metrics["spoken_s"] == pytest.approx(reply.words[-1][2] - reply.words[0][1], abs=0.2)
    assert spoken.item.details["spoken_s"]["heard_s"] == pytest.approx(WAIT_S + reply.duration_s + 1, abs=0.01)
    assert log.item.not_measured["spoken_s"] == "there is no audio"


@pytest.mark.parametrize(
    ("name", "reason", "warned"),
    [
        ("nothing", "returned None", False),
        ("declines", "it is Tuesday", False),
        ("not_a_number", "nan", True),
        ("text", "returned a str", True),
        ("exits", "called exit", True),
        ("odd_details", "not JSON serializable", True),
    ],
)
def test_a_metric_without_a_number_is_null_and_leaves_the_others_whole(name, reason, warned):
    (scored,) = measured([text_item(words=WORDS)], metrics=(f"mine:{name}", "mine:meddles", "mine:word_count"))
    assert scored.item.metrics[name] is None and reason in scored.item.not_measured[name]
    assert bool(scored.item.warnings) == warned
    assert scored.item.metrics["word_count"] == len(scored.item.words) == 2


def test_failing_on_one_item_leaves_the_others_whole():
    empty, full = measured([text_item(), text_item(words=WORDS)], metrics=("mine:per_word",))
    assert "ZeroDivisionError" in empty.item.not_measured["per_word"]
    assert full.item.metrics["per_word"] == 0.5 and not full.item.warnings


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["comit"], "unknown metric 'comit'. Use one of comet, speaker"),
        (["mine.py:nothing"], r"without \.py"),
        (["absent:metric"], "No module named 'absent'"),
        (["broken:metric"], "No module named 'absent_package'"),
        (["mine:absent"], "has no attribute"),
        (["mine:constant"], "is no function"),
        (["mine:laal_s"], "in use"),
        (["mine:items"], "in use"),
        (["mine:copy"], "in use"),
        (["mine:_hidden"], "cannot be called"),
        (["mine:text", "broken:text"], "two metrics"),
        (["comet"], "Give --ref or --ref-file"),
        (["pragmatic"], "Give --ref-audio"),
        (["prosody"], "Give --ref-audio"),
    ],
)
def test_what_cannot_be_measured_is_refused_beforehand(metrics, message):
    with pytest.raises(InputError, match=message):
        quality.check(Settings(metrics=metrics), [Annotations()])


def test_the_item_without_a_rendition_is_named(source_file):
    with pytest.raises(InputError, match="item 2 has none"):
        quality.check(Settings(metrics=["prosody"]), [rendered(source_file), Annotations()])


@pytest.mark.parametrize("metric", ["speaker", "pragmatic"])
def test_without_torch_the_extra_is_named(metric, source_file, monkeypatch):
    monkeypatch.setattr("live_monitor.models.pytorch.has_torch", lambda: False)
    with pytest.raises(ModelError, match=r"pip install '\.\[models\]'"):
        quality.check(Settings(metrics=[metric]), [rendered(source_file)])


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_made_of_settings_and_metrics_that_exist(name):
    settings = layered(Settings, PRESETS[name])
    assert len(quality.names(settings)) == len(settings.metrics)


def test_a_metric_with_no_value_stays_in_the_summary_and_a_crash_names_its_line():
    summary = result_of(measured([text_item(words=WORDS)], metrics=("mine:declines", "mine:crashes"))).summary
    assert (summary["declines"], summary.not_measured["declines"]) == (None, "it is Tuesday")
    assert "(mine.py, line " in summary.not_measured["crashes"]
