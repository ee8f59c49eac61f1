"""Forced alignment with a wav2vec2 model, one window at a time: better times for the words that Whisper found."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, asr_samples
from live_monitor.errors import ModelError
from live_monitor.models import pytorch
from live_monitor.speech.asr import AsrWord, Recognised, place_words
from live_monitor.speech.stream import Window

# Raise this with any change that can move a word. It is part of the cache key and of the signature.
REVISION = 3

ENGLISH_MODEL = "facebook/wav2vec2-base-960h"
_XLSR = {
    "ar": "arabic",
    "de": "german",
    "el": "greek",
    "es": "spanish",
    "fa": "persian",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "ja": "japanese",
    "nl": "dutch",
    "pl": "polish",
    "pt": "portuguese",
    "ru": "russian",
    "zh": "chinese-zh-cn",
}
MODELS = {"en": ENGLISH_MODEL} | {code: f"jonatasgrosman/wav2vec2-large-xlsr-53-{name}" for code, name in _XLSR.items()}

# Words meet just before the middle of the gap between their letters. Fitted by bench/humans.py.
LAG = asr_samples(0.01)
# A longer gap than twice this holds a pause, or the drawn-out end of the word before.
_LONGEST_ONSET = asr_samples(0.1)
_PADDING = asr_samples(0.2)
# Stands for letters that the model cannot spell. It fits any frame, but less well than the right letter would.
_ANYTHING = -1
_ANYTHING_COSTS = 1.5

LogProbabilities = NDArray[np.float32]


def model_name(chosen: str | None, language: str) -> str:
    if name := chosen or MODELS.get(language):
        return name
    raise ModelError(f"--align ctc has no model for the language {language!r}. Name one with --align-model.")


class Aligner:
    def __init__(self, name: str) -> None:
        pytorch.require_torch("--align ctc")
        self._model = pytorch.pretrained("AutoModelForCTC", name)
        self._features = pytorch.pretrained("AutoFeatureExtractor", name)
        tokenizer = pytorch.pretrained("Wav2Vec2CTCTokenizer", name)
        self._letters: dict[str, int] = {
            letter.lower(): token for letter, token in tokenizer.get_vocab().items() if len(letter) == 1
        }
        self._space = self._letters.pop(tokenizer.word_delimiter_token, None)
        self._blank: int = tokenizer.pad_token_id
        self._hop: int = self._model.config.inputs_to_logits_ratio

    def align(self, window: Window, recognised: Recognised) -> Recognised:
        """Whisper's own times stay if the words cannot fit in the audio."""
        if not recognised.words:
            return recognised
        tokens: list[int] = []
        words = []
        for word in recognised.words:
            spelt = self._spelt(word.text)
            words.append((len(tokens), len(tokens) + len(spelt) - 1))
            tokens += spelt if self._space is None else [*spelt, self._space]
        frames = best_path(self._log_probabilities(window), tokens, self._blank)
        if frames is None:
            return replace(recognised, doubtful=True)

        spans = [(frames[first][0] * self._hop, frames[last][1] * self._hop) for first, last in words]
        starts = [
            spans[0][0],
            *(start - min((start - end) // 2, _LONGEST_ONSET) for (_, end), (start, _) in pairwise(spans)),
        ]
        boundaries = [at - _PADDING - LAG for at in [*starts, spans[-1][1] + _LONGEST_ONSET]]
        placed = zip(recognised.words, place_words(boundaries, window.sounds, window.splices), strict=True)
        return replace(recognised, words=tuple(AsrWord(word.text, *window.to_buffer(span)) for word, span in placed))

    def _spelt(self, word: str) -> list[int]:
        """Accents are dropped if the model lacks them. A run of other unknown signs is one wildcard."""
        tokens: list[int] = []
        for character in word.lower().replace("’", "'"):
            plain = unicodedata.normalize("NFKD", character)[0]
            token = self._letters.get(character, self._letters.get(plain, _ANYTHING))
            silent = unicodedata.category(character)[0] == "P" and character not in "%&@#"
            if silent and (token == _ANYTHING or not tokens):
                continue
            if token != _ANYTHING or tokens[-1:] != [_ANYTHING]:
                tokens.append(token)
        return tokens or [_ANYTHING]

    def _log_probabilities(self, window: Window) -> LogProbabilities:
        import torch

        audio = self._features(np.pad(window.audio, _PADDING), sampling_rate=ASR_RATE, return_tensors="pt")
        with torch.inference_mode():
            scores: LogProbabilities = self._model(**audio).logits[0].log_softmax(-1).numpy()
        return scores


def best_path(scores: LogProbabilities, tokens: Sequence[int], blank: int) -> list[tuple[int, int]] | None:
    """Viterbi over the tokens, with optional blanks between them. Gives each token's span of frames."""
    states = np.full(2 * len(tokens) + 1, blank)
    states[1::2] = tokens
    # Over a blank frame, the wildcard is only slightly worse than a blank, so it covers its sounds and no more.
    anything = np.maximum(np.delete(scores, blank, axis=1).max(1) - _ANYTHING_COSTS, scores[:, blank] - 0.01)
    emitted = np.column_stack([scores, anything])[:, states]
    may_skip = np.concatenate([[False, False], states[2:] != states[:-2]])

    total = np.full(len(states), -np.inf)
    total[0] = 0
    moves = np.zeros(emitted.shape, np.int8)
    for frame, emission in enumerate(emitted):
        before = np.concatenate([[-np.inf, -np.inf], total])
        options = np.stack([total, before[1:-1], np.where(may_skip, before[:-2], -np.inf)])
        moves[frame], total = options.argmax(0), options.max(0) + emission
    state = len(states) - 2 + int(total[-2:].argmax())
    if total[state] == -np.inf:
        return None
    path = np.empty(len(moves), np.int64)
    for frame in reversed(range(len(moves))):
        path[frame] = state
        state -= int(moves[frame, state])
    edges = np.searchsorted(path, np.arange(1, len(states))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
