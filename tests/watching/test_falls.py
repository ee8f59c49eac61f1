"""The delivery alert, and budgets on the shares of words, on a fake clock."""

from typing import get_args

import pytest

from live_monitor.analysis.snapshot import Course
from live_monitor.evidence import Added
from live_monitor.result import Fault, Verdict
from live_monitor.watching.prometheus import RENAMED_CAUSES, Exporter
from testkit.results import timed
from testkit.trials import accounted
from testkit.watching import Watched, delivering, moment, status

WAYS = [Watched.long_call_delivering, Watched.clips_delivering]


@pytest.mark.parametrize("play", WAYS)
def test_a_fall_fires_once_and_resolves_once(play):
    watched = play(Watched(window_s=60), delivering(0, (600, 0.97), (600, 0.62), (600, 0.97)))
    assert watched.changes == ["delivery firing", "delivery resolved"]
    (fired_s, fired), (resolved_s, _) = watched.told
    assert 1 / 3 < fired_s / watched.now_s < 1 / 2 and resolved_s / watched.now_s > 2 / 3
    assert "words of the source were delivered, against 9" in fired.message


@pytest.mark.parametrize("play", WAYS)
@pytest.mark.parametrize("together", [4, 16])
def test_an_interpreter_who_always_condenses_does_not_alert(play, together):
    assert play(Watched(window_s=60), delivering(1, (2000, 0.75), words=together)).changes == []


def test_under_half_from_the_start_alerts():
    assert Watched().long_call_delivering(delivering(0, (700, 0.35))).changes == ["delivery firing"]


def test_one_short_clip_does_not_alert():
    delivered = [True] * 800 + [True, *[False] * 39] + [True] * 400
    assert "delivery firing" not in Watched().clips_delivering(delivered, words=40).changes


def test_a_clip_is_set_against_its_own_earlier_plays():
    watched = Watched().clips_delivering(delivering(0, *[(240, 0.55), (240, 1), (240, 1)] * 3), words=240)
    assert watched.changes == []


def test_a_call_that_was_not_followed_is_gone_through_when_it_ends():
    delivered = delivering(0, (600, 1), (300, 0.55), (600, 1), (1500, 1))
    assert Watched().clips_delivering(delivered, words=1500).changes == ["delivery firing", "delivery resolved"]


def test_falls_that_are_over_are_not_found_again_when_their_call_ends():
    delivered = delivering(0, *[(500, 1), (200, 0.5)] * 2, (500, 1))
    watched = Watched().long_call_delivering(delivered)
    watched.close(accounted("talk", [2 if each else None for each in delivered]))
    assert watched.changes == ["delivery firing", "delivery resolved"] * 2


@pytest.mark.parametrize(("ended_by", "counted"), [("user", False), ("error", True)])
def test_the_tail_of_a_call_that_was_cut_is_no_fall(ended_by, counted):
    watched = Watched().long_call_delivering([True] * 600)
    watched.close(accounted("talk", [2] * 600 + [None] * 150, ended_by=ended_by), counted=counted)
    assert "delivery firing" not in watched.changes


def test_the_unplayed_rest_of_a_call_that_broke_off_stays_out_of_the_window():
    watched, scored = Watched(window_s=60), accounted("talk", [2] * 600 + [None] * 900, ended_by="error")
    watched.long_call_delivering([True] * 600)
    watched.close(scored)
    assert watched.judge.window.figures["delivered_share"] > 0.8


def test_a_budget_on_delivery_follows_the_window_through_a_long_call():
    watched = Watched("delivered_share>=90%", window_s=60)
    watched.long_call_delivering([True] * 300 + ([True] * 35 + [False] * 5) * 8 + [True] * 300)
    assert watched.changes == ["budget firing", "budget resolved"]
    assert watched.judge.window.figures["delivered_share"] == 1


@pytest.mark.parametrize("spoken", [True, False])
def test_so_does_one_on_added_output(spoken):
    watched, loop = (
        Watched("added_share<10%", window_s=60),
        Added(start_s=0, end_s=0, text="", words=(200, 240), kind="repeat"),
    )
    for count in range(10, 600, 10):
        text = "word " * count
        output = {"final_words": timed(text, 0, 0.4 * count)} if spoken else {"system_text": text}
        course = Course(delivered=[(0.4 * at, True) for at in range(count)], added=[loop] * (count >= 240))
        watched.see(4, moment(0.4 * count, course=course, **output))
    assert watched.changes == ["budget firing", "budget resolved"]


def test_where_delivery_cannot_be_told_a_call_s_running_figure_is_not_believed():
    watched = Watched()
    watched.close(accounted("talk", [2] * 20, metrics={"delivered_share": None}))
    assert watched.long_call_delivering(delivering(0, (700, 0.2))).changes == []
    assert watched.judge.window.figures["delivered_share"] is None


@pytest.mark.parametrize(
    ("state", "cause", "added", "fires"),
    [
        ("failed", "incomplete", 0, True),
        ("doubtful", "incomplete", 0, False),
        ("doubtful", "added_output", 30, True),
        ("doubtful", "added_output", 6, False),
    ],
)
def test_a_call_that_is_plainly_incomplete_or_padded_is_bad_output(state, cause, added, fires):
    watched, surplus = Watched(), [Added(start_s=0, end_s=1, text="", words=(0, added), kind="repeat")]
    watched.close(accounted("a", [2] * 20, added=surplus, verdict=Verdict(state=state, cause=cause, reason="Odd.")))
    assert watched.changes == ["output firing"] * fires


def test_prometheus_has_the_shares_the_alert_and_every_cause():
    watched, exporter = Watched().long_call_delivering([True] * 600 + [True, False] * 200), Exporter([])
    exporter.update(status(figures=watched.judge.window.figures, firing=watched.judge.alerts.firing), [])
    doubtful = Verdict(state="doubtful", cause="added_output", reason="It loops.")
    exporter.call_ended(accounted("a", [2], verdict=doubtful).item, [], whole_file=True)
    for cause in get_args(Fault):
        exporter.error(RENAMED_CAUSES.get(cause, cause))
    value = exporter.registry.get_sample_value
    assert value("live_monitor_delivered_ratio") == pytest.approx(1 - 200 / 750, abs=0.005)
    assert value("live_monitor_alert_firing", {"alert": "delivery"}) == 1
    assert value("live_monitor_errors_total", {"kind": "incomplete"}) == 1
    assert value("live_monitor_doubts_total", {"cause": "added_output"}) == 1
