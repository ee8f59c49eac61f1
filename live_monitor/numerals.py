"""Numbers in digits, and the ways in which each language says them, by Unicode CLDR's rules."""

import contextlib
import re
from collections.abc import Iterable
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from live_monitor.languages import UNSPACED, units

NUMBER = re.compile(
    r"(?P<currency>[$€£])?\d+(?:[.,:/–-]\d+|[ \u00a0\u202f]\d{3}(?!\d))*(?:\s?%)?"
    # The currency is said after all of the amount: "$3 million" is three million dollars.
    r"(?(currency)(?P<scale>(?:[\s-](?i:hundred|thousand|million|billion|trillion)\b)+)?)"
    r"(?P<year>(?=\s?年))?"
)
Reading = tuple[str, ...]
"""Words, or characters in a language written without spaces."""

_MOST_DIGITS = 15
_YEARS = range(1100, 2100)
PERCENT = {
    **dict.fromkeys(("cs", "da", "nl", "pl", "sv"), "procent"),
    "bg": "процента",
    "de": "Prozent",
    "el": "τοις εκατό",
    "en": "percent",
    "es": "por ciento",
    "et": "protsenti",
    "fi": "prosenttia",
    "fr": "pour cent",
    "hr": "posto",
    "hu": "százalék",
    "it": "per cento",
    "ja": "パーセント",
    "ko": "퍼센트",
    "lt": "procentai",
    "lv": "procenti",
    "mt": "fil-mija",
    "pt": "por cento",
    "ro": "la sută",
    "ru": "процентов",
    "sk": "percent",
    "sl": "odstotkov",
    "uk": "відсотків",
}
POINTS = {"pl": "przecinek", "ru": "целых"}
"""Where the library's rules lose the digits after the decimal point."""
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}


def readings(number: re.Match[str], language: str) -> list[Reading]:
    """Every way to say a match of NUMBER, the likeliest first. None if the language has no rules."""
    scale = number["scale"] or ""
    return _readings(number[0].removesuffix(scale), scale, language, number["year"] is not None)


@lru_cache(maxsize=4096)
def _readings(written: str, scale: str, language: str, is_year: bool) -> list[Reading]:
    digits = re.sub(r"[$€£%\s]", "", written)
    if re.fullmatch(r"[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*", digits):
        ways = _spelled(re.sub(r"\D", "", digits), language)
    elif re.fullmatch(r"\d+[.,]\d+", digits):
        ways = _spelled(digits.replace(",", "."), language)
    elif digits.isdecimal():
        ways = _spelled(digits, language, year=is_year or (language not in UNSPACED and written == digits))
    else:  # a time, a date or a range
        parts = [_spelled(part, language)[:1] for part in re.findall(r"\d+", digits) if part.strip("0")]
        ways = [" ".join(part[0] for part in parts)] if parts and all(parts) else []
    if written.endswith("%"):
        ways = [f"百分之{way}" if language in ("zh", "yue") else f"{way} {PERCENT.get(language, '%')}" for way in ways]
    if written[0] in _CURRENCIES:
        ways = [f"{way}{scale} {sign_in_words(written[0], language)[0]}" for way in ways]
    return list(dict.fromkeys(split(way, language) for way in ways))


@lru_cache(maxsize=4096)
def spelt(digits: str, language: str, *, year: bool = False) -> Reading:
    """The likeliest way to say plain digits, such as "1967" or "1.5". Empty if the language has no rules."""
    return next((split(way, language) for way in _spelled(digits, language, year=year)), ())


def sign_in_words(sign: str, language: str) -> Reading:
    """Per cent or a currency. A sign whose name is not known counts as one word."""
    names = {"%": PERCENT.get(language, "%")} | (_CURRENCIES if language == "en" else {})
    return split(names.get(sign, sign), language)


def _spelled(digits: str, language: str, *, year: bool = False) -> list[str]:
    if len(digits) > _MOST_DIGITS or not (engine := _engine(language)):
        return []
    if "." in digits and language in POINTS:
        halves = [_spelled(each, language)[:1] for each in digits.split(".")]
        return [f"{whole} {POINTS[language]} {part}" for whole in halves[0] for part in halves[1]]
    by_digit = " ".join(_formats(engine, digit)[0] for digit in digits if digit != ".")
    public = [name for name, rules in engine.rulesets.items() if name.startswith("spellout") and not rules.is_private]
    ways = [*_formats(engine, digits), *_formats(engine, digits, names=public), by_digit]
    if digits[0] == "0" and digits.isdecimal():
        ways.insert(0, by_digit)
    elif year and digits.isdecimal() and int(digits) in _YEARS:
        ways[:0] = [by_digit] if language in ("zh", "yue") else _formats(engine, digits, FormatPurpose.YEAR)[:1]
    if digits[0] == "1" and len(digits) > 2:  # "a hundred", "tausend"
        ones = _formats(engine, "1", names=public)
        rests = [way.removeprefix(one).strip() for way in ways for one in ones if way.startswith(one) and way != one]
        ways += [f"a {rest}" for rest in rests if language == "en"] + rests
    return [variant for way in ways for variant in dict.fromkeys([way.replace("〇", "零"), way.replace("零", "〇")])]


def in_words(number: float, language: str, *, ordinal: bool = False) -> list[str]:
    """Its name in each gender and case. Empty if the language has no rules."""
    if not (engine := _engine(language)):
        return []
    kind = "spellout-ordinal.*" if ordinal else "spellout-(cardinal.*|numbering)"
    names = [name for name, rules in engine.rulesets.items() if re.fullmatch(kind, name) and not rules.is_private]
    return list(dict.fromkeys(_formats(engine, str(number), names=names))) if names else []


def _formats(
    engine: RbnfEngine, digits: str, purpose: FormatPurpose | None = None, names: list[str] | None = None
) -> list[str]:
    """The engine's default first. The rules of some languages fail on some numbers."""
    with contextlib.suppress(RbnfError, ValueError, ArithmeticError, RecursionError):
        found = engine.format_number(digits, purpose, names)
        return [text for text in (found.text, *found.text_by_ruleset.values()) if text and not re.search(r"\d", text)]
    return []


@cache
def _engine(language: str) -> RbnfEngine | None:
    code = {"tl": "fil"}.get(language, language)
    engine = RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None
    return engine if engine and all(_formats(engine, digit) for digit in "0123456789") else None


def split(text: str, language: str) -> Reading:
    """A number's words count one by one, whether spaces or hyphens part them."""
    return tuple(units(text, language) if language in UNSPACED else re.findall(r"[^\s,-]+", text))


def find(ways: Iterable[Reading], text: str, language: str) -> re.Match[str] | None:
    """Where `text` has the longest of these readings."""
    edges = ("", "") if language in UNSPACED else (r"(?<![\w-])", r"(?![\w-])")
    patterns = (r"[\s,-]*".join(map(re.escape, way)) for way in sorted(ways, key=lambda way: -len("".join(way))))
    return next(filter(None, (re.search(pattern.join(edges), text, re.I) for pattern in patterns)), None)


def spelt_as(hypothesis: str, reference: str, language: str) -> str:
    """The hypothesis, with each number that the reference has too written as it is there: in digits or in words."""
    wanted = {_value(number): number for number in NUMBER.finditer(reference)}

    def rewritten(number: re.Match[str]) -> str:
        same = wanted.get(_value(number)) or find(readings(number, language), reference, language)
        return same[0] if same else number[0]

    written = {_value(number) for number in NUMBER.finditer(hypothesis)}
    hypothesis = NUMBER.sub(rewritten, hypothesis)
    for number in sorted(NUMBER.finditer(reference), key=lambda each: -len(each[0])):
        if _value(number) not in written and (said := find(readings(number, language), hypothesis, language)):
            hypothesis = hypothesis[: said.start()] + number[0] + hypothesis[said.end() :]
    return hypothesis


def _value(number: re.Match[str]) -> str:
    """The same however its thousands are marked, and in any script's digits."""
    plain = re.sub(r"\s|[.,](?=\d{3}(?!\d))", "", number[0]).replace(",", ".")
    return re.sub(r"\d", lambda digit: str(int(digit[0])), plain)
