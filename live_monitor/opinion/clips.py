"""The audio that raters hear. A source, an output and a person's rendition are all cut and levelled the same way."""

from collections.abc import Sequence

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, to_pcm, wav_bytes
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.media import decode_clip
from live_monitor.opinion.loudness import at_loudness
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
