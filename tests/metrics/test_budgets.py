"""Budgets: how they are written, how they are judged, and those that could never be met."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor import InputError
from live_monitor.inputs.item import Input
from live_monitor.metrics.budgets import parse
from live_monitor.running.planning import plan
from live_monitor.scoring.results import result_of
from live_monitor.settings import Settings
from live_monitor.views import junit
from testkit.recordings import write_recording
from testkit.results import clip
from testkit.speech import Script, silence

SAID = "the bridge fell down"


def judged(*texts, lags_s=range(1, 11), failed=0):
    scored = [clip(f"a{lag_s}", lag_s, SAID, SAID, duration_s=60) for lag_s in lags_s]
    scored += [clip(f"b{at}", 0.1, SAID, SAID, ended_by="error") for at in range(failed)]
    return result_of(scored, [Input("a", "a", "a", 1)] * len(scored), Settings(), parse(texts), Path("nowhere"))


@pytest.mark.parametrize(
    ("text", "value", "met"),
    [
        ("laal_s<5.5", 5.5, False),
        ("laal_s <= 5.5", 5.5, True),
        ("asr_bleu>=100", 100, True),
        ("p90(laal_s)<9", 9.1, False),
        ("median(laal_s)<6", 5.5, True),
        ("max( laal_s )<=10", 10, True),
        ("failure_rate<=0", 0, True),
    ],
)
def test_values_and_verdicts(text, value, met):
    result = judged(text)
    assert (result.budgets[0].value, result.budgets[0].met, result.exit_status) == (value, met, 0 if met else 1)


def test_a_failed_item_is_no_fast_one_and_counts_against_quality():
    assert [each.value for each in judged("min(laal_s)>0", "min(asr_bleu)>0", failed=1).budgets] == [1, 0]


def test_failures_pass_only_within_a_limit_on_their_rate(tmp_path):
    assert judged("laal_s<9", failed=1).exit_status == judged("failure_rate<5%", failed=1).exit_status == 3
    assert judged("failure_rate<10%", "laal_s<2", failed=1).exit_status == 1
    junit.write(tmp_path / "a.xml", {"": (result := judged("failure_rate<10%", failed=1))})
    suite = ElementTree.parse(tmp_path / "a.xml").find("testsuite[@name='items']")
    assert (result.exit_status, suite.get("failures"), suite.get("skipped")) == (0, "0", "1")


def test_a_set_has_its_median_p90_and_interval():
    spread = judged(failed=2).summary.over_items["laal_s"]
    assert (spread.items, spread.median, spread.p90, spread.max) == (10, 5.5, 9.1, 10)
    assert (spread.low, spread.high) == pytest.approx((3.33, 7.67), abs=0.25)  # by Student's t


@pytest.mark.parametrize("text", ["laal_s=3", "p(laal_s)<3", "laal_s<3%", "failure_rate<1", "p90(failure_rate)<1"])
def test_what_is_no_budget_is_refused(text):
    with pytest.raises(InputError, match="--budget"):
        parse([text])


@settings(derandomize=True, max_examples=60)
@given(
    st.sampled_from(["laal_s", "p5(asr_bleu)", "p99.9(word_lag_s)", "min(coverage)"]),
    st.sampled_from(["<", "<=", ">", ">="]),
    st.integers(-9999, 9999),
)
def test_a_budget_reads_back_as_it_is_printed(figure, comparison, hundredths):
    [budget] = parse([f" {figure} {comparison} {hundredths / 100} "])
    assert parse([str(budget)]) == [budget] and budget.limit == hundredths / 100


@pytest.mark.parametrize(
    ("budget", "arguments", "words"),
    [
        ("lag_p90_s<4", {}, "word_lag_p90_s"),
        ("p90(word_lag_s)<4", {"word_lag": False}, "--no-word-lag"),
        ("word_lag_drift_s_per_min<1", {}, "45 s"),
        ("asr_bleu>20", {}, "--ref"),
        ("end_offset_s<4", {"expect": "text"}, "speech"),
        ("text_laal_s<4", {}, "pcm adapter"),
        ("packet_loss<1%", {}, "stall_count"),
    ],
)
def test_one_that_cannot_be_measured_is_refused_before_any_call(source_file, budget, arguments, words):
    with pytest.raises(InputError, match=f"could never be met.*{words}"):
        plan("ws://127.0.0.1:1", source_file, arguments | {"budgets": [budget]})


def test_calls_that_resume_replaced_still_count_as_failures(tmp_path):
    for name, ended_by in (("a.1", "error"), ("a.2", "deadline"), ("a.3", "interrupted")):
        write_recording(tmp_path / "failed.attempts" / name, silence(0.1), Script(), ended_by=ended_by, ended_s=0.1)
    result = result_of([clip("a")], [Input("a", "a", "a", 1)], Settings(), parse(["failure_rate<10%"]), tmp_path)
    assert (result.summary.played_again, result.budgets[0].value, result.exit_status) == (2, 0.666667, 1)
