"""A metric's figure and its resamples, for one run or for several on the same draws."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from live_monitor.comparison import samples
from live_monitor.comparison.bootstrap import MIN_UNITS, Floats, bounds, resample
from live_monitor.comparison.records import Interval, Unit
from live_monitor.comparison.samples import Observed
from live_monitor.comparison.units import units_of
from live_monitor.result import Result, Scored

_AGREES = 1e-4  # results are rounded to six places


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: Floats | None
    units: int
    unit: Unit

    def __sub__(self, other: "Estimate") -> "Estimate":
        resampled = None if self.resampled is None or other.resampled is None else self.resampled - other.resampled
        return Estimate(self.value - other.value, resampled, min(self.units, other.units), self.unit)

    def interval(self, least: float = -math.inf, most: float = math.inf) -> Interval:
        value = _rounded(self.value)
        if self.resampled is None or self.units < MIN_UNITS:
            what = self.unit.removesuffix("s" if self.units == 1 else "")
            reason = f"only {self.units} {what}, and an interval needs {MIN_UNITS}"
            return Interval(value=value, units=self.units, unit=self.unit, reason=reason)
        low, high = bounds(self.value, self.resampled, self.units)
        return Interval(
            value=value, low=_rounded(max(low, least)), high=_rounded(min(high, most)), units=self.units, unit=self.unit
        )


def intervals(result: Result) -> dict[str, Interval]:
    """A seeded 95% bootstrap interval for every metric that has a value in the summary."""
    found = {}
    for name in result.summary.names:
        if (value := result.summary[name]) is None:
            continue
        _, (own,) = estimate(name, [result.scored])
        if own is None or abs(own.value - value) > _AGREES:
            reason = "the figure does not follow from the items' own"
            found[name] = Interval(value=value, units=0, unit="items", reason=reason)
        else:
            found[name] = own.interval(*samples.limits(name)).model_copy(update={"value": value})
    return found


def estimate(name: str, runs: Sequence[Sequence[Scored]]) -> tuple[int, list[Estimate | None]]:
    """How many sources add to the metric in all the runs, and each run's figure over those."""
    observed = [_observe(name, run) for run in runs]
    sources = sorted(set(observed[0]).intersection(*observed[1:]))
    if not sources:
        return 0, [None] * len(runs)
    items = {each.item.source_id: each.item for run in reversed(runs) for each in run if each.item.segments}
    items = {each.item.source_id: each.item for each in runs[0]} | items
    units = units_of({source: items[source] for source in sources}, samples.by_sentence(name))

    # A source weighs the same in every run, however many of its repeats each has.
    fewest = {source: min(len(run[source]) for run in observed) for source in sources}
    statistics, covered = [], []
    for run, scored in zip(observed, runs, strict=True):
        parts = [(source, part) for source in sources for part in run[source]]
        rows = np.array([row for _, part in parts for row in part.rows], np.float64)
        unit_of = np.concatenate([units.of(source, part.times_s) for source, part in parts])
        weights = np.array([fewest[source] / len(run[source]) for source, part in parts for _ in part.rows])
        combine = samples.combiner(name, scored[0].language)
        statistics.append(combine(rows, unit_of, weights / weights.mean(), units.count))
        covered.append(len(np.unique(unit_of)))

    values = [float(statistic(np.ones((1, units.count)))[0]) for statistic in statistics]
    resampled = resample(statistics, units.count) if units.count >= MIN_UNITS else [None] * len(runs)
    return len(sources), [
        None if math.isnan(value) else Estimate(value, figures, count, units.kind)
        for value, figures, count in zip(values, resampled, covered, strict=True)
    ]


def _observe(name: str, run: Sequence[Scored]) -> dict[str, list[Observed]]:
    by_source = defaultdict(list)
    if run:
        observe = samples.observer(name, run[0].language)
        for each in run:
            if (part := observe(each)).rows:
                by_source[each.item.source_id].append(part)
    return by_source


def _rounded(value: float) -> float:
    return round(value, 6) + 0.0  # never -0.0
