"""Latency from the times of words.

d_1..d_n are `delays_s`: when each word was heard, in seconds from the start of the source.
T is `source_duration_s` and m is `reference_length`, in words. Where m may be None, it is taken as n.

    L(k, s) = (1/k) * sum over i = 1..k of (d_i - (i - 1) * s)
    B       = how many leading d_i lie strictly below T

For a sentence of a talk, the delays count from the sentence's own start, and T is its length.
Every function returns None when there are no words, or when T is not positive.
"""

from collections.abc import Sequence
from itertools import accumulate, takewhile
from statistics import fmean

import numpy as np

_MOST_SLOPES = 2_000_000


def laal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Length-Adaptive Average Lagging (Papi et al. 2022): L(min(n, B + 1), T / max(n, m))."""
    count = count_before(delays_s, source_duration_s) + 1
    return lagging(delays_s[:count], source_duration_s, max(len(delays_s), reference_length or 0))


def yaal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Yet Another Average Lagging (Polák et al. 2025): L(B, T / max(n, m)). None if B is 0."""
    count = count_before(delays_s, source_duration_s)
    return lagging(delays_s[:count], source_duration_s, max(len(delays_s), reference_length or 0))


def al(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Average Lagging (Ma et al. 2019): L(min(n, B + 1), T / m). None if m is 0."""
    count = count_before(delays_s, source_duration_s) + 1
    return lagging(delays_s[:count], source_duration_s, _length(delays_s, reference_length))


def ap(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Average Proportion (Cho and Esipova 2016): sum(d) / (T * m), a ratio. None if m is 0."""
    length = _length(delays_s, reference_length)
    if not len(delays_s) or source_duration_s <= 0 or length <= 0:
        return None
    return sum(delays_s) / (source_duration_s * length)


def dal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Differentiable Average Lagging (Cherry and Foster 2019): L(n, T / n) over g in place of d.

    g_1 = d_1 and g_i = max(d_i, g_(i-1) + T / n). The reference plays no part; it is accepted so
    that all five functions can be called alike.
    """
    spaced = accumulate(delays_s, lambda last, delay: max(delay, last + source_duration_s / len(delays_s)))
    return lagging(list(spaced), source_duration_s, len(delays_s))


def start_offset(starts_s: Sequence[float]) -> float | None:
    """When the first word starts."""
    return starts_s[0] if len(starts_s) else None


def end_offset(ends_s: Sequence[float], source_speech_end_s: float) -> float | None:
    """The end of the last word, less the end of the last speech in the source (as for Hibiki-Zero)."""
    return ends_s[-1] - source_speech_end_s if len(ends_s) else None


def count_before(delays_s: Sequence[float], limit_s: float) -> int:
    return sum(1 for _ in takewhile(lambda delay: delay < limit_s, delays_s))


def _length(delays_s: Sequence[float], reference_length: int | None) -> int:
    return len(delays_s) if reference_length is None else reference_length


def lagging(counted_s: Sequence[float], source_duration_s: float, length: int) -> float | None:
    """L(k, T / length), where k is the number of delays that are counted."""
    if not len(counted_s) or source_duration_s <= 0 or length <= 0:
        return None
    step_s = source_duration_s / length
    return fmean(delay - index * step_s for index, delay in enumerate(counted_s))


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
