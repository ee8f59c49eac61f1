"""Where a stream of speech is, as users write it: `[LANG=]INPUT[#track=N][#channel=N]`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.languages import language_of
from live_monitor.settings import HeardSettings, Settings

_LANG = re.compile(r"([A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,2})=(.*)", re.DOTALL)
_NAMED = re.compile(r"([A-Za-z]{2,12})(?:=|:(?=[a-z+]+://))(.+)")
_PART = re.compile(r"(.+)[#&,](track|channel)=([^#&,/\\]*)", re.DOTALL | re.IGNORECASE)
_MOST_PARTS = 999


@dataclass(frozen=True)
class Place:
    """A file, a URL or a device, and which part of it. Parts are counted from 1."""

    address: str = field(repr=False)
    track: int | None = None
    channel: int | None = None

    @property
    def path(self) -> Path:
        return Path(self.address)


@dataclass(frozen=True)
class Heard:
    """One output of the source. It began `offset_s` after the source did."""

    place: Place
    lang: str | None = None
    offset_s: float | None = None


def place_of(written: str | os.PathLike[str]) -> Place:
    """A file that exists is never taken apart, whatever its name holds."""
    address, parts = os.fspath(written), dict[str, int]()
    while not os.path.lexists(address) and (match := _PART.fullmatch(address)) and "#" in address[: match.start(2)]:
        address, name, number = match[1], match[2].lower(), match[3]
        if not (number.isascii() and number.isdigit() and len(number) <= 3 and int(number)):
            raise InputError(f"#{name} cannot be {number!r:.20}. Give a number from 1 to {_MOST_PARTS}.")
        if parts.setdefault(name, int(number)) != int(number):
            raise InputError(f"#{name} is given twice for one input. Give --heard once for each.")
    return Place(address, **parts)


def split_language(written: str) -> tuple[str | None, str]:
    """`de=booth.mp3` as its two halves. A file that is really called so has no language."""
    match = _LANG.fullmatch(written)
    if match is None or _is_there(written):
        return None, written
    return match[1], match[2]


def _misnamed(written: str) -> str | None:
    """What was meant as a language, in `german=booth.mp3` or `de:rtmp://host`."""
    match = _NAMED.fullmatch(written)
    return match[1] if match and not _is_there(written) and ("://" in match[2] or _is_there(match[2])) else None


def _is_there(written: str) -> bool:
    return os.path.lexists(place_of(written).address)


def check_two_way(heard: Sequence[Heard], settings: Settings) -> None:
    if settings.between and (heard[1:] or any(each.lang for each in heard)):
        raise InputError("--between takes one --heard, which holds both directions. Give it no language.")


def outputs_of(given: HeardSettings) -> list[Heard]:
    """What --heard and --offset-s say, in the order given."""
    if isinstance(given.heard, Mapping):
        pairs: list[tuple[str | None, str | Path]] = list(given.heard.items())
    else:
        each = [given.heard] if isinstance(given.heard, str | Path) else given.heard
        pairs = [split_language(one) if isinstance(one, str) else (None, one) for one in each]
    offsets_s: Sequence[float | None] = given.offset_s if isinstance(given.offset_s, tuple) else [given.offset_s]
    if len(offsets_s) > 1 and len(offsets_s) != len(pairs):
        raise InputError(f"--offset-s is given {len(offsets_s)} times. Give it once for all, or once for each --heard.")
    found = []
    for at, (lang, written) in enumerate(pairs):
        if lang is not None:
            language_of(lang)
        elif isinstance(written, str) and (name := _misnamed(written)):
            raise InputError(f"--heard cannot tell the language {name!r}. Give its code and =, as in de=INPUT.")
        if not os.fspath(written):
            raise InputError("--heard names no input. Give one, as in --heard de=booth.mp3.")
        found.append(Heard(place_of(written), lang, offsets_s[at % len(offsets_s)] if offsets_s else None))
    return found
