"""The summary's figures as functions of a bootstrap's weights: means, quantiles and corpus scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from live_monitor.catalogue import OVER_THE_CORPUS, kind_of
from live_monitor.comparison.bootstrap import Floats, Statistic
from live_monitor.metrics.aggregation import points_of
from live_monitor.metrics.text_quality import tokeniser_name
from live_monitor.result import Item, Scored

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
    if pooled and pooled.over in ("links", "source words"):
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
