"""The path: for each term of output, the term of the source that the translation has reached.

In every matrix a row is a term of output and a column is a term of the source.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

# A word may seem to come this much before its source only because both were timed roughly.
TIMING_ERROR_S = 0.25
RECENT_TERMS = 30

# A term that is well matched at the path's place earns 1, and costs are in the same unit.
_CHANCE_COSINE, _SURE_COSINE = 0.3, 0.7
_REORDERING_COST = 0.05
_PACE_COST = 0.02
_SKIP_COST = 0.25
_JUMP_COST = 3.0

# A change of lag by this share of a loop or more means that a repeat was left out or miscounted.
_MOST_OF_A_LOOP = 0.75

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def best_path(cosines: Floats, first: int) -> Indices:
    """A column for each row, by Viterbi search from the column `first`.

    The path advances by up to two columns a row almost freely, and pays to skip or go back. It knows nothing of
    time, so it prefers no lag to another.
    """
    rows, width = cosines.shape
    columns = np.arange(width)
    matched = np.clip((cosines - _CHANCE_COSINE) / (_SURE_COSINE - _CHANCE_COSINE), 0, None)
    slope = _REORDERING_COST * columns
    totals = np.maximum(
        np.maximum.accumulate(matched + slope, axis=1) - slope,
        np.maximum.accumulate((matched - slope)[:, ::-1], axis=1)[:, ::-1] + slope,
    )
    skips = _SKIP_COST * columns
    totals[0] -= np.minimum(_SKIP_COST * np.abs(columns - first), _JUMP_COST)
    for row in range(1, rows):
        last = totals[row - 1]
        reached = np.maximum(last - _PACE_COST, last.max() - _JUMP_COST)
        np.maximum(reached[1:], last[:-1], out=reached[1:])
        skipped = np.maximum.accumulate(last + skips) - skips - _PACE_COST
        np.maximum(reached[2:], skipped[:-2], out=reached[2:])
        totals[row] += reached

    # The cost of moving on by so many columns. A negative index is a move back.
    ahead = np.minimum(_PACE_COST + skips[:-2], _JUMP_COST)
    costs = np.concatenate([[_PACE_COST, 0], ahead, np.full(width, _JUMP_COST)])
    path = [totals[-1].argmax()]
    for row in range(rows - 2, -1, -1):
        path.append((totals[row] - costs[path[-1] - columns]).argmax())
    return np.array(path[::-1])


def on_the_right_repeat(path: Indices, repeats: Flags, lags_s: Floats, earlier_s: Sequence[float]) -> Indices:
    """The path, moved from repeat to repeat so that the lag never jumps by most of a loop.

    Words cannot tell repeats apart, and counting them goes wrong for good if one is left out. `repeats` are the
    source's, and `earlier_s` holds the lags before the first row: at least one.
    """
    moved, along_s, shift_s = path.copy(), list(earlier_s), 0.0
    for row, column in enumerate(path):
        if repeats[column].sum() > 1:
            usual_s, lag_s = median(along_s[-RECENT_TERMS:]), lags_s[row, column] + shift_s
            choices_s = lags_s[row, repeats[column] & (lags_s[row] >= -TIMING_ERROR_S)]
            nearest_s = choices_s[np.abs(choices_s - usual_s).argmin()] if len(choices_s) else lag_s
            if abs(lag_s - usual_s) > max(abs(nearest_s - usual_s), _MOST_OF_A_LOOP * abs(lag_s - nearest_s)):
                lag_s, shift_s = nearest_s, nearest_s - lags_s[row, column]
            if shift_s:
                moved[row] = np.abs(lags_s[row] - lag_s).argmin()
        along_s.append(lags_s[row, moved[row]])
    return moved
