"""What may be written of a system's options. A value is written only if it is known to be harmless.

Any other becomes `***`. If it may be a setting, two check digits follow, as in `***~42`, so that other settings give
another signature. They are the same on every machine, so anyone can try values against them. That is why there are
only two: over 100 of the 10,000 four-digit PINs share each pair, where a whole digest would single one out.

Guesses at what is a credential only ever take those digits away, so that a key can be rotated.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic import JsonValue

from live_monitor_adapters.vocabulary import CHOICES, CREDENTIALS, PLAIN, QUANTITIES, TERMS

MASK = "***"
PLACEHOLDER = re.compile(r"\$\{(?:key|audio|text|last|(?:source_)?(?:lang|lang_code|locale))\}")

# A prime, so that round numbers seldom share a remainder.
_CHECKS = 97
_MASKED = re.compile(r"\*\*\*(~\d\d)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_BETWEEN_WORDS = re.compile(r"[ \n._/:;,=*-]{0,3}")
_ICE_SERVER = re.compile(r"(stun|turns?):([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(\?transport=(tcp|udp))?")
_ADDRESSES = {"stun": _ICE_SERVER, "turn": _ICE_SERVER, "ice_host": re.compile(r"[0-9.]+|[0-9a-f]*:[0-9a-f:.]+")}
_NO_SPELLING = re.compile(r"q(?!u)|x[bdgjkmnrvwz]|[bcdfgjkpqvwz]x|[^aeiouy]{9}")

Names = Sequence[str]
"""The names that lead to a value, the outermost first."""
Kind = Literal["credential", "term", "other"]
"""What those names say that it is."""
Withheld = tuple[str, Kind]


def masked_options(options: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """An adapter's options, whose own names are its author's. Masking them again changes nothing."""
    return {name: masked(value, [name]) for name, value in options.items()}


def masked(value: JsonValue, names: Names) -> JsonValue:
    if isinstance(value, list):
        return [masked(item, names) for item in value]
    if isinstance(value, dict):
        table: dict[str, list[JsonValue]] = {}
        for name, item in value.items():
            table.setdefault(masked_name(name), []).append(masked(item, [*names, name]))
        # Two names may have one mask.
        return {name: sorted(items, key=json.dumps) if items[1:] else items[0] for name, items in table.items()}
    return value if value is None or _is_harmless(value, names) else _mask(value, names)


def masked_name(name: str) -> str:
    return name if _MASKED.fullmatch(name) or is_plain(name, CREDENTIALS) else _mask(name, ())


def withheld(value: JsonValue, names: Names) -> Iterator[Withheld]:
    """Each name and value that `masked` takes out."""
    if isinstance(value, list):
        for item in value:
            yield from withheld(item, names)
    elif isinstance(value, dict):
        for name, item in value.items():
            if masked_name(name) != name:
                yield name, _kind(names)
            yield from withheld(item, [*names, name])
    elif value is not None and not _is_harmless(value, names):
        yield str(value), _kind(names)


def is_plain(text: str, also: frozenset[str] = frozenset()) -> bool:
    """Whether it has only known words and placeholders, and two digits at most beside them."""
    text = PLACEHOLDER.sub("", text)
    unknown = "".join(word for word in _words(text) if word not in PLAIN and word not in also)
    return bool(re.fullmatch(r"\d{0,2}", unknown)) and all(map(_BETWEEN_WORDS.fullmatch, _WORD.split(text)))


def looks_random(text: str) -> bool:
    """Whether some of it was made by a machine, as a key is, and would not be said or written by a person."""
    for run in re.findall(r"[A-Za-z0-9]{6,}", text):
        words = _words(run)
        is_mixed = not (run.isalpha() or run.isdigit())
        if len(run) >= (16 if is_mixed else 32) or 4 * len(words) > max(12, len(run)) or any(map(_is_no_word, words)):
            return True
    return bool(re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}|[0-9a-f]{16}", text, re.I))


def _is_no_word(word: str) -> bool:
    if word.isdigit():
        return len(word) >= 6 and not word.endswith("000")
    vowels = sum(map(word.count, "aeiouy"))
    return len(word) >= 12 and (5 * vowels < len(word) or bool(_NO_SPELLING.search(word)))


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _kind(names: Names) -> Kind:
    words = {word for name in names for word in _words(name)}
    return "credential" if words & CREDENTIALS else "term" if words & TERMS else "other"


def _is_harmless(value: str | float, names: Names) -> bool:
    if isinstance(value, bool) or value == "" or _MASKED.fullmatch(str(value)):
        return True
    if _kind(names) == "credential":
        return False
    if isinstance(value, str):
        return is_plain(value) or (names[0] in _ADDRESSES and bool(_ADDRESSES[names[0]].fullmatch(value)))
    is_measure = is_plain(names[-1]) and QUANTITIES.intersection(_words(names[-1])[-1:])
    return (abs(value) < 1e6 and bool(is_measure)) or (abs(value) < 100 and len(str(value)) <= 4)


def _mask(value: str | float, names: Names) -> str:
    """The check digits depend on the value alone. Otherwise each place that held a secret would tell more of it."""
    text = str(value)
    if _kind(names) == "credential":
        return MASK
    if re.fullmatch(r"[0-9]{1,8}", text):
        return f"{MASK}~{int(text) % _CHECKS:02}"
    if not (isinstance(value, float) or any(CHOICES.intersection(_words(name)) for name in names[-2:])):
        text = " ".join(word for word in text.split(" ") if not looks_random(word))
    digest = hashlib.sha256(text.encode(errors="replace")).digest()
    return f"{MASK}~{int.from_bytes(digest) % _CHECKS:02}" if text else MASK
