"""The slope of a lag, the longest rising chain, and Student's t."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LEAST_DRIFT_SPAN_S = 45.0
LEAST_DRIFT_LINKS = 40
_SEPARATIONS = 64
_MOST_SLOPES = 2_000_000


def longest_rise(values: Sequence[int], *, strictly: bool) -> list[int]:
    """The places of the most values that never fall from one to the next, or that `strictly` rise."""
    place_of = bisect_left if strictly else bisect_right
    ends: list[int] = []
    before: list[int | None] = []
    for at, value in enumerate(values):
        length = place_of(ends, value, key=values.__getitem__)
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [at]
    chain = ends[-1:]
    while chain and (earlier := before[chain[-1]]) is not None:
        chain.append(earlier)
    return chain[::-1]


def drift(starts_s: Sequence[float], lags_s: Sequence[float]) -> float | None:
    """The slope of sentences' lags, in seconds a minute. Past 2,000 sentences, pairs are sampled."""
    if len(set(starts_s)) < 2:
        return None
    return _slope(starts_s, lags_s, range(1, len(starts_s), 1 + len(starts_s) ** 2 // (2 * _MOST_SLOPES + 1)))


def word_lag_drift(source_starts_s: Sequence[float], lags_s: Sequence[float]) -> float | None:
    """The slope of links' lags, in seconds a minute. None for fewer than 40 links, or if they span less than 45 s.

    To keep the cost linear, only the pairs at 64 evenly spread separations are taken.
    """
    if len(lags_s) < LEAST_DRIFT_LINKS or np.ptp(source_starts_s) < LEAST_DRIFT_SPAN_S:
        return None
    return _slope(source_starts_s, lags_s, np.unique(np.linspace(1, len(lags_s) - 1, _SEPARATIONS).astype(int)))


def _slope(times_s: Sequence[float], lags_s: Sequence[float], separations: Iterable[int]) -> float:
    """The median of the slopes between two points (Theil 1950; Sen 1968) that are so many places apart in time."""
    points = np.array([times_s, lags_s])[:, np.argsort(times_s, kind="stable")]
    runs, rises = np.hstack([points[:, step:] - points[:, :-step] for step in separations])
    return float(60 * np.median(rises[runs > 0] / runs[runs > 0]))


def beyond_t(t: float, freedom: float) -> float:
    """How often Student's t exceeds `t` in size, for any `freedom` from 1.

    With t = sqrt(freedom) tan(a), the density of the angle a is proportional to cos(a) ** (freedom - 1).
    """
    (nodes, weights), half = _quadrature(), math.atan2(math.sqrt(freedom), t) / 2
    tail = half * float(weights @ np.sin(half * (nodes + 1)) ** (freedom - 1))
    return min(1, tail * 2 / math.sqrt(math.pi) * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)))


@lru_cache
def t_quantile(freedom: float, risk: float) -> float:
    """What Student's t exceeds in size with that probability: `beyond_t` inverted by bisection."""
    low, high = 0.0, 1 / risk
    while high - low > 1e-12 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if beyond_t(middle, freedom) > risk else (low, middle)
    return high


def t_as_deviations(t: float, freedom: int) -> float:
    """The normal deviate that is as unlikely, by Wallace's approximation. Unlike a tail, it never underflows."""
    return (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t * t / freedom))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(200)
