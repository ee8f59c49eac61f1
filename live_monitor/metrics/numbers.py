"""Read the numbers of a text by their value, in digits or in words. The words are those of Unicode CLDR's rules.

Some words are a number only at times: "one", "second", the Italian "sei". They are read, but are not `sure`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import inf

from live_monitor import numerals
from live_monitor.languages import UNSPACED
from live_monitor.metrics.text_quality import plain, scale_words

Value = Fraction | tuple[int, int]
"""An amount, or a time on a clock of twelve hours."""

_DIGITS = re.compile(r"\d{1,3}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+|['٬]\d{3}|[٫·]\d+)*")
_GROUPED = re.compile(r"([1-9]\d{0,2}([., '٬])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,٫](\d+))?")
_UNGROUPED = re.compile(r"(\d+)(?:[.,٫·](\d+))?")
_MOST_DIGITS, _MOST_PARTS, _LONGEST_PIECE = 24, 24, 40
YEARS = range(1100, 2100)
_DECIMAL_POINT = frozenset({"en", "zh", "yue", "ja", "ko", "th", "hi", "he", "ar", "ms", "tl", "sw"})
_ALSO_WORDS = {
    "da": "to",
    "de": "acht",
    "es": "cuarto cuarta cuartos",
    "fi": "kuusi",
    "fr": "neuf",
    "hu": "hét hat",
    "it": "sei venti quarto",
    "no": "to",
    "sv": "sex",
    "tr": "yüz",
    "vi": "năm ba",
}
_OTHER_WORDS = {
    2: "both twice couple pair double beide beiden ambos ambas entrambi entrambe оба обе обоих двое 两 兩 俩 双",
    3: "thrice трое",
    10: "decade dizaine década decennio jahrzehnt",
    12: "dozen dutzend douzaine docena dozzina",
    50: "half hälfte moitié mitad metà половина 一半 半分",
    100: "centinaio centaine centenar century siècle siglo secolo jahrhundert",
}
_ROMAN = [tens + ones for tens in ("", "x", "xx") for ones in ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")]  # noqa: SIM905
# Where nothing parts words, a short number is known by what it counts.
_COUNTER = re.compile(
    " ?[个個位名人年天日号岁歳次回倍种项家条件只本台点時时度元円米周成]| ?(?:分钟|小时|公里|개|명|년|시|살|번)"
)
_MONTH = re.compile(" ?[月월]")
_HOUR = r"h|uhr|heures?|horas?|ore|час(?:а|ов)?|o'clock|[点時时시]"
_AFTER_HOUR = re.compile(rf" ?(?:{_HOUR})(?![a-zа-я])")
_AFTERNOON = re.compile(r" ?(?:p\.? ?m\b|in the (?:afternoon|evening)|de la (?:tarde|noche)|du soir)")
_BEFORE_MINUTES = re.compile(rf":| ?(?:{_HOUR}) ?")
_AND = re.compile(" (?:y|e|et) ")
_HALF_AFTER = re.compile(r" (?:and a half|y medi[oa]|e mezz[oa]|e mei[oa]|et demie?|с половиной)\b| ?einhalb")
_PAST = {
    30: re.compile(r" heures? et demie| y media| e mezza|[点時]半"),
    15: re.compile(r" heures? et quart| y cuarto| e un quarto|点一刻"),
}
_MINUTES_BEFORE = {"half past ": 30, "quarter past ": 15, "viertel nach ": 15, "quarter to ": -15, "viertel vor ": -15}
_MINUTES_BEFORE["halb "] = -30
_HALF_BEFORE = ("half a ", "medio ", "demi ", "mezzo ", "meio ", "halbe ", "halben ", "半")
_DECADE = re.compile("'?s|er|年代| ?[-–]?[ех]")
_TENTHS = re.compile(r" (?:(десят)|(сот)|(тысячн))(?:ая|ых)\b")
_LONGEST_RANGE_WORD = len(" through ")


@dataclass(frozen=True, eq=False)
class Number:
    start: int
    end: int
    values: tuple[Value, ...]
    """All that it may mean, the likeliest first."""
    sure: bool = True
    in_words: bool = False
    scale: int = 1
    """What its last word multiplies by."""
    parts: tuple["Number", ...] = ()
    """The numbers that it may as well be, as "ten thirty" may."""

    @property
    def whole(self) -> int:
        """-1 if it is no whole number."""
        return int(value) if isinstance(value := self.values[0], Fraction) and value.denominator == 1 else -1


def folded(text: str, language: str) -> str:
    """As `numbers_in` takes it."""
    return re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", plain(text, language))


def numbers_in(text: str, language: str) -> list[Number]:
    """From left to right, in a text that is `folded`."""
    reader, found, at = _Reader(text, language, _lexicon(language)), list[Number](), 0
    while at < len(text):
        if percent := reader.words.percent.match(text, at):
            at = percent.end()
        elif number := reader.number(at):
            joined = reader.joined(found[-1], number) if found else None
            found[len(found) - bool(joined) :] = [joined or number]
            at = number.end
        else:
            at += 1
    for index, (one, following) in enumerate(pairwise(found)):
        if one.whole in YEARS and text[one.end : following.start].strip() in ("-", "–"):  # "1946-58"
            year = one.whole // 100 * 100 + following.whole % 100
            found[index + 1] = replace(following, values=(*following.values, Fraction(year)))
        # "From 2 to 3 million"
        if one.scale == 1 < following.scale and following.start - one.end <= _LONGEST_RANGE_WORD:
            amounts = (each * following.scale for each in one.values if isinstance(each, Fraction))
            found[index] = replace(found[index], values=(*found[index].values, *amounts))
    return [reader.in_context(number) for number in found]


@dataclass
class _Lexicon:
    percent: re.Pattern[str]
    pieces: dict[str, int] = field(default_factory=dict)
    """The words up to a hundred, and the hundreds."""
    unsure: set[str] = field(default_factory=set)
    others: dict[str, int] = field(default_factory=dict)
    """Words that may stand for a number, and join with no other."""
    scales: dict[str, int] = field(default_factory=dict)
    glue: set[str] = field(default_factory=set)
    """The "and" of "a hundred and one"."""
    points: set[str] = field(default_factory=set)


@cache
def _lexicon(language: str) -> _Lexicon:
    @cache
    def ways(number: float, *, ordinal: bool = False) -> list[str]:
        return [" ".join(folded(way, language).split()) for way in numerals.in_words(number, language, ordinal=ordinal)]

    words = _Lexicon(re.compile(rf"{folded(numerals.PERCENT.get(language, '%'), language)}|per cent\b|百分之", re.I))
    for ordinal in (False, True):
        for number in (*range(100), *range(100, 1001, 100), 2000):
            for way in ways(number, ordinal=ordinal):
                if words.pieces.setdefault(way, number) == number and (number == 1 or (ordinal and number < 3)):
                    words.unsure.add(way)
    words.unsure -= set(ways(2))
    words.unsure |= {folded(word, language) for word in _ALSO_WORDS.get(language, "").split()}
    for way in ways(102):  # a hundred may have another name before more: "cento e dois"
        if " " in way:
            words.pieces.setdefault(way.split()[0], 100)
    for number in range(1, 100):
        for way in ways(200 + number):
            for rest in {way.removeprefix(hundreds).strip() for hundreds in ways(200)} - {way}:
                if glue := {rest.removesuffix(each).strip() for each in ways(number)} - {rest}:
                    words.glue.add(min(glue, key=len))
                elif len(rest) > 2:  # its first letter went, as in "centottanta"
                    words.pieces.setdefault(rest, number)
    between = (
        way.removeprefix(two).removesuffix(five).strip() for way in ways(2.5) for two in ways(2) for five in ways(5)
    )
    words.points = set(sorted(between, key=len)[:1]) | {"point", "punto", "点", "przecinek", "целая", "целых"}
    scales = scale_words(language)
    for word, scale in scales.items():  # "ten million" is two words, though CLDR lists it as one
        is_two = any(word[:at] in words.pieces and word[at:].strip() in scales for at in range(len(word)))
        if not (is_two or word.startswith(("〇", *ways(0)))):
            words.scales[word] = scale
    thousands = [word for word, scale in words.scales.items() if scale == 1000]
    for number in range(2, 100):  # a number may have another name before a scale word: "quatre-vingt mille"
        for way in ways(1000 * number):
            for count in (way.removesuffix(word).strip() for word in thousands if way.endswith(word)):
                if not any(word in count for word in words.scales):
                    words.pieces.setdefault(count, number)
    words.scales |= {way: 100 for way in ways(100) if not way.startswith(tuple(ways(1)))}
    words.others = {word: number for number, all_of in _OTHER_WORDS.items() for word in all_of.split()}
    words.others |= {word: number for number, word in enumerate(_ROMAN) if number > 1}
    if language in ("zh", "yue"):
        words.pieces |= {"两": 2, "零": 0, "〇": 0} | {f"一{ways(number)[0]}": number for number in range(10, 20)}
    if language == "en":
        words.others |= {f"{ways(number)[0][:-1]}ies": number for number in range(20, 100, 10)} | {"oh": 0}
    return words


@dataclass(frozen=True)
class _Reader:
    text: str
    language: str
    words: _Lexicon

    def number(self, start: int) -> Number | None:
        text = self.text
        if not (text[start].isdecimal() or (text[start].isalnum() and self._is_edge(start))):
            return None
        found = list(self._growing(start))
        if whole := [each for each in found if self._is_edge(each.end)]:
            return whole[-1]
        if other := next((word for word in self._at(start, self.words.others) if self._is_edge(start + len(word))), ""):
            return Number(start, start + len(other), (Fraction(self.words.others[other]),), sure=False, in_words=True)
        # With an ending, or in a compound: "dreimal".
        is_stem = found and self.language != "en" and found[-1].end - start > 2
        return replace(found[-1], sure=False) if is_stem else None

    def _is_edge(self, at: int) -> bool:
        pair = self.text[max(0, at - 1) : at + 1]
        return self._has_no_edges or len(pair) < 2 or not pair.isalpha()

    @property
    def _has_no_edges(self) -> bool:
        return self.language in UNSPACED or self.language == "ko"

    def _at(self, start: int, words: dict[str, int] | set[str]) -> Iterator[str]:
        """The longest first. One of several words must end where a word does."""
        for end in range(min(len(self.text), start + _LONGEST_PIECE), start, -1):
            if (word := self.text[start:end]) in words and (" " not in word or self._is_edge(end)):
                yield word

    def _next(self, end: int) -> int:
        return end + (self.text[end : end + 1] in (" ", "-"))

    def _piece(self, start: int, below: float = inf) -> Number | None:
        if digits := _DIGITS.match(self.text, start):
            if values := self._values(digits[0]):
                return Number(*digits.span(), values)
            first = re.split(r"\D", digits[0])[0]  # of a date, or of a list
            return Number(start, start + len(first), (Fraction(int(first[:_MOST_DIGITS])),))
        pieces = self.words.pieces
        if not (word := next((each for each in self._at(start, pieces) if pieces[each] < below), "")):
            return None
        value = Fraction(pieces[word])
        return Number(start, start + len(word), (value,), sure=word not in self.words.unsure, in_words=True)

    def _values(self, digits: str) -> tuple[Fraction, ...]:
        """1,250 has thousands in any language, and may have decimals where that is how they are written."""
        if len(digits) > _MOST_DIGITS:
            return ()
        grouped, ungrouped = _GROUPED.fullmatch(digits), _UNGROUPED.fullmatch(digits)
        parts = [(re.sub(r"\D", "", grouped[1]), grouped[3] or "")] if grouped else []
        if ungrouped and not (grouped and (grouped[2] == ".") != (self.language in _DECIMAL_POINT)):
            parts.append((ungrouped[1], ungrouped[2] or ""))
        return tuple(Fraction(int(whole + part), 10 ** len(part)) for whole, part in parts)

    def _growing(self, start: int) -> list[Number]:
        """The number that begins here, and what each further word makes of it."""
        text, words = self.text, self.words
        first, bare = self._piece(start), next(self._at(start, words.scales), "")
        if bare and (not first or first.end < start + len(bare)):
            is_half = text.endswith(_HALF_BEFORE, 0, start)
            is_sure = is_half or (self.language == "en" and text[max(0, start - 3) : start].strip() == "a")
            first = Number(start, start, (Fraction(1, 1 + is_half),), sure=is_sure, in_words=True)
        if not first:
            return []
        found = [first]
        for value in first.values:
            assert isinstance(value, Fraction)
            longer = self._continued(first, value)
            if longer and longer[-1].end == found[-1].end:
                found[-1] = replace(found[-1], values=(*found[-1].values, *longer[-1].values))
            else:
                found += longer
        return [each for each in found if each.end > start]

    def _continued(self, first: Number, value: Fraction) -> list[Number]:
        """A scale word multiplies all before it that has no larger one: "dos mil quinientos millones"."""
        text, words, end = self.text, self.words, first.end
        found: list[Number] = []
        terms = [(value, _room(first))]
        for _ in range(_MOST_PARTS):
            at, (last, room), scale = self._next(end), terms[-1], 1
            word, more = next(self._at(at, words.scales), ""), self._addend(at, room)
            if word and not (more and more.end > at + len(word)):
                scale = words.scales[word]
                if any(its == scale for _, its in terms[:-1]):  # "between a thousand and two thousand"
                    while found and found[-1].scale == 1:
                        found.pop()
                    break
                if room == scale:
                    break
                within = sum((amount for amount, its in terms if its <= scale), Fraction(room > scale))
                terms, end = [*(term for term in terms if term[1] > scale), (within * scale, scale)], at + len(word)
            elif more and (more.in_words or not first.in_words):
                terms, end = [*terms, (Fraction(more.whole), _room(more))], more.end
            elif half := _HALF_AFTER.match(text, end):
                terms[-1], end = (last + Fraction(room, 2), room), half.end()
            elif first.in_words and room <= 100 and (decimals := self._decimals(at)):
                terms[-1], end = (last + decimals[0], room), decimals[1]
            else:
                break
            total = sum((amount for amount, _ in terms), Fraction())
            is_sure = first.sure or first.end > first.start or len(found) > 0
            found.append(replace(first, end=end, values=(total,), sure=is_sure, scale=scale))
        return found

    def _addend(self, at: int, room: int) -> Number | None:
        if room == 1:
            return None
        starts = [at, *(self._next(at + len(glue)) for glue in self._at(at, self.words.glue))]
        fitting = [piece for start in starts if (piece := self._piece(start, room)) and 0 < piece.whole < room]
        return max(fitting, key=lambda piece: piece.end, default=None)

    def _decimals(self, at: int) -> tuple[Fraction, int] | None:
        if not (point := next(self._at(at, self.words.points), "")):
            return None
        digits, end = "", at + len(point)
        while len(digits) < _MOST_DIGITS and (piece := self._piece(self._next(end))) and piece.in_words:
            if not (0 <= piece.whole < (10 if digits or self._has_no_edges else 100) and self._is_edge(piece.end)):
                break
            digits, end = f"{digits}{piece.whole}", piece.end
        if digits and (tenths := _TENTHS.match(self.text, end)):
            return Fraction(int(digits), 10 ** (tenths.lastindex or 1)), tenths.end()
        return (Fraction(int(digits), 10 ** len(digits)), end) if digits else None

    def joined(self, one: Number, other: Number) -> Number | None:
        """Two that are said as one: a time, a year in two halves, or a number digit by digit."""
        between, parts = self.text[one.end : other.start], (*(one.parts or [one]), other)
        in_words, values = one.in_words and other.in_words, list[Value]()
        may_be_an_article = not (one.sure or one.parts or self.language == "en" or self._has_no_edges)
        is_next = in_words and between in ("", " ") and not may_be_an_article  # "un veinte por ciento"
        if is_next and len(parts) < _MOST_DIGITS and all(0 <= each.whole <= 9 for each in parts):
            values.append(Fraction(int("".join(str(each.whole) for each in parts))))
        elif is_next and one.parts and len(parts) == 3 and parts[1].whole == 0 and 0 < other.whole <= 9:
            values += [Fraction(100 * parts[0].whole + other.whole), (parts[0].whole % 12, other.whole)]
        elif not one.parts and 0 <= one.whole <= 24 and 0 <= other.whole < 100:
            in_halves = is_next and not 0 < other.whole < 10
            if in_halves and one.whole >= 10:
                values.append(Fraction(100 * one.whole + other.whole))
            if other.whole < 60 and (in_halves or _BEFORE_MINUTES.fullmatch(between)):
                values += _clock(one.whole, other.whole)
        if not values:
            return None
        is_sure = (one.sure or other.sure) and not (self._has_no_edges and is_next and len(parts) < 3)
        return Number(one.start, other.end, tuple(values), is_sure, in_words, parts=parts)

    def in_context(self, number: Number) -> Number:
        """With what the words around it add to its values, or take from its being a number."""
        text, start, end, whole = self.text, number.start, number.end, number.whole
        more: list[Value] = []
        if 0 <= whole <= 24:
            more += [(whole % 12, minutes) for minutes, pattern in _PAST.items() if pattern.match(text, end)]
            for words, minutes in _MINUTES_BEFORE.items():
                more += [((whole - (minutes < 0)) % 12, minutes % 60)] * text.endswith(words, 0, start)
            if not more and (_AFTER_HOUR.match(text, end) or _AFTERNOON.match(text, end)):
                more += _clock(whole, 0)
            if (word := _AND.match(text, end)) and (past := self._piece(word.end())) and 0 < past.whole < 60:
                more.append((whole % 12, past.whole))
        if time := re.fullmatch(r"([01]?\d|2[0-4])\.([0-5]\d)", text[start:end]):
            more += _clock(int(time[1]), int(time[2]))
        elif _PAST[30].search(text, start, end) and isinstance(hours := number.values[0], Fraction):
            more.append((int(hours) % 12, 30))
        if whole in YEARS and whole % 10 == 0 and _DECADE.match(text, end):
            more.append(Fraction(whole % 100))
        if number.in_words and self._has_no_edges:
            is_short = not number.parts and (whole <= 10 or end - start == 1)
            is_word = is_short and not (_COUNTER.match(text, end) or text.endswith("百分之", 0, start))
            is_word |= text.endswith(("数", "几"), 0, start)  # "dozens of"
        else:  # "CO2" is a name
            is_word = not number.in_words and text[start - 1 : start].islower()
        is_share = bool(self.words.percent.match(text, end + 1))
        is_sure = (number.sure or is_share) and not is_word and not _MONTH.match(text, end)
        return replace(number, values=(*number.values, *more), sure=is_sure)


def _room(piece: Number) -> int:
    """Less than this may be added to it: "two hundred" takes "five", and "twenty-five" takes nothing."""
    if piece.in_words and piece.whole >= 100:
        return 1000 if piece.whole >= 1000 else 100
    return 1


def _clock(hours: int, minutes: int) -> list[Value]:
    """A full hour is also said as a bare number."""
    return [(hours % 12, minutes), *([Fraction(hours), Fraction(hours % 12 or 12)] if not minutes else [])]
