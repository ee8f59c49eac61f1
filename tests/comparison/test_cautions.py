"""A comparison's findings: as data, and for results that another version saved."""

import json

import pytest

from live_monitor.comparison import anonymised, compare, rank
from live_monitor.findings import failed, warning
from live_monitor.inputs.unmasked import signed
from live_monitor.running.saved import read_result
from testkit.results import clip, result_of


def with_sessions(*sessions):
    return result_of(clip(f"c{at}", signature={"session": signed(each)}) for at, each in enumerate(sessions))


def saved(result, path, change=lambda item: None):
    data = json.loads(result.to_json())
    for item in data["items"]:
        change(item)
    path.write_text(json.dumps(data))
    return read_result(path)


def test_the_json_has_each_finding_as_data_and_in_words():
    results = [result_of([clip("a"), clip("b")]), result_of([clip("a")])]
    lacks = {"run": "two", "is_ranked": False, "count": 1, "examples": ["b"]}
    data = json.loads(compare(results, ["one", "two"]).to_json())
    assert data["findings"] == [{"code": "run_lacks", "severity": "warning", "values": lacks}]
    assert data["warnings"] == ["two lacks 1 item (b). Two runs are compared on the items that both have."]
    data = json.loads(rank(results, ["one", "two"]).to_json())
    assert data["findings"][0]["values"] == lacks | {"is_ranked": True} and "counts as failed" in data["warnings"][0]


@pytest.mark.parametrize(
    ("first", "second", "codes"),
    [
        ([{"words": ["a", "b", "c", "d"]}] * 2, [{"words": ["a", "c", "b", "d"]}] * 2, ["other_settings"]),
        ([{"a": 1, "b": 1}, {"a": 2, "b": 2}], [{"a": 1, "b": 2}, {"a": 2, "b": 1}], ["other_settings"]),
        ([{"voice": "unset"}] * 2, [{"voice": "none"}] * 2, ["other_settings"]),
        ([{"a": 1, "b": 1}, {"a": 2, "b": 2}], [{"a": 2, "b": 2}, {"a": 1, "b": 1}], []),
    ],
)
def test_sessions_are_compared_whole_and_in_no_order_of_items(first, second, codes, tmp_path):
    one, other = with_sessions(*first), with_sessions(*second)
    for runs in ([one, other], [saved(each, tmp_path / "result.json") for each in (one, other)]):
        assert [each.code for each in compare(runs, "ab").findings] == codes


@pytest.mark.parametrize(
    "change",
    [
        lambda item: item.pop("findings"),
        lambda item: item["findings"][-1].update(code="of_a_later_version"),
        lambda item: item["findings"][-1]["values"].update(of_a_later_version="Zorblax"),
    ],
)
def test_the_result_of_another_version_compares_alike_and_is_anonymised(change, tmp_path):
    broken = failed("error", at_s=1, reason="Zorblax is down", has_output=True)
    aside = warning("stops_mid_sound", reason="Zorblax left")
    run = result_of([clip("a", findings=[broken, aside]), clip("b", findings=[aside])])
    theirs = saved(run, tmp_path / "result.json", change)
    assert [(item.warnings, item.verdict) for item in theirs.items] == [(it.warnings, it.verdict) for it in run.items]
    assert compare([theirs, theirs], "ab").warnings == compare([run, run], "ab").warnings
    hidden = anonymised([run, theirs])
    assert "Zorblax" not in "".join(each.to_json() for each in [*hidden, compare(hidden, "ab")])
