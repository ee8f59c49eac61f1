"""Voice activity detection. Silero says which 32 ms frames are speech, and the waveform's energy places the edges.

All positions are samples at 16 kHz. The result does not depend on how the audio was chunked.
"""

from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples, silence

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
# At a break, speech falls this far within so many frames.
_BREAK_DB, _FALL, _SHORTEST_BREAK = 45, 3, asr_samples(0.1)

FRAME = 512
BLOCK = 8 * FRAME
_CONTEXT = 64
_THRESHOLD = 0.5
# The model misses whole phrases 50 dB down, so quiet audio is raised towards this peak.
_TARGET_PEAK = 0.2
_MOST_GAIN = 30.0
_PEAK_DECAY_PER_BLOCK = 0.9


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

    noise_db = min(noise_before, noise_after)
    # Nothing lies beyond a cut. The other side may hold a tone, but it is the same noise if it is as low as the floor.
    if noise_db == -np.inf and max(noise_before, noise_after) < floor_db + ABOVE_NOISE_DB:
        noise_db = max(noise_before, noise_after)
    pause_db = np.maximum(speech_db[start:end] - END_DB, max(floor_db, noise_db))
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


def deepest_dip(audio: Samples, earliest: int) -> tuple[int, float]:
    """The middle of the quietest LONGEST_CLOSURE after `earliest` that a syllable has followed, and how many decibels
    under the speech it is.
    """
    levels, width = _levels(audio), LONGEST_CLOSURE // HOP
    speech_db = np.percentile(levels, 90)
    first = earliest // HOP - width // 2
    stop = np.flatnonzero(levels > speech_db - MISSED_DB)[-_SYLLABLE.start // HOP :][0]
    if stop - first < width:
        return earliest, -inf
    # Of two equally silent places, the later leaves less to wait.
    power = np.convolve(10 ** (levels[first:stop] / 10), np.ones(width) / width, "valid")[::-1]
    return int(stop - power.argmin() - width // 2) * HOP, float(speech_db - 10 * np.log10(power.min()))


def breaks_in(audio: Samples) -> list[Span]:
    """The silences at which speech broke off, and did not fade: as when a system runs out of audio in mid-phrase."""
    levels = _levels(audio)
    speech_db = np.percentile(levels, 90)
    runs = np.flatnonzero(np.diff(levels < speech_db - _BREAK_DB, prepend=False, append=False)).reshape(-1, 2)
    return [
        (int(start) * HOP, int(end) * HOP)
        for start, end in runs
        if (end - start) * HOP >= _SHORTEST_BREAK and start and levels[max(0, start - _FALL)] > speech_db - END_DB
    ]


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


class Silero:
    """The model, run as a stream. faster-whisper's wrapper forgets its state on every call."""

    _h: Samples
    _c: Samples
    _context: Samples

    def __init__(self) -> None:
        from faster_whisper.vad import get_vad_model

        self._session = get_vad_model().session
        self._peak = 0.0
        self._forget()

    def voiced(self, block: Samples) -> NDArray[np.bool_]:
        """For the next BLOCK samples at 16 kHz, whether each 32 ms frame is speech."""
        self._peak = max(float(np.abs(block).max()), self._peak * _PEAK_DECAY_PER_BLOCK)
        if not block.any():
            self._forget()  # so speech is judged alike after any length of digital silence
            return np.zeros(BLOCK // FRAME, bool)
        gain = np.float32(np.clip(_TARGET_PEAK / self._peak, 1, _MOST_GAIN))
        samples = np.concatenate([self._context, block * gain])
        frames = np.lib.stride_tricks.sliding_window_view(samples, _CONTEXT + FRAME)[::FRAME]
        probabilities, self._h, self._c = self._session.run(None, {"input": frames.copy(), "h": self._h, "c": self._c})
        self._context = samples[-_CONTEXT:]
        return np.asarray(probabilities.ravel() >= _THRESHOLD)

    def _forget(self) -> None:
        self._h = self._c = np.zeros((1, 1, 128), np.float32)
        self._context = silence(_CONTEXT)


CLOSING_PAUSE = 2 * REACH
LOOK_BACK = asr_samples(1.2)
# Unbroken speech is cut at a dip in its level. At first only a true pause will do, and in the end any dip.
SHORTEST_CUT, LONGEST_STRETCH = asr_samples(2.5), asr_samples(8)
PAUSE_DB = 28
FOLLOWING = asr_samples(0.5)
FEWEST_VOICED_FRAMES = 3
MARGIN = asr_samples(0.2)


@dataclass(frozen=True)
class Stretch:
    """Speech with no long pause in it. `audio` begins at `origin` and has a small margin on each side."""

    origin: int
    audio: Samples
    sounds: tuple[Span, ...]
    splices: tuple[int, ...] = ()
    continues: bool = False
    """It was cut from the one before at a brief pause."""
    following: Samples | None = None
    """If the cut at its end may lie inside a word: the audio just after it."""

    @property
    def span(self) -> Span:
        return self.sounds[0][0], self.sounds[-1][1]

    @property
    def end(self) -> int:
        """Of its audio."""
        return self.origin + len(self.audio)

    @property
    def breaks_off(self) -> bool:
        return any(end + HOP > len(self.audio) for _, end in breaks_in(self.audio))

    def joined(self, later: "Stretch") -> "Stretch":
        """With the one whose audio begins where its own ends."""
        sounds = [*self.sounds, *later.sounds]
        if later.span[0] - self.span[1] < SHORTEST_PAUSE:
            sounds[len(self.sounds) - 1 : len(self.sounds) + 1] = [(self.sounds[-1][0], later.sounds[0][1])]
        audio, splices = np.concatenate([self.audio, later.audio]), self.splices + later.splices
        return Stretch(self.origin, audio, tuple(sounds), splices, self.continues, later.following)


class Vad:
    """Takes audio as it comes, and gives each stretch of speech once it has ended, or has gone on long enough."""

    def __init__(self) -> None:
        self.judged = 0
        self._continues = False
        self._detector = Silero()
        self._audio = silence(0)
        self._origin = 0
        self._given_out = 0
        self._voiced: Span | None = None
        self._voiced_frames = 0
        self._peeked: tuple[int, Stretch] | None = None

    @property
    def is_open(self) -> bool:
        return self._voiced is not None

    def feed(self, samples: Samples) -> list[Stretch]:
        """Take more audio, and return the stretches that it closes."""
        self._audio = np.concatenate([self._audio, samples])
        closed = []
        while self._origin + len(self._audio) >= self.judged + BLOCK:
            for voiced in self._detector.voiced(self._slice(self.judged, self.judged + BLOCK)):
                self.judged += FRAME
                if stretch := self._extend() if voiced else self._pause():
                    closed.append(stretch)
            self._drop_before((self._voiced[0] if self._voiced else self.judged) - LOOK_BACK - CLOSING_PAUSE)
        return closed

    def finish(self) -> list[Stretch]:
        return self.feed(silence(CLOSING_PAUSE + 2 * BLOCK))

    def peek(self) -> Stretch | None:
        """The stretch that is still open, as far as it has got."""
        if self._voiced is None or self._voiced_frames < FEWEST_VOICED_FRAMES:
            return None
        if not self._peeked or self._peeked[0] != self.judged:  # the live view asks many times for each block
            self._peeked = self.judged, self._stretch(self._voiced, self.judged)
        return self._peeked[1]

    def _extend(self) -> Stretch | None:
        on = self._voiced[0] if self._voiced else self.judged - FRAME
        self._voiced = on, self.judged
        self._voiced_frames += 1
        length = self.judged - on
        if length < SHORTEST_CUT + BLOCK or (self.judged % BLOCK and length < LONGEST_STRETCH):
            return None
        at, depth_db = deepest_dip(self._slice(on, self.judged), SHORTEST_CUT)
        cut, share_left = on + at, (LONGEST_STRETCH - length) / (LONGEST_STRETCH - SHORTEST_CUT)
        may_be_in_a_word = depth_db < PAUSE_DB
        if share_left > 0 and may_be_in_a_word and (depth_db < PAUSE_DB * share_left or self.judged - cut < FOLLOWING):
            return None
        following = self._slice(cut, min(self.judged, cut + FOLLOWING)).copy() if may_be_in_a_word else None
        stretch = replace(self._stretch((on, cut), cut), following=following)
        self._voiced, self._given_out, self._continues = (cut, self.judged), cut, True
        self._drop_before(cut)
        return stretch

    def _pause(self) -> Stretch | None:
        if self._voiced is None or self.judged - self._voiced[1] < CLOSING_PAUSE:
            return None
        stretch = self.peek()
        if stretch:
            self._given_out = stretch.end
        self._voiced, self._voiced_frames, self._continues = None, 0, False
        return stretch

    def _stretch(self, voiced: Span, limit: int) -> Stretch:
        # Frames of energy keep to one grid, so that the same speech gives the same edges wherever it is.
        first = max(self._origin, self._given_out // HOP * HOP, (voiced[0] - LOOK_BACK) // HOP * HOP)
        on, off = with_missed_speech(self._slice(first, limit), (max(0, voiced[0] - first), voiced[1] - first))
        voiced = min(voiced[0], first + on), first + off
        first = max(self._origin, (voiced[0] - CLOSING_PAUSE) // HOP * HOP)
        found = find_sounds(self._slice(first, limit), (voiced[0] - first, voiced[1] - first))
        sounds = tuple((max(self._given_out, first + start), first + end) for start, end in found)
        start = max(self._given_out, first, sounds[0][0] - MARGIN)
        end = min(limit, voiced[1] + REACH, sounds[-1][1] + MARGIN)
        return Stretch(start, self._slice(start, end).copy(), sounds, continues=self._continues)

    def _slice(self, start: int, end: int) -> Samples:
        return self._audio[start - self._origin : end - self._origin]

    def _drop_before(self, position: int) -> None:
        position = position // HOP * HOP
        if position > self._origin:
            self._audio, self._origin = self._audio[position - self._origin :], position
