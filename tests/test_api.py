"""`compare`, `report` and `export` from Python, given paths or results."""

import shutil

import pandas
import pytest

import live_monitor
from live_monitor import InputError
from testkit.results import clip, result_of
from testkit.talks import ENGLISH, late, said_at, write_log
from tests.opinion.runs import run


def lagging(lag_s):
    return result_of(clip(f"talk-{at}", lag_s + at / 100) for at in range(8))


def test_results_are_compared_as_their_saved_files_are(tmp_path):
    results = {"old": lagging(2), "new": lagging(4)}
    for name, result in results.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "result.json").write_text(result.to_json())
    found = live_monitor.compare(results, show=["laal_s"], fail_on_worse=True)
    assert [each.name for each in found.runs] == ["old", "new"] and found.gate.outcome == "worse"
    saved = live_monitor.compare([tmp_path / "old", str(tmp_path / "new/result.json")])
    mixed = live_monitor.compare([tmp_path / "old", results["new"]], names=["old", "new"])
    assert found.metrics["laal_s"] == saved.metrics["laal_s"] == mixed.metrics["laal_s"]
    assert saved.gate is None


def test_a_ranking_can_hide_the_names():
    ranking = live_monitor.compare({"acme": lagging(4), "globex": lagging(2)}, rank=True, anonymise=True)
    assert [each.name for each in ranking.regimes[0].standings] == ["System B", "System A"]
    assert "acme" not in ranking.to_json()


@pytest.mark.parametrize(
    ("runs", "arguments", "message"),
    [
        (0, {}, "one run or more"),
        (1, {}, "two runs or more"),
        (2, {"names": ["a"]}, "2 different names"),
        (2, {"asr": "tiny"}, "--asr cannot apply"),
        (2, {"ars": "tiny"}, "unknown setting 'ars'"),
        (2, {"latency": "laal_s"}, "for a ranking"),
        (2, {"rank": True, "fail_on_worse": True}, "needs a baseline"),
    ],
)
def test_what_cannot_be_compared_is_refused(runs, arguments, message):
    with pytest.raises(InputError, match=message):
        live_monitor.compare([lagging(2)] * runs, **arguments)


def test_a_result_is_reported_and_exported_while_its_recordings_last(tmp_path):
    result, page = run(tmp_path / "run", 2), tmp_path / "page.html"
    assert live_monitor.report({"acme-corp": result}, str(page), anonymise=True) == {"acme-corp": "System A"}
    assert "System A" in page.read_text("utf-8") and "acme-corp" not in page.read_text("utf-8")
    assert [path.name for path in live_monitor.export(result, tmp_path / "wav", to="wav")] == [
        "talk-0.wav",
        "talk-1.wav",
    ]

    shutil.rmtree(tmp_path / "run")
    with pytest.raises(InputError, match="recordings are gone"):
        live_monitor.report(result, page)
    with pytest.raises(InputError, match="recordings are gone"):
        live_monitor.export(result, tmp_path / "again", to="wav")
    assert len(live_monitor.export(result, tmp_path / "srt", to="srt")) == 2


def test_csv_takes_a_path_and_a_result_together(tmp_path):
    write_log(tmp_path, said_at(late(ENGLISH)), ENGLISH)
    runs = {"log": tmp_path / "instances.log", "result": lagging(2)}
    live_monitor.export(runs, tmp_path / "csv", to="csv", word_lag=False)
    assert set(pandas.read_csv(tmp_path / "csv/items.csv")["run"]) == {"log", "result"}
    with pytest.raises(InputError, match="only csv holds several"):
        live_monitor.export(runs, tmp_path / "srt", to="srt")
