"""What each item adds to a metric, and how those observations combine into the summary's figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from live_monitor.catalogue import kind_of
from live_monitor.comparison.bootstrap import Floats, Statistic
from live_monitor.metrics.quality import tokeniser_name
from live_monitor.result import Item, Scored, Segment

Indices = NDArray[np.intp]
Combine = Callable[[Floats, Indices, Floats, int], Statistic]
"""Given the observations, the unit and the weight of each, and the number of units."""

_CORPUS = ("asr_bleu", "asr_chrf", "text_bleu", "text_chrf")
_POOLED = {"long_yaal_s": "yaal_s", "stream_laal_s": "laal_s", "lag_p50_s": "lag_s", "lag_p90_s": "lag_s"}
_QUANTILES = {"lag_p50_s": 0.5, "lag_p90_s": 0.9}


@dataclass(frozen=True)
class Observed:
    """One item's part in a metric."""

    rows: list[list[float]]
    times_s: list[float]
    """Where in the source each row belongs."""


def by_sentence(name: str) -> bool:
    """Whether a talk adds to this metric sentence by sentence."""
    return name in _CORPUS or name in _POOLED or name == "coverage"


def value_of(item: Item, name: str) -> float | None:
    try:
        return item.metrics[name]
    except KeyError:
        return None


def observer(name: str, language: str) -> Callable[[Scored], Observed]:
    if name in _CORPUS:
        return partial(_counts, _scorer(name, language), name.partition("_")[0])
    return partial(_values, name)


def combiner(name: str, language: str) -> Combine:
    if name in _CORPUS:
        return partial(_corpus_score, _scorer(name, language))
    return partial(_quantile, _QUANTILES[name]) if name in _QUANTILES else _mean


def limits(name: str) -> tuple[float, float]:
    """The range outside which a figure means nothing."""
    if name in _CORPUS:
        return 0, 100
    return {"share": (0, 1), "count": (0, np.inf)}.get(kind_of(name).unit, (-np.inf, np.inf))


def middle_s(segment: Segment) -> float:
    return (segment.start_s + segment.end_s) / 2


def _scorer(name: str, language: str) -> Metric:
    return BLEU(tokenize=tokeniser_name(language), force=True) if name.endswith("bleu") else CHRF()


def _counts(scorer: Metric, kind: str, scored: Scored) -> Observed:
    """A silent item has its pairs too, so that saying nothing is never rewarded."""
    if not (pairs := scored.pairs.get(kind)):
        return Observed([], [])
    # sacreBLEU's own significance tests are built on this method and its partner below. Neither has a public name.
    rows = scorer._extract_corpus_statistics([pair[0] for pair in pairs], [[pair[1] for pair in pairs]])
    # A pair is a group of sentences. A text stream beside speech has groups of its own, which are spread evenly.
    groups_s = [middle_s(next(group)) for _, group in groupby(scored.item.segments, lambda each: each.group)] or [0]
    return Observed(rows, [groups_s[index * len(groups_s) // len(pairs)] for index in range(len(pairs))])


def _values(name: str, scored: Scored) -> Observed:
    item = scored.item
    if (value := value_of(item, name)) is None:
        return Observed([], [])
    found: Sequence[tuple[float, float]]
    if name == "coverage":
        found = [(bool(segment.text), middle_s(segment)) for segment in item.segments]
    elif name in _POOLED:
        lags = ((each.group, getattr(each, _POOLED[name]), middle_s(each)) for each in reversed(item.segments))
        found = list({group: (lag_s, at_s) for group, lag_s, at_s in lags if lag_s is not None}.values())
    else:
        found = [(value, 0)]
    return Observed([[value] for value, _ in found], [at_s for _, at_s in found])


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
    order = np.argsort(rows[:, 0])
    values, unit_of, weights = rows[order, 0], unit_of[order], weights[order]

    def one(drawn: Floats) -> float:
        reached = np.cumsum(drawn[unit_of] * weights)
        if reached[-1] <= 0:
            return np.nan
        below, fraction = divmod(share * max(0, reached[-1] - 1), 1)
        # The middle of each rank's step, which rounding in the weights cannot move to its neighbour.
        low, high = values[np.searchsorted(reached, np.minimum([below + 0.5, below + 1.5], reached[-1]))]
        return float(low + fraction * (high - low))

    return lambda drawn: np.array([one(row) for row in drawn])
