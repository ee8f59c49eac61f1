"""Latency of one sentence in a talk, and its trend. Delays are from the sentence's own start, and T is its duration."""

from collections.abc import Sequence

import numpy as np

from live_monitor.metrics.lagging import count_before, lagging

_MOST_SLOPES = 2_000_000


def sentence_lag(delays_s: Sequence[float], duration_s: float, reference_length: int | None = None) -> float | None:
    """L(n, T / max(n, m)). Every word counts, so a late tail stays visible."""
    return lagging(delays_s, duration_s, max(len(delays_s), reference_length or 0))


def long_yaal(
    delays_s: Sequence[float], duration_s: float, reference_length: int | None, talk_end_s: float
) -> float | None:
    """L(B(R), T / max(n, m)) (Polák et al. 2025), where R is the end of the talk's last sentence. None if B is 0."""
    counted_s = delays_s[: count_before(delays_s, talk_end_s)]
    return lagging(counted_s, duration_s, max(len(delays_s), reference_length or 0))


def drift(starts_s: Sequence[float], lags_s: Sequence[float]) -> float | None:
    """The Theil-Sen slope of lag against time, in seconds a minute. Past 2,000 sentences, pairs are sampled."""
    starts, lags = np.array(starts_s), np.array(lags_s)
    apart = range(1, len(starts), 1 + len(starts) ** 2 // (2 * _MOST_SLOPES + 1))
    if not apart:
        return None
    rises, runs = (np.concatenate([values[step:] - values[:-step] for step in apart]) for values in (lags, starts))
    return float(60 * np.median(rises[runs != 0] / runs[runs != 0])) if runs.any() else None
