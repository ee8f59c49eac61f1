"""How word lag changes over a talk."""

from collections.abc import Sequence

import numpy as np

LEAST_DRIFT_SPAN_S = 45.0
LEAST_DRIFT_LINKS = 40
_SEPARATIONS = 64


def word_lag_drift(source_starts_s: Sequence[float], lags_s: Sequence[float]) -> float | None:
    """The slope of lag against the start of the source's word, in seconds for each minute of source.

    It is the median of the slopes between two links (Theil 1950; Sen 1968). To keep the cost linear, only the pairs
    at 64 evenly spread separations are taken. None for fewer than 40 links, or if they span less than 45 s.
    """
    if len(lags_s) < LEAST_DRIFT_LINKS or np.ptp(source_starts_s) < LEAST_DRIFT_SPAN_S:
        return None
    order = np.argsort(source_starts_s, kind="stable")
    starts, lags = np.array(source_starts_s)[order], np.array(lags_s)[order]
    steps = np.unique(np.linspace(1, len(lags) - 1, _SEPARATIONS).astype(int))
    rises, runs = (np.concatenate([values[step:] - values[:-step] for step in steps]) for values in (lags, starts))
    return float(60 * np.median(rises[runs > 0] / runs[runs > 0]))
