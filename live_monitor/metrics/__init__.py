"""Metrics as pure functions. Times are seconds from time zero, and an undefined value is None."""

from live_monitor.metrics.lagging import (
    al,
    ap,
    atd,
    audio_end_offset,
    dal,
    end_offset,
    gaps,
    laal,
    long_yaal,
    sentence_lag,
    start_offset,
    yaal,
)
from live_monitor.metrics.statistics import drift, word_lag_drift
from live_monitor.metrics.text_quality import bleu, chrf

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
    "sentence_lag",
    "start_offset",
    "word_lag_drift",
    "yaal",
]
