"""What COMET is given, and what needs no model. peers/test_comet.py runs COMET itself."""

import pytest

from live_monitor import quality
from live_monitor.errors import ModelError
from live_monitor.evidence import Segment, Stretch
from live_monitor.inputs.entries import Annotations
from live_monitor.quality import Sample, comet_environment
from live_monitor.quality.comet import checkpoint_of, groups_of
from live_monitor.settings import Settings
from testkit.quality import measured, text_item

SENTENCES = [
    (0, "Uno.", "One and", "One."),
    (0, "Dos.", "two.", "Two."),
    (2, "Tres.", "", "Three."),
    (3, "Cuatro.", "", "Four."),
    (4, "Cinco.", "Five.", "Five."),
]
TALK = text_item(
    reference="One. Two. Three. Four. Five.",
    segments=[
        Segment(start_s=0, end_s=1, lag_s=None, group=group, source_text=source, text=text, reference=reference)
        for group, source, text, reference in SENTENCES
    ],
    invented=[Stretch(start_s=9, end_s=10, text="Thanks for watching.", words=(4, 7))],
)


@pytest.fixture(autouse=True)
def no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path))


def test_a_talk_is_scored_by_groups_and_what_is_unmatched_never_reaches_the_model():
    assert [group.row for group in groups_of(Sample(TALK.item, "en"))] == [
        {"src": "Uno. Dos.", "mt": "One and two.", "ref": "One. Two."},
        None,
        None,
        {"src": "Cinco.", "mt": "Five.", "ref": "Five."},
        None,
    ]


@pytest.mark.parametrize(("text_only", "said"), [(False, "as heard"), (True, "as written")])
def test_the_systems_own_text_counts_only_if_it_sent_no_audio(text_only, said):
    item = text_item(source_text="a\nb", reference="c", transcript="as heard", system_text="as written").item
    (group,) = groups_of(Sample(item, "en", text_only=text_only))
    assert group.row == {"src": "a b", "mt": said, "ref": "c"}


def test_saying_nothing_gets_the_worst_score():
    silent, unknown = measured([text_item(source_text="Hola", reference="Hi"), text_item()], metrics=["comet"])
    assert silent.item.metrics["asr_comet"] == 0
    assert silent.item.details["asr_comet"]["groups"][0]["kind"] == "untranslated"
    assert silent.signature == {"comet": "Unbabel/wmt22-comet-da 2.2.7"}
    assert unknown.item.not_measured == {"asr_comet": "there is no reference"}


def test_a_missing_environment_is_named_with_its_command():
    with pytest.raises(ModelError, match="Run: live-monitor setup comet"):
        quality.check(Settings(metrics=["comet"]), [Annotations(reference="Hi")])
    (result,) = measured([TALK], metrics=["comet"])
    assert result.item.metrics["asr_comet"] is None and "live-monitor setup comet" in result.item.warnings[0]


def test_setup_refuses_a_python_that_is_not_there():
    with pytest.raises(ModelError, match=r"needs Python 3\.9 to 3\.12"):
        comet_environment.create("no-such-python")


@pytest.mark.parametrize("name", ["two words", "gone/model.ckpt", "."])
def test_what_is_no_model_is_refused_without_the_network(name):
    with pytest.raises(ModelError, match="Give a"):
        checkpoint_of(name)
