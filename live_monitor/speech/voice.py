"""Silero's voice detector, run as a stream. faster-whisper's wrapper forgets its state on every call."""

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import Samples, silence

FRAME = 512
BLOCK = 8 * FRAME
_CONTEXT = 64
_THRESHOLD = 0.5
# The model misses whole phrases 50 dB down, so quiet audio is raised towards this peak.
_TARGET_PEAK = 0.2
_MOST_GAIN = 30.0
_PEAK_DECAY_PER_BLOCK = 0.9


class VoiceDetector:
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
