"""Tell which language some speech or some text is in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm
from live_monitor.languages import KNOWN, sound_alike
from live_monitor.models.recognisers import COMPANION
from live_monitor.speech.stream import find_speech
from live_monitor.speech.whisper import Whisper

_EXCERPT_BYTES = 2 * ASR_RATE * 12
_EXCERPTS_OF_A_CLIP, _MOST_EXCERPTS = 6, 8
_ENOUGH_SPEECH = asr_samples(4)
# A booth passes the floor on while its interpreter rests, so another language counts from this share of the speech.
_LEAST_SHARE = 0.2
_TEXT_SAMPLES, _SAMPLE_CHARACTERS = 10, 500
# A text is in another language if that is likelier than the expected one by so much in all, and for each letter.
_LEAST_LEAD, _LEAST_LEAD_PER_LETTER, _FEWEST_WORDS = 25, 0.45, 4


def spoken_language(clips: Iterable[bytes], rather_than: str | None = None) -> str | None:
    """That of most of the speech in PCM16 at 16 kHz, by excerpts from all through each clip. None if there is none.

    The language `rather_than` is the answer only if next to nothing else is spoken.
    """
    model, weights = None, defaultdict[str, float](float)
    for speech in islice((each for pcm in clips for each in _excerpts(pcm)), _MOST_EXCERPTS):
        model = model or Whisper(COMPANION)
        language, probability = model.detect_language(model.encode(speech))
        weights[language] += probability**2 * len(speech)
    least = _LEAST_SHARE * sum(weights.values())
    others = [each for each, weight in weights.items() if weight >= least and not sound_alike(each, rather_than or "")]
    return max(others or weights, key=weights.__getitem__, default=None)


def _excerpts(pcm: bytes) -> Iterator[Samples]:
    """From each of a few equal parts, its first few seconds of speech without their pauses."""
    starts = range(0, len(pcm), _EXCERPT_BYTES)
    parts = min(_EXCERPTS_OF_A_CLIP, len(starts))
    for first, stop in pairwise(len(starts) * part // max(1, parts) for part in range(parts + 1)):
        found: list[Samples] = []
        for start in starts[first:stop]:
            samples = from_pcm(block := pcm[start : start + _EXCERPT_BYTES])
            found += [samples[asr_samples(a) : asr_samples(b)] for a, b in find_speech(block, ASR_RATE)]
            if sum(map(len, found)) >= _ENOUGH_SPEECH:
                break
        if found:
            yield np.concatenate(found)[: _EXCERPT_BYTES // 2]


def written_language(text: str) -> str | None:
    """By samples from all through it. None if it has no letters."""
    step = max(_SAMPLE_CHARACTERS, len(text) // _TEXT_SAMPLES)
    sample = " ".join(text[at : at + _SAMPLE_CHARACTERS] for at in range(0, len(text), step)).lower()
    scores = text_scores(sample) if any(map(str.isalpha, sample)) else {}
    return max(scores, key=scores.__getitem__, default=None)


def other_language(
    written: Sequence[str], language: str, alike: Callable[[str, str], bool] = sound_alike
) -> str | None:
    """The language of these words, each with the space after it, if it is surely not this one nor `alike`.

    Names belong to any. The default suits a recogniser's words, which may be spelt as in a language that sounds alike.
    """
    if len(ordinary := list(filter(is_ordinary, written))) < _FEWEST_WORDS:
        return None
    scores = text_scores(text := "".join(ordinary).lower())
    best = max(scores, key=scores.__getitem__)
    if language not in scores or alike(best, language):
        return None
    return best if scores[best] - scores[language] > max(_LEAST_LEAD, _LEAST_LEAD_PER_LETTER * len(text)) else None


def is_ordinary(written: str) -> bool:
    return not written.istitle() and any(map(str.isalpha, written))


@lru_cache(maxsize=128)
def text_scores(text: str) -> dict[str, float]:
    """The log-likelihood of each language. One with two scripts is listed twice, the likelier first."""
    return {code: score for code, score in reversed(_identifier().rank(text)) if code in KNOWN}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
