"""Whisper's text normalisers, which go on both sides before ASR-BLEU and ASR-chrF."""

import json
import os
import unicodedata
from collections.abc import Callable
from functools import cache

from live_monitor import hub, runtime

# These scripts write vowels or tones as combining marks, which the basic normaliser turns into spaces.
_NEED_MARKS = frozenset("as bn bo gu hi km kn lo ml mr my ne pa sa si ta te th yo".split())  # noqa: SIM905


def normaliser_name(language: str) -> str:
    return "english" if language == "en" else "basic+marks" if language in _NEED_MARKS else "basic"


@cache
def normaliser(language: str) -> Callable[[str], str]:
    """The first call for English downloads Whisper's list of British and American spellings."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # it warns that torch is absent
    with runtime.importing:
        from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

    if language == "en":
        spellings = json.loads(hub.download("openai/whisper-small", "normalizer.json").read_bytes())
        normalise = EnglishTextNormalizer(spellings)
    else:
        normalise = BasicTextNormalizer()
        if language in _NEED_MARKS:
            normalise.clean = _without_symbols
    return lambda text: " ".join(normalise(text).split())


def _without_symbols(text: str) -> str:
    return "".join(" " if unicodedata.category(c)[0] in "SP" else c for c in unicodedata.normalize("NFKC", text))
