"""One faster-whisper model, driven a step at a time so that each window is encoded only once."""

import contextlib
import json
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, silence
from live_monitor.errors import ModelError
from live_monitor.languages import UNSPACED
from live_monitor.models.whisper_files import check_alignment_heads, identity, model_folder, size_of, timing_of

# Half of Whisper's usual context costs half as much. Below 15 s, the decoder falls into loops: see `encode_tightly`.
SHORT_CONTEXT_S = 15
FULL_CONTEXT_S = 30
# The models for which a tight context has been compared with the others.
TIGHT_SIZES = ("tiny", "base", "small", "medium")
_TIGHT_MARGIN, _LEAST_MARGIN = asr_samples(1), asr_samples(0.2)
_ENDING_FRAMES = 50
_FEW_FRAMES, _CONFIRMED = 32, 0.9
_FFT, _MEL_HOP = 400, 160
_ATTENTION_HOP = 320
_MOST_TOKENS = 440  # the decoder has 448 positions, and the prompt takes a few


@dataclass(frozen=True)
class Encoded:
    features: Any
    mel_frames: int


@dataclass(frozen=True)
class Decoded:
    text: str
    log_probability: float
    """The mean over its tokens."""
    no_speech_probability: float
    finished: bool
    """False if the decoder was still going when its tokens ran out."""


class Whisper:
    """Each call runs on one thread, so results are the same on any number of cores."""

    def __init__(self, name: str, device: str = "cpu", workers: int = 1) -> None:
        import ctranslate2
        from faster_whisper import WhisperModel

        if device == "cuda" and not ctranslate2.get_cuda_device_count():
            raise ModelError("no CUDA device was found. Use --device cpu.")
        check_alignment_heads(folder := model_folder(name))
        try:
            with _with_heads(folder, timing_of(name).heads) as files:
                self._model = WhisperModel(
                    str(folder), device, compute_type="int8", cpu_threads=1, num_workers=workers, files=files
                )
        except Exception as error:  # the tokeniser raises plain exceptions
            raise ModelError(
                f"cannot load the model in {folder} ({error}). It must be a whole CTranslate2 Whisper model."
            ) from error
        kept = folder / f"ending-{device}-{identity(name)[:12]}.npy"
        self._ending = self._ending_of_silence(kept) if size_of(name) in TIGHT_SIZES else None

    def knows(self, language: str) -> bool:
        if not self._model.model.is_multilingual:
            return language == "en"
        return self._model.hf_tokenizer.token_to_id(f"<|{language}|>") is not None

    def encode(self, audio: Samples, context_s: int = SHORT_CONTEXT_S) -> Encoded:
        return Encoded(self._features(audio, context_s * ASR_RATE), len(audio) // _MEL_HOP)

    def encode_tightly(self, audio: Samples, *, to_decode: bool = True) -> Encoded:
        """At a cost in proportion to the audio.

        The decoder stops only when it sees the empty end of a context. That end hardly depends on the speech,
        so the same one is put after every window. Timing words and telling the language need less silence before it.
        """
        import ctranslate2

        if self._ending is None:
            return self.encode(audio)
        context = (len(audio) + (_TIGHT_MARGIN if to_decode else _LEAST_MARGIN)) // _ATTENTION_HOP * _ATTENTION_HOP
        features = np.concatenate([np.asarray(self._features(audio, context)), self._ending], axis=1)
        return Encoded(ctranslate2.StorageView.from_array(features), len(audio) // _MEL_HOP)

    def detect_language(self, encoded: Encoded) -> tuple[str, float]:
        """The likeliest language and its probability."""
        return max(self.language_odds(encoded).items(), key=lambda each: each[1])

    def language_odds(self, encoded: Encoded, expected: str | None = None) -> dict[str, float]:
        """The probability of each language. A model that knows only English cannot tell.

        A few frames from all through the speech are enough to confirm the `expected` one, at a fraction of the cost.
        """
        import ctranslate2

        if not self._model.model.is_multilingual:
            return {"en": 0.0}
        if expected and self._ending is not None:
            frames = np.linspace(0, encoded.mel_frames * _MEL_HOP // _ATTENTION_HOP - 1, _FEW_FRAMES, dtype=int)
            few = np.ascontiguousarray(np.asarray(encoded.features)[:, frames])
            if (odds := self._odds(ctranslate2.StorageView.from_array(few))).get(expected, 0) > _CONFIRMED:
                return odds
        return self._odds(encoded.features)

    def decode(
        self, encoded: Encoded, language: str, *, task: str = "transcribe", prefix: str = "", beams: int = 1
    ) -> Decoded:
        """The text, which begins with `prefix` if one is given."""
        tokenizer = self._tokenizer(language, task)
        forced = tokenizer.encode(f" {prefix}") if prefix else []
        # No language needs 25 tokens a second. The limit bounds the time lost to a loop.
        limit = min(_MOST_TOKENS // 2, len(forced) + 20 + encoded.mel_frames // 4)
        [result] = self._model.model.generate(
            encoded.features,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps, *forced]],
            beam_size=beams,
            max_length=2 * limit,  # CTranslate2 allows half of this for the text
            suppress_blank=not prefix,
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        return Decoded(tokenizer.decode(tokens).strip(), result.scores[0], result.no_speech_prob, len(tokens) < limit)

    def align(self, encoded: Encoded, words: Sequence[str], language: str) -> list[int]:
        """The sample that the decoder attends to as it reads each word's first letter, then the last letter.

        The words are fed back a letter at a time. Attention then moves in steps of one sound, not one
        word, which halves the scatter of the times.
        """
        tokenizer = self._tokenizer(language, "transcribe")
        space = "" if language in UNSPACED else " "
        letters = [_letters(word) for word in words]
        heads = [tokenizer.encode(space + word[0]) for word in letters]
        tails = [[token for letter in word[1:] for token in tokenizer.encode(letter)] for word in letters]
        if sum(map(len, heads + tails)) > _MOST_TOKENS:  # scripts with several tokens to a letter
            heads = [tokenizer.encode(space + word) for word in letters]
            heads, tails = [tokens[:1] for tokens in heads], [tokens[1:] for tokens in heads]
        spelt = [head + tail for head, tail in zip(heads, tails, strict=True)]
        tokens = [token for word in spelt for token in word][:_MOST_TOKENS]

        [result] = self._model.model.align(
            encoded.features, tokenizer.sot_sequence, [tokens], encoded.mel_frames, median_filter_width=3
        )
        # Row i of the path is the step that has read i tokens. Its first frame is where attention gets to.
        reached = dict(reversed(result.alignments))
        rows = [end - len(tail) for end, tail in zip(accumulate(map(len, spelt)), tails, strict=True)]
        return [reached[min(row, len(tokens))] * _ATTENTION_HOP for row in [*rows, len(tokens)]]

    def _odds(self, features: Any) -> dict[str, float]:
        return {token.strip("<|>"): odds for token, odds in self._model.model.detect_language(features)[0]}

    def _features(self, audio: Samples, context: int) -> Any:
        import ctranslate2

        mel = log_mel(np.pad(audio, (0, context - len(audio))), self._model.feature_extractor.mel_filters)[np.newaxis]
        return self._model.model.encode(ctranslate2.StorageView.from_array(np.ascontiguousarray(mel)), to_cpu=True)

    def _ending_of_silence(self, kept: Path) -> Samples:
        """The last frames of an empty context. They take seconds to make, so they are kept beside the model."""
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(kept))
        ending = np.array(self._features(silence(0), FULL_CONTEXT_S * ASR_RATE))[:, -_ENDING_FRAMES:]
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            np.save(staged := Path(scratch) / kept.name, ending)
            staged.replace(kept)
        return ending

    def _tokenizer(self, language: str, task: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._model.hf_tokenizer, self._model.model.is_multilingual, task, language)


def log_mel(audio: Samples, filters: Samples) -> Samples:
    """Whisper's features, with a column every 10 ms. faster-whisper's own differ with the number of BLAS threads."""
    padded = np.pad(np.pad(audio, (0, _MEL_HOP)), _FFT // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::_MEL_HOP][: len(audio) // _MEL_HOP]
    powers = np.abs(np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1].astype(np.float32))) ** 2
    levels = np.log10(np.maximum(np.einsum("bf,tf->bt", filters, powers), 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


@contextlib.contextmanager
def _with_heads(folder: Path, heads: Sequence[tuple[int, int]] | None) -> Iterator[dict[str, Any] | None]:
    """The model's files with these alignment heads in its configuration. The folder is left as it is."""
    if heads is None:
        yield None
        return
    config = json.loads((folder / "config.json").read_bytes()) | {"alignment_heads": heads}
    files = {name: (folder / name).read_bytes() for name in ("tokenizer.json", "preprocessor_config.json")}
    with (folder / "model.bin").open("rb") as weights, (folder / "vocabulary.json").open("rb") as vocabulary:
        yield files | {"config.json": json.dumps(config).encode(), "model.bin": weights, "vocabulary.json": vocabulary}


def _letters(word: str) -> str:
    """The word without the punctuation around it."""
    punctuation = "".join(character for character in word if unicodedata.category(character)[0] == "P")
    return word.strip(punctuation) or word
