"""Language codes, what counts as one word in each language, and English plurals for messages."""

import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import Any

from live_monitor.errors import InputError

# The languages that Whisper's tokeniser has a code for.
KNOWN = frozenset(
    """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht
    hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt
    ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh""".split()  # noqa: SIM905
)
UNSPACED = frozenset({"zh", "yue", "ja", "th", "lo", "my", "km", "bo"})
MIXED = "mul"
"""For a text in several languages, whose units go by their script."""
_UNSPACED_SCRIPTS = "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_UNITS = dict.fromkeys(UNSPACED, r"\S") | {MIXED: rf"[^\s{_UNSPACED_SCRIPTS}]+|\S"}
# Where Whisper's code is not the standard one, or stands for a wider language.
_WHISPER_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}
# Whisper often takes one of a group for another.
_SOUND_ALIKE = (
    "hi ur",
    "no nn da sv",
    "id ms jw su",
    "hr bs sr",
    "cs sk",
    "es gl",
    "pt gl",
    "zh yue",
    "th lo",
    "bn as",
)
# Text tells those apart. But Norwegian has two written forms, and Cantonese is mostly captioned in standard Chinese.
_WRITTEN_ALIKE = ({"no", "nn"}, {"zh", "yue"})
# Unicode categories: letters, numbers, marks, and the signs of mathematics and currency.
_SPOKEN = ("L", "N", "M", "Sm", "Sc")
_HAN = re.compile("[\u3400-\u9fff]")


def language_of(code: str) -> str:
    """Whisper's code for the language of a tag such as `pt`, `pt-BR`, `spa` or `cmn_hans_cn`."""
    if (language := known_language(code)) is None:
        raise InputError(
            f"unknown language {code!r}. Use the code of one that Whisper knows, such as en, pt-BR or cmn."
        )
    return language


@cache
def known_language(code: str) -> str | None:
    if (first := re.split("[-_]", code.strip().lower())[0]) in KNOWN:
        return first
    if not re.fullmatch("[a-z]{2,3}", first):
        return None
    from langcodes import Language

    standard = Language.get(first).prefer_macrolanguage().language or ""
    return next((each for each in (_WHISPER_CODES.get(standard), standard) if each in KNOWN), None)


def sound_alike(one: str, other: str) -> bool:
    return one == other or any({one, other} <= set(group.split()) for group in _SOUND_ALIKE)


def written_alike(one: str, other: str) -> bool:
    return one == other or {one, other} in _WRITTEN_ALIKE


def unit_name(language: str) -> str:
    return "char" if language in UNSPACED else "word"


def units_per_word(language: str) -> int:
    return 2 if language in UNSPACED else 1


def unit_spans(text: str, language: str) -> list[tuple[int, int]]:
    """Where each unit of latency starts and ends in `text`.

    A unit is a word between white space, or a character in a language written without spaces.
    Punctuation or an emoji on its own is never heard, so it is no unit.
    """
    return [
        match.span()
        for match in re.finditer(_UNITS.get(language, r"\S+"), text)
        if any(unicodedata.category(character).startswith(_SPOKEN) for character in match[0])
    ]


def units(text: str, language: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)  # "が" is one character however it was saved
    return [text[start:end] for start, end in unit_spans(text, language)]


def written_units(text: str, language: str) -> list[str]:
    """Each unit with the punctuation and space that follow it, so that together they are the whole text."""
    starts = [start for start, _ in unit_spans(text, language)]
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])] if starts else []


def simplified(text: str) -> str:
    """With Chinese characters in their Simplified forms. Whisper writes either script, as it pleases."""
    return str(_to_simplified().convert(text)) if _HAN.search(text) else text


@cache
def _to_simplified() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def join_units(parts: list[str], language: str) -> str:
    return ("" if language in UNSPACED else " ").join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
