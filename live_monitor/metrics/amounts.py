"""Amounts written with scale words, as in "60 тысяч", "1,5 Mio." and "3億5000万", matched by their value."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from live_monitor import numerals
from live_monitor.languages import UNSPACED, join_units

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
_CLDR_CODES = {"tl": "fil", "jw": "jv"}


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
    from babel import Locale, localedata

    code = _CLDR_CODES.get(language, language)
    formats = Locale(code).compact_decimal_formats if localedata.exists(code) else {}
    for length in ("short", "long"):
        for patterns in formats.get(length, {}).values():
            for scale, pattern in patterns.items():
                if after_digit := re.fullmatch(r"\u200f?0(\D+)", pattern.pattern):
                    yield after_digit[1], int(scale)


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
