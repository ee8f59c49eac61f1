"""The drift of word lag, and the lag that a view shows at one moment."""

import numpy as np
import pytest

from live_monitor.analysis.snapshot import Course, unanswered_s
from live_monitor.catalogue import Metrics
from live_monitor.metrics import word_lag_drift
from live_monitor.metrics.wording import how_far_behind, where_time_goes
from live_monitor.result import Summary
from testkit.results import clip, linked, result_of
from testkit.watching import moment


def test_drift_is_the_slope_for_each_minute_whatever_a_few_wrong_links_say():
    starts_s = np.arange(300) * 0.4
    lags_s = 2 + 0.5 * starts_s / 60
    lags_s[-30::3] += 20
    assert word_lag_drift(starts_s, lags_s) == pytest.approx(0.5)


@pytest.mark.parametrize("starts_s", [np.arange(39) * 10.0, np.arange(100) * 0.4, []])
def test_too_few_links_or_too_short_a_time_have_no_drift(starts_s):
    assert word_lag_drift(starts_s, starts_s) is None


@pytest.mark.parametrize(
    ("speech", "lag_s", "heard_s", "now_s"),
    [
        ([(0, 20)], 2, 20, 2),  # it is speaking
        ([(0, 20)], 2, 15, 7),  # it has stopped in the middle
        ([(0, 9)], 10, 12, 18),  # it has stopped after the source did, with much left to say
        ([(0, 9)], 2, 10, 2),  # it has finished
        ([(0, 9), (15, 15.3)], 2, 10, 2),  # a cough
        ([(0, 9), (15, 18)], 2, 10, 5),  # the next sentence
        ([(1, 20)], None, None, 19),  # it has never been heard
        ([(1, 20)], None, 18, None),  # it says only what translates nothing
    ],
)
def test_the_lag_now_is_at_least_the_age_of_what_is_owed(speech, lag_s, heard_s, now_s):
    silent_s = unanswered_s(speech, heard_s or 0, 20)
    snapshot = moment(20, course=Course(lag_s=lag_s), source_speech=speech, last_heard_s=heard_s, silent_s=silent_s)
    assert snapshot.word_lag_s == now_s


@pytest.mark.parametrize(("good", "answer"), [(1, None), (3, "1.0 s), on only 3 of 6 items")])
def test_a_few_good_items_do_not_speak_for_a_run(good, answer):
    broken = [clip(f"bad-{at}", metrics={"linked_share": 0}) for at in range(6 - good)]
    summary = result_of([*(linked(f"good-{at}", [1.0] * 9) for at in range(good)), *broken]).summary
    if answer:
        assert how_far_behind(summary).endswith(answer)
    else:
        assert summary.word_lag_s is None and "only 1 of 6" in summary.not_measured["word_lag_s"]


def test_the_plain_words():
    parts = {"lag_framing_s": 0.01, "lag_system_s": 1.9, "lag_playout_s": 0.6}
    captions = {"lag_to_caption_s": 1.5, "lag_caption_to_audio_s": 0.4}
    metrics = Metrics(word_lag_s=2.41, word_lag_p90_s=3.77, round_trip_s=0.0234, length_ratio=1.12, **parts, **captions)
    summary = Summary(items=1, scored=1, counts={"word_lag_s": 1}, not_measured={}, **dict(metrics))
    assert how_far_behind(summary) == "2.4 s behind the speaker (9 words in 10 within 3.8 s)"
    assert where_time_goes(metrics) == [
        "On average a word spends 0.01 s in framing, 1.90 s in the system and 0.60 s in playout.",
        "Its caption comes 0.40 s before it is heard.",
        "The network's round trip is 23.4 ms.",
    ]
    assert where_time_goes(Metrics()) == []
