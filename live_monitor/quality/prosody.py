"""Prosody distance: Euclidean, between the standardised features of the output and of a human rendition.

They are the hundred of Avila and Ward (Interspeech 2023): ten measures over ten spans of an utterance.
Levels and pitch percentiles are relative to the clip itself, so the gain and the speaker's own range move nothing.

They were written from their definitions, and not compared with the authors' code. That takes levels and percentiles
from all of a speaker's utterances, tracks pitch with REAPER, has no floor of energy, standardises on training data,
and sums `sr` and `cp` over a span. Here those two are means, so that a slower clip has a lower rate.
"""

import hashlib
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import JsonValue

from live_monitor.audio import ASR_RATE, Samples
from live_monitor.inputs.entries import Annotations
from live_monitor.quality.encoders import Renditions, TooShort, Vector, check_renditions
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, Speech
from live_monitor.settings import Settings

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
    """The fundamental frequency by YIN (de Cheveigné and Kawahara 2002). NaN where a frame is unvoiced."""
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


REVISION = 1
SPANS = tuple(itertools.pairwise((0, 5, 10, 20, 30, 50, 70, 80, 90, 95, 100)))
CODES = ("vo", "sr", "le", "th", "tl", "np", "wp", "pd", "cr", "cp")
NAMES = tuple(f"{code}-{start}-{end}" for code in CODES for start, end in SPANS)
SHORTEST_S = 0.2
"""The narrowest span then has one frame."""

# Synthetic speech has pauses of digital silence, whose logarithm would outweigh everything else.
_FLOOR = 10 ** (-50 / 20)
_CREAKY = ((0.475, 0.525), (0.80, 0.95), (1.05, 1.25), (1.90, 2.10))
_NARROW = ((0.98, 1.02),)
_WIDE = ((0.70, 0.90), (1.1, 1.3))


def features(audio: Samples) -> Track:
    """The values of NAMES for 16 kHz speech of at least SHORTEST_S. Unvoiced frames add nothing to those of pitch."""
    amplitude = np.sqrt((frames(audio, HOP) ** 2).sum(axis=1))
    energy = np.log(np.maximum(amplitude / (amplitude.max() or 1), _FLOOR) / _FLOOR)
    quiet, loud = _two_means(energy)
    level = (energy - quiet) / ((loud - quiet) or 1)
    pitch = pitch_hz(audio)
    percentile = _percentiles(pitch)

    averaged = {
        "vo": level,
        "sr": np.abs(np.diff(level, prepend=level[0])),
        "th": np.nan_to_num(np.maximum(percentile - 0.5, 0)),
        "tl": np.nan_to_num(np.maximum(0.5 - percentile, 0)),
        "pd": _disalignment(energy, percentile),
        "cr": _neighbours(pitch, 1, _CREAKY) / 2,
        "cp": _cepstral_peaks(audio),
    }
    lengthening = energy / _flux(audio)
    table = np.empty((len(CODES), len(SPANS)))
    for column, (start, end) in enumerate(SPANS):
        span = slice(start * len(energy) // 100, end * len(energy) // 100)
        reach = max(1, 500 // (span.stop - span.start))
        values = {code: track[span].mean() for code, track in averaged.items()} | {
            "le": lengthening[span].sum(),
            "np": _neighbours(pitch, reach, _NARROW)[span].mean(),
            "wp": _neighbours(pitch, reach, _WIDE)[span].mean(),
        }
        table[:, column] = [values[code] for code in CODES]
    return table.ravel()


def _two_means(values: Track) -> tuple[float, float]:
    low, high = values.min(), values.max()
    for _ in range(30):
        above = values > (low + high) / 2
        if above.any():
            low, high = values[~above].mean(), values[above].mean()
    return float(low), float(high)


def _percentiles(pitch: Track) -> Track:
    voiced = np.sort(pitch[~np.isnan(pitch)])
    ranks = (np.searchsorted(voiced, pitch, "left") + np.searchsorted(voiced, pitch, "right")) / 2
    return np.where(np.isnan(pitch), np.nan, ranks / max(1, len(voiced)))


def _neighbours(pitch: Track, reach: int, bands: tuple[tuple[float, float], ...]) -> Track:
    """For each frame, how many others within `reach` have a ratio to its pitch that lies in one of the bands."""
    around = sliding_window_view(np.pad(pitch, reach, constant_values=np.nan), 2 * reach + 1)
    ratios = np.delete(around, reach, axis=1) / pitch[:, None]
    counts: Track = np.sum([(low < ratios) & (ratios < high) for low, high in bands], axis=(0, 2), dtype=np.float64)
    return counts


def _filtered(track: Track, kernel: Track) -> Track:
    """The kernel's length is odd. The track's ends are continued, so that they do not look like steps."""
    return np.convolve(np.pad(track, len(kernel) // 2, mode="edge"), kernel, "valid")


def _peakiness(track: Track, sigma: int) -> Track:
    """The positive part of the response to a negated Laplacian of Gaussian."""
    offsets = np.arange(-5 * sigma, 5 * sigma + 1) / sigma
    return np.maximum(_filtered(track, (1 - offsets**2) * np.exp(-(offsets**2) / 2) / sigma), 0)


def _disalignment(energy: Track, percentile: Track) -> Track:
    """High where a peak of pitch lies beside a peak of energy, and not on it."""
    stress = _peakiness(energy, 6) * _peakiness(energy, 15) * np.sqrt((energy - energy.min()) / (np.ptp(energy) or 1))
    triangle = np.bartlett(17)
    density = _filtered(np.isfinite(percentile).astype(np.float64), triangle / triangle.sum())
    height = np.nan_to_num(percentile)
    accent = _peakiness(height, 10) * height * density
    nearby = sliding_window_view(np.pad(stress, 6), 13).max(axis=1)
    apart: Track = (nearby - stress) * accent**2
    return apart


def _log_power(audio: Samples, length: int, size: int, bands: Track | None = None) -> Track:
    power = np.abs(np.fft.rfft(frames(audio, length) * np.hanning(length), size)) ** 2
    power = power if bands is None else power @ bands.T
    logs: Track = np.log(power / (power.max() or 1) + 1e-8)
    return logs


def _flux(audio: Samples) -> Track:
    """The squared change of 13 MFCCs, smoothed over 150 ms and capped at three deviations above its mean."""
    corners = 700 * np.expm1(np.linspace(np.log1p(100 / 700), np.log1p(7000 / 700), 28))
    hz = np.fft.rfftfreq(512, 1 / ASR_RATE)
    bands = np.array([np.interp(hz, corners[band : band + 3], (0, 1, 0)) for band in range(26)])
    cosines = np.sqrt(2 / 26) * np.cos(np.pi / 26 * np.outer(np.arange(26) + 0.5, np.arange(13)))
    mfccs = _log_power(audio, 400, 512, bands) @ cosines
    flux = _filtered((np.diff(mfccs, axis=0, prepend=mfccs[:1]) ** 2).sum(axis=1), np.full(15, 1 / 15))
    # Speech stays above the lower bound. A steady tone does not, and would divide by nothing.
    bounded: Track = np.maximum(np.minimum(flux, flux.mean() + 3 * flux.std()), 0.5)
    return bounded


def _cepstral_peaks(audio: Samples) -> Track:
    """CPPS: how far the smoothed cepstrum's peak between 60 and 300 Hz stands above a line fitted to it, in dB."""
    power = np.fft.irfft(_log_power(audio, 640, 1024))[:, :512] ** 2
    for axis, width in ((0, 3), (1, 9)):
        padded = np.pad(power, [(width // 2,) * 2 if each == axis else (0, 0) for each in (0, 1)], mode="edge")
        power = sliding_window_view(padded, width, axis=axis).mean(axis=-1)
    quefrencies = np.arange(ASR_RATE // 300, ASR_RATE // 60 + 1)
    cepstra = 10 * np.log10(power[:, quefrencies] + 1e-12)
    slopes, intercepts = np.polyfit(quefrencies, cepstra.T, 1)
    heights: Track = cepstra.max(axis=1) - (slopes * quefrencies[cepstra.argmax(axis=1)] + intercepts)
    return heights


FEWEST_RENDITIONS = 10
# What it means for the output to have more of a feature than the rendition, and less.
WORDS = {
    "vo": ("loudness is higher", "loudness is lower"),
    "sr": ("rate is faster", "rate is slower"),
    "le": ("sounds are more drawn out", "sounds are less drawn out"),
    "th": ("there is more high pitch", "there is less high pitch"),
    "tl": ("there is more low pitch", "there is less low pitch"),
    "np": ("pitch is flatter", "pitch is less flat"),
    "wp": ("pitch range is wider", "pitch range is less wide"),
    "pd": ("pitch peaks lie further from the stress", "pitch peaks lie nearer the stress"),
    "cr": ("the voice is creakier", "the voice is less creaky"),
    "cp": ("the voice is less breathy", "the voice is breathier"),
}
_NAMED = 3
_WORTH_NAMING = 1.0


class Prosody(Metric):
    name = "prosody_distance"

    def __init__(self, settings: Settings) -> None:
        self._norm = "none"

    def check(self, annotations: Sequence[Annotations]) -> None:
        check_renditions(annotations, "prosody")

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        renditions = Renditions(samples, (self.name, REVISION), features_of)
        count = len(renditions.vectors)
        spread = spread_of(list(renditions.vectors.values())) if count >= FEWEST_RENDITIONS else None
        if spread is not None:
            self._norm = f"{count}-{hashlib.sha256(''.join(renditions.vectors).encode()).hexdigest()[:8]}"

        def score(other: Vector, rendition: Vector) -> Score:
            if spread is None:
                raise NotMeasured(
                    f"the features are standardised on the set's human renditions, which takes {FEWEST_RENDITIONS} "
                    f"different ones with speech, and it has {count}"
                )
            return distance(other, rendition, spread)

        return renditions.compare(self.name, score)

    def signature(self) -> dict[str, str]:
        return {"prosody": f"avila-ward-{REVISION}", "prosody-norm": self._norm}


def features_of(speech: Speech) -> Vector:
    if speech.duration_s < SHORTEST_S:
        raise TooShort(SHORTEST_S)
    return features(speech.audio)


def spread_of(renditions: Sequence[Vector]) -> Vector:
    """Each feature's standard deviation. The mean is not needed: it cancels in a difference.

    In a small set a feature may hardly vary in one span, which would then outweigh all others. So none is taken
    to vary less than a tenth as much as it does over all spans, and one that never varies is left out.
    """
    table = np.std(renditions, axis=0, ddof=1).reshape(len(CODES), -1)
    spread = np.maximum(table, 0.1 * table.mean(axis=1, keepdims=True)).ravel()
    return np.where(spread > 1e-9, spread, np.inf)


def distance(other: Vector, rendition: Vector, spread: Vector) -> Score:
    """The details name the measures that add most to it, each in the span where it differs most."""
    table = ((other - rendition) / spread).reshape(len(CODES), -1)
    most: list[JsonValue] = []
    phrases = []
    for row in np.argsort(-(table**2).sum(axis=1), kind="stable")[:_NAMED]:
        column = np.abs(table[row]).argmax()
        code, (start, end), deviations = CODES[row], SPANS[column], float(table[row, column])
        if abs(deviations) >= _WORTH_NAMING:
            phrases.append(f"{WORDS[code][deviations < 0]} at {start}–{end}%")
            most.append({"feature": f"{code}-{start}-{end}", "deviations": round(deviations, 2), "says": phrases[-1]})
    summary = f"Beside the human rendition, {'; '.join(phrases) or 'no feature stands out'}."
    return Score(float(np.linalg.norm(table)), {"summary": summary, "differs_most": most})
