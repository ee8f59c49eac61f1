"""Turns and the waits after them, from words and links that are made by hand. No model runs."""

import pytest
from rich.console import Console

from live_monitor.analysis.account import stretch_of
from live_monitor.analysis.turns import answered, turns_in
from live_monitor.catalogue import listed
from live_monitor.comparison import intervals
from live_monitor.evidence import Turn, WordLink
from live_monitor.findings import failed
from live_monitor.metrics import budgets, headlines
from live_monitor.scoring.results import over_items
from live_monitor.views import outputs
from live_monitor.views.terminal.summary import print_summary
from testkit.results import clip, result_of
from testkit.trials import accounted
from tests.analysis.test_account import said


def waits(source, output, missed=(), added=()):
    """Words are 0.4 s long. Two that are spelt alike and in capitals are linked."""
    source, output = ([word for at_s, text in side.items() for word in said(text, at_s)] for side in (source, output))
    places = {word.text.strip(" ."): at for at, word in enumerate(source) if word.text.isupper()}
    links = [
        WordLink(source=places[word.text.strip(" .")], word=at, lag_s=0)
        for at, word in enumerate(output)
        if word.text.strip(" .") in places
    ]
    lost, surplus = [stretch_of(source, each) for each in missed], [stretch_of(output, each) for each in added]
    found = answered(turns_in(source), source, output, links, lost, surplus)
    return [(round(each.turn_gap_s, 2), round(each.turn_end_s, 2)) if each.answer else None for each in found]


TWO = {0: "Le AA est BB ici.", 10: "Un CC va DD bien."}
THREE = {0: "Le AA est BB ici.", 6: "Oui.", 10: "Un CC va DD bien."}


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        pytest.param(TWO, {3: "The AA is BB here.", 12.5: "One CC goes DD."}, [(1, 3), (0.5, 2.1)], id="in turn"),
        pytest.param(TWO, {1: "The AA is BB here.", 11: "One CC goes DD."}, [(-1, 1), (-1, 0.6)], id="overlapping"),
        pytest.param(TWO, {9: "The AA is BB here.", 11: "One CC goes DD."}, [(7, 9), (-1, 0.6)], id="queued"),
        pytest.param(TWO, {3: "The", 4.2: "AA BB", 6: "here.", 13: "CC DD."}, [(1, 4.4), (1, 1.8)], id="halting"),
        pytest.param(TWO, {3: "AA BB.", 13: "CC DD AA."}, [(1, 1.8), (1, 2.2)], id="a link to the wrong turn"),
        pytest.param(TWO, {2.1: "Um", 3: "AA BB.", 12: "One moment.", 15: "CC DD."}, [(1, 1.8), (3, 3.8)], id="filler"),
        pytest.param(THREE, {3: "AA BB.", 7: "Yes.", 13: "CC DD."}, [(1, 1.8), (0.6, 1), (1, 1.8)], id="short"),
        pytest.param(THREE, {5: "AA BB.", 11: "Yes.", 15: "CC DD."}, [(3, 3.8), (4.6, 5), (3, 3.8)], id="short, late"),
        pytest.param(THREE, {3: "AA BB.", 13: "CC DD."}, [(1, 1.8), None, (1, 1.8)], id="short, passed over"),
        pytest.param(THREE, {3: "AA BB.", 13: "And one CC DD."}, [(1, 1.8), None, (1, 2.6)], id="short, no thief"),
        pytest.param({0: "Oui. Le AA BB."}, {2: "Yes.", 4: "The AA BB."}, [(0.4, 3.6)], id="an unlinked opening"),
        pytest.param({0: "AA BB.", 2: "CC DD.", 6: "Euh."}, {4: "AA BB. CC DD."}, [(1.2, 2.8)], id="a short pause"),
        pytest.param(TWO, {}, [None, None], id="silence"),
    ],
)
def test_each_turn_is_timed_by_its_own_translation(source, output, expected):
    assert waits(source, output) == expected


def test_what_translates_nothing_is_no_answer():
    output = {2: "Please hold the line", 5: "AA BB.", 12: "Please hold the line"}
    assert waits(TWO, output, missed=[range(5, 10)], added=[range(4), range(6, 10)]) == [(3, 3.8), None]


def test_a_word_of_a_turn_that_was_missed_is_no_quick_answer():
    assert waits(TWO, {3: "AA BB.", 11: "One CC is."}, missed=[range(7, 10)]) == [(1, 1.8), None]


def test_another_speaker_ends_a_turn_however_short_the_pause():
    assert turns_in(said("Yes. Really?", 0), others_s=[0.2]) == [range(1), range(1, 2)]


def call(name, gaps_s, length_s=3, **others):
    def turn(at, gap_s):
        times = {} if gap_s is None else {"answer": (0, 1), "turn_gap_s": gap_s, "turn_end_s": gap_s + 2}
        return Turn(start_s=100 * at, end_s=100 * at + length_s, text="", words=(at, at + 1), **times)

    return clip(name, turns=[turn(*each) for each in enumerate(gaps_s)], **others)


def test_a_summary_pools_turns_and_not_items():
    summary = result_of([call("a", [1, 1, 1, 1]), call("b", [5])]).summary
    assert (summary.turn_gap_s, summary.turn_gap_p90_s, summary.turn_end_s) == pytest.approx((1, 3.4, 3))


@pytest.mark.parametrize("dropped", range(5))
def test_leaving_a_turn_out_never_lowers_a_figure(dropped):
    summary = result_of([call("a", [None if at == dropped else at for at in range(5)])]).summary
    assert 2 <= summary.turn_gap_s <= 3
    assert summary.turn_gap_p90_s is None
    assert summary.not_measured["turn_gap_p90_s"] == "1 of 5 turns got no translation"


def test_the_turns_of_a_failed_item_count_as_untranslated():
    result = result_of([call("a", [1, 2, 3]), call("b", [0, 0], findings=[failed("no_audio")])])
    assert result.summary.turn_gap_s == 3
    [budget] = budgets.parse(["max(turn_gap_s)<9"])
    assert budgets.value_of(budget, result.items, result.summary) is None
    assert "turn_gap_s" not in over_items(result)


def test_an_interval_that_reaches_untranslated_turns_is_not_given():
    whole, holed = ([call(str(at), [at, gap_s]) for at, gap_s in enumerate(each)] for each in ([1] * 6, [None] * 6))
    assert intervals(result_of(whole), ["turn_gap_s"])["turn_gap_s"].high is not None
    interval = intervals(result_of(whole[:1] + holed[1:]), ["turn_gap_s"])["turn_gap_s"]
    assert interval.high is None and "no translation" in interval.reason


@pytest.mark.parametrize(("gaps_s", "length_s", "shown"), [([1, 1], 3, True), ([1], 3, False), ([1, 1], 90, False)])
def test_turns_lead_only_in_a_conversation(gaps_s, length_s, shown):
    assert ("turn_gap_s" in headlines.headline_metrics([result_of([call("a", gaps_s, length_s)])])) == shown


def printed(item):
    print_summary(result_of([item]), console := Console(record=True, width=100), verbose=True)
    return console.export_text()


@pytest.mark.parametrize(("length_s", "shown"), [(5, True), (90, False)])
def test_even_every_figure_of_a_talk_has_no_turn_gap(length_s, shown):
    assert ("Turn gap" in printed(call("a", [2 - length_s], length_s))) == shown


@pytest.mark.parametrize("gap_s", [-0.5, 0.5])
def test_a_negative_gap_is_explained(gap_s):
    for text in printed(call("a", [gap_s] * 2)), listed({"turn_gap_s": gap_s}, ["turn_gap_s"]):
        assert ("starts before the speaker stops" in text) == (gap_s < 0)


def test_a_table_of_outputs_says_why_it_has_no_turn_gap():
    result = result_of([accounted("a", [2] * 12).with_item(turns=call("a", [1, None, None]).item.turns)])
    assert "Turn gap is not known for de: 2 of 3 turns got no translation." in outputs.table({"de": result}).notes
