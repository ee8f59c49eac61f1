"""Recordings and results whose writer masked only what was named like a secret. Theirs must not be copied on.

Their URL's path and their options are known, and are masked as they would be now. What else the system was sent is
not, so whatever looks like a key is taken for one.
"""

import json
import re
from dataclasses import replace

from live_monitor.result import Item, Result
from live_monitor_adapters.blanking import Blanker, secrets_among
from live_monitor_adapters.masking import MASK, looks_random, masked, masked_options, withheld
from live_monitor_adapters.urls import public_url, withheld_in
from live_monitor_replay import End, Event, Header, Note, Revision, System, Text

_URL = re.compile(r"\b(?:ws|http)s?://\S*[^\s.,:;)\"']")
_SESSION = re.compile(r"(?<=\|session:)[^|]*")
_NO_SESSION = re.compile(r"^none(?=,)|(?<=\},)none(?=,\{|$)")
_KEY_IN_A_MESSAGE = re.compile(r"[\w+%-]{8,}=*", re.ASCII)
_KEY_IN_A_TRANSLATION = re.compile(r"(?<![\w+%-])(?=[\w+%-]*\d)(?=[\w+%-]*[A-Za-z])[\w+%-]{12,}=*", re.ASCII)


def with_masks(header: Header) -> Header:
    system = header.system
    if system.masked:
        return header
    fields = {"url": system.url and public_url(system.url), "options": masked_options(system.options), "masked": True}
    return header.model_copy(update={"system": system.model_copy(update=fields)})


def result_with_masks(result: Result) -> Result:
    """Of a saved result, a comparison shows the signature and why items failed."""
    field = _SESSION.search(result.signature)
    # Items that differ in it are listed with commas between.
    sessions = json.loads(f"[{_NO_SESSION.sub('null', field[0])}]") if field else []
    listed = ",".join(signed(masked(each, ["session"])) if each else "none" for each in sessions)
    message = Echoes(System(options={"session": sessions})).message

    def cleaned(item: Item) -> Item:
        reason = item.verdict.reason
        verdict = item.verdict.model_copy(update={"reason": reason and message(reason)})
        said = {"end_reason": item.end_reason and message(item.end_reason), "verdict": verdict}
        why = {name: message(text) for name, text in item.not_measured.items()}
        return item.model_copy(update=said | {"not_measured": why, "warnings": list(map(message, item.warnings))})

    items = [cleaned(item) if item.verdict.state != "ok" else item for item in result.items]
    return result.model_copy(update={"signature": _SESSION.sub(lambda _: listed, result.signature), "items": items})


def signed(session: object) -> str:
    """As a signature gives it."""
    return json.dumps(session, separators=(",", ":"), sort_keys=True).replace("|", "/")


class Echoes:
    """Blanks what such a system repeated."""

    def __init__(self, system: System) -> None:
        self._is_needed = bool(system.url) and not system.masked
        options = (each for name, value in system.options.items() for each in withheld(value, [name]))
        secrets = secrets_among([*withheld_in(system.url or ""), *options])
        self._blanker = Blanker(secrets, filter(secrets.get, secrets))

    def event(self, event: Event) -> Event:
        match event if self._is_needed else None:
            case Note() as note if note.kind != "lost":
                return replace(note, detail=self.message(note.detail))
            case End() as end:
                return replace(end, reason=self.message(end.reason))
            case Text() | Revision() as fragment:
                return replace(fragment, text=self._translation(fragment.text))
        return event

    def message(self, text: str) -> str:
        text = self._blanker.message(_URL.sub(lambda url: public_url(url[0]), text))
        return _KEY_IN_A_MESSAGE.sub(lambda word: MASK if looks_random(word[0]) else word[0], text)

    def _translation(self, text: str) -> str:
        """Its length stays, since a later revision counts characters."""
        text = self._blanker.translation(text, same_length=True)
        return _KEY_IN_A_TRANSLATION.sub(lambda word: "*" * len(word[0]) if looks_random(word[0]) else word[0], text)
