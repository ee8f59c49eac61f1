"""Recognise one piece of speech: its text, and each word's place on the tape."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, silence
from live_monitor.errors import ModelError
from live_monitor.languages import UNSPACED, join_units, units, written_units
from live_monitor.speech.models import size_of
from live_monitor.speech.pieces import Piece
from live_monitor.speech.placing import SHORTEST_WORD, place_words
from live_monitor.speech.skipped import around_skipped_speech
from live_monitor.speech.whisper import FULL_WINDOW_S, SHORT_WINDOW_S, Decoded, Encoded, Whisper

# Raise this with any change that can move a word. It is part of the cache key and of the signature.
REVISION = 5

# How long after a word's start attention settles on it. Fitted on one English voice by bench/words.py.
ATTENTION_LAG_S = {"tiny": 0.216, "base": 0.068, "small": 0.074, "medium": 0.174}
UNFITTED_LAG_S = 0.07

# Each try's window and beams.
_TRIES = ((SHORT_WINDOW_S, 5), (FULL_WINDOW_S, 5))
# A window that just fits the piece. It loses words in French, and in English below the mean log probability _SURE.
_CHEAP_TRY = (None, 1)
_SURE = -0.15
_LEAD_IN = asr_samples(0.1)
_LAST_LETTER = asr_samples(0.08)


@dataclass(frozen=True)
class TapeWord:
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Recognised:
    text: str = ""
    words: tuple[TapeWord, ...] = ()
    doubtful: bool = False
    """The recogniser was unsure, or found far too many or too few words for the length of the speech."""
    other_language: str | None = None
    """Set if the speech is plainly not in the target language. Whisper then tends to translate it."""
    language: str = ""
    """The language that it was transcribed in."""

    def written(self) -> list[str]:
        """Each word with the punctuation and space that follow it."""
        text = unicodedata.normalize("NFC", self.text)
        return written_units(text if self.language in UNSPACED else f"{text} ", self.language) if self.words else []


def is_fitted(model: str, language: str) -> bool:
    """Whether word times from this model in this language have been checked against known truth."""
    return size_of(model) in ATTENTION_LAG_S and language == "en"


class Recogniser:
    """With no `language`, each piece is transcribed in the one that it sounds like."""

    def __init__(self, whisper: Whisper, model: str, language: str | None) -> None:
        if language and not whisper.knows(language):
            raise ModelError(f"the model {model} does not know the language {language!r}. Use large-v3.")
        self._whisper = whisper
        self._language = language
        self._tries = (_CHEAP_TRY, *_TRIES) if language and is_fitted(model, language) else _TRIES
        self._lag = asr_samples(ATTENTION_LAG_S.get(size_of(model) or "", UNFITTED_LAG_S))

    def quickly(self, piece: Piece) -> Recognised:
        """For provisional words. Only a loop earns a second try."""
        encoded = self._whisper.encode_tightly(_prepared(piece))
        language = self._language or self._whisper.detect_language(encoded)[0]
        decoded = self._whisper.decode(encoded, language)
        if not decoded.finished:
            encoded = self._whisper.encode(_prepared(piece))
            decoded = self._whisper.decode(encoded, language)
        return Recognised(decoded.text, self._words(piece, encoded, decoded, language) if decoded.finished else ())

    def carefully(self, piece: Piece, spoken_in: str | None = None) -> Recognised:
        """Checked, and tried again in a costlier way if the check fails."""
        audio = _prepared(piece)
        for window_s, beams in self._tries:
            encoded = self._whisper.encode(audio, window_s) if window_s else self._whisper.encode_tightly(audio)
            likeliest, probability = self._whisper.detect_language(encoded)
            language = self._language or spoken_in or likeliest
            decoded = self._whisper.decode(encoded, language, beams=beams)
            if beams == 1 and decoded.log_probability < _SURE:
                continue
            words = self._words(piece, encoded, decoded, language)
            if plausible := _plausible(piece, decoded, words, language):
                break
        if decoded.no_speech_probability > 0.6 and decoded.log_probability < -1:
            return Recognised(doubtful=True)  # Whisper's own rule for text made up out of noise
        parts = around_skipped_speech(piece, [(word.text, (word.start, word.end)) for word in words])
        if len(parts) > 1:
            cut_in_a_sound = sum(len(part.sounds) for part in parts) > len(piece.sounds)
            return _joined([self.carefully(part, language) for part in parts], language, doubtful=cut_in_a_sound)

        # A word or two can sound like any language.
        foreign = likeliest != language and probability > 0.8 and _sounding_s(piece) > 2
        return Recognised(decoded.text, words, not plausible, likeliest if foreign else None, language)

    def _words(self, piece: Piece, encoded: Encoded, decoded: Decoded, language: str) -> tuple[TapeWord, ...]:
        texts = units(decoded.text, language)
        if not texts:
            return ()
        boundaries = [at - _LEAD_IN - self._lag for at in self._whisper.align(encoded, texts, language)]
        boundaries[-1] += _LAST_LETTER
        spans = place_words(boundaries, piece.sounds, piece.splices)
        return tuple(TapeWord(text, *piece.to_tape(span)) for text, span in zip(texts, spans, strict=True))


def _joined(parts: list[Recognised], language: str, doubtful: bool) -> Recognised:
    spoken = [part for part in parts if part.words]
    return Recognised(
        join_units([part.text for part in spoken], language),
        tuple(word for part in spoken for word in part.words),
        doubtful or any(part.doubtful for part in parts),
        next((part.other_language for part in parts if part.other_language), None),
        language,
    )


def _plausible(piece: Piece, decoded: Decoded, words: tuple[TapeWord, ...], language: str) -> bool:
    seconds, unspaced = _sounding_s(piece), language in UNSPACED
    # Words that were never said have no sound to go to, and are squeezed together.
    squeezed = "".join("x" if word.end - word.start <= SHORTEST_WORD else " " for word in words)
    return (
        decoded.finished
        and decoded.log_probability >= -1
        and seconds / 2 <= len(words) <= 2 + (25 if unspaced else 8) * seconds
        and "x" * (6 if unspaced else 3) not in squeezed
    )


def _prepared(piece: Piece) -> Samples:
    """At one level, since Whisper's features depend on it, and never starting on the very first frame."""
    peak = max(float(np.abs(piece.audio).max()), 1e-4)
    return np.concatenate([silence(_LEAD_IN), piece.audio * np.float32(0.5 / peak)])


def _sounding_s(piece: Piece) -> float:
    return sum(end - start for start, end in piece.sounds) / ASR_RATE
