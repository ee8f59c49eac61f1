"""The share of numbers kept, from recordings to a run's summary. With real models."""

import pytest

import live_monitor
from testkit.channels import espeak
from testkit.recordings import write_recording
from testkit.speech import Script, streamed

pytestmark = pytest.mark.slow

SAID = "The old ship carried 400 people and twelve horses across the sea."


def record(folder, said, script):
    write_recording(folder, espeak(said), script, source_text=said)


def test_a_run_pools_its_numbers_and_a_failed_item_keeps_none(tmp_path):
    for name, said, answer in (
        ("a", SAID, "Das alte Schiff brachte zweihundert Menschen und 12 Pferde über das Meer."),
        ("b", "The old ship carried 30 horses.", "Das alte Schiff transportierte dreißig Pferde."),
        ("c", "The old ship carried horses.", "Das alte Schiff transportierte Pferde."),
        ("d", SAID, SAID),
    ):
        record(tmp_path / name, said, Script(((6, answer),)))
    result = live_monitor.score(tmp_path, asr="tiny", lang="de", source_lang="en")
    assert [(each.text, each.kept) for each in result.items[0].numbers] == [("400", False), ("twelve", True)]
    assert [item.metrics.numbers_kept_share for item in result.items] == [0.5, 1, None, 0]
    assert result.items[2].not_measured["numbers_kept_share"] == "the source has no number"
    assert result.summary.numbers_kept_share == pytest.approx(2 / 5)


def test_a_number_that_is_spoken_is_kept(tmp_path):
    record(tmp_path / "a", SAID, streamed(espeak(SAID.replace("400", "900")), 3))
    [item] = live_monitor.score(tmp_path, asr="tiny", source_lang="en").items
    assert [each.kept for each in item.numbers] == [False, True]
