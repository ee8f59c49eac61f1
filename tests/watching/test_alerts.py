"""When each alert fires and resolves, on a fake clock. bench/alerts.py tries the drift alert on many more seeds."""

import pytest

from live_monitor.analysis.sentences.lags import drift_of
from live_monitor.analysis.snapshot import Course, Talk, WordLag
from live_monitor.evidence import Spread
from live_monitor.metrics import budgets
from live_monitor.result import Verdict
from live_monitor.watching.loop import backoff_s
from live_monitor.watching.watch_events import alert_message, budget_sentence
from testkit.results import clip, linked, talk
from testkit.watching import Watched, jitter, moment, ramp, steady

KINDS = ["bound", "deviation"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_ramp_of_three_tenths_a_minute_alerts_within_three_minutes(seed, kind):
    assert Watched().long_call(180, ramp(), jitter(seed, kind), seed).changes == ["drift firing"]


def test_steady_lag_with_jitter_does_not_alert_in_thirty_minutes():
    assert Watched().long_call(1800, steady, jitter(0, "bound")).changes == []
    assert Watched().clips(1800, steady, jitter(0, "bound")).changes == []


def test_unbounded_jitter_seldom_alerts():
    """Now and then it does climb for a minute. The bar is lowest in the first minutes."""
    assert sum(bool(Watched().long_call(300, steady, jitter(seed, "deviation")).told) for seed in range(15)) <= 1


def test_lag_that_creeps_up_by_a_second_and_stays_there_fires_once_and_resolves_once():
    watched = Watched().long_call(900, ramp(200, 420), jitter(0, "bound"))
    assert watched.changes == ["drift firing", "drift resolved"]
    (fired_s, fired), (resolved_s, resolved) = watched.told
    assert 200 < fired_s < 380 and resolved_s > 420 and fired.id == resolved.id
    assert "within a call" in fired.message


def test_a_ramp_is_found_across_calls_of_clips_with_different_lags():
    watched = Watched().clips(180, ramp(), jitter(0, "bound"))
    assert watched.changes == ["drift firing"] and "from call to call" in watched.told[0][1].message


def test_a_ramp_is_found_when_calls_are_far_apart():
    watched = Watched().clips(6 * 3600, ramp(s_per_min=0.01), jitter(0, "bound"), every_s=600)
    assert watched.changes == ["drift firing"]


@pytest.mark.parametrize(
    "extra", [ramp(s_per_min=-0.3), lambda at_s: 8 * (200 < at_s < 206)], ids=["falling", "late sentences"]
)
def test_neither_falling_lag_nor_an_outlier_is_drift(extra):
    assert Watched().long_call(300, extra, jitter(1, "bound")).changes == []


def test_a_budget_is_judged_over_the_window_and_stays_broken_in_the_result():
    watched = Watched("laal_s<3", window_s=100)
    for lag_s in [2] * 10 + [6] * 4 + [2] * 10:
        watched.close(clip("a", lag_s), 20)
    assert [(at_s, alert.state) for at_s, alert in watched.told if alert.alert == "budget"] == [
        (240, "firing"),  # two of the window's six calls are slow
        (400, "resolved"),  # one has been, since the call before
    ]
    assert watched.judge.budgets()[0].met and "3.33 s" in alert_message(watched.judge.broken["laal_s<3"])


def test_percentiles_and_the_failure_rate_are_judged_over_the_window_s_calls():
    watched = Watched("p90(laal_s)<4", "laal_s<4", "failure_rate<=25%", window_s=100, drift_s=9)
    for lag_s in (2, 2, 2, 6):
        watched.close(clip("a", lag_s), 10)
    for _ in range(2):
        watched.close(clip("a", said=""), 10)
    assert [(at_s, alert.message.partition(" over the last")[0]) for at_s, alert in watched.told] == [
        (40, "LAAL (p90 of the calls) came to 4.8 s"),
        (60, "The share of calls that failed came to 33.3%"),
    ]
    for _ in range(12):
        watched.close(clip("a", 2), 10)
    assert watched.changes[2:] == ["budget resolved"] * 2


@pytest.mark.parametrize(("after_s", "span"), [(19.6, "20 s"), (150, "2.5 min"), (900, "5 min")])
def test_an_alert_claims_no_more_of_the_window_than_has_passed(after_s, span):
    watched = Watched("laal_s<3")
    watched.close(clip("a", 4), after_s)
    assert f"over the last {span}," in watched.told[0][1].message


def test_a_percentile_over_calls_is_not_due_until_one_has_ended():
    watched = Watched("max(word_lag_s)<3")
    watched.see(40, moment(40, course=Course([WordLag(0.4 * at, 2) for at in range(90)])))
    assert watched.judge.window.figures["word_lag_s"] == 2 and not watched.told


def test_a_figure_that_hovers_at_its_limit_fires_once():
    watched = Watched("laal_s<3", "laal_s>1")
    for lag_s in [3.1, 2.8, 3.2, 2.8, 3.2, 2.8]:
        watched.close(clip("a", lag_s), 10)
    assert [(alert.budget, alert.state) for _, alert in watched.told] == [("laal_s<3", "firing")]


def test_a_budget_with_no_value_is_broken_once_that_value_is_due():
    watched = Watched("asr_bleu>20")
    watched.see(5, moment(5))
    assert watched.changes == []
    watched.close(clip("no reference"), 5)
    assert watched.changes == ["budget firing"] and "no value" in watched.told[0][1].message


def test_a_budget_that_never_came_due_is_broken_at_the_end():
    watched = Watched("laal_s<3")
    watched.judge.finish()
    assert list(watched.judge.broken) == ["laal_s<3"]


def test_a_sentence_budget_fires_in_the_middle_of_a_call():
    watched = Watched("lag_p50_s<3", window_s=60, drift_s=9).long_call(400, lambda at_s: 2 * (100 < at_s < 200))
    assert watched.changes == ["budget firing", "budget resolved"]
    assert 130 < watched.told[0][0] < 150


def test_untranslated_sentences_break_a_budget_on_lag():
    watched = Watched("lag_p50_s<3", "coverage>0.9")
    watched.see(60, moment(60, talk=Talk(talk("a", [1] + [None] * 7).item.segments)))
    assert watched.changes == ["budget firing"] * 2


def test_silence_fires_once_and_lasts_across_calls_until_the_system_is_heard():
    watched = Watched()
    for second in range(31):
        watched.see(1, moment(second, silent_s=second, last_heard_s=None))
    watched.close(clip("a", said="", source_speech=[(0, 30)]))
    watched.see(1, moment(1, silent_s=1, last_heard_s=None))
    watched.see(1, moment(2))
    assert [(at_s, alert.alert, alert.state) for at_s, alert in watched.told] == [
        (16, "silence", "firing"),
        (33, "silence", "resolved"),
    ]


def test_a_short_clip_with_no_answer_is_silence_unless_it_had_no_speech():
    watched = Watched()
    watched.close(clip("a", said=""))
    assert watched.changes == []
    watched.close(clip("b", said="", source_speech=[(0, 2)]))
    assert watched.changes == ["silence firing"]


def test_a_system_that_accepts_and_hangs_up_is_one_outage():
    watched = Watched()
    for _ in range(5):
        watched.see(3, moment(3))
        watched.close(clip("a", ended_by="error", end_reason="it hung up"))
    assert [alert.message for _, alert in watched.told] == ["A call failed: it hung up."]
    watched.see(11, moment(11))
    assert watched.changes == ["connection firing", "connection resolved"]


def test_a_call_cut_after_ten_minutes_keeps_its_sentences_and_blames_none_that_were_in_flight():
    watched, scored = Watched("coverage>0.99"), talk("a", [2] * 118 + [None] * 30, ended_by="error")
    watched.see(600, moment(600))
    assert len(watched.close(scored)) == 117
    assert watched.changes == ["connection firing"] and watched.judge.window.figures["lag_p50_s"] == 2


def test_a_stall_of_the_probe_fires_at_once_and_resolves_after_a_trusted_stretch():
    watched, punctual = Watched(), moment(0).instrument
    stalled = punctual.model_copy(update={"loop_lag_ms": Spread(p50=1, p99=2, max=400), "trusted": False})
    for second in range(1, 100):
        watched.see(1, moment(second, instrument=stalled if second in (2, 3, 20) else punctual))
    assert [(at_s, alert.state) for at_s, alert in watched.told] == [(2, "firing"), (51, "resolved")]
    assert "400 ms" in watched.told[0][1].message


def test_recognition_that_falls_behind_is_the_fault_of_the_instrument():
    watched = Watched()
    for second in range(100):
        watched.see(1, moment(second, behind_s=second))
    assert watched.changes == ["instrument firing"] and "61 s behind" in watched.told[0][1].message


def test_the_back_off_doubles_up_to_a_minute_or_the_interval():
    assert [backoff_s(failures, 0) for failures in (1, 2, 3, 7, 10**6)] == [1, 2, 4, 60, 60]
    assert backoff_s(20, 600) == 600


def test_a_lag_that_climbs_afresh_in_every_call_keeps_its_drift():
    watched = Watched()
    for _ in range(4):
        watched.see(0, moment(0))
        watched.close(scored := talk("talk", [2 + at / 4 for at in range(10)]), 60)
    assert watched.judge.window.figures["drift_s_per_min"] == pytest.approx(drift_of(scored.item.segments))


def test_a_silent_call_of_a_microphone_leaves_the_window_as_it_was():
    watched = Watched(window_s=60)
    watched.see(0, moment(0))
    watched.close(talk("mic", [6] * 70 + [2] * 30), 1800, endless=True)
    watched.see(0, moment(0))
    watched.close(clip("mic", 2), 1800, counted=False, endless=True)
    assert watched.judge.window.figures["lag_p50_s"] == 2


def test_a_full_disk_is_not_blamed_on_the_system():
    watched = Watched()
    watched.see(20, moment(20, ended_by="error", end_reason="No space left on device", cause="monitor"))
    watched.judge.tick(1000)
    watched.judge.tick(2000)
    assert watched.changes == ["instrument firing"]


@pytest.mark.parametrize("seed", range(3))
def test_word_lag_shows_a_ramp_in_three_minutes_with_no_sentences(seed):
    by_call = Watched().clips_by_word(180, ramp(), jitter(seed, "deviation"), words_alike=1)
    in_a_call = Watched().long_call_by_word(180, ramp(), jitter(seed, "deviation"))
    assert by_call.changes == in_a_call.changes == ["drift firing"]


def test_steady_word_lag_does_not_alert():
    assert Watched().clips_by_word(1800, steady, jitter(0, "deviation"), words_alike=1).changes == []
    assert Watched().long_call_by_word(600, steady, jitter(0, "deviation")).changes == []


def test_a_call_with_no_links_is_not_compared_with_word_lags():
    watched = Watched()
    for number in range(16):
        watched.see(0, moment(0))
        watched.close(linked("a", [1.0] * 10) if number < 10 else clip("a", 3.0), 15)
    assert watched.changes == []


def test_a_budget_on_word_lag_is_judged_during_a_call_and_fails_once_nothing_links():
    watched = Watched("word_lag_s<3", window_s=60)
    words = [WordLag(0.4 * at, 2 if at < 100 else 4) for at in range(400)]
    watched.see(40, moment(40, course=Course(words[:90])))
    assert watched.judge.window.figures["word_lag_s"] == 2 and not watched.told
    watched.see(60, moment(100, course=Course(words[:240])))
    assert watched.changes == ["budget firing"] and watched.judge.window.figures["word_lag_s"] == 4

    rambling = Watched("word_lag_s<3", window_s=60)
    rambling.see(40, moment(40, course=Course(words[:90])))
    rambling.see(80, moment(120, course=Course(words[:90], unlinked_words=200)))
    messages = {alert.alert: alert.message for _, alert in rambling.told}
    assert "none of the latest words was linked" in messages["budget"] and "translate nothing" in messages["output"]


def test_the_window_pools_the_words_of_its_calls_and_forgets_older_ones():
    watched = Watched(window_s=30)
    for lags_s, median_s in (([9.0] * 10, 9), ([1.0] * 30, 1), ([2.0] * 10, 1), ([2.0] * 10, 2)):
        watched.see(0, moment(0))
        watched.close(linked("a", lags_s), 20)
        assert watched.judge.window.figures["word_lag_s"] == median_s


def test_a_call_that_translates_nothing_alerts_until_one_does():
    watched = Watched()
    untranslated = Verdict(state="failed", cause="untranslated", reason="It is still in en.")
    for verdict in (untranslated, untranslated, Verdict()):
        watched.see(1, moment(1))
        watched.close(clip("a", verdict=verdict), 10)
    assert watched.changes == ["output firing", "output resolved"] and "still in en" in watched.told[0][1].message


def test_a_long_call_alerts_as_soon_as_it_stays_in_the_source_s_language():
    watched = Watched()
    watched.see(20, moment(20, foreign_words=12))
    assert not watched.told
    watched.see(20, moment(40, foreign_words=45))
    assert watched.changes == ["output firing"]


@pytest.mark.parametrize(
    ("budget", "value", "said"),
    [
        (
            "word_lag_s<3",
            3.4249,
            "Word lag came to 3.42 s over the last 5 min, but should be under 3 s (word_lag_s<3).",
        ),
        ("laal_s<=3", 3.0004, "LAAL came to 3.0004 s over the last 5 min, but should be at most 3 s (laal_s<=3)."),
        ("laal_s<3", 2, "LAAL came to 2 s over the last 5 min, which is under 3 s (laal_s<3)."),
        (
            "coverage>0.995",
            0.8,
            "Sentences timed came to 80% over the last 5 min, but should be over 99.5% (coverage>0.995).",
        ),
        ("asr_bleu>=20", None, "ASR-BLEU should be at least 20 points (asr_bleu>=20), but has no value: no reference."),
    ],
)
def test_a_budget_s_alert_is_a_sentence_with_units(budget, value, said):
    assert budget_sentence(budgets.judged(*budgets.parse([budget]), value), 300, "no reference") == said


def test_a_budget_s_alert_names_the_worst_call_that_is_still_there(tmp_path):
    watched = Watched("laal_s<3")
    for name, lag_s in zip("abcdef", [1, 1, 6, 3.5, 3.2, 3.4], strict=True):
        if name != "c":  # as if --keep had removed it
            (tmp_path / name).mkdir()
        watched.judge.alerts.recording = tmp_path / name
        watched.close(clip(name, lag_s, recording=tmp_path / name), 10)
    [(at_s, alert)] = watched.told
    assert (at_s, alert.recording) == (60, "d") and alert.message.endswith(f" Listen to {tmp_path / 'd'}.")


def test_an_alert_in_a_long_call_says_where_to_listen_and_one_with_no_call_names_nothing(tmp_path):
    watched = Watched()
    watched.judge.alerts.recording = tmp_path / "a"
    watched.see(750, moment(750, silent_s=15))
    watched.close(clip("a"))
    watched.close(clip("b", said="", ended_by="error", end_reason="connection refused"))
    assert [(alert.recording, alert.message) for _, alert in watched.told] == [
        ("a", f"Nothing has been heard for 15 s of source speech. Listen to {tmp_path / 'a'}, up to 12.5 min into it."),
        (None, "A call failed: connection refused."),
    ]


def test_an_alert_carries_the_finding_that_its_message_tells():
    watched = Watched()
    watched.see(16, moment(16, silent_s=16, last_heard_s=None))
    watched.see(1, moment(17))
    fired, resolved = (alert.model_dump() for _, alert in watched.told)
    assert fired["finding"] == {"code": "unanswered", "severity": "warning", "values": {"silent_s": 16}}
    assert fired["message"] == "Nothing has been heard for 16 s of source speech."
    assert (resolved["finding"]["code"], resolved["message"]) == ("heard_again", "The system is heard again.")
