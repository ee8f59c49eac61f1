"""Metrics as pure functions. Times are seconds from time zero, and an undefined value is None."""

from live_monitor.metrics.lagging import (
    al,
    ap,
    dal,
    drift,
    end_offset,
    laal,
    long_yaal,
    sentence_lag,
    start_offset,
    yaal,
)
from live_monitor.metrics.packets import atd, audio_end_offset, gaps, play_times
from live_monitor.metrics.text_quality import bleu, chrf
from live_monitor.metrics.word_drift import word_lag_drift

__all__ = [
    "al",
    "ap",
    "atd",
    "audio_end_offset",
    "bleu",
    "chrf",
    "dal",
    "drift",
    "end_offset",
    "gaps",
    "laal",
    "long_yaal",
    "play_times",
    "sentence_lag",
    "start_offset",
    "word_lag_drift",
    "yaal",
]
