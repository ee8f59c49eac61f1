"""What must be known of a whole file before its channels are mixed: its full scale, and which channels are inverted."""

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import Samples

# Turning channels over must make the mix this much more powerful. For two equally loud, that is a correlation of -0.5.
_CANCELLING = 3
# A few wild samples do not decide the scale.
_WILD_SHARE = 0.001
_FLOAT_EXPONENTS = 129
_INTEGER_BITS = (15, 23, 31)
# Floats may be over full scale. Past 2**7, they are taken for integers.
_OVER_BITS, _FAR_OVER_BITS = 1, 7


class Phases:
    """Is given blocks of samples, with a column for each channel."""

    def __init__(self, channels: int) -> None:
        self._count = 0
        self._sums = np.zeros(channels)
        self._products = np.zeros((channels, channels))

    def add(self, block: Samples) -> None:
        wide = block.astype(np.float64)
        self._count += len(wide)
        self._sums += np.ones(len(wide)) @ wide
        self._products += wide.T @ wide

    def signs(self) -> Samples | None:
        """1 or -1 for each channel, or None if their plain mean cancels little."""
        covariance = self._products - np.outer(self._sums, self._sums) / max(1, self._count)
        signs = np.where(covariance[covariance.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
        cancels = signs.min() < 0 and signs @ covariance @ signs > _CANCELLING * covariance.sum()
        return signs * signs[0] if cancels else None


class Magnitudes:
    """Of floats as a file stores them. Programs often write integers there without scaling them to ±1."""

    def __init__(self) -> None:
        self._counts: NDArray[np.int64] = np.zeros(_FLOAT_EXPONENTS, np.int64)

    def add(self, block: Samples) -> None:
        self._counts += np.bincount(np.frexp(block[block != 0])[1].clip(0), minlength=_FLOAT_EXPONENTS)

    def full_scale(self) -> float | None:
        """The value that stands for 1, or None if the samples are too large to be sound."""
        bits = int(np.searchsorted(self._counts.cumsum(), (1 - _WILD_SHARE) * self._counts.sum()))
        if bits <= _OVER_BITS:
            return 1
        if bits <= _FAR_OVER_BITS:
            return 2.0 ** (bits + 1)
        return next((2.0**each for each in _INTEGER_BITS if bits <= each + _OVER_BITS), None)
