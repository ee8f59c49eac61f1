"""Whisper's text normalisers, which go on both sides before ASR-BLEU and ASR-chrF."""

import json
import unicodedata
from collections.abc import Callable
from functools import cache
from importlib import metadata, util
from pathlib import Path
from types import ModuleType

from live_monitor.errors import InputError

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
