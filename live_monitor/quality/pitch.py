"""Fundamental frequency by YIN (de Cheveigné and Kawahara 2002), every 10 ms of 16 kHz audio."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, Samples

Track = NDArray[np.float64]

HOP = 160
LOWEST_HZ, HIGHEST_HZ = 60, 500
_WINDOW = 400
# The share of a frame's power that may be aperiodic for it to count as voiced.
_VOICED = 0.35
# Every multiple of the period dips too. The first dip that is this close to the deepest is the period.
_AS_DEEP = 0.1
# Hum in a pause is periodic as well.
_QUIETEST_DB = -35


def frames(audio: Samples, length: int, before: int | None = None) -> Track:
    """One row for each 10 ms, centred on it unless `before` says how many samples precede its middle."""
    padded = np.pad(audio.astype(np.float64), (length // 2 if before is None else before, length))
    return sliding_window_view(padded, length)[HOP // 2 :: HOP][: len(audio) // HOP]


def pitch_hz(audio: Samples) -> Track:
    """NaN where a frame is unvoiced."""
    shortest, longest = ASR_RATE // HIGHEST_HZ, ASR_RATE // LOWEST_HZ + 1
    rows = frames(audio, _WINDOW + longest + 1, before=(_WINDOW + longest // 2) // 2)
    spectrum = np.fft.rfft(rows, 1024) * np.fft.rfft(rows[:, :_WINDOW], 1024).conj()
    products = np.fft.irfft(spectrum)[:, : longest + 2]
    summed = np.pad(np.cumsum(rows**2, axis=1), ((0, 0), (1, 0)))
    powers = summed[:, _WINDOW:] - summed[:, :-_WINDOW]
    differences = np.maximum(powers[:, :1] + powers - 2 * products, 0) + 1e-12
    aperiodic = differences * np.arange(longest + 2) / np.cumsum(differences, axis=1)

    left, here, right = (aperiodic[:, shortest + shift : longest + 1 + shift] for shift in (-1, 0, 1))
    dips = np.where((here <= left) & (here < right), here, np.inf)
    deepest = dips.min(axis=1)
    chosen = np.arange(len(rows)), np.argmax(dips <= deepest[:, None] + _AS_DEEP, axis=1)
    bend = np.maximum(left[chosen] - 2 * here[chosen] + right[chosen], 1e-12)
    period = shortest + chosen[1] + np.clip((left[chosen] - right[chosen]) / (2 * bend), -1, 1)

    loud = powers[:, 0] > powers[:, 0].max() * 10 ** (_QUIETEST_DB / 10)
    return np.where(loud & (deepest < _VOICED), ASR_RATE / period, np.nan)
