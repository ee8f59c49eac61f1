"""A result in pandas, in one CSV with others, and in a notebook."""

import csv
import io
import sys

import pytest

import live_monitor
from live_monitor.views.export import csv_files
from testkit.results import clip, linked, result_of


def test_frames_of_items_words_and_links():
    pytest.importorskip("pandas")
    result = result_of([linked("a", [1, None, 2]), linked("a-2", [3, 3, 3], source_id="a")], "runs/acme")
    items, words, links = map(result.to_frame, ["items", "words", "links"])
    assert items[["run", "repeat", "word_lag_s"]].to_numpy().tolist() == [["acme", 1, 1.5], ["acme", 2, 3]]
    assert items.asr_bleu.dtype == float and items.asr_bleu.isna().all()
    assert len(words) == 5 and links.groupby("repeat").lag_s.median().tolist() == [1.5, 3]
    assert type(result).model_validate_json(result.to_json()).to_frame("links").lag_s.equals(links.lag_s)


def test_without_pandas_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(live_monitor.InputError, match="pip install pandas"):
        result_of([clip("a")]).to_frame()


def test_one_csv_holds_runs_with_different_metrics():
    runs = {"=first": result_of([clip("a", 1)]), "second": result_of([clip("a", 2, metrics={"mine": 7.0})])}
    rows = csv.DictReader(io.StringIO(csv_files(runs)["items.csv"]()))
    assert [(row["run"], row["laal_s"], row["mine"]) for row in rows] == [
        ("'=first", "1.0", ""),
        ("second", "2.0", "7.0"),
    ]


def test_what_a_notebook_shows():
    result = result_of([clip("a", 1), clip("b", 2)])
    assert repr(result) == "<Result: 2 of 2 items scored, laal_s=1.50>"
    assert repr(result.items) == "[<Item 'a': ok, laal_s=1.00>, <Item 'b': ok, laal_s=2.00>]"
    assert {"measure", "score", "watch"} <= set(dir(live_monitor)) and "os" not in dir(live_monitor)
