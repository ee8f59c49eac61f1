"""The seeded bootstrap: weights for each resample, and an interval from the figures that they give."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]
"""From a row of weights for each resample, one weight a unit, to a figure for each resample. NaN if it has none."""

RESAMPLES = 2000
MIN_UNITS = 5
_SEED = 0
_Z = 1.959964  # the normal distribution's 97.5th percentile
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
    stretch = student_t(units - 1) / _Z * math.sqrt(units / (units - 1))
    return value - stretch * max(0, value - float(low)), value + stretch * max(0, float(high) - value)


def student_t(freedom: int) -> float:
    """The 97.5th percentile of Student's t, by its Cornish-Fisher series. Within 0.001 from 4 degrees of freedom."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
