"""Give a number one form and one count of words, whether it is written "$25" or "twenty-five dollars"."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

from live_monitor import numerals
from live_monitor.languages import UNSPACED, units, written_units
from live_monitor.metrics.numbers import YEARS, Number, folded, numbers_in
from live_monitor.metrics.text_quality import normalised_pair
from live_monitor.numerals import Reading

_PERCENT = r"per ?cent\w{0,2}|pourcents?|pro[cz]ent\w{0,3}|prot?sent\w{0,4}|процент\w{0,3}|odstot\w{1,3}|відсот\w{1,4}"
_CURRENCIES = {
    "$": r"d[oó]ll?[aá]r\w{0,3}|долл?ар\w{0,3}|δολάρι\w{1,2}",
    "€": r"e[uiw]ro(?!p)\w{0,3}|eur|[еє]вро|ευρώ",
    "£": "pounds?",
}
_ENDING = re.compile(r"(?:st|nd|rd|th|'?s|[eè]re?|i?[eè]?me|n?de?|ste|e|\.?[oa]|\.er|-[а-яії]{1,3}|[οη]ς?)\b")
# Where "3." is "third". A capital after it begins a sentence, unless it is that of a German noun.
_ORDINAL_DOT = frozenset("cs da de et fi hr hu lv no pl sk sl sr tr".split())  # noqa: SIM905
_ARTICLE = re.compile(r"\b(?:[ai]m|vom|beim|zu[mr]|d(?:e[mnrs]|ie|as)|(?:sein|ihr|mein|unser)e[mnrs]?) $")
_A_SCALE = re.compile(r"(?<=\ba )(?:hundred|thousand|[mb]illion|trillion)")
_MILLION = 10**6


@dataclass(frozen=True)
class Form:
    """A number in a text. `before`, `written` and `after` together are the words that hold it."""

    words: range
    before: str
    written: str
    after: str
    canonical: str
    """The same however it is written, and in any language: "25%", "$3000000". Or a word such as "one"."""
    spoken: Reading
    other_ways: Sequence[Reading] = ()
    """To say digits that were not read by value."""

    @property
    def in_words(self) -> bool:
        return not re.search(r"\d", self.written)


def forms_in(texts: Sequence[str], language: str) -> list[Form]:
    """In order. Each text is a word with what follows it. Where nothing parts words, only digits are read."""
    text, ends = "".join(texts), list(accumulate(map(len, texts)))
    found: list[Form] = []
    taken: set[int] = set()

    def add(start: int, end: int, canonical: str, spoken: Reading, others: Sequence[Reading] = ()) -> None:
        words = range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)
        before, after = text[ends[words[0]] - len(texts[words[0]]) : start], text[end : ends[words[-1]]]
        if spoken and taken.isdisjoint(words) and (others or not re.search(r"\d", before + after)):
            found.append(Form(words, before, text[start:end], after, canonical, spoken, others))
            taken.update(words)

    if language not in UNSPACED and language != "ko":
        for each in _by_value(text, "".join(_folded(word, language) for word in texts), language):
            add(*each)
    for number in numerals.NUMBER.finditer(text):  # a range, a date or a name
        if bisect_right(ends, number.start()) not in taken and (ways := numerals.readings(number, language)):
            add(*number.span(), number[0], ways[0], ways)
    return sorted(found, key=lambda form: form.words.start)


@lru_cache(maxsize=8192)
def _folded(word: str, language: str) -> str:
    """With each letter in its place."""
    return next(each for each in (folded(word, language), word.lower(), word) if len(each) == len(word))


def _by_value(written: str, text: str, language: str) -> Iterator[tuple[int, int, str, Reading]]:
    """The span of each number with its ending or its unit, its canonical form, and its words."""
    for number in _apart(numbers_in(text, language), text):
        start, end, value = number.start, number.end, number.values[0]
        if number.parts and number.whole not in YEARS[200:] and len(number.parts) == 2:
            hours, minutes = (part.whole for part in number.parts)
            spoken = (*numerals.spelt(str(hours), language), *numerals.spelt(str(minutes), language) * bool(minutes))
            yield start, end, f"{hours}:{minutes:02}", spoken
            continue
        is_halved = (
            number.in_words and isinstance(value, Fraction) and 2 * value == number.scale > 1
        )  # "half a million"
        if not isinstance(value, Fraction) or is_halved or re.match(r"0\d", text[start:end]):
            continue
        start -= len("a ") * bool(language == "en" and _A_SCALE.match(text, start))
        sign = ""
        if text[start - 1 : start] in _CURRENCIES:
            sign, start = text[start - 1], start - 1
        elif unit := _units(language).match(text, end):
            sign, end = ("%", *_CURRENCIES)[(unit.lastindex or 1) - 1], unit.end()
        elif not number.sure:
            continue
        elif not number.in_words:
            end += _ending(written, text, number, language)
            if word := _unsure_word(number.whole, language, ordinal=end > number.end):
                yield start, end, word, (word,)
                continue
        digits = _digits(value)
        spoken = numerals.spelt(digits, language, year=not sign)
        if number.scale >= _MILLION and value % number.scale:  # "2.5 billion" is said as it is written
            count = numerals.spelt(_digits(value / number.scale), language)
            spoken = count and (*count, re.split(r"[\s\d-]", written[start : number.end])[-1])
        if spoken:
            canonical = f"{digits}%" if sign == "%" else sign + digits
            yield start, end, canonical, (*spoken, *numerals.sign_in_words(sign, language))


def _apart(numbers: Sequence[Number], text: str) -> Iterator[Number]:
    """Only a year and a time stay whole. "One two three" is as likely to be counting as to be 123."""
    for number in numbers:
        parts = number.parts
        is_time = len(parts) == 2 and (text[parts[0].end : parts[1].start] == ":" or 10 <= parts[1].whole < 60)
        is_one = is_time and parts[1].start - parts[0].end == 1
        is_year = number.whole in YEARS and bool(parts) and parts[0].whole > 9
        yield from [number] if is_one or is_year or not parts else parts


def _digits(value: Fraction) -> str:
    return f"{Decimal(value.numerator) / value.denominator:f}"


@cache
def _units(language: str) -> re.Pattern[str]:
    """A group for per cent, and one for each currency."""
    words = {"%": f"{_PERCENT}|{folded(numerals.PERCENT.get(language, '%'), language)}"} | _CURRENCIES
    return re.compile("|".join(rf"( ?[{sign}](?!\d)| (?:{names})\b)" for sign, names in words.items()))


def _ending(written: str, text: str, number: Number, language: str) -> int:
    """The length of what makes digits an ordinal or a decade."""
    start, end = number.start, number.end
    if ending := _ENDING.match(text, end):
        return len(ending[0])
    if language not in _ORDINAL_DOT or not text.startswith(". ", end) or not 0 < number.whole < 1000:
        return 0
    return written[end + 2 : end + 3].islower() or bool(_ARTICLE.search(text, max(0, start - 10), start))


@lru_cache(maxsize=1024)
def _unsure_word(whole: int, language: str, *, ordinal: bool) -> str | None:
    """A word that may be no number is never put in digits, so the digits are put in that word."""
    ways = numerals.in_words(whole, language, ordinal=ordinal) if 0 < whole <= 1000 else []
    for word in (sorted(ways, key=len) if ordinal else ways)[:1]:
        if not any(each.sure for each in numbers_in(folded(word, language), language)):
            return word
    return None


def as_in(forms: Sequence[Form], reference: str, language: str) -> Iterator[tuple[Form, Form | None]]:
    """Each with the reference's own form of that number. If it has several, they are taken in turn."""
    wanted, seen = _by_canonical(reference, language), Counter[str]()
    for form in forms:
        if same := wanted.get(form.canonical):
            yield form, same[min(seen[form.canonical], len(same) - 1)]
            seen[form.canonical] += 1
        elif said := numerals.find(form.other_ways, reference, language):
            yield form, replace(form, written=said[0])
        else:
            yield form, None


@lru_cache(maxsize=64)
def _by_canonical(text: str, language: str) -> dict[str, list[Form]]:
    found = defaultdict(list)
    for form in forms_in(written_units(text, language), language):
        found[form.canonical].append(form)
    return found


def as_said(form: Form, language: str) -> Reading:
    """The words of a reference's number. If it is in words, they show how it was said."""
    return numerals.split(form.written, language) if form.in_words else form.spoken


def spoken_length(reference: str, language: str) -> int:
    forms = (form for same in _by_canonical(reference, language).values() for form in same)
    return len(units(reference, language)) + sum(len(as_said(form, language)) - len(form.words) for form in forms)


@lru_cache(maxsize=4096)
def rewritten(text: str, language: str, reference: str = "") -> str:
    """With each number as the reference writes it, or else in its canonical form."""
    texts = written_units(text, language)
    by_value = [form for form in forms_in(texts, language) if not form.other_ways]
    for form, same in reversed(list(as_in(by_value, reference, language))):
        # The normaliser matches "1" with whichever gender and case the reference has.
        otherwise = form.written if reference and form.canonical.isalpha() else form.canonical
        texts[form.words.start : form.words.stop] = [form.before + (same.written if same else otherwise) + form.after]
    return "".join(texts) if by_value else text


def compared_pair(
    transcript: str, reference: str, language: str, spellings: Path | None, *, stock: bool = False
) -> tuple[str, str]:
    """`normalised_pair`, whichever way the transcript writes its numbers, even those that the reference lacks."""
    transcript = transcript if stock else rewritten(transcript, language, reference)
    return normalised_pair(transcript, reference, language, spellings, stock=stock)
