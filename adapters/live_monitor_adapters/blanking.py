"""Take secrets out of what a system says. It may repeat anything that it was sent, whole or in part."""

import html
import json
import re
import string
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from urllib.parse import quote, quote_plus

from live_monitor_adapters.masking import MASK, PLACEHOLDER, Kind, Withheld, is_plain, looks_random

# Anything shorter turns up in any text, as an HTTP status does.
SHORTEST_SECRET = 4
# A shorter one is blanked only where it stands alone, and not inside a longer word or number.
SHORTEST_INSIDE_A_WORD = 6
# So much of the start of a secret is blanked even if the rest was cut off, as in a reason for closing.
TELLING_START = 12

_MOST_LABELS = 4
# So many characters before a value show whether it is assigned to a name.
_CONTEXT = 4
_SMALL = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PART = re.compile(r"""[^\s;,&=:/?@"'(){}\[\]]+""")
_NOT_IN_SPEECH = re.compile(r"[=_\\@{}<>|^~*]|^/")
_JOINING_SIGN = re.compile(r"\w[!#$%&+?]{1,3}\w")
_ASSIGNED = re.compile(r'(?:\w=|": ?)"?$')


def spellings(secret: str) -> set[str]:
    """As it is, and as a system may repeat it in a URL, in JSON or in HTML."""
    escaped, raw = json.dumps(secret)[1:-1], secret.encode(errors="replace")
    in_json = {escaped, escaped.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
    return {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), html.escape(secret), *in_json}


def secrets_among(withheld: Iterable[Withheld]) -> dict[str, bool]:
    """Each value and each of its parts, such as one cookie of a header, and whether a translation may hold it too."""
    found: dict[str, bool] = {}
    for value, kind in withheld:
        for part in _parts(value, kind):
            sayable = _is_sayable(part, kind)
            for spelled in spellings(part):
                found[spelled] = sayable and found.get(spelled, True)
    return found


def _parts(value: str, kind: Kind) -> Iterator[str]:
    for whole in map(str.strip, PLACEHOLDER.split(value)):
        is_prose = whole.count(" ") > 1 and "=" not in whole and kind != "credential"
        assigned = [pair.partition("=")[2].strip(' "') for pair in re.split("[;,&]", whole)]
        words = [word for word in _PART.findall(whole) if not is_prose or looks_random(word)]
        cut = filter(looks_random, (part for word in words for part in _without_labels(word)))
        yield from (part for part in (*assigned, *words, *cut) if not is_plain(part))
        yield from [whole] if whole == value or not is_plain(whole) else []


def _without_labels(word: str) -> Iterator[str]:
    """A key may have a label joined to either end, as in the subprotocol "bearer.KEY"."""
    joints = [joint.start() for joint in re.finditer("[-_.]", word)]
    for at in {*joints[:_MOST_LABELS], *joints[-_MOST_LABELS:]}:
        yield from (word[:at], word[at + 1 :])
    yield from re.split("[-_.]", word)


def _is_sayable(text: str, kind: Kind) -> bool:
    """A name such as "H100" is, unless it is given as a credential. In a glossary, so is "iPhone15ProMax"."""
    if kind == "term":
        return not any(map(looks_random, re.findall(r"[\w-]{16,}", text, re.ASCII)))
    has_digit = any(map(str.isdigit, text))
    if looks_random(text) or _NOT_IN_SPEECH.search(text) or (has_digit and _JOINING_SIGN.search(text)):
        return False
    is_short = len(text) < SHORTEST_INSIDE_A_WORD or (len(text) < 16 and not has_digit)
    return kind != "credential" or is_short or text.isalpha() or text.isdigit()


class Blanker:
    """Its time grows with the text, and not with the number of secrets: a glossary may bring thousands."""

    def __init__(self, secrets: Iterable[str], sayable: Iterable[str] = ()) -> None:
        self._by_start: dict[str, list[tuple[str, bool]]] = {}
        self.longest = self._longest_unsayable = 0
        self.add(secrets, sayable)

    def add(self, secrets: Iterable[str], sayable: Iterable[str] = ()) -> None:
        """Those of the `secrets` that are `sayable` could be words or numbers of a translation."""
        ordinary = set(sayable)
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET:
                small = secret.translate(_SMALL)
                self._by_start.setdefault(small[:SHORTEST_SECRET], []).append((small, secret in ordinary))
                self.longest = max(self.longest, len(secret))
                self._longest_unsayable = max(self._longest_unsayable, len(secret) * (secret not in ordinary))

    def message(self, text: str) -> str:
        """For errors and all else that is not scored."""
        return _blanked(text, self._spans(text, scored=False))

    def translation(self, text: str, *, after: str = "", same_length: bool = False) -> str:
        """To blank a word that was said would move the score. It goes only as in `pin=4821` or `"pin": 4821`.

        `text` follows `after`, which has been written already. A model streams a key as it does words, in fragments.
        """
        before = after[-self._longest_unsayable - _CONTEXT :]
        spans = ((start - len(before), end - len(before)) for start, end in self._spans(before + text, scored=True))
        return _blanked(text, ((max(0, start), end) for start, end in spans if end > 0), same_length)

    def _spans(self, text: str, *, scored: bool) -> Iterator[tuple[int, int]]:
        small, cut_until = text.translate(_SMALL), 0
        for at in range(len(text) if self._by_start else 0):
            alike = self._by_start.get(small[at : at + SHORTEST_SECRET], ())
            for secret, sayable in alike:
                end = at + len(secret)
                if small.startswith(secret, at):
                    if scored and sayable and not _ASSIGNED.search(text[max(0, at - _CONTEXT) : at]):
                        continue
                    if len(secret) >= SHORTEST_INSIDE_A_WORD or _stands_alone(text, at, end):
                        yield at, end
                elif not (scored and sayable) and at >= cut_until and small.startswith(secret[:TELLING_START], at):
                    rest = small[at : at + self.longest]
                    cut_until = at + max(len(commonprefix([each, rest])) for each, _ in alike)  # noqa: RUF071
                    start = text[at:cut_until]
                    if not scored or not (" " in start or _is_sayable(start, "credential")):
                        yield at, cut_until


def _stands_alone(text: str, start: int, end: int) -> bool:
    beside = re.sub(r"(%[0-9A-Fa-f]{2}|\\[nt])$", " ", text[max(0, start - 3) : start])[-1:] + text[end : end + 1]
    return not re.search(r"\d" if text[start:end].isdigit() else r"[A-Za-z0-9]", beside)


def _blanked(text: str, spans: Iterable[tuple[int, int]], same_length: bool = False) -> str:
    """The spans come by their starts, and may overlap."""
    kept, done = [], 0
    for start, end in spans:
        kept += [text[done:start], "*" * (end - max(start, done)) if same_length else MASK * (start >= done)]
        done = max(done, end)
    return "".join([*kept, text[done:]])
