"""Find a delayed copy of the source in a system's audio, and take it out.

Meeting apps keep the original voice under the translation. A recogniser would hear it as translation with no lag.
Positions are samples of the output as received, in which a stalled network does not move the copy.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, resample

Spectra = NDArray[np.complexfloating]
Powers = NDArray[np.floating]

BLOCK_S = 2
LONGEST_DELAY_S = 10
_SEARCH_RATE = 8000
_FRAME_S = 0.032
# A peak of correlation, in standard deviations of chance. The second is enough where the copy is expected.
_SURE, _ENOUGH = 14.0, 6.0
# Peaks this close belong to one copy, through a room or a filter. A jitter buffer can move a copy by the second.
_ONE_COPY_S, _WANDER_S = 0.1, 0.5
_OFFSET_BLOCK_S, _FARTHEST_S, _AGREEING_S = 8, 120, 0.005
MARGIN_S = 0.4
"""A block is cleaned together with this much on each side."""
_TINY = 1e-12
_VOICE_BINS = slice(round(300 * _FRAME_S), round(2000 * _FRAME_S))
# How strongly a frame's volume is held to the block's.
_STEADINESS = 10.0
# What subtraction leaves of the copy, in power: so many times what it leaves of the best frames, up to the second.
_SPREAD, _MOST_REMAINING = 3000, 1.5
_LEAST_EXCESS = 0.1
# In frames, from another voice's loud sounds: all is kept, a gap to the next is kept, and soft sounds are looked for.
_HANGOVER, _BRIDGE, _SOFT_REACH = 4, 12, 20


@dataclass(frozen=True)
class Sides:
    """Both readers take a first sample and a count, and give silence for whatever lies outside."""

    rate: int
    samples: Callable[[], int]
    """How many the output has so far."""
    output: Callable[[int, int], Samples]
    source: Callable[[int, int, int], Samples]
    """At the rate that is its third argument, from time zero."""
    heard_s: Callable[[int], float]
    """When a sample of the output is played."""


@dataclass(frozen=True)
class _Peak:
    block: int
    offset_s: float
    """A place in the output less the place in the source that it copies."""
    delay_s: float
    strength: float


class Copy:
    """The earliest copy of the source. A later one may be the system's whole answer, as an echo's is."""

    def __init__(self, sides: Sides, peaks: list[_Peak], blocks_with_source: int, moved: set[int]) -> None:
        self._sides, self._peaks = sides, peaks
        self._anchor = max(peaks, key=_strength)
        self.moved = moved
        """The blocks where its delay jumps, or that hold the source only at another delay."""
        self.delay_s = max(0.0, median(peak.delay_s for peak in peaks))
        self.share = min(1.0, len(peaks) / blocks_with_source)
        """Of the source, how much it was found for."""
        self._cleaned = lru_cache(maxsize=32)(self._clean)
        best = [self._subtracted(peak.block) for peak in sorted(peaks, key=_strength)[-5:]]
        self.level_db = float(20 * np.log10(median(gain for _, _, gain in best) + _TINY))
        """Against the source itself."""
        self._remaining = min(_remaining(left, copy) for left, copy, _ in best)

    @property
    def offset_s(self) -> float:
        """Its latest place in the output, less the place in the source that it copies."""
        return self._peaks[-1].offset_s

    def follow(self, block: int) -> None:
        """Into the next block of an output that is still growing."""
        peaks = (peak for peak in _peaks(self._sides, block) if _continues(peak, self._peaks[-1], self._anchor))
        if block > self._peaks[-1].block and (peak := max(peaks, key=_strength, default=None)):
            self._peaks.append(peak)

    def forget(self) -> None:
        """What was cleaned, since a block that was not whole may grow."""
        self._cleaned.cache_clear()

    def removed(self, first: int, count: int) -> Samples:
        """These samples of the output, without the copy."""
        size = BLOCK_S * self._sides.rate
        blocks = range(first // size, (first + max(1, count) - 1) // size + 1)
        return np.concatenate([self._cleaned(block) for block in blocks])[first % size :][:count]

    def _clean(self, block: int) -> Samples:
        left, copy, _ = self._subtracted(block)
        rate, voiced = self._sides.rate, _other_voice(np.abs(left) ** 2, copy * self._remaining)
        return _samples(left * voiced, _frame(rate))[round(MARGIN_S * rate) :][: BLOCK_S * rate]

    def _subtracted(self, block: int) -> tuple[Spectra, Powers, float]:
        """As `_cancelled`, for a block and its margins."""
        sides, rate = self._sides, self._sides.rate
        margin, frame = round(MARGIN_S * rate), _frame(rate)
        first, count = block * BLOCK_S * rate - margin, BLOCK_S * rate + 2 * margin
        at = bisect_left(self._peaks, block, key=lambda peak: peak.block)
        left = _spectra(sides.output(first, count), frame)
        fits: dict[float, tuple[Powers, float]] = {}
        # If the delay changes within this block, a neighbour has the other one.
        for peak in sorted(self._peaks[max(0, at - 1) : at + 2], key=lambda peak: abs(peak.block - block)):
            if all(abs(peak.offset_s - offset_s) > _FRAME_S / 16 for offset_s in fits):
                source = _spectra(sides.source(first - round(peak.offset_s * rate), count, rate), frame)
                left, copy, gain = _cancelled(left, source)
                fits[peak.offset_s] = copy, gain
        return left, np.sum([copy for copy, _ in fits.values()], axis=0), next(iter(fits.values()))[1]


def find_copy(sides: Sides, blocks: Sequence[int] = ()) -> Copy | None:
    """In these blocks of the output, or else in all of it."""
    blocks = blocks or range(-(-sides.samples() // (BLOCK_S * sides.rate)))
    found = [list(_peaks(sides, block)) for block in blocks]
    if not (sure := [peak for peaks in found for peak in peaks if peak.strength >= _SURE]):
        return None
    earliest_s = min(peak.delay_s for peak in sure)
    latest = anchor = max((peak for peak in sure if peak.delay_s < earliest_s + _ONE_COPY_S), key=_strength)
    followed = []
    for peaks in found:
        if peak := max((each for each in peaks if _continues(each, latest, anchor)), key=_strength, default=None):
            followed.append(latest := peak)
    size = BLOCK_S * sides.rate
    powers = [
        float(sides.source(round((sides.heard_s(block * size) - anchor.delay_s) * 1000), BLOCK_S * 1000, 1000).var())
        for block in blocks
    ]
    moved = {peak.block for peak in sure} - {peak.block for peak in followed}
    moved |= {now.block for before, now in pairwise(followed) if abs(now.offset_s - before.offset_s) > _FRAME_S}
    return Copy(sides, followed, max(1, sum(power > max(powers) / 100 for power in powers)), moved)


def offset_by_leak(source_pcm: bytes, heard_pcm: bytes, near_s: float) -> float | None:
    """How long after the source another recording began, if the source is audible in it. Both are PCM16 at 16 kHz.

    Blocks from three places are each looked for within two minutes of `near_s`, and two must agree.
    """

    def part(pcm: bytes, start_s: float, length_s: float) -> Samples:
        first, count = asr_samples(start_s), asr_samples(length_s)
        samples = from_pcm(pcm[2 * max(0, first) : 2 * max(0, first + count)])
        lead = min(count, max(0, -first))
        return resample(np.pad(samples, (lead, count - lead - len(samples))), ASR_RATE, _SEARCH_RATE)

    source_s, heard_s = (len(pcm) / 2 / ASR_RATE for pcm in (source_pcm, heard_pcm))
    block_s = min(_OFFSET_BLOCK_S, heard_s / 2)
    blocks = int(heard_s / block_s) if block_s >= 1 else 0
    found: list[float] = []
    for block in sorted({min(blocks - 1, blocks * third // 3 + step) for third in range(3) for step in (0, 1)} - {-1}):
        since_s = max(-block_s, block * block_s + near_s - _FARTHEST_S)
        until_s = min(source_s, block * block_s + near_s + _FARTHEST_S) + block_s
        if until_s - since_s > 2 * block_s:
            output, source = part(heard_pcm, block * block_s, block_s), part(source_pcm, since_s, until_s - since_s)
            if output.any() and source.any() and (strengths := _strengths(output, source)).max() >= _ENOUGH:
                offset_s = since_s + int(strengths.argmax()) / _SEARCH_RATE - block * block_s
                if any(abs(offset_s - other_s) < _AGREEING_S for other_s in found):
                    return offset_s
                found.append(offset_s)
    return None


def _continues(peak: _Peak, latest: _Peak, anchor: _Peak) -> bool:
    moved_s = min(abs(peak.offset_s - latest.offset_s), abs(peak.delay_s - anchor.delay_s))
    return moved_s < (_WANDER_S if peak.strength >= _SURE else _FRAME_S / 16)


def _strength(peak: _Peak) -> float:
    return peak.strength


def _peaks(sides: Sides, block: int) -> Iterator[_Peak]:
    """Where this block of output correlates with the source, with each sound of either made equally loud."""
    first, size = block * BLOCK_S * sides.rate, BLOCK_S * sides.rate
    if not (output := sides.output(first, size)).any():
        return
    began_s, ended_s = sides.heard_s(first), sides.heard_s(min(first + size, sides.samples()) - 1)
    since = round((began_s - LONGEST_DELAY_S) * _SEARCH_RATE)
    span_s = LONGEST_DELAY_S + min(max(ended_s - began_s, BLOCK_S), 2 * BLOCK_S) + _ONE_COPY_S
    if not (source := sides.source(since, round(span_s * _SEARCH_RATE), _SEARCH_RATE)).any():
        return
    strengths = _strengths(resample(output, sides.rate, _SEARCH_RATE), source)
    around = round(_ONE_COPY_S * _SEARCH_RATE)
    for _ in range(3):
        if strengths[at := int(strengths.argmax())] < _ENOUGH:
            return
        copied_s = (since + at) / _SEARCH_RATE
        yield _Peak(block, block * BLOCK_S - copied_s, began_s - copied_s, float(strengths[at]))
        strengths[max(0, at - around) : at + around] = 0


def _strengths(output: Samples, source: Samples) -> Powers:
    """For each place in the source, how like it the output is, in standard deviations of chance."""
    heard, spoken = _flattened(output, 1e-4), _flattened(source, 1e-2)
    chance = _correlation(heard**2, spoken**2).clip(0)
    return np.asarray(np.abs(_correlation(heard, spoken)) / np.sqrt(chance + chance.max() / 100 + _TINY))


def _flattened(samples: Samples, floor: float) -> Samples:
    """Only the phases, down to this share of the loudest sound. A faint copy shows wherever the rest has a gap."""
    spectra = _spectra(samples, frame := _frame(_SEARCH_RATE))
    sizes = np.abs(spectra)
    return _samples(spectra / (sizes + floor * sizes.max() + _TINY), frame)[: len(samples)]


def _correlation(short: Samples, long: Samples) -> Powers:
    size = 1 << len(long).bit_length()
    return np.fft.irfft(np.fft.rfft(long, size) * np.fft.rfft(short, size).conj())[: len(long) - len(short) + 1]


def _cancelled(output: Spectra, source: Spectra) -> tuple[Spectra, Powers, float]:
    """The output without the copy, the copy's power, and its gain. A row is a frame, and a column is a frequency.

    The copy is the source through one filter, at a volume that may change from frame to frame. Both are fitted by
    reweighted least squares, which listens to the places where the translation is absent.
    """
    spoken, both = np.abs(source) ** 2, output * source.conj()
    if not (spoken.any() and output.any()):
        return output, spoken * 0, 0
    floor = 1e-7 * float((np.abs(output) ** 2).max())
    sounding = (np.abs(output) ** 2).max(axis=1, keepdims=True) > floor  # silence would fit a gain of 0 perfectly
    volume, left = np.ones((len(output), 1)), output
    for step in range(6):
        weights = 1 / (_smoothed(np.abs(left) ** 2, 1, 1) + floor)
        fitted, total = (
            (weights * sounding * part).sum(axis=0, keepdims=True) for part in (both * volume, spoken * volume**2)
        )
        response = _smoothed(fitted, 0, 4) / (_smoothed(total, 0, 4) + _TINY)
        if step >= 2:
            parts = (both * response.conj()).real, spoken * np.abs(response) ** 2
            fitted, total = (_smoothed((weights * part).sum(axis=1, keepdims=True), 1, 0) for part in parts)
            volume = ((fitted + _STEADINESS) / (total + _STEADINESS)).clip(0)
        left = output - response * volume * source

    gain = float(np.median(np.abs(response[0, _VOICE_BINS])))
    return left, spoken * _widened(gain * volume.clip(0.5), 3) ** 2, gain


def _remaining(left: Spectra, copy: Powers) -> float:
    """Of the copy's power, what subtraction may leave. It is judged by the frames where it does best."""
    totals = copy.sum(axis=1) + _TINY
    least = float(np.quantile(((np.abs(left) ** 2).sum(axis=1) / totals)[totals >= totals.max() / 10], 0.25))
    return min(_MOST_REMAINING, _SPREAD * least + 1e-3)


def _other_voice(left: Powers, remains: Powers) -> NDArray[np.bool_]:
    """The frames that hold more than `remains` of the copy.

    A codec keeps the copy's spectrum and only some of its waveform, so subtraction leaves a whisper of it. That is
    nowhere much louder than the copy was, while another voice is, at the frequencies where the two differ.
    """
    left, remains = _smoothed(left, 1, 2), _widened(_smoothed(remains, 1, 2), 2)
    excess = (left - remains).clip(0).sum(axis=1, keepdims=True)
    totals = remains.sum(axis=1, keepdims=True)
    loud = _smoothed(excess > _LEAST_EXCESS * np.maximum(totals, totals.max() / 400), 2, 0) > 0.7
    loud &= _smoothed(loud, 12, 0) > 0.25
    loud = ~_widened(~_widened(loud, _BRIDGE), _BRIDGE)
    # A soft sound of that voice, such as a last "s", shows only in a band where the source is softer still.
    soft = _smoothed(left > remains, 1, 12).max(axis=1, keepdims=True) > 0.8
    return np.asarray(_widened(loud, _HANGOVER) | (_widened(soft, 1) & _widened(loud, _SOFT_REACH)))


def _frame(rate: int) -> int:
    return 2 * round(_FRAME_S * rate / 2)


def _window(frame: int) -> Samples:
    """Applied twice, to frames that overlap by half, it sums to one."""
    return np.sin(np.pi * np.arange(frame, dtype=np.float32) / frame)


def _spectra(samples: Samples, frame: int) -> Spectra:
    padded = np.pad(samples, (frame // 2, frame))
    return np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, frame)[:: frame // 2] * _window(frame))


def _samples(spectra: Spectra, frame: int) -> Samples:
    frames = np.fft.irfft(spectra, frame) * _window(frame)
    return np.asarray((frames[:-1, frame // 2 :] + frames[1:, : frame // 2]).ravel(), np.float32)


def _shifted(values: NDArray[Any], reach: int) -> list[NDArray[Any]]:
    padded = np.pad(values, ((reach, reach), (0, 0)), "edge")
    return [padded[at : at + len(values)] for at in range(2 * reach + 1)]


def _smoothed(values: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """The mean of each value and its neighbours, so many on each side."""
    return np.asarray(np.mean(_shifted(np.mean(_shifted(values, rows), axis=0).T, columns), axis=0).T)


def _widened(values: NDArray[Any], rows: int) -> NDArray[Any]:
    """The greatest of each value and its neighbours in time."""
    return np.asarray(np.max(_shifted(values, rows), axis=0))
