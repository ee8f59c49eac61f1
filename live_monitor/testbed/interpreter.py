"""A real simultaneous translator into English: Whisper's translate task, local agreement and Piper.

It speaks the `pcm` protocol, and sends each phrase in one burst with no silence between phrases.
"""

import asyncio
from itertools import pairwise

from websockets.asyncio.server import ServerConnection

from live_monitor.audio import ASR_RATE, Samples, from_pcm
from live_monitor.errors import ModelError
from live_monitor.languages import language_of
from live_monitor.speech import models
from live_monitor.speech.whisper import Whisper
from live_monitor.testbed import voice
from live_monitor.testbed.agreement import LocalAgreement
from live_monitor.testbed.server import until_first_ends

_MESSAGE_BYTES = 2 * ASR_RATE
# A voice given one word at a time is slow and hard to follow.
_FEWEST_WORDS = 3


def check(model: str, source_lang: str | None) -> None:
    """Refuse what cannot work, before any download."""
    if source_lang is not None:
        language_of(source_lang)
    if model in models.ENGLISH_ONLY_SIZES:
        raise ModelError(f"the model {model} cannot translate. Use {model.removesuffix('.en')} instead.")
    models.check_name(model, "en")
    voice.check_installed()


class Interpreter:
    def __init__(self, model: str, source_lang: str | None, step_s: float) -> None:
        check(model, source_lang)
        self._language = source_lang and language_of(source_lang)
        self._step_bytes = 2 * round(step_s * ASR_RATE)
        self._whisper = Whisper(model)
        self._voice = voice.Voice()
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
