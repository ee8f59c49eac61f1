"""A metric's figure and its interval by a seeded bootstrap, over items, blocks of sentences or repeats."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from live_monitor.catalogue import OVER_THE_CORPUS, kind_of
from live_monitor.comparison.records import Interval, Unit, rounded
from live_monitor.metrics.aggregation import is_never, points_of
from live_monitor.metrics.statistics import Floats, beyond_t, t_quantile
from live_monitor.metrics.text_quality import tokeniser_name
from live_monitor.result import Item, Result, Scored

Statistic = Callable[[Floats], Floats]
"""From a row of weights for each resample, one weight a unit, to a figure for each resample. NaN if it has none."""
_Key = TypeVar("_Key")

LEVEL = 0.05
RESAMPLES = 2000
MIN_UNITS = 5
_SEED = 0
_Z = 1.959964  # the normal distribution's 97.5th percentile
_RESOLUTION = 1e-6  # results are rounded to six places
_CELLS = 1_000_000  # in one batch of weights


def resample(statistics: Sequence[Statistic], units: int) -> list[Floats]:
    """Each statistic over the same resamples of `units`, in bounded memory."""
    generator = np.random.default_rng(_SEED)
    batch = max(1, _CELLS // units)
    figures: list[list[Floats]] = [[] for _ in statistics]
    for done in range(0, RESAMPLES, batch):
        count = min(batch, RESAMPLES - done)
        cells = generator.integers(units, size=(count, units)) + units * np.arange(count)[:, np.newaxis]
        weights = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(np.float64)
        for statistic, found in zip(statistics, figures, strict=True):
            found.append(statistic(weights))
    return [np.concatenate(found) for found in figures]


def bounds(value: float, resampled: Floats, units: int) -> tuple[float, float]:
    """The 95% percentile interval, with each arm stretched by (t / z) * sqrt(n / (n - 1)).

    Plain percentiles are too narrow by that factor for the mean of n normal values: they cover 84% at n = 5.
    """
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    stretch = t_quantile(units - 1, LEVEL) / _Z * math.sqrt(units / (units - 1))
    return value - stretch * max(0, value - float(low)), value + stretch * max(0, float(high) - value)


def p_value(value: float, resampled: Floats, units: int) -> float:
    """How often chance alone gives a change this far from zero, by Student's t on the resamples' standard error.

    A correction for many comparisons needs tails that lie beyond what the resamples' own percentiles can show.
    """
    error = float(np.nanstd(resampled)) * math.sqrt(units / (units - 1))
    return beyond_t(abs(value) / max(error, _RESOLUTION), units - 1)


def surviving(p_values: Mapping[_Key, float]) -> set[_Key]:
    """The tests that hold after Holm's correction. The chance that any of them is false is at most `LEVEL`."""
    ordered = enumerate(sorted(p_values, key=p_values.__getitem__))
    return {key for _, key in takewhile(lambda each: p_values[each[1]] * (len(p_values) - each[0]) < LEVEL, ordered)}


Indices = NDArray[np.intp]
Combine = Callable[[Floats, Indices, Floats, int], Statistic]
"""Given the observations, the unit and the weight of each, and the number of units."""

_SENTENCE_WORDS = 16


@dataclass(frozen=True)
class Rows:
    """One item's part in a metric."""

    rows: list[list[float]]
    times_s: list[float]
    """Where in the source each row belongs."""


def sentences_s(name: str, item: Item) -> list[float]:
    """The middle of each sentence in seconds, if a talk adds to this metric part by part. Word lag needs no sentences,
    so a run of source words stands for one.
    """
    pooled = kind_of(name).pooled
    if pooled and pooled.over == "turns":
        return [each.start_s for each in item.turns]
    if pooled and pooled.over not in ("sentences", "groups"):
        return [word.start_s for word in item.source_words[_SENTENCE_WORDS // 2 :: _SENTENCE_WORDS]]
    return [each.middle_s for each in item.segments] if pooled or name in OVER_THE_CORPUS else []


def rows_of(name: str, language: str) -> Callable[[Scored], Rows]:
    if name in OVER_THE_CORPUS:
        return partial(_counts, _scorer(name, language), name.partition("_")[0])
    return partial(_values, name)


def combiner(name: str, language: str) -> Combine:
    if name in OVER_THE_CORPUS:
        return partial(_corpus_score, _scorer(name, language))
    return _mean if (quantile := kind_of(name).quantile) is None else partial(_quantile, quantile)


def limits(name: str) -> tuple[float, float]:
    """The range outside which a figure means nothing."""
    if name in OVER_THE_CORPUS:
        return 0, 100
    return {"share": (0, 1), "count": (0, np.inf)}.get(kind_of(name).unit, (-np.inf, np.inf))


def _scorer(name: str, language: str) -> Metric:
    return BLEU(tokenize=tokeniser_name(language), force=True) if name.endswith("bleu") else CHRF()


def _counts(scorer: Metric, kind: str, scored: Scored) -> Rows:
    """A silent item has its pairs too, so that saying nothing is never rewarded."""
    if not (pairs := scored.counted_pairs.get(kind)):
        return Rows([], [])
    # sacreBLEU's own significance tests are built on this method and its partner below. Neither has a public name.
    rows = scorer._extract_corpus_statistics([pair[0] for pair in pairs], [[pair[1] for pair in pairs]])
    # A pair is a group of sentences. A text stream beside speech has groups of its own, which are spread evenly.
    groups_s = [next(group).middle_s for _, group in groupby(scored.item.segments, lambda each: each.group)] or [0]
    return Rows(rows, [groups_s[index * len(groups_s) // len(pairs)] for index in range(len(pairs))])


def _values(name: str, scored: Scored) -> Rows:
    points = points_of(name, scored.item)
    return Rows([[value] for _, value in points], [at_s for at_s, _ in points])


def _totals(rows: Floats, unit_of: Indices, weights: Floats, units: int) -> Floats:
    totals = np.zeros((units, rows.shape[1]))
    np.add.at(totals, unit_of, rows * weights[:, np.newaxis])
    return totals


def _mean(rows: Floats, unit_of: Indices, weights: Floats, units: int) -> Statistic:
    totals = _totals(np.hstack([rows, np.ones_like(rows)]), unit_of, weights, units)

    def statistic(drawn: Floats) -> Floats:
        total, count = (drawn @ totals).T
        means: Floats = total / np.where(count > 0, count, np.nan)
        return means

    return statistic


def _corpus_score(scorer: Metric, rows: Floats, unit_of: Indices, weights: Floats, units: int) -> Statistic:
    # For both metrics the second count is the reference's length. BLEU needs four tokens somewhere.
    if rows[:, 1].max() < (scorer.max_ngram_order if isinstance(scorer, BLEU) else 1):
        return lambda drawn: np.full(len(drawn), np.nan)
    totals = _totals(rows, unit_of, weights, units)

    def statistic(drawn: Floats) -> Floats:
        counts = np.rint(drawn @ totals).astype(np.int64).tolist()
        return np.array([scorer._compute_score_from_stats(each).score for each in counts], np.float64)

    return statistic


def _quantile(share: float, rows: Floats, unit_of: Indices, weights: Floats, units: int) -> Statistic:
    """Interpolated as numpy.percentile would, were each value repeated as often as its weight says."""
    # The sorted values lie in a square. A rank is found by its line first, so no resample goes through them all.
    side = math.isqrt(len(rows) - 1) + 1
    order = np.pad(np.argsort(rows[:, 0]), (0, side * side - len(rows)), mode="edge").reshape(side, side)
    values, unit_of, weights = rows[order, 0], unit_of[order], weights[order]
    weights.flat[len(rows) :] = 0
    in_line = np.zeros((units, side))
    np.add.at(in_line, (unit_of, np.arange(side)[:, np.newaxis]), weights)
    before_line = np.cumsum(np.pad(in_line, ((0, 0), (1, 0))), axis=1)

    def statistic(drawn: Floats) -> Floats:
        before, each = drawn @ before_line, np.arange(len(drawn))[:, np.newaxis]
        total = before[:, -1:]

        def value_at(rank: Floats) -> Floats:
            rank = np.minimum(rank, total - _RESOLUTION)
            line = (before[:, 1:] < rank).sum(axis=1)
            steps = drawn[each, unit_of[line]] * weights[line]
            reached = before[each, line[:, np.newaxis]] + np.cumsum(steps, axis=1)
            found: Floats = values[line, np.minimum((reached < rank).sum(axis=1), side - 1)]
            return found

        below, fraction = np.divmod(share * np.maximum(0, total - 1), 1)
        # The middle of each rank's step, which rounding in the weights cannot move to its neighbour.
        low, high = value_at(below + 0.5), value_at(below + 1.5)
        return np.where(total[:, 0] > 0, low + fraction[:, 0] * (high - low), np.nan)

    return statistic


ENOUGH_TALKS = 10
MIN_BLOCK_SENTENCES = 4

Repeats = dict[str, int]
"""The sources of a figure, and how many calls each weighs as. That is the same for all runs that are compared."""


@dataclass(frozen=True)
class Units:
    kind: Unit
    count: int
    first: dict[str, int]
    """The first unit of each source."""
    cuts_s: dict[str, list[float]]
    """When each later unit of a source starts. Runs that cut its sentences differently still share these."""

    def of(self, source_id: str, turn: int, times_s: Sequence[float]) -> Indices:
        """With too few sources to resample, a unit is one turn of them all: each one's first call, its second..."""
        if self.kind == "repeats":
            return np.full(len(times_s), turn % self.count)
        return self.first[source_id] + np.searchsorted(self.cuts_s[source_id], times_s, side="right")


def units_of(sources: Mapping[str, Sequence[float]]) -> Units:
    """`sources` holds the middle of each one's sentences, in seconds. One with none is a single unit."""
    size = _block_size([len(middles_s) for middles_s in sources.values()])
    first, cuts_s, count = {}, {}, 0
    for source_id, middles_s in sources.items():
        first[source_id] = count
        cuts_s[source_id] = _cuts_s(sorted(middles_s), size) if len(sources) < ENOUGH_TALKS else []
        count += 1 + len(cuts_s[source_id])
    return Units("blocks" if count > len(sources) else "items", count, first, cuts_s)


def _block_size(sentences: Sequence[int]) -> int:
    """Lag carries over for many sentences, so blocks are long: n^(2/3) of all n, or less to have enough of them."""
    size = max(MIN_BLOCK_SENTENCES, int(sum(sentences) ** (2 / 3)))
    while size > MIN_BLOCK_SENTENCES and sum(max(1, count // size) for count in sentences) < MIN_UNITS:
        size -= 1
    return size


def _cuts_s(middles_s: Sequence[float], size: int) -> list[float]:
    blocks = len(middles_s) // size
    starts = (block * len(middles_s) // blocks for block in range(1, blocks))
    return [(middles_s[start - 1] + middles_s[start]) / 2 for start in starts]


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

    def p_value(self) -> float | None:
        if self.resampled is None or self.units < MIN_UNITS:
            return None
        return p_value(self.value, self.resampled, self.units)

    def interval(self, least: float = -math.inf, most: float = math.inf) -> Interval:
        value = rounded(self.value)
        if self.resampled is None or self.units < MIN_UNITS:
            what = self.unit.removesuffix("s" if self.units == 1 else "")
            reason = f"only {self.units} {what}, and an interval needs {MIN_UNITS}"
            reason = "there is too little speech for an interval" if self.unit == "blocks" else reason
            reason = reason if self.units < MIN_UNITS else "too many turns got no translation to bound it"
            return Interval(value=value, units=self.units, unit=self.unit, reason=reason)
        low, high = bounds(self.value, self.resampled, self.units)
        return Interval(
            value=value, low=rounded(max(low, least)), high=rounded(min(high, most)), units=self.units, unit=self.unit
        )


def intervals(result: Result, names: Sequence[str] | None = None) -> dict[str, Interval]:
    """A seeded 95% bootstrap interval for every metric that has a value in the summary."""
    found = {}
    for name in result.summary.names if names is None else names:
        if (value := result.summary[name]) is None:
            continue
        estimator = Estimator(name, [result.scored])
        own = estimator.of(0, estimator.repeats(0))
        if own is None or abs(own.value - value) > _AGREES:
            reason = "the figure does not follow from the items' own"
            found[name] = Interval(value=value, units=0, unit="items", reason=reason)
        else:
            found[name] = own.interval(*limits(name)).model_copy(update={"value": value})
    return found


class Estimator:
    """One metric of several runs. Figures over the same sources share their resamples, so they can be subtracted."""

    def __init__(self, name: str, runs: Sequence[Sequence[Scored]]) -> None:
        self._name, self._runs = name, runs
        self._observed = [_rows_by_source(name, run) for run in runs]
        found = ((each.item.source_id, sentences_s(name, each.item)) for run in reversed(runs) for each in run)
        self._middles_s = {source: times_s for source, times_s in found if times_s}
        self._known: dict[tuple[int, tuple[str, ...], tuple[int, ...]], Estimate | None] = {}

    def repeats(self, run: int, beside: Sequence[int] = ()) -> Repeats:
        """What a run has, or of that, what at least one of the runs `beside` it has too."""
        others = [self._observed[other] for other in beside or [run]]
        counts = {
            source: min(len(parts), max(len(other.get(source, ())) for other in others))
            for source, parts in sorted(self._observed[run].items())
        }
        return {source: count for source, count in counts.items() if count}

    def of(self, run: int, repeats: Repeats) -> Estimate | None:
        key = run, tuple(repeats), tuple(repeats.values())
        if key not in self._known:
            self._known[key] = self._estimate(run, repeats) if repeats else None
        return self._known[key]

    def _estimate(self, run: int, repeats: Repeats) -> Estimate | None:
        units = units_of({source: self._middles_s.get(source, []) for source in repeats})
        if units.count < MIN_UNITS <= min(repeats.values()):
            units = Units("repeats", min(repeats.values()), {}, {})
        observed = self._observed[run]
        parts = [(source, turn, part) for source in repeats for turn, part in enumerate(observed[source])]
        rows = np.array([row for _, _, part in parts for row in part.rows], np.float64)
        unit_of = np.concatenate([units.of(source, turn, part.times_s) for source, turn, part in parts])
        weights = np.array([repeats[source] / len(observed[source]) for source, _, part in parts for _ in part.rows])
        combine = combiner(self._name, self._runs[run][0].language)
        statistic = combine(rows, unit_of, weights / weights.mean(), units.count)
        if math.isnan(value := float(statistic(np.ones((1, units.count)))[0])) or is_never(self._name, value):
            return None
        resampled = resample([statistic], units.count)[0] if units.count >= MIN_UNITS else None
        if resampled is not None and (endless := np.array([is_never(self._name, each) for each in resampled])).any():
            resampled = None if endless.mean() > LEVEL / 2 else np.where(endless, resampled[~endless].max(), resampled)
        return Estimate(value, resampled, len(np.unique(unit_of)), units.kind)


def _rows_by_source(name: str, run: Sequence[Scored]) -> dict[str, list[Rows]]:
    by_source = defaultdict(list)
    if run:
        rows = rows_of(name, run[0].language)
        for each in run:
            if (part := rows(each)).rows:
                by_source[each.item.source_id].append(part)
    return by_source
