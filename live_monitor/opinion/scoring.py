"""From raters' files to scores: find whose each clip is, screen the raters, and take means and differences.

Scores run from 1 to 5, and higher is better.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from live_monitor.comparison.records import rounded
from live_monitor.errors import InputError
from live_monitor.metrics.outputs import check_single
from live_monitor.metrics.statistics import Floats, t_quantile
from live_monitor.opinion.design import HIGHEST, LOWEST, NO_CLIP, SCALES, Design, by_item, fingerprint
from live_monitor.opinion.ratings import Sheet, read_sheets
from live_monitor.result import Result
from live_monitor_replay import RecordingError

Verdict = Literal["better", "worse", "noise", "unknown"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Score(_Record):
    """A mean with its 95% interval. With too few raters or items, `low` and `high` are None."""

    value: float
    low: float | None = None
    high: float | None = None
    items: int


class Difference(Score):
    """The score of `system` less that of `baseline`. The intervals of all a test's differences hold together."""

    system: str
    baseline: str
    verdict: Verdict


class ScaleScores(_Record):
    label: str
    scores: dict[str, Score]
    """By the name of the run."""
    human: Score | None
    """Of the hidden renditions."""
    differences: list[Difference]
    """Each run against each that comes before it."""
    agreement: float | None
    """Krippendorff's alpha for interval data, over the runs' clips."""


class Rater(_Record):
    name: str
    items: int
    """Those for which every question was answered."""
    check: float | None
    """Their mean naturalness for the hidden renditions. None if they rated too few."""
    left_out: str | None
    """Why their ratings do not count."""


class Rating(_Record):
    """One rater's answers for one clip, for an analysis of your own."""

    rater: str
    item: str
    system: str | None
    """None for the hidden rendition."""
    scores: dict[str, int]


class Opinions(_Record):
    test: str
    items: int
    played_items: int
    """Those on which not every run failed."""
    systems: list[str]
    """The names of the runs that were in the test."""
    not_rated: dict[str, str]
    """For each other run, why it has no score."""
    failed: dict[str, list[str]]
    """For each run, the items that have the lowest score because it failed them."""
    scales: dict[str, ScaleScores]
    raters: list[Rater]
    check_limit: float | None
    """The least `check` that passes. None if no rater could be checked."""
    ratings: list[Rating]
    """As they were given, by raters who count and by those who do not."""


RISK = 0.05
MIN_RATERS = 2
MIN_ITEMS = 5
_ROUNDING_VARIANCE = 1 / 12


def mean_and_margin(table: Floats, risk: float = RISK) -> tuple[float, float | None]:
    """The mean of the items' means, and half the width of its interval. The margin is None with too little data.

    A table has a row for each rater, and NaN where one gave no rating.
    Raters and items are both samples. With R raters, I items, and s² the variance of their own means:

        margin² = t(R - 1)² s²(raters) / R + t(I - 1)² s²(items) / I

    Each term has its own t, so the level holds whichever is the larger, even with few raters. The noise of single
    ratings is in both, so the interval errs on the wide side. One who rated only some items is part of a rater.
    """
    table = table[:, ~np.isnan(table).all(axis=0)]
    rated, items = ~np.isnan(table), table.shape[1]
    weights = rated / rated.sum(axis=0) / items
    mean = float(np.nansum(weights * table))
    raters = round(1 / float((weights.sum(axis=1) ** 2).sum()), 6)  # Kish's effective number
    if raters < MIN_RATERS or items < MIN_ITEMS:
        return mean, None
    errors = np.nan_to_num(weights * (table - mean))
    square = sum(
        t_quantile(count - 1, risk) ** 2 * count / (count - 1) * float((errors.sum(axis=axis) ** 2).sum())
        for axis, count in ((1, raters), (0, items))
    )
    # Raters who all chose the same whole number have still not measured it exactly.
    least = t_quantile(items - 1, risk) ** 2 * _ROUNDING_VARIANCE * float((weights**2).sum())
    return mean, math.sqrt(max(square, least))


def krippendorff_alpha(table: Floats) -> float | None:
    """For interval data, with a column for each thing rated: 1 - variance within columns / variance of all.

    None if nothing was rated twice, or all ratings are the same.
    """
    table = table[:, (~np.isnan(table)).sum(axis=0) > 1]
    rated = ~np.isnan(table)
    if not rated.any() or not (total := table[rated].var(ddof=1)):
        return None
    return float(1 - np.average(np.nanvar(table, axis=0, ddof=1), weights=rated.sum(axis=0)) / total)


MIN_CHECKS = 3
_CHECK_LIMITS = 2.5, 3.5
_BELOW_OTHERS = 0.5
_MIN_SAME_ANSWERS = 15


@dataclass(frozen=True)
class Key:
    """Whose each clip is. Every list has an entry for each trial, and NO_CLIP where there is nothing to rate."""

    items: list[str]
    human: list[str]
    outputs: dict[str, list[str]]
    not_rated: dict[str, str] = field(default_factory=dict)


def scores(results: Sequence[Result], names: Sequence[str], files: Iterable[Path]) -> Opinions:
    """Mean opinion scores of runs, from raters' files or folders of them. The runs may be only some of the test's.

    The recordings are read, so call this inside `live_monitor.opened`. Raises an InputError if a file is damaged,
    is of another test, or is a rater's second take.
    """
    check_single(results, names, "ratings are of")
    sheets = read_sheets(files)
    try:
        key = _key(sheets[0].design, results, names)
    except RecordingError as error:
        raise InputError(f"ratings are matched to the runs' recordings, and {error}") from error
    return tally(sheets, key)


def _key(design: Design, results: Sequence[Result], names: Sequence[str]) -> Key:
    key = Key([trial.item for trial in design.trials], [NO_CLIP] * len(design.trials), {})
    for name, result in zip(names, results, strict=True):
        run, outputs = by_item(result, design.seed), []
        for at, trial in enumerate(design.trials):
            if trial.item not in run:
                continue
            own, item = fingerprint(run[trial.item]), run[trial.item].item
            if (clip := trial.clip_of(own, "output")) is not None:
                outputs.append(clip if item.complete else NO_CLIP)
                key.items[at], key.human[at] = item.source_id, trial.clip_of(own, "rendition") or NO_CLIP
        if len(outputs) == len(design.trials):
            key.outputs[name] = outputs
        elif outputs:
            key.not_rated[name] = f"only {len(outputs)} of the {len(design.trials)} recordings are those of the test"
        else:
            key.not_rated[name] = "it was not in the test"
    if not key.outputs:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in key.not_rated.items())
        raise InputError(f"the ratings are from a test of other runs ({reasons}). Give the runs that it was made from.")
    return key


def tally(sheets: Sequence[Sheet], key: Key) -> Opinions:
    """An item counts for a rater who answered all of it, so that every run has the same raters on every item."""
    trials = sheets[0].design.trials
    played = np.array([bool(trial.clips) for trial in trials])
    finished = np.array(
        [[all(len(sheet.answers.get(clip, ())) == len(SCALES) for clip in t.clips) for t in trials] for sheet in sheets]
    )

    def tables(clips: Sequence[str], unplayed: float) -> Floats:
        """Scale by rater by item."""
        given = [[sheet.answers.get(clip, {}) for clip in clips] for sheet in sheets]
        found = [[[each.get(scale, unplayed) for each in row] for row in given] for scale in SCALES]
        return np.where(finished, np.array(found, np.float64), np.nan)

    human = tables(key.human, np.nan)
    raters, limit = _screened(sheets, (finished & played).sum(axis=1), human[list(SCALES).index("naturalness")])
    counted = np.array([rater.left_out is None for rater in raters])
    runs = {name: tables(clips, LOWEST)[:, counted] for name, clips in key.outputs.items()}
    # For agreement, a clip that two runs share is one thing rated, and a failure is nobody's opinion.
    every_clip = [clip for clips in key.outputs.values() for clip in clips]
    distinct = list({clip: at for at, clip in enumerate(every_clip) if clip != NO_CLIP}.values())
    heard = np.concatenate(list(runs.values()), axis=2)[:, :, distinct]
    return Opinions(
        test=sheets[0].test,
        items=len(trials),
        played_items=int(played.sum()),
        systems=list(key.outputs),
        not_rated=key.not_rated,
        failed={
            name: sorted(item for item, clip in zip(key.items, clips, strict=True) if clip == NO_CLIP)
            for name, clips in key.outputs.items()
        },
        scales={
            scale: _scale(scale, {name: run[at] for name, run in runs.items()}, human[at, counted], heard[at])
            for at, scale in enumerate(SCALES)
            if counted.any()
        },
        raters=raters,
        check_limit=limit,
        ratings=[
            Rating(rater=sheet.rater, item=item, system=name, scores=sheet.answers[clip])
            for sheet in sheets
            for name, clips in [*key.outputs.items(), (None, key.human)]
            for item, clip in zip(key.items, clips, strict=True)
            if clip in sheet.answers
        ],
    )


def _screened(sheets: Sequence[Sheet], items: Iterable[int], human: Floats) -> tuple[list[Rater], float | None]:
    """Nothing here looks at which run a rater preferred. The limit gives way if most raters fault the renditions."""
    rated = [row[~np.isnan(row)] for row in human]
    checks = [rounded(row.mean()) if len(row) >= MIN_CHECKS else None for row in rated]
    known = [check for check in checks if check is not None]
    limit = rounded(np.clip(median(known) - _BELOW_OTHERS, *_CHECK_LIMITS)) if known else None
    raters = []
    for sheet, count, check in zip(sheets, items, checks, strict=True):
        given = [score for answers in sheet.answers.values() for score in answers.values()]
        why = None
        if not count:
            why = "finished no item"
        elif check is not None and limit is not None and check < limit:
            why = f"gave the hidden human renditions {check:.2f} for naturalness, and the limit is {limit:.2f}"
        elif len(given) >= _MIN_SAME_ANSWERS and min(given) == max(given) > LOWEST:  # a broken run may earn all 1s
            why = "gave the same answer to every question"
        raters.append(Rater(name=sheet.rater, items=count, check=check, left_out=why))
    return raters, limit


def _scale(scale: str, runs: Mapping[str, Floats], human: Floats, heard: Floats) -> ScaleScores:
    pairs = list(itertools.combinations(runs, 2))
    differences = []
    for baseline, name in pairs:
        # Bonferroni: the risk is shared among every pair on every scale.
        found = _score(runs[name] - runs[baseline], LOWEST - HIGHEST, HIGHEST - LOWEST, RISK / len(pairs) / len(SCALES))
        differences.append(Difference(**dict(found), system=name, baseline=baseline, verdict=_verdict(found)))
    agreement = krippendorff_alpha(heard)
    return ScaleScores(
        label=SCALES[scale].label,
        scores={name: _score(table) for name, table in runs.items()},
        human=None if np.isnan(human).all() else _score(human),
        differences=differences,
        agreement=None if agreement is None else rounded(agreement),
    )


def _score(table: Floats, least: float = LOWEST, most: float = HIGHEST, risk: float = RISK) -> Score:
    mean, margin = mean_and_margin(table, risk)
    items = int((~np.isnan(table)).any(axis=0).sum())
    if margin is None:
        return Score(value=rounded(mean), items=items)
    low, high = max(least, mean - margin), min(most, mean + margin)
    return Score(value=rounded(mean), low=rounded(low), high=rounded(high), items=items)


def _verdict(difference: Score) -> Verdict:
    if difference.low is None or difference.high is None:
        return "unknown"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "noise"
