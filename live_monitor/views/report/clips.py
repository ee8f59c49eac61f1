"""The audio that a page embeds: which items get it, and each one's two sides as a single stereo clip."""

import base64
import io
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import av
import numpy as np

from live_monitor.audio import Samples, silence
from live_monitor.metrics.headlines import lag_metric, quality_metric
from live_monitor.result import Result, Scored
from live_monitor.speech.tracks import track_blocks
from live_monitor.views.report.overview import Place, gravity, worst_first
from live_monitor_replay import Reader

RATE = 16_000
PEAKS_PER_S = 40
_BIT_RATE = 32_000
_AFTER_SPEECH_S = 1
_BLOCK_SAMPLES = 2 * RATE
# A clip's size is known only once it is encoded, so a limit that nothing fits must not cost a pass over every item.
_OVERSIZED_TRIES = 5
# The sides are unrelated, so they are coded apart. At this bit rate the default cutoff would muffle them at 4 kHz.
_AAC = {"aac_coder": "fast", "aac_ms": "0", "aac_is": "0", "aac_pns": "0", "cutoff": "7000"}
# FFmpeg delays the sound by 1024 samples and says so in an edit list, but Apple's players may assume 2112 regardless
# (QuickTime File Format, "Historical solution for implicit encoder delay"). This much silence makes both true.
_PRIMING_SAMPLES = 2112 - 1024


@dataclass(frozen=True)
class Clip:
    mp4: str
    """In base64."""
    duration_s: float
    peaks: tuple[str, str]
    """The outlines of the source and of the output: a byte for each 1 / PEAKS_PER_S seconds, in base64."""

    @property
    def size(self) -> int:
        return len(self.mp4) + sum(map(len, self.peaks))


def clips_within(results: Sequence[Result], limit_bytes: int) -> dict[Place, Clip]:
    """The worst items' clips, until the next would pass the limit. One that would pass it alone is left out."""
    clips: dict[Place, Clip] = {}
    room = limit_bytes
    oversized = 0
    for run, index in _most_wanted_first(results) if limit_bytes else ():
        scored = results[run].scored[index]
        if scored.recording is None:
            continue
        clip = _clip(scored, limit_bytes)
        if clip and clip.size <= room:
            clips[run, index] = clip
            room -= clip.size
        elif (clip and clip.size <= limit_bytes) or (oversized := oversized + 1) == _OVERSIZED_TRIES:
            break
    return clips


def _most_wanted_first(results: Sequence[Result]) -> list[Place]:
    """Failed and doubtful items, then the slowest and the worst translated of each run by turns."""
    ranks: dict[Place, tuple[int, float]] = {}
    for run, result in enumerate(results):
        lags = _shares_as_bad([item.metrics[lag_metric(result)] for item in result.items], worse=1)
        qualities = _shares_as_bad([item.metrics[quality_metric(result)] for item in result.items], worse=-1)
        for index, item in enumerate(result.items):
            ranks[run, index] = gravity(item), min(lags[index], qualities[index])
    return sorted(worst_first(results), key=lambda place: ranks[place])


def _shares_as_bad(values: list[float | None], worse: int) -> list[float]:
    """For each value, the share of the values that are at least as bad. It is 1 for a missing one."""
    known = sorted(worse * value for value in values if value is not None)
    return [1 if value is None else 1 - bisect_left(known, worse * value) / len(known) for value in values]


def _clip(scored: Scored, limit_bytes: int) -> Clip | None:
    """None as soon as it is sure to pass the limit. Only a block of the sound is in memory at a time.

    It is one stream, so that no browser can let the sides drift apart. MP4 lists every packet, so a seek is exact.
    """
    assert scored.recording is not None
    item = scored.item
    ends_s = [end_s for _, end_s in item.heard_speech] + [word.end_s for word in (*item.words, *item.text_words)]
    # Some systems stream silence for as long as the call lasts.
    least_samples = round((max([0, *ends_s]) + _AFTER_SPEECH_S) * RATE)
    file, samples = io.BytesIO(), 0
    peaks: tuple[list[Samples], list[Samples]] = [], []
    with (
        Reader(scored.recording, item.output_rate) as reader,
        av.open(file, "w", format="mp4", options={"fflags": "bitexact"}) as container,
    ):
        stream = container.add_stream("aac", rate=RATE, layout="stereo", options=_AAC)
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = _BIT_RATE
        container.mux(stream.encode(_frame((silence(0), silence(0)), -_PRIMING_SAMPLES, _PRIMING_SAMPLES)))
        sides = map(_even_blocks, track_blocks(reader, RATE, scored.settings))
        for source, heard in zip(*sides, strict=True):
            if not (length := min(_BLOCK_SAMPLES, max(len(source), least_samples - samples))):
                break
            both = source, heard[:length]
            container.mux(stream.encode(_frame(both, samples, length)))
            samples += length
            for found, side in zip(peaks, both, strict=True):
                found.append(_peaks(side))
            if file.tell() * 4 / 3 > limit_bytes:
                return None
        container.mux(stream.encode(None))
    return Clip(base64.b64encode(file.getvalue()).decode(), samples / RATE, (_outline(peaks[0]), _outline(peaks[1])))


def _even_blocks(parts: Iterable[Samples]) -> Iterator[Samples]:
    """Of `_BLOCK_SAMPLES` each, then what is left, then empty ones without end."""
    waiting = silence(0)
    for part in parts:
        waiting = np.concatenate([waiting, part])
        while len(waiting) >= _BLOCK_SAMPLES:
            yield waiting[:_BLOCK_SAMPLES]
            waiting = waiting[_BLOCK_SAMPLES:]
    yield waiting
    yield from repeat(silence(0))


def _frame(sides: tuple[Samples, Samples], start: int, samples: int) -> av.AudioFrame:
    block = np.stack([np.pad(side, (0, samples - len(side))) for side in sides])
    frame = av.AudioFrame.from_ndarray(block, format="fltp", layout="stereo")
    frame.sample_rate, frame.pts = RATE, start
    return frame


def _peaks(samples: Samples) -> Samples:
    step = RATE // PEAKS_PER_S
    peaks: Samples = np.abs(samples[: len(samples) // step * step]).reshape(-1, step).max(axis=1)
    return peaks


def _outline(parts: list[Samples]) -> str:
    peaks = np.concatenate(parts)
    # The floor keeps a side that is only hiss from looking like speech.
    scaled = 255 * peaks / max(0.1, float(peaks.max(initial=0)))
    return base64.b64encode(scaled.astype(np.uint8).tobytes()).decode()
