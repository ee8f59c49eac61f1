"""The audio that raters hear. A source, an output and a person's rendition are all cut and levelled the same way.

Loudness is integrated as ITU-R BS.1770 defines it.
"""

from collections.abc import Sequence

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, to_pcm, wav_bytes
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.media import decode_clip
from live_monitor.quality.sample import Sample
from live_monitor.result import Scored
from live_monitor.speech.stream import find_speech

LOUDNESS_LUFS = -26
"""Low enough that the peaks of speech fit."""
MAX_CLIP_S = 120
_MARGIN_S = 0.1
_FADE_S = 0.02
_SILENCE_S = 0.15


def source_wav(scored: Scored) -> bytes | None:
    return _wav(_tracks(scored)[0], scored.item.source_speech)


def output_wav(scored: Scored) -> bytes | None:
    """As it was heard, pauses and all. A greeting may name its system, and a leak has the speaker's own voice."""
    heard = _tracks(scored)[1].copy()
    for phrase in scored.item.announcements:
        heard[max(0, asr_samples(phrase.start_s)) : max(0, asr_samples(phrase.end_s))] = 0
    return _wav(heard, scored.item.heard_speech)


def rendition_wav(clip: Clip) -> bytes | None:
    pcm = decode_clip(clip, ASR_RATE)
    return _wav(from_pcm(pcm), find_speech(pcm, ASR_RATE))


def _tracks(scored: Scored) -> tuple[Samples, Samples]:
    return Sample(scored.item, scored.language, recording=scored.recording, settings=scored.settings).tracks()


def _wav(audio: Samples, speech_s: Sequence[tuple[float, float]]) -> bytes | None:
    """From just before the first speech to just after the last, since a wait would tell of the system's lag."""
    if not speech_s:
        return None
    start, end = asr_samples(speech_s[0][0] - _MARGIN_S), asr_samples(speech_s[-1][1] + _MARGIN_S)
    length = min(end - start, asr_samples(MAX_CLIP_S))
    cut = np.pad(audio[max(0, start) :][:length], (max(0, -start), length))[:length]
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1])
    faded = (cut * np.minimum(1, from_edge / asr_samples(_FADE_S))).astype(np.float32)
    levelled = at_loudness(np.pad(faded, asr_samples(_SILENCE_S)), ASR_RATE, LOUDNESS_LUFS)
    return None if levelled is None else wav_bytes(to_pcm(levelled), ASR_RATE)


# K-weighting: a shelf for the head, then a high-pass. The standard gives these coefficients, for 48 kHz.
_FILTER_RATE = 48_000
_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1, -1.69065929318241, 0.73248077421585)),
    ((1, -2, 1), (1, -1.99004745483398, 0.99007225036621)),
)
_OFFSET_DB = -0.691
_ABSOLUTE_GATE_LUFS = -70
_RELATIVE_GATE_DB = -10
_STEPS_PER_S = 10
_STEPS_PER_BLOCK = 4


def loudness_lufs(samples: Samples, rate: int) -> float | None:
    """None for silence, and for less than one block of 400 ms. `rate` is at most 48 kHz."""
    step = rate // _STEPS_PER_S
    if (steps := len(samples) // step) < _STEPS_PER_BLOCK:
        return None
    step_powers = (_weighted(samples, rate)[: steps * step].reshape(steps, step) ** 2).mean(axis=1, dtype=np.float64)
    powers = np.convolve(step_powers, np.full(_STEPS_PER_BLOCK, 1 / _STEPS_PER_BLOCK), "valid")
    powers = powers[powers > 10 ** ((_ABSOLUTE_GATE_LUFS - _OFFSET_DB) / 10)]
    if not len(powers):
        return None
    powers = powers[powers > powers.mean() * 10 ** (_RELATIVE_GATE_DB / 10)]
    return _OFFSET_DB + 10 * float(np.log10(powers.mean()))


def at_loudness(samples: Samples, rate: int, target_lufs: float) -> Samples | None:
    """One gain for the whole clip. None if it has no loudness."""
    for _ in range(2):  # the first gain can move blocks across the absolute gate
        if (found_lufs := loudness_lufs(samples, rate)) is None:
            return None
        samples = samples * np.float32(10 ** ((target_lufs - found_lufs) / 20))
    return samples


def _weighted(samples: Samples, rate: int) -> Samples:
    """Filtered through the spectrum, where the response of 48 kHz serves any lower rate."""
    size = 1 << (len(samples) + rate // 4).bit_length()  # with room for the filters to ring out
    z = np.exp(2j * np.pi * np.fft.rfftfreq(size, 1 / rate) / _FILTER_RATE)
    response = np.prod([np.polyval(above, z) / np.polyval(below, z) for above, below in _FILTERS], axis=0)
    return np.fft.irfft(np.fft.rfft(samples, size) * response)[: len(samples)].astype(np.float32)
