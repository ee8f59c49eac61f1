"""Read text, numbers, JSON lines and line-aligned texts out of the files that users bring."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from live_monitor.errors import InputError
from live_monitor.languages import counted
from live_monitor_adapters.limits import parse_json

_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def read_text(path: Path) -> str:
    """With every kind of line ending as a newline."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (it has NUL bytes). Save it as UTF-8.")
    return text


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
    """`Source Lang` and `source-lang` are `source_lang`."""
    return "_".join(text.casefold().replace("-", " ").split())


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
    """Texts that are joined to something else by line number. `origin` is the file or option that they came from."""

    origin: str
    lines: list[str]

    @classmethod
    def read(cls, path: Path) -> "Lines":
        return cls.of(str(path), read_lines(path))

    @classmethod
    def of(cls, origin: str, lines: list[str]) -> "Lines":
        lines = [tidy(line, origin) for line in lines]
        if not any(character.isalnum() for line in lines for character in line):
            raise InputError(f"{origin} holds no words. Give the text, or leave it out.")
        while not lines[-1]:
            lines.pop()
        return cls(origin, lines)

    def joined(self) -> str:
        return " ".join(filter(None, self.lines))

    def one_each(self, count: int, noun: str, listed_in: Path | None = None) -> list[str]:
        """Exactly `count` lines. Blank ones either all stand for something with no text, or are all spacing."""
        if len(self.lines) == count:
            return self.lines
        filled = [number for number, line in enumerate(self.lines, 1) if line]
        if len(filled) == count:
            return [line for line in self.lines if line]
        line = filled[count] if len(filled) > count else filled[-1]
        blanks = len(self.lines) - len(filled)
        blank = f" (and {blanks} blank, first at line {self.lines.index('') + 1})" if blanks else ""
        raise InputError(
            f"{self.origin}, line {line}: it has {counted(len(filled), 'line')}{blank} for "
            f"{counted(count, noun)}{f' in {listed_in}' if listed_in else ''}. Give a line for each {noun}."
        )
