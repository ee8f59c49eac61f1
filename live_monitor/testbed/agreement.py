"""The interpreter's policy, local agreement: say a word once two successive translations agree on it."""

from collections.abc import Callable

from live_monitor.audio import Samples, asr_samples
from live_monitor.speech.gate import Gate

Translate = Callable[[Samples, list[str]], list[str]]
"""Takes speech and the words already said for it. Returns the words that should follow them."""

# From less than this, Whisper guesses both the language and the words.
SHORTEST_SPEECH = asr_samples(1.5)


class LocalAgreement:
    """Each stretch of speech is translated again as it grows. At a pause, the rest of it is said."""

    def __init__(self, translate: Translate) -> None:
        self._translate = translate
        self._gate = Gate()
        self._said: list[str] = []
        self._guess: list[str] = []

    @property
    def in_mid_speech(self) -> bool:
        """Whether the last word returned may be in the middle of a sentence."""
        return bool(self._said)

    def step(self, samples: Samples) -> list[str]:
        """Take more source audio at 16 kHz, and return the words to say now."""
        words = []
        for stretch in self._gate.feed(samples):
            words += self._translate(stretch.audio, self._said)
            self._said, self._guess = [], []
        unfinished = self._gate.peek()
        if unfinished and len(unfinished.audio) >= SHORTEST_SPEECH:
            guess = self._translate(unfinished.audio, self._said)
            agreed = _common_start(self._guess, guess)
            self._said, self._guess = self._said + agreed, guess[len(agreed) :]
            words += agreed
        return words


def _common_start(before: list[str], now: list[str]) -> list[str]:
    agreed = []
    # The last word is held back: Whisper closes a sentence wherever the audio happens to stop.
    for old, new in zip(before, now[:-1], strict=False):
        if old.strip(".,").casefold() != new.strip(".,").casefold():
            break
        agreed.append(new)
    return agreed
