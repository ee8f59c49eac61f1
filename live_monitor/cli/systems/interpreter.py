"""A real simultaneous translator into English: Whisper's translate task, local agreement and Piper.

It speaks the `pcm` protocol, and sends each phrase in one burst with no silence between phrases.
"""

import asyncio
import json
import threading
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise

from websockets.asyncio.server import ServerConnection

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, resample, to_pcm
from live_monitor.cli.systems.server import until_first_ends
from live_monitor.errors import ModelError
from live_monitor.languages import language_of
from live_monitor.models import hub, whisper_files
from live_monitor.speech.vad import Vad
from live_monitor.speech.whisper import Whisper

Translate = Callable[[Samples, list[str]], list[str]]
"""Takes speech and the words already said for it. Returns the words that should follow them."""

# From less than this, Whisper guesses both the language and the words.
SHORTEST_SPEECH = asr_samples(1.5)


class LocalAgreement:
    """Says a word once two successive translations agree on it.

    Each stretch of speech is translated again as it grows. At a pause, the rest of it is said.
    """

    def __init__(self, translate: Translate) -> None:
        self._translate = translate
        self._vad = Vad()
        self._said: list[str] = []
        self._guess: list[str] = []

    @property
    def in_mid_speech(self) -> bool:
        """Whether the last word returned may be in the middle of a sentence."""
        return bool(self._said)

    def step(self, samples: Samples) -> list[str]:
        """Take more source audio at 16 kHz, and return the words to say now."""
        words = []
        for stretch in self._vad.feed(samples):
            words += self._translate(stretch.audio, self._said)
            self._said, self._guess = [], []
        unfinished = self._vad.peek()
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


_REPOSITORY = "rhasspy/piper-voices"
_MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def check_piper() -> None:
    if find_spec("piper") is None:
        raise ModelError(
            "the interpreter speaks through Piper, which is not installed. "
            "Install the demo extra: in a clone, pip install '.[demo]'."
        )


def voice_is_downloaded() -> bool:
    return all(hub.cached(_REPOSITORY, name) for name in (_MODEL, f"{_MODEL}.json"))


class Voice:
    def __init__(self) -> None:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        # Built by hand to keep it on one thread. Piper's own loader takes every core.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        config = PiperConfig.from_dict(json.loads(hub.download(_REPOSITORY, f"{_MODEL}.json").read_bytes()))
        model = str(hub.download(_REPOSITORY, _MODEL))
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._piper = PiperVoice(session=session, config=config)
        self._lock = threading.Lock()

    def speak(self, text: str) -> bytes:
        """16 kHz PCM16."""
        with self._lock:
            sentences = list(self._piper.synthesize(text))
        return b"".join(to_pcm(0.8 * resample(s.audio_float_array, s.sample_rate, ASR_RATE)) for s in sentences)


_MESSAGE_BYTES = 2 * ASR_RATE
# A voice given one word at a time is slow and hard to follow.
_FEWEST_WORDS = 3


def check(model: str, source_lang: str | None) -> None:
    """Refuse what cannot work, before any download."""
    if source_lang is not None:
        language_of(source_lang)
    if model in whisper_files.ENGLISH_ONLY_SIZES:
        raise ModelError(f"the model {model} cannot translate. Use {model.removesuffix('.en')} instead.")
    whisper_files.check_name(model, is_english=True)
    check_piper()


class Interpreter:
    def __init__(self, model: str, source_lang: str | None, step_s: float) -> None:
        check(model, source_lang)
        self._language = source_lang and language_of(source_lang)
        self._step_bytes = 2 * round(step_s * ASR_RATE)
        self._whisper = Whisper(model)
        self._voice = Voice()
        self._voice.speak("Ready.")  # the first phrase takes far longer than the rest

    async def handle(self, connection: ServerConnection) -> None:
        policy = LocalAgreement(self._translate)
        unheard = bytearray()
        enough = asyncio.Event()

        async def read() -> None:
            async for message in connection:
                if isinstance(message, bytes):
                    unheard.extend(message)
                if len(unheard) >= self._step_bytes:
                    enough.set()

        async def interpret() -> None:
            unsaid: list[str] = []
            while await enough.wait():
                enough.clear()
                # All that has come, so that a slow machine takes longer steps and does not fall ever further behind.
                pcm = bytes(unheard[: len(unheard) // 2 * 2])
                del unheard[: len(pcm)]
                words = await asyncio.to_thread(policy.step, from_pcm(pcm))
                unsaid += words
                if len(unsaid) >= _FEWEST_WORDS or (unsaid and not policy.in_mid_speech):
                    speech = await asyncio.to_thread(self._voice.speak, " ".join(unsaid))
                    unsaid = []
                    for at in range(0, len(speech), _MESSAGE_BYTES):
                        await connection.send(speech[at : at + _MESSAGE_BYTES])

        await until_first_ends(read(), interpret())

    def _translate(self, audio: Samples, said: list[str]) -> list[str]:
        encoded = self._whisper.encode(audio)
        language = self._language or self._whisper.detect_language(encoded)[0]
        decoded = self._whisper.decode(encoded, language, task="translate", prefix=" ".join(said))
        words = decoded.text.split()[len(said) :]
        return words if decoded.finished else _before_the_loop(words)


def _before_the_loop(words: list[str]) -> list[str]:
    """The words up to the first pair that has come before."""
    pairs = list(pairwise(words))
    return words[: next((index for index, pair in enumerate(pairs) if pair in pairs[:index]), len(words))]
