"""BLEU and chrF through sacreBLEU, from 0 to 100, and the text normalisers that go before them.

Amounts written with scale words, as in "60 тысяч", "1,5 Mio." and "3億5000万", are matched by their value.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import cast

from live_monitor import numerals
from live_monitor.errors import InputError
from live_monitor.languages import UNSPACED, join_units, simplified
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
REVISION = 4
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
        transcript, reference = plain(_SOUNDS.sub(" ", transcript), language), plain(reference, language)
        transcript = written_as(transcript, reference, language, plain)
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
            return space.join(normalise(text if stock else plain(text, language)).split())
        except (ValueError, AssertionError) as error:  # Python converts at most 4,300 digits
            raise InputError(f"a number in {text[:40]!r}… has thousands of digits. Check the references.") from error

    return normalised


def plain(text: str, language: str) -> str:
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


Fold = Callable[[str, str], str]
"""What was done to the texts of a language, such as lower-casing. The words that we look for get the same."""

_DIGITS = re.compile(r"\d+(?:[.,]\d+| \d{3}(?!\d))*")
_GROUPED = re.compile(r"(?P<whole>\d{1,3}(?P<mark>[., ])(?:\d{2,3}(?P=mark))*\d{3})(?:(?!(?P=mark))[.,](?P<part>\d+))?")
_UNGROUPED = re.compile(r"(?P<whole>\d+)(?:[.,](?P<part>\d+))?")
_LAST_WORD = re.compile(r"(\w+) $")
_LONGEST_DIGITS = 24
_MOST_PARTS = 8
_POWERS = range(2, 13)
_COUNTS = 1, 2, 3, 5, 20, 21
"""Between them, these take every plural form of a scale word."""
_SCALE_FIRST = frozenset({"sw"})
_NOT_IN_CLDR = {"en": {"lakh": 10**5, "lakhs": 10**5, "crore": 10**7, "crores": 10**7}}
SCALE_WORDS = Path(__file__).with_name("scale_words.json")
"""For each language, the words of Unicode CLDR's compact numbers and their powers of ten."""


@dataclass(frozen=True)
class _Amount:
    start: int
    end: int
    value: Fraction
    scaled: bool


def written_as(hypothesis: str, reference: str, language: str, fold: Fold) -> str:
    """The hypothesis, with each amount that the reference has too written as it is there, if either has a scale word.

    Digits and words can often be grouped in several ways. A way counts only if the other text has its value.
    """
    ours, theirs = (list(_amounts(text, language, fold)) for text in (hypothesis, reference))
    in_ours, in_theirs = _in_words(theirs, hypothesis, language, fold), _in_words(ours, reference, language, fold)
    ours, theirs = ours + in_ours, theirs + in_theirs
    shared = {each.value for each in ours} & {each.value for each in theirs}
    wanted = defaultdict(list)
    for amount in _longest(theirs, shared):
        wanted[amount.value].append(amount)
    parts, done = [], 0
    for amount in _longest(ours, shared):
        if waiting := wanted[amount.value]:
            same = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            if amount.scaled or same.scaled:
                parts += [hypothesis[done : amount.start], reference[same.start : same.end]]
                done = amount.end
    return "".join(parts) + hypothesis[done:]


def _longest(amounts: list[_Amount], values: Collection[Fraction]) -> Iterator[_Amount]:
    """Those with one of these values, from left to right, and none inside another."""
    done = 0
    for amount in sorted(amounts, key=lambda each: (each.start, -each.end)):
        if amount.start >= done and amount.value in values:
            done = amount.end
            yield amount


def _in_words(amounts: list[_Amount], text: str, language: str, fold: Fold) -> list[_Amount]:
    """Where `text` spells out the value of one of the scaled amounts."""
    found = []
    for value in sorted({each.value for each in amounts if each.scaled and each.value.denominator == 1}):
        ways = [numerals.split(fold(way, language), language) for way in _said(int(value), language)]
        if said := numerals.find(ways, text, language):
            found.append(_Amount(*said.span(), value, scaled=False))
    return found


def _amounts(text: str, language: str, fold: Fold) -> Iterator[_Amount]:
    """Each number alone, and with each further part that may belong to it."""
    for number in _DIGITS.finditer(text):
        scales, scale_word = _scales(language, fold)
        for value in _values(number[0]):
            yield _Amount(*number.span(), value, scaled=False)
            if language not in _SCALE_FIRST:
                yield from _continued(text, number, value, scales, scale_word)
            elif (word := _LAST_WORD.search(text, max(0, number.start() - 20), number.start())) and word[1] in scales:
                yield _Amount(word.start(), number.end(), value * scales[word[1]], scaled=True)


def _continued(
    text: str, number: re.Match[str], value: Fraction, scales: dict[str, int], scale_word: re.Pattern[str]
) -> Iterator[_Amount]:
    """A scale word multiplies all before it that has no larger one: "2 mil 500 millones", "3億5000万"."""
    terms, end = [(value, 1)], number.end()
    for _ in range(_MOST_PARTS):
        if word := scale_word.match(text, end):
            scale = scales[_key(word[0])]
            within = sum((amount for amount, its_scale in terms if its_scale <= scale), Fraction())
            terms, end = [*(term for term in terms if term[1] > scale), (within * scale, scale)], word.end()
        elif (more := _DIGITS.match(text, end + (text[end : end + 1] == " "))) and (values := _values(more[0])):
            if values[0] >= terms[-1][1] or terms[-1][1] == 1:
                return
            terms, end = [*terms, (values[0], 1)], more.end()
        else:
            return
        yield _Amount(number.start(), end, sum((amount for amount, _ in terms), Fraction()), scaled=True)


def _values(digits: str) -> list[Fraction]:
    """There are two for "1,250", since the comma may mark thousands or decimals."""
    forms = [pattern.fullmatch(digits) for pattern in (_GROUPED, _UNGROUPED) if len(digits) <= _LONGEST_DIGITS]
    parts = [(re.sub(r"\D", "", form["whole"]), form["part"] or "") for form in forms if form]
    return [Fraction(int(whole + part), 10 ** len(part)) for whole, part in parts]


def scale_words(language: str) -> dict[str, int]:
    """What each multiplies by. They are spelt as in `plain` text."""
    return _scales(language, plain)[0]


@cache
def _scales(language: str, fold: Fold) -> tuple[dict[str, int], re.Pattern[str]]:
    """What each scale word multiplies by, and a pattern for any of them after a number."""
    words = [*_compact(language), *_spelled(language), *_NOT_IN_CLDR.get(language, {}).items()]
    keys = {_key(fold(word, language)): scale for word, scale in words}
    # A lone letter is as likely to be a unit: "5 m".
    scales = {key: scale for key, scale in keys.items() if len(key) > 1 or (key.isalpha() and key.upper() == key)}
    any_word = "|".join(map(re.escape, sorted(scales, key=len, reverse=True))) or "(?!)"
    edge = "" if language in UNSPACED or language == "ko" else r"(?![^\W\d])"
    return scales, re.compile(rf"[\s-]*(?:{any_word}){edge}")


def _key(word: str) -> str:
    return " ".join(re.sub(r"[.'-]", " ", word).split())


def _compact(language: str) -> Iterator[tuple[str, int]]:
    """From CLDR's compact numbers, which have the abbreviations."""
    for word, power in json.loads(SCALE_WORDS.read_bytes()).get(language, {}).items():
        yield word, 10**power


def _spelled(language: str) -> Iterator[tuple[str, int]]:
    """From CLDR's rules for spelling numbers, which have the cases: "пяти тысячам" without "пяти"."""
    strip = str.removesuffix if language in _SCALE_FIRST else str.removeprefix
    for power in reversed(_POWERS):  # the smallest is to win, where some rule says 30 just as another says 3
        for count in _COUNTS:
            counts = _said(count, language)
            for way in _said(count * 10**power, language):
                if (word := min((strip(way, each) for each in counts), key=len, default=way)) != way:
                    yield word, 10**power


def _said(value: int, language: str) -> list[str]:
    number = numerals.NUMBER.fullmatch(f"{value:,}")
    return [join_units(list(way), language) for way in numerals.readings(number, language)] if number else []
