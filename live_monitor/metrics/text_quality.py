"""BLEU and chrF through sacreBLEU, from 0 to 100, and Whisper's text normalisers that go before them."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata, util
from pathlib import Path
from types import ModuleType

from live_monitor.errors import InputError
from live_monitor.languages import UNSPACED


def tokeniser_name(language: str) -> str:
    """sacreBLEU's tokeniser for a language. Its default would see a Chinese sentence as one word."""
    return "zh" if language in ("zh", "yue") else "char" if language in UNSPACED else "13a"


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str = "en") -> float | None:
    """Corpus BLEU. None if no reference has four tokens, since even a perfect output would then score 0."""
    from sacrebleu.metrics.bleu import BLEU

    metric = BLEU(tokenize=tokeniser_name(language), force=True)
    if not any(len(metric.tokenizer(reference).split()) >= metric.max_ngram_order for reference in references):
        return None
    return float(metric.corpus_score(hypotheses, [references]).score)


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float | None:
    """Corpus chrF. None if the references are empty."""
    from sacrebleu.metrics.chrf import CHRF

    if not any(reference.strip() for reference in references):
        return None
    return float(CHRF().corpus_score(hypotheses, [references]).score)


# These scripts write vowels or tones as combining marks, which the basic normaliser turns into spaces.
_NEED_MARKS = frozenset("as bn bo gu hi km kn lo ml mr my ne pa sa si ta te th yo".split())  # noqa: SIM905


def normaliser_name(language: str, spellings: Path | None) -> str:
    if language == "en":
        return "english" if spellings else "english-no-spellings"
    return "basic+marks" if language in _NEED_MARKS else "basic"


@cache
def normaliser(language: str, spellings: Path | None = None) -> Callable[[str], str]:
    """`spellings` is Whisper's list of British and American spellings, for English."""
    if language == "en":
        normalise = _normalisers().EnglishTextNormalizer(json.loads(spellings.read_bytes()) if spellings else {})
    else:
        normalise = _normalisers().BasicTextNormalizer()
        if language in _NEED_MARKS:
            normalise.clean = _without_symbols

    def normalised(text: str) -> str:
        try:
            return " ".join(normalise(text).split())
        except ValueError as error:  # Python converts at most 4,300 digits
            raise InputError(f"a number in {text[:40]!r}… has thousands of digits. Check the references.") from error

    return normalised


def _normalisers() -> ModuleType:
    """This one file of transformers stands alone. Importing the whole package would take over a second.

    Its place is no public interface, so the version of transformers is bounded.
    """
    path = metadata.distribution("transformers").locate_file("transformers/models/whisper/english_normalizer.py")
    spec = util.spec_from_file_location("english_normalizer", str(path))
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := util.module_from_spec(spec))
    return module


def _without_symbols(text: str) -> str:
    return "".join(" " if unicodedata.category(c)[0] in "SP" else c for c in unicodedata.normalize("NFKC", text))
