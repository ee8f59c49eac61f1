"""What the first screen says of chance, of what was missed, and of why."""

import re

import pytest

from live_monitor.comparison import compare
from live_monitor.views.report import charts, questions
from live_monitor.views.report.breakdown import breakdowns
from testkit.results import clip, linked, result_of, talk
from tests.views.report.pages import DOUBTFUL, FAILED, page_of
from tests.views.test_delivery import accounted


def clips(*lags_s, **others):
    return result_of(linked(f"clip-{at}", [lag_s] * 4, **others) for at, lag_s in enumerate(lags_s))


def one_talk(lag_s, words):
    return result_of([linked("talk", [lag_s + at % 50 / 100 * lag_s for at in range(words)])])


@pytest.mark.parametrize(
    ("runs", "answer", "reason"),
    [
        ([clips(*[2.5] * 6), clips(*[1] * 6)], "Yes", r"on 6 items.* would still be about 1\.50 s\.$"),
        ([clips(*[1] * 6), clips(2, 2.2, 2.4, 2.6, 2.8, 3)], "Yes", r"between [01]\.\d\d s and [12]\.\d\d s\.$"),
        ([clips(*[2] * 6), clips(1, 3, 1.5, 2.5, 1.8, 2.4)], "No", "could go either way"),
        ([one_talk(1, 400), one_talk(2, 400)], "Yes", "too few talks to speak for others"),
        ([one_talk(1, 150), one_talk(2, 150)], "Cannot tell", "too little speech"),
        ([clips(1, 1), clips(2, 2)], "Cannot tell", "That takes 5 items"),
        ([clips(*[lag_s] * 6) for lag_s in (1, 2, 3)], "", "allowing for the number of runs"),
    ],
)
def test_chance_is_answered_as_the_verdict_is(runs, answer, reason):
    comparison = compare(runs, "ABC"[: len(runs)])
    found = questions.chance(comparison)
    assert found.answer == answer and re.search(reason, found.reason)
    assert (" is faster than " in comparison.verdict) == (answer == "Yes")


@pytest.mark.parametrize("verdict", [FAILED, DOUBTFUL])
def test_a_broken_run_has_no_lead_to_judge(verdict):
    assert questions.chance(compare([clips(*[2] * 6), clips(*[1] * 6, verdict=verdict)], "AB")) is None


def test_a_lead_from_saying_less_is_not_called_more_than_chance():
    whole = result_of(accounted(f"c{at}", [3 + at / 10] * 15) for at in range(8))
    less = result_of(accounted(f"c{at}", [2 + at / 9] * 10 + [None] * 5, missed=[(10, 15)]) for at in range(8))
    found = questions.chance(compare([whole, less], "AB"))
    assert found.answer == "Cannot tell" and "B delivers 33% less than A" in found.reason


@pytest.mark.parametrize("runs", [(clips(*[2.53] * 6), clips(*[1] * 6)), (one_talk(1, 150), one_talk(2, 150))])
def test_no_range_has_equal_ends_and_none_is_of_blocks(runs):
    text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page_of(*runs), flags=re.S)
    assert not re.search(r"(?<![\d.])(\S+(?:\ss)?) to \1(?![\d.])", text) and "block" not in text


def test_the_longest_missed_passages_come_first_even_from_a_failed_item():
    items = [accounted("a", [2] * 20, [(0, 2), (10, 13)]), accounted("b", [2] * 20, [(3, 4), (5, 9)], verdict=FAILED)]
    [found] = questions.missed([result_of(items)])
    assert [(each.item, each.start_s) for each in found.longest] == [("b", 2), ("a", 4), ("a", 0)]
    assert (found.share, found.is_notable) == ("25%", True) and found.note.endswith("longest of 4 passages:")


def test_what_is_not_known_is_not_shown_as_nothing():
    unknown, failed = result_of([clip("a")]), result_of([clip("a", said="", verdict=FAILED)])
    assert questions.missed([unknown])[0].share is None
    assert [each.sentence[:9] for each in breakdowns([unknown, failed])] == ["Not known", "It failed"]


def test_no_word_is_later_than_a_talk_s_chart_says():
    [by_word] = charts.talks([result_of([linked("a", [2] * 100 + [7.31] + [2] * 100)])])
    [by_sentence] = charts.talks([result_of([talk("a", [1, 4, 2])])])
    assert (by_word.readings, by_sentence.readings) == (["slowest word: 7.31 s"], ["slowest sentence: 4.00 s"])


@pytest.mark.parametrize(("lags_s", "lines"), [([2] * 200, 1), ([2] * 80 + [None] * 40 + [2] * 80, 2)])
def test_a_talk_s_line_breaks_where_nothing_arrived(lags_s, lines):
    [chart] = charts.talks([result_of([linked("a", lags_s)])])
    assert chart.svg.partition("</svg>")[0].count("stroke:var(--run-0)") == lines
