"""The drift of word lag, and the lag that a view shows at one moment."""

import numpy as np
import pytest

from live_monitor.analysis.snapshot import Course
from live_monitor.metrics import word_lag_drift
from live_monitor.metrics.wording import how_far_behind, where_time_goes
from live_monitor.result import Metrics
from testkit.watching import moment


def test_drift_is_the_slope_for_each_minute_whatever_a_few_wrong_links_say():
    starts_s = np.arange(300) * 0.4
    lags_s = 2 + 0.5 * starts_s / 60
    lags_s[-30::3] += 20
    assert word_lag_drift(starts_s, lags_s) == pytest.approx(0.5)


@pytest.mark.parametrize("starts_s", [np.arange(39) * 10.0, np.arange(100) * 0.4, []])
def test_too_few_links_or_too_short_a_time_have_no_drift(starts_s):
    assert word_lag_drift(starts_s, starts_s) is None


def test_the_lag_now_is_the_wait_once_real_speech_goes_unanswered():
    def now(silent_s):
        speech = [(0, 8), (11, 11 + silent_s)]
        return moment(20, course=Course(lag_s=2), source_speech=speech, last_heard_s=10, silent_s=silent_s).word_lag_s

    assert (now(0.3), now(3)) == (2, 9)


def test_the_plain_words():
    parts = {"lag_framing_s": 0.01, "lag_system_s": 1.9, "lag_playout_s": 0.6}
    captions = {"lag_to_caption_s": 1.5, "lag_caption_to_audio_s": 0.4}
    metrics = Metrics(word_lag_s=2.41, word_lag_p90_s=3.77, round_trip_s=0.0234, length_ratio=1.12, **parts, **captions)
    assert how_far_behind(metrics) == "2.4 s behind the speaker (9 words in 10 within 3.8 s)"
    assert where_time_goes(metrics) == [
        "On average a word spends 0.01 s in framing, 1.90 s in the system (1.50 s to its caption, 0.40 s more to its "
        "audio) and 0.60 s in playout.",
        "The network's round trip is 23.4 ms, and the output is 12% longer than the source.",
    ]
    assert (how_far_behind(Metrics()), where_time_goes(Metrics())) == (None, [])
