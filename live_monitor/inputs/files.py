"""Read text, numbers, JSON lines and line-aligned texts out of the files that users bring."""

import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from live_monitor.errors import InputError
from live_monitor.inputs import spoken, subtitles
from live_monitor.languages import counted
from live_monitor_adapters.wire import parse_json

_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
DOCUMENTS = (".docx", ".doc", ".odt", ".pages", ".pdf", ".rtf")
_AS_TEXT = "Save it as plain text in UTF-8."
_AS_SUBTITLES = "Save it as SRT, WebVTT or plain text."
# How a file begins, what it then is, and the remedy.
_OTHER_FORMATS = (
    (rb"\{\\rtf", "an RTF document", _AS_TEXT),
    (rb"%PDF-", "a PDF document", _AS_TEXT),
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "an office document or an archive", _AS_TEXT),
    (rb"(<\?xml[^>]*>\s*)?<(tt:)?tt[\s>]|<sami>", "TTML or SAMI subtitles", _AS_SUBTITLES),
    (rb"<\?xml|<!doctype|<html|<(mteval|refset|srcset)", "XML or HTML", _AS_TEXT),
    (rb"\[Script Info\]", "SubStation subtitles", _AS_SUBTITLES),
    (rb"\d+:\d\d:\d\d\.\d+,\d+:\d\d:", "SubViewer subtitles", _AS_SUBTITLES),
)


def read_text(path: Path, unless: str = "") -> str:
    """With every kind of line ending as a newline. Other formats are refused, `unless` it is that one."""
    try:
        data = path.read_bytes()
        _check_format(path, data[:200].removeprefix(b"\xef\xbb\xbf").lstrip(), unless)
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (it has NUL bytes). Save it as UTF-8.")
    return text


def _check_format(path: Path, start: bytes, unless: str) -> None:
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        raise InputError(f"{path} is a spreadsheet ({suffix}), which is not read. Save it as CSV UTF-8.")
    for pattern, kind, remedy in _OTHER_FORMATS:
        if kind != unless and re.match(pattern, start, re.IGNORECASE):
            kind = "a Word document" if suffix in (".docx", ".doc") else kind
            raise InputError(f"{path} is {kind}, which is not read. {remedy}")


def read_lines(path: Path) -> list[str]:
    # Not splitlines(): it also breaks at U+2028 and U+0085, which corpora have inside sentences.
    return read_text(path).split("\n")


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number."""
    for line, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        try:
            value = parse_json(text)
        except ValueError as error:
            raise InputError(f"{at(path, line)}: this is not valid JSON. Give one whole object a line.") from error
        if not isinstance(value, dict):
            raise InputError(f"{at(path, line)}: this is not a JSON object. Give one object a line.")
        yield line, {column_name(key): field for key, field in value.items()}


def column_name(text: str) -> str:
    """`Source Lang`, `source-lang` and `Source (lang)` are `source_lang`."""
    return "_".join(re.sub(r"[-()\[\]*\ufeff]", " ", text.casefold()).split())


def at(path: Path, line: int) -> str:
    return f"{path}, line {line}"


def tidy(text: str, where: str) -> str:
    """One line of text, the same however its accents and spaces were typed."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{where} is not valid UTF-8. Put the text in a UTF-8 file.") from error
    return " ".join(unicodedata.normalize("NFC", text).split())


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def time(value: object, name: str, where: str) -> float:
    """A time that is not negative, from a number or from text with a decimal point or comma."""
    number = math.nan
    if isinstance(value, str) and is_number(value):
        number = float(value.replace(",", "."))
    elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
        number = float(value)
    if not 0 <= number < 1e15:
        found = "missing" if value in (None, "") else f"{value!r:.40}"
        raise InputError(f"{where}: {name} is {found}. Give a number that is 0 or more.")
    return number


def some(names: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


@dataclass(frozen=True)
class Lines:
    """Texts that are joined to something else by their order: a file's lines, or its subtitles.

    `origin` is the file or option that they came from. `blank_at_end` lines followed the last of `lines`.
    """

    origin: str
    lines: list[str]
    blank_at_end: int = 0
    are_cues: bool = False

    @classmethod
    def read(cls, path: Path) -> "Lines":
        text, origin = read_text(path), str(path)
        if subtitles.are_in(text):
            return replace(cls.of(origin, [cue.text for cue in subtitles.cues(text, origin)]), are_cues=True)
        return cls.of(origin, text.split("\n"))

    @classmethod
    def of(cls, origin: str, lines: list[str]) -> "Lines":
        kept = [tidy(line, origin) for line in lines]
        if not any(map(spoken.words, kept)):
            raise InputError(f"{origin} holds no words. Give the text, or leave it out.")
        while not kept[-1]:
            kept.pop()
        return cls(origin, kept, len(lines) - len(kept))

    def joined(self, between: str = " ") -> str:
        """Subtitles break in mid-sentence, so they always run on."""
        return (" " if self.are_cues else between).join(filter(spoken.words, self.lines))

    def beside(self, numbers: Sequence[int], noun: str, listed_in: Path | None = None) -> list[str]:
        """A line for each item of a file that has its items on the lines with these `numbers`, counted from 1."""
        gaps = sorted(set(range(1, numbers[-1])) - set(numbers))
        if self.are_cues or not gaps or len(self.lines) > numbers[-1]:
            return self.one_each(len(numbers), noun, listed_in)
        lines, where = self.lines + [""] * self.blank_at_end, listed_in or "the source"
        unpaired = next((number for number in gaps if number > len(lines) or lines[number - 1]), None)
        if unpaired is None and len(lines) >= numbers[-1]:
            return [lines[number - 1] for number in numbers]
        if unpaired is None:
            raise InputError(
                f"{self.origin} ends at line {len(self.lines)}, and {where} at line {numbers[-1]}. "
                f"Give a line for each {noun}, blank if it has no text."
            )
        if len(self.lines) == numbers[-1]:
            raise InputError(
                f"{self.origin}, line {unpaired}: this line has text, but is blank in {where}. "
                "Put blank lines at the same places in both."
            )
        return self.one_each(len(numbers), noun, listed_in)

    def one_each(self, count: int, noun: str, listed_in: Path | None = None) -> list[str]:
        """Exactly `count` lines. Blank ones either all stand for something with no text, or are all spacing."""
        if len(self.lines) == count:
            return self.lines
        filled = [number for number, line in enumerate(self.lines, 1) if line]
        if len(filled) == count:
            return [line for line in self.lines if line]
        wanted = f"{counted(count, noun)}{f' in {listed_in}' if listed_in else ''}"
        if self.are_cues:
            own_times = ", or give the subtitles as --segments too" if noun == "segment" else ""
            raise InputError(
                f"{self.origin} has {counted(len(filled), 'subtitle')} for {wanted}. Give one for each{own_times}."
            )
        line = filled[count] if len(filled) > count else filled[-1]
        blanks = len(self.lines) - len(filled)
        blank = f" (and {blanks} blank, first at line {self.lines.index('') + 1})" if blanks else ""
        raise InputError(
            f"{self.origin}, line {line}: it has {counted(len(filled), 'line')}{blank} for {wanted}. "
            f"Give a line for each {noun}."
        )
