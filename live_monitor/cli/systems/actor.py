"""An echo that is late for a chosen reason. No clock is read: audio goes in with its time, and comes out with one."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, silence, to_pcm
from live_monitor.errors import InputError

FRAME_S = 0.04
FRAME = asr_samples(FRAME_S)
LONGEST_TURN_S = 20
# Speech begins softly, so these frames before it go with it.
_LEAD_FRAMES = 2
# A frame is speech if its amplitude reaches this share of the recent peak, and this many times the recent noise.
_OF_PEAK, _OVER_NOISE, _FAINTEST = 0.05, 2, 0.001
_RECENT_FRAMES = 125
# In samples. Each pitch of a voice has a multiple of its period among them.
_PERIODS = range(100, 260)


@dataclass(frozen=True)
class Act:
    """The steps come in this order: the network, computing, waiting for a pause, the delay, and speaking."""

    delay_s: float = 1
    """If it waits, this counts from when the speaker stops, and cannot be shorter than the pause."""
    round_trip_s: float = 0
    slowness: float = 0
    """The seconds that it computes on each second of audio."""
    step_s: float = FRAME_S
    """How much audio it computes on at a time, if that takes any."""
    pause_s: float = 0
    """If it is not 0, nothing is said until the speaker has paused for this long."""
    length: float = 1
    """How many times as long as the speaker it takes to say the same."""
    kept_pause_s: float = 0.32
    """How much of a pause it keeps while it has more to say."""
    paced: bool = False
    """It sends audio as that is due to be played, and not as soon as it is ready."""


# Each cause's field, its usual amount, and the range of amounts.
CAUSES = {
    "waits_for_pause": ("pause_s", 0.5, FRAME_S, 5),
    "speaks_longer": ("length", 1.4, 1, 2),
    "falls_behind": ("slowness", 1.3, 1, 5),
    "network": ("round_trip_s", 0.6, 0, 5),
}


def act_of(delay_s: float, causes: Sequence[str]) -> Act:
    """Each cause is `NAME` or `NAME=AMOUNT`."""
    act = Act(delay_s)
    for name, _, given in (each.partition("=") for each in causes if each != "steady"):
        if name not in CAUSES:
            names = ", ".join(CAUSES)
            raise InputError(f"--act cannot be {name!r}. Give one of: {names}. A steady delay is set by --delay-s.")
        field, usual, least, most = CAUSES[name]
        try:
            amount = float(given or usual)
        except ValueError:
            amount = math.nan
        if not least <= amount <= most:
            raise InputError(f"--act {name} takes a number from {least:g} to {most:g}, such as {name}={usual:g}.")
        act = replace(act, **{field: amount})  # type: ignore[arg-type]
    return act


class Piece(NamedTuple):
    due_s: float
    pcm: bytes
    frame: int
    """The frame of the source that it says again."""


class _Frame(NamedTuple):
    number: int
    samples: Samples
    quiet_s: float
    """How long the speaker has been silent by its end."""


class Actor:
    """One call, in 16 kHz PCM16. The network is left to whatever carries the audio."""

    def __init__(self, act: Act) -> None:
        self._act = act
        self._unread = b""
        self._frames = 0
        self._levels: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._quiet_s = math.inf
        self._batch: list[_Frame] = []
        self._turn: list[_Frame] = []
        self._computed_s = self._spoken_s = -math.inf
        self._owed = 0.0
        """The samples that are still to be added to the speech, or taken out of it."""

    def feed(self, at_s: float, pcm: bytes) -> list[Piece]:
        """The pieces come in the order in which they are due."""
        act, size, data = self._act, 2 * FRAME, self._unread + pcm
        self._unread, pieces = data[len(data) // size * size :], []
        for start in range(0, len(data) - size + 1, size):
            self._batch.append(self._heard(from_pcm(data[start : start + size])))
            if act.slowness and len(self._batch) < round(act.step_s / FRAME_S):
                continue
            batch, self._batch = self._batch, []
            self._computed_s = max(self._computed_s, at_s) + act.slowness * len(batch) * FRAME_S
            for frame in batch:
                pieces += self._spoken(self._released(frame), self._computed_s + max(0, act.delay_s - act.pause_s))
        return pieces

    def _heard(self, samples: Samples) -> _Frame:
        self._levels.append(level := float(samples.std()))
        is_speech = level > max(_OF_PEAK * max(self._levels), _OVER_NOISE * min(self._levels), _FAINTEST)
        self._quiet_s = 0 if is_speech else round(self._quiet_s + FRAME_S, 6)
        self._frames += 1
        return _Frame(self._frames - 1, samples, self._quiet_s)

    def _released(self, frame: _Frame) -> list[_Frame]:
        if not self._act.pause_s:
            return [frame]
        if frame.quiet_s and all(each.quiet_s for each in self._turn):
            self._turn = [*self._turn, frame][-_LEAD_FRAMES:]
            return []
        self._turn.append(frame)
        if frame.quiet_s < self._act.pause_s and len(self._turn) * FRAME_S < LONGEST_TURN_S:
            return []
        turn, self._turn = self._turn, []
        return [each._replace(quiet_s=0) if at < _LEAD_FRAMES else each for at, each in enumerate(turn)]

    def _spoken(self, frames: list[_Frame], ready_s: float) -> list[Piece]:
        act, pieces = self._act, []
        shortens_pauses = act.pause_s or act.length != 1
        for number, samples, quiet_s in frames:
            if quiet_s <= act.kept_pause_s:
                samples = self._stretched(samples)
            elif act.pause_s or (shortens_pauses and self._spoken_s > ready_s + FRAME_S):
                continue
            starts_s = max(self._spoken_s, ready_s)
            self._spoken_s = starts_s + len(samples) / ASR_RATE
            pieces.append(Piece(starts_s if act.paced else ready_s, to_pcm(samples), number))
        return pieces

    def _stretched(self, samples: Samples) -> Samples:
        """At the same pitch: whole periods of the voice are said twice, or left out."""
        self._owed += (self._act.length - 1) * len(samples)
        done = silence(0)
        while abs(self._owed) >= _PERIODS.start and len(samples) >= 2 * _PERIODS.stop:
            shifted = sliding_window_view(samples, _PERIODS.stop)
            size = _PERIODS[int(np.abs(shifted[_PERIODS.start : _PERIODS.stop] - shifted[0]).sum(axis=1).argmin())]
            one, next_one = samples[:size], samples[size : 2 * size]
            fade = np.linspace(0, 1, size, dtype=np.float32)
            if self._owed > 0:
                done = np.concatenate([done, one])
                samples = np.concatenate([next_one + fade * (one - next_one), samples[size:]])
            else:
                samples = np.concatenate([one + fade * (next_one - one), samples[2 * size :]])
            self._owed -= math.copysign(size, self._owed)
        return np.concatenate([done, samples])
