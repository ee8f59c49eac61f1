"""BLEU and chrF through sacreBLEU, from 0 to 100, and the text normalisers that go before them."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import cast

from live_monitor.errors import InputError
from live_monitor.languages import UNSPACED, simplified
from live_monitor.metrics.amounts import written_as
from live_monitor.numerals import spelt_as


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


# Raise this with any change to our normaliser, or to how words are counted. It is part of the signature.
REVISION = 3
TEXT_NORMALISER = "nfc"
"""What the signature says where there is only written text, whose accents are composed and which is otherwise kept."""
_PLAIN_SIGNS = str.maketrans("’‘ʼ`´()[]<>", "'''''      ")
# Marks that a writer may put in or leave out: Arabic and Hebrew vowels, the tatweel, and stress in Cyrillic.
_OPTIONAL_MARKS = re.compile("[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05bf-\u05c2\u05c7]|(?<=[а-я])\u0301")
# Letters that are written for one another.
_SAME_LETTERS = {
    "ar": str.maketrans("أإآٱ", "اااا"),
    "fa": str.maketrans("يك", "یک"),
    "ur": str.maketrans("يك", "یک"),
    "ro": str.maketrans("şţ", "șț"),
    "ru": str.maketrans("ё", "е"),
    "sr": str.maketrans(
        dict(
            zip(
                "абвгдђежзијклљмнњопрстћуфхцчџш",
                [*"abvgdđežzijkl", "lj", *"mn", "nj", *"oprstćufhcč", "dž", "š"],
                strict=True,
            )
        )
    ),
}
# What Whisper writes for a sound that is no speech.
_SOUNDS = re.compile(r"\[[^\]]*\]")


def normaliser_name(language: str, spellings: Path | None, *, stock: bool = False) -> str:
    name = "basic" if language != "en" else "english" if spellings else "english-no-spellings"
    return name if stock else f"{name}-v{REVISION}"


def normalised_pair(
    transcript: str, reference: str, language: str, spellings: Path | None, *, stock: bool = False
) -> tuple[str, str]:
    """Both as BLEU and chrF are given them. The reference never depends on the transcript."""
    if not stock:
        transcript, reference = _plain(_SOUNDS.sub(" ", transcript), language), _plain(reference, language)
        transcript = written_as(transcript, reference, language, _plain)
        if language != "en":  # its normaliser writes all numbers in digits
            transcript = spelt_as(transcript, reference, language)
    normalise = normaliser(language, spellings, stock=stock)
    return normalise(transcript), normalise(reference)


@cache
def normaliser(language: str, spellings: Path | None = None, *, stock: bool = False) -> Callable[[str], str]:
    """Whisper's own if `stock`. `spellings` is its list of British and American spellings, for English."""
    from whisper_normalizer.basic import BasicTextNormalizer

    normalise = _english(spellings) if language == "en" else BasicTextNormalizer() if stock else _without_symbols
    space = "" if language in UNSPACED and not stock else " "

    def normalised(text: str) -> str:
        try:
            return space.join(normalise(text if stock else _plain(text, language)).split())
        except (ValueError, AssertionError) as error:  # Python converts at most 4,300 digits
            raise InputError(f"a number in {text[:40]!r}… has thousands of digits. Check the references.") from error

    return normalised


def _plain(text: str, language: str) -> str:
    """Without the differences that nobody can hear. Words in brackets stay, since they are to be spoken."""
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN_SIGNS)).translate(_PLAIN_SIGNS)
    text = text.replace("İ", "i").replace("I", "ı" if language in ("tr", "az") else "i").lower().replace("i\u0307", "i")
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    text = _OPTIONAL_MARKS.sub("", text).translate(_SAME_LETTERS.get(language, {}))
    return simplified(text) if language in ("zh", "yue") else text


def _english(spellings: Path | None) -> Callable[[str], str]:
    """Whisper's, as transformers has it. The library adds rules, one of which makes "the cause" "the because"."""
    from whisper_normalizer.english import EnglishTextNormalizer

    normalise = EnglishTextNormalizer()
    for word in ("cause", "dunno", "kinda", "sorta"):
        del normalise.replacers[rf"\b{word}\b"]
    normalise.standardize_spellings.mapping = json.loads(spellings.read_bytes()) if spellings else {}
    return cast(Callable[[str], str], normalise)


def _without_symbols(text: str) -> str:
    """Marks stay. The stock normaliser turns them into spaces, which cuts the words of many scripts in two."""
    return "".join(" " if unicodedata.category(c)[0] in "SP" else c for c in text)
