"""Place the edges of speech, and the pauses inside it, from the waveform's energy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples

Levels = NDArray[np.float64]

HOP = asr_samples(0.005)
# How far outside the voice detector's verdict an edge can lie. The same length beyond that gives the noise.
REACH = asr_samples(0.25)
SHORTEST_PAUSE = asr_samples(0.15)
# Two stops in a row, as in "predicted", can be silent for nearly this long. A word cut there is heard twice.
LONGEST_CLOSURE = asr_samples(0.22)
# Longer than any pause inside a stretch, so that there is always speech this near.
NEIGHBOURHOOD = asr_samples(0.7)
# Below the level of the speech. A word starts more abruptly than it ends.
START_DB = 20
END_DB = 28
ABOVE_NOISE_DB = 6
# Telephone audio has nothing above 4 kHz, where most of an "s" is. What is left of it is this much weaker.
NARROW_BAND_DB = 12
# Speech this long always dips. If it never goes under some level, that is noise which comes and goes with it.
LONG_ENOUGH_TO_DIP = asr_samples(1)
SHALLOWEST_DIP_DB = 15
ABOVE_FLOOR_DB = 4
_DIGITAL_SILENCE_DB = -100
_FAINT = 10 ** (-55 / 20)
# A sound that the detector passed over is speech if it is this near in level and time, a syllable long, and pitched.
MISSED_DB, LONGEST_MISSED_PAUSE = 15, asr_samples(0.5)
_SYLLABLE = range(asr_samples(0.04), asr_samples(0.6))
_PERIODS = slice(ASR_RATE // 400, ASR_RATE // 70)
# In frames, on each side of one.
_SMOOTHING, _LASTING = 2, 3
# In a band, soft speech has this many times the power of the noise at its strongest.
_ABOVE_BAND_NOISE = 3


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
    bands = _band_powers(audio, count)
    start_threshold_db = max(speech_db[on] - START_DB, floor_db)
    start = count - _outer_edge(levels[::-1], bands[::-1], count - on, start_threshold_db, noise_before)
    end = _outer_edge(levels, bands, off, max(speech_db[off - 1] - end_db, floor_db), noise_after)

    pause_db = np.maximum(speech_db[start:end] - END_DB, max(floor_db, min(noise_before, noise_after)))
    loud = start + np.flatnonzero(levels[start:end] > pause_db)
    if not len(loud):
        return [voiced]  # speech no louder than the noise around it
    before_pause = np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE // HOP)
    sounds = zip([start, *loud[before_pause + 1]], [*(loud[before_pause] + 1), end], strict=True)
    # A click or a breath beside the speech is a sound of its own, which the detector did not vouch for.
    return [(int(a) * HOP, int(b) * HOP) for a, b in sounds if a < off and b > on] or [voiced]


def with_missed_speech(audio: Samples, voiced: Span) -> Span:
    """The detector's span, widened over loud syllables beside it. It is often slow to notice that speech has begun."""
    levels = _levels(audio)
    on, off = voiced[0] // HOP, min(len(levels), voiced[1] // HOP)
    loud = levels > max(np.percentile(levels[on:off], 90) - MISSED_DB, np.percentile(levels, 10) + SHALLOWEST_DIP_DB)
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)) * HOP
    runs = [(int(a), int(b)) for a, b in edges.reshape(-1, 2) if b - a in _SYLLABLE and a > 0 and b < len(loud) * HOP]
    start, end = voiced
    for a, b in reversed(runs):
        if a < start and b > start - LONGEST_MISSED_PAUSE and _has_pitch(audio[a:b]):
            start = a
    for a, b in runs:
        if b > end and a < end + LONGEST_MISSED_PAUSE and _has_pitch(audio[a:b]):
            end = b
    return start, end


def loud_spans(audio: Samples, rate: int) -> list[Span]:
    """Each tenth of a second that is loud enough to be speech. A rough stand-in where there is no time for the VAD."""
    size = rate // 10
    return [(at, at + len(part)) for at in range(0, len(audio), size) if (part := audio[at : at + size]).std() > _FAINT]


def _has_pitch(audio: Samples) -> bool:
    """As a vowel has. A click or a breath has no period, and a beep has only one frequency."""
    spectrum = np.abs(np.fft.rfft(audio * np.hanning(len(audio)), 2 * len(audio))) ** 2
    hz = np.fft.rfftfreq(2 * len(audio), 1 / ASR_RATE)
    spectrum[hz < 100] = 0
    if spectrum[np.abs(hz - hz[spectrum.argmax()]) < 50].sum() > 0.98 * spectrum.sum():
        return False
    likeness = np.fft.irfft(spectrum)
    return bool(likeness[_PERIODS].max() > 0.4 * likeness[0])


def quietest_point(audio: Samples) -> int:
    """The middle of the quietest 150 ms. That is longer than the hush inside a word before a p, t or k."""
    width = SHORTEST_PAUSE // HOP
    power = np.convolve(10 ** (_levels(audio) / 10), np.ones(width), "valid")
    return (int(power.argmin()) + width // 2) * HOP


def first_pause(audio: Samples, earliest: int) -> int | None:
    """The middle of the first pause between words that ends after `earliest`, and that a syllable has followed."""
    levels = _levels(audio)
    speech_db = np.percentile(levels, 90)
    loud = np.flatnonzero(levels > speech_db - END_DB)
    for before in np.flatnonzero(np.diff(loud) > LONGEST_CLOSURE // HOP):
        stops, resumes = loud[before] + 1, loud[before + 1]
        if resumes * HOP >= earliest and (levels[resumes:] > speech_db - MISSED_DB).sum() * HOP >= _SYLLABLE.start:
            return int(stops + resumes) // 2 * HOP
    return None


def _levels(audio: Samples) -> Levels:
    """Decibels every 5 ms, each over 25 ms. The variance leaves out any offset and most hum."""
    frames = audio[: len(audio) // HOP * HOP].reshape(-1, HOP)
    powers = frames.var(axis=1, dtype=np.float64)
    smoothed = np.minimum(_around(powers, _SMOOTHING).mean(axis=1), 100 * powers)  # so that silence stays silent
    return np.asarray(10 * np.log10(smoothed + 1e-12))


def _around(levels: NDArray[Any], reach: int) -> NDArray[Any]:
    """A row for each frame, with its neighbours."""
    padded = np.pad(levels, [(reach, reach)] + [(0, 0)] * (levels.ndim - 1), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)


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


def _band_powers(audio: Samples, count: int) -> Levels:
    """A row for each frame: the power around it in bands of 500 Hz."""
    padded = np.pad(audio, 2 * HOP, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 4 * HOP)[HOP // 2 :: HOP][:count]
    powers = np.abs(np.fft.rfft(frames * np.hanning(4 * HOP))[:, 1:]) ** 2
    powers[:, 0] = 0  # rumble
    return np.asarray(_around(powers.reshape(count, 16, -1).sum(axis=2), 2).mean(axis=-1))


def _outer_edge(levels: Levels, bands: Levels, voiced_end: int, threshold_db: float, noise_db: float) -> int:
    """Where the speech stops, going right. For its start, pass the levels and the bands reversed."""
    reach = REACH // HOP
    near = levels[: voiced_end + reach]
    # Noise that is as loud for a moment is not as loud for long.
    lasting = np.median(_around(levels, _LASTING), axis=1)[: len(near)]
    loud = np.flatnonzero((near > max(threshold_db, noise_db)) & (lasting > noise_db))
    if noise_db <= threshold_db and len(loud):
        return int(loud[-1]) + 1
    # Hiss or a tone follows. If the level dips before it sets in, the speech ends at the dip.
    heard = len(loud) and loud[-1] >= voiced_end - reach
    edge = int(loud[-1]) + 1 if heard else max(0, voiced_end - reach // 2)
    if len(dips := np.flatnonzero(near[edge:] <= min(threshold_db, noise_db - 2 * ABOVE_NOISE_DB))):
        return edge + int(dips[0])
    if not len(noise := bands[len(near) : len(near) + reach]):
        return edge if heard else voiced_end
    # Otherwise the noise lies under the speech too, and a soft sound stands out only in some band.
    above = (bands[: len(near)] > _ABOVE_BAND_NOISE * np.quantile(noise, 0.9, axis=0)).any(axis=1)
    lasts = np.flatnonzero(_around(np.asarray(above), _LASTING + 1).all(axis=1))
    return max(1, int(lasts[-1]) + _LASTING + 1) if len(lasts) and lasts[-1] >= voiced_end - 2 * reach else voiced_end
