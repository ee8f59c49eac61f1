"""Runs whose items failed or lack a figure still get a page, and a figure or a reason."""

import pytest

from live_monitor.comparison import compare, rank
from live_monitor.errors import InputError
from live_monitor.result import Verdict
from live_monitor.views.comparisons import latex, ranking_latex
from live_monitor.views.figure import write_figure
from live_monitor.views.report.charts import talks
from testkit.results import clip, linked, result_of, talk
from tests.views.report.pages import FAILED, page_of

STOPPED = Verdict(state="failed", cause="interrupted", reason="The recording has no end.")
LACKING = {
    "cut off": lambda name: linked(name, [2.5] * 120, verdict=FAILED, ended_by="error"),
    "still recording": lambda name: linked(name, [2.5] * 120, verdict=STOPPED, ended_by="interrupted"),
    "too few links": lambda name: linked(name, [2.5] + [None] * 120, metrics={"word_lag_s": None}),
    "failed talk": lambda name: talk(name, [2, None], verdict=FAILED),
    "silent": lambda name: clip(name, said="", reference="one two three four", verdict=FAILED),
}


@pytest.mark.parametrize("kind", LACKING)
@pytest.mark.parametrize("items", [1, 13])
def test_a_run_with_few_figures_has_a_page_alone_and_beside_others(kind, items):
    run = result_of(LACKING[kind](str(at)) for at in range(items))
    sound = result_of(clip(str(at), reference="one two three four") for at in range(items))
    assert "<h1>" in page_of(run) and "<h1>" in page_of(run, run, sound)


def test_a_call_that_was_cut_off_shows_its_delay_until_then():
    [chart] = talks([result_of([LACKING["cut off"]("a")])])
    assert chart.readings == ["slowest word: 2.50 s, failed: call broke off"]
    assert not talks([result_of([LACKING["too few links"]("a")])])


@pytest.mark.parametrize("kind", LACKING)
def test_such_runs_have_a_table_and_a_figure_or_a_reason(kind, tmp_path):
    runs = [result_of([LACKING[kind]("a")])] * 2
    compared = compare(runs, "ab")
    assert "bottomrule" in latex(compared)
    with pytest.raises(InputError, match="nothing to draw"):
        write_figure(compared, tmp_path / "f.svg")
    runs += [result_of([clip("a", reference="one two three four")])] * 2
    ranked = rank(runs, "abcd")
    assert "bottomrule" in ranking_latex(ranked)
    for found in (ranked, compare(runs, "abcd")):
        write_figure(found, tmp_path / "f.svg")
