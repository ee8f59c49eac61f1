"""Tell lag that is rising from lag that is only noisy.

The model is a level for each clip, plus a line that is flat until some moment and then climbs. A few such
moments are tried. Lag is rising if a climb is both large and far beyond what the scatter around it explains.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from live_monitor.metrics.statistics import Floats, t_as_deviations

SHORTEST_CLIMB_S = 60
FEWEST_POINTS = 4
# In standard deviations. A series is looked at again and again, so the bar must be high. But with no level stretch to
# compare with, a ramp from the very start is hard to see: for that one shape the bar dips, around three minutes in.
BAR, LOWEST_BAR, DIP_S = 4.6, 2.9, (145, 180)
# Lag has stopped rising when it has been level over at least this long, and this many points.
LEVEL_S, LEVEL_POINTS = 180, 12
# A sentence matched to the wrong words can be seconds out. No point may pull further than this, or three deviations.
FURTHEST_PULL_S = 0.75


class Point(NamedTuple):
    at_s: float
    lag_s: float
    clip: str = ""
    """Lags are compared only with others of the same clip."""


@dataclass(frozen=True)
class Climb:
    rise_s: float
    over_s: float
    deviations: float
    until_s: float

    @property
    def s_per_min(self) -> float:
        return 60 * self.rise_s / self.over_s


def rising(points: Sequence[Point], least_rise_s: float) -> Climb | None:
    """The clearest climb of at least `least_rise_s` that lasts until the last point. Points are in order of time."""
    if len(points) < FEWEST_POINTS:
        return None
    series = _Series(points)
    span_s = points[-1].at_s - points[0].at_s
    climbs = [climb for knee_s in _knees(series.times_s) if (climb := series.climb_from(knee_s))]
    clear = [climb for climb in climbs if climb.rise_s >= least_rise_s and climb.deviations >= _bar(climb, span_s)]
    return max(clear, key=lambda climb: climb.deviations, default=None)


def level_since(points: Sequence[Point], climb: Climb) -> float | None:
    """Since when lag has been level or falling, if it is now clear that `climb` is not going on."""
    # A line through the level stretch before the climb would look level too.
    points = [point for point in points if point.at_s >= climb.until_s]
    if len(points) < LEVEL_POINTS:
        return None
    series = _Series(points)
    for knee_s in _knees(series.times_s):
        recent = [point for point in points if point.at_s >= knee_s]
        if len(recent) < LEVEL_POINTS or points[-1].at_s - knee_s < LEVEL_S:
            continue
        if (fit := _Series(recent).line()) is None:
            continue
        slope, error = fit
        if slope > climb.s_per_min / 4 + 2 * error:
            return None
        if slope < climb.s_per_min / 4 and climb.s_per_min > 6 * error:
            return knee_s
    return None


def is_level(points: Sequence[Point], climb: Climb) -> bool:
    """Whether these points as a whole rule out such a climb."""
    fit = _Series(points).line()
    return fit is not None and fit[0] < climb.s_per_min / 4 and fit[0] + 3 * fit[1] < climb.s_per_min


def _bar(climb: Climb, span_s: float) -> float:
    if climb.over_s < span_s:
        return BAR
    return min(BAR, LOWEST_BAR * max(1, sqrt(DIP_S[0] / span_s), span_s / DIP_S[1]))


def _knees(times_s: Floats) -> Iterator[float]:
    """Moments at which a climb might have begun, the latest first."""
    back_s = max(SHORTEST_CLIMB_S, times_s[-1] - times_s[-FEWEST_POINTS])
    while times_s[-1] - back_s > times_s[0]:
        yield times_s[-1] - back_s
        back_s *= 1.4
    if times_s[-1] - times_s[0] >= SHORTEST_CLIMB_S:
        yield times_s[0]


class _Series:
    def __init__(self, points: Sequence[Point]) -> None:
        numbers: dict[str, int] = {}
        self.times_s = np.array([point.at_s for point in points])
        self._lags_s = np.array([point.lag_s for point in points])
        self._clips = np.array([numbers.setdefault(point.clip, len(numbers)) for point in points])
        self._freedom = len(points) - len(numbers) - 1

    def line(self) -> tuple[float, float] | None:
        """The slope of one straight line, and its standard error, in seconds a minute."""
        fit = self._fit(self._centred(self.times_s / 60))
        return fit and fit[:2]

    def climb_from(self, knee_s: float) -> Climb | None:
        shape = self._centred(np.maximum(0, self.times_s - knee_s) / (over_s := self.times_s[-1] - knee_s))
        if (fit := self._fit(shape)) is None:
            return None
        rise_s, error_s, residuals_s = fit
        # One or two late sentences are no climb: most of the latest points must be up.
        if rise_s <= 0 or np.median(residuals_s[-5 if len(residuals_s) >= 10 else -3 :]) < -rise_s / 2:
            return None
        return Climb(rise_s, float(over_s), t_as_deviations(rise_s / error_s, self._freedom), float(self.times_s[-1]))

    def _fit(self, shape: Floats) -> tuple[float, float, Floats] | None:
        """Least squares with outliers pulled in: the coefficient, its standard error, and the residuals."""
        if self._freedom < 2 or (spread := float(shape @ shape)) < 1e-9:
            return None
        lags_s, coefficient = self._lags_s, inf
        for _ in range(20):
            centred_s = self._centred(lags_s)
            before, coefficient = coefficient, float(shape @ centred_s) / spread
            residuals_s = centred_s - coefficient * shape
            fitted_s = lags_s - residuals_s
            distances_s = np.abs(self._lags_s - fitted_s)
            if distances_s.max() <= FURTHEST_PULL_S or abs(coefficient - before) < 0.01:
                break
            pull_s = max(FURTHEST_PULL_S, 3 * 1.48 * float(np.median(distances_s)))
            lags_s = np.clip(self._lags_s, fitted_s - pull_s, fitted_s + pull_s)
        squares = float(residuals_s @ residuals_s) + 1e-6
        # A backlog makes neighbouring lags alike, and they then count for less. Chance accounts for some likeness.
        likeness = float(residuals_s[1:] @ residuals_s[:-1]) / squares
        likeness = likeness if likeness > 1.5 / sqrt(len(lags_s)) else 0
        variance = squares / self._freedom * (1 + likeness) / (1 - likeness)
        return coefficient, sqrt(variance / spread), residuals_s

    def _centred(self, values: Floats) -> Floats:
        means: Floats = np.bincount(self._clips, values) / np.bincount(self._clips)
        centred: Floats = values - means[self._clips]
        return centred
