"""Place the edges of speech, and the pauses inside it, from the waveform's energy."""

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import Samples, Span, asr_samples

Levels = NDArray[np.float64]

HOP = asr_samples(0.005)
# How far outside the voice detector's verdict an edge can lie. The same length beyond that gives the noise.
REACH = asr_samples(0.25)
SHORTEST_PAUSE = asr_samples(0.15)
# Longer than any pause inside a stretch, so that there is always speech this near.
NEIGHBOURHOOD = asr_samples(0.7)
# Below the level of the speech, fitted on one voice. A word starts more abruptly than it ends.
START_DB = 20
END_DB = 28
ABOVE_NOISE_DB = 6
# Telephone audio has nothing above 4 kHz, where most of an "s" is. What is left of it is this much weaker.
NARROW_BAND_DB = 9
# Speech this long always dips. If it never goes under some level, that is noise which comes and goes with it.
LONG_ENOUGH_TO_DIP = asr_samples(1)
SHALLOWEST_DIP_DB = 15
ABOVE_FLOOR_DB = 4
_DIGITAL_SILENCE_DB = -100


def find_sounds(audio: Samples, voiced: Span) -> list[Span]:
    """The unbroken sounds of one stretch of speech, as spans of `audio`.

    `voiced` is the detector's rough span. `audio` reaches up to twice REACH beyond it on each side.
    """
    levels = _levels(audio)
    count = len(levels)
    on, off = voiced[0] // HOP, min(count, voiced[1] // HOP)
    speech_db = _speech_levels(levels, on, off)
    floor_db = _floor_db(levels, on, off)
    end_db = END_DB + NARROW_BAND_DB * _is_narrow_band(audio[slice(*voiced)])
    noise_before, noise_after = _noise_db(levels[::-1], count - on), _noise_db(levels, off)
    start = count - _outer_edge(levels[::-1], count - on, max(speech_db[on] - START_DB, floor_db), noise_before)
    end = _outer_edge(levels, off, max(speech_db[off - 1] - end_db, floor_db), noise_after)

    pause_db = np.maximum(speech_db[start:end] - END_DB, max(floor_db, min(noise_before, noise_after)))
    loud = start + np.flatnonzero(levels[start:end] > pause_db)
    if not len(loud):
        return [voiced]  # speech no louder than the noise around it
    before_pause = np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE // HOP)
    sounds = zip([start, *loud[before_pause + 1]], [*(loud[before_pause] + 1), end], strict=True)
    # A click or a breath beside the speech is a sound of its own, which the detector did not vouch for.
    return [(int(a) * HOP, int(b) * HOP) for a, b in sounds if a < off and b > on] or [voiced]


def quietest_point(audio: Samples) -> int:
    """The middle of the quietest 150 ms. That is longer than the hush inside a word before a p, t or k."""
    width = SHORTEST_PAUSE // HOP
    power = np.convolve(10 ** (_levels(audio) / 10), np.ones(width), "valid")
    return (int(power.argmin()) + width // 2) * HOP


def _levels(audio: Samples) -> Levels:
    """Decibels every 5 ms. The variance leaves out any offset and most hum."""
    frames = audio[: len(audio) // HOP * HOP].reshape(-1, HOP)
    return np.asarray(10 * np.log10(frames.var(axis=1, dtype=np.float64) + 1e-12))


def _speech_levels(levels: Levels, on: int, off: int) -> Levels:
    """The level of the speech at each frame: that of the whole stretch, or less where a phrase is softer."""
    around = NEIGHBOURHOOD // HOP
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(levels[on:off], around, "edge"), 2 * around + 1)
    voiced = np.minimum(windows.max(axis=1), np.percentile(levels[on:off], 90))
    return np.pad(voiced, (on, len(levels) - off), "edge")


def _noise_db(levels: Levels, voiced_end: int) -> float:
    beyond = levels[voiced_end + REACH // HOP : voiced_end + 2 * REACH // HOP]
    return float(np.median(beyond)) + ABOVE_NOISE_DB if len(beyond) else -np.inf


def _floor_db(levels: Levels, on: int, off: int) -> float:
    """Just above the noise of a system that sends it only with its speech, so that none lies beyond the edges."""
    if off - on < LONG_ENOUGH_TO_DIP // HOP:
        return -np.inf
    windows = np.lib.stride_tricks.sliding_window_view(levels, 8)
    sounding = windows[windows.min(axis=1) > _DIGITAL_SILENCE_DB]
    floor_db = float(np.median(sounding, axis=1).min(initial=np.inf))
    is_noise = floor_db < np.percentile(levels[on:off], 90) - SHALLOWEST_DIP_DB
    return floor_db + ABOVE_FLOOR_DB if is_noise else -np.inf


def _is_narrow_band(audio: Samples) -> bool:
    """Whether there is 50 dB less power above 5 kHz than in all."""
    power = np.abs(np.fft.rfft(audio * np.hanning(len(audio)))) ** 2
    return bool(power[len(power) * 5 // 8 :].sum() < 1e-5 * power.sum())


def _outer_edge(levels: Levels, voiced_end: int, threshold_db: float, noise_db: float) -> int:
    """Where the speech stops, going right. For its start, pass the levels reversed."""
    reach = REACH // HOP
    near = levels[: voiced_end + reach]
    loud = np.flatnonzero(near > max(threshold_db, noise_db))
    if noise_db <= threshold_db:
        return int(loud[-1]) + 1
    # Hiss or a tone follows. If the level dips before it sets in, the speech ends at the dip.
    if len(loud) and loud[-1] >= voiced_end - reach:
        edge = fallback = int(loud[-1]) + 1
    else:
        edge, fallback = max(0, voiced_end - reach // 2), voiced_end
    dips = np.flatnonzero(near[edge:] <= min(threshold_db, noise_db - 2 * ABOVE_NOISE_DB))
    return edge + int(dips[0]) if len(dips) else fallback
