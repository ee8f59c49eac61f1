"""simulstream's WebSocket server, whose text may be taken back."""

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from live_monitor_adapters.base import AdapterError, Link
from live_monitor_adapters.events import Decoded, Finished, Message, Note, Revision
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketLink, WebSocketOptions
from live_monitor_adapters.wire import JsonWire, Session, merged, merged_into, text_at

# Nothing further back is taken back, and it bounds the work for each message.
_REMEMBERED = 20_000
_WORD_MARK = "\u2581"
_SENTENCE_END = re.compile(r"\w\w[.!?…]++[\"'”»)]*+$")
_GUESSED = Note(
    "warning", "its messages do not show where words begin, so some may be split. Its metrics log has the exact text"
)
# Where SeamlessM4T names one variety of a language, or has an older code.
_SEAMLESS = {"ar": "arb", "az": "azj", "fa": "pes", "ff": "fuv", "fil": "tgl", "lv": "lvs", "mn": "khk", "ms": "zlm"}
_SEAMLESS |= {"ne": "npi", "no": "nob", "om": "gaz", "or": "ory", "ps": "pbt", "sw": "swh", "uz": "uzn", "zh": "cmn"}


class SimulstreamOptions(WebSocketOptions):
    session: Session = merged_into("the first message")
    codes: Literal["seamless"] | None = Field(default=None, description="seamless, for language codes such as ita")


def seamless_code(tag: str) -> str:
    return "cmn_Hant" if tags.standard(tag) == "zh-Hant" else _SEAMLESS.get(tags.bare(tag)) or tags.three_letters(tag)


class SimulstreamWire(JsonWire):
    """The protocol leaves joining to each processor, and those of simulstream 1.0.0 do it in three ways.

    Most begin a new word with a space, except when they have just forgotten their history, which is after a sentence.
    A SimulEval agent with the unit spm sends bare pieces. Canary's StreamAtt sends whole words with no space before.
    """

    def __init__(self, metadata: dict[str, Any]) -> None:
        self._metadata = metadata
        self._text = ""
        self._sends_spaces = self._sends_pieces = self._guessed = self._is_leaving = self.has_answered = False

    def greeting(self) -> Iterable[Message]:
        return [json.dumps(self._metadata)]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [pcm]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        self.has_answered = True
        if "end_of_processing" in event:
            return [Finished()]
        if "new" not in event:
            return None
        new, deleted = self._plain(text_at(event, "new")), self._plain(text_at(event, "deleted"))
        self._sends_spaces |= new != new.strip()
        if (kept := _without(self._text, deleted)) is None:
            raise AdapterError("the system took back text that it had not sent, so what it has said is not known")
        notes: list[Decoded] = []
        if _begins_sentence(kept, new):
            new = f" {new}"
        elif not self._sends_spaces and _begins_word(kept, self._text[len(kept) :], new):
            new, notes, self._guessed = f" {new}", [] if self._guessed else [_GUESSED], True
        erased, self._text = len(self._text) - len(kept), (kept + new)[-_REMEMBERED:]
        return [*notes, Revision(erased, new)] if erased or new else []

    def farewell(self) -> Iterable[Message]:
        self._is_leaving = True
        return [json.dumps({"end_of_stream": True})]

    def _plain(self, text: str) -> str:
        self._sends_pieces |= _WORD_MARK in text
        if not self._sends_pieces:
            return text
        if self._is_leaving and _WORD_MARK not in text:  # the server joins the last pieces itself, and strips them
            return f" {text}" if _begins_word(self._text, "", text) else text
        return "".join(text.split()).replace(_WORD_MARK, " ")


def _without(text: str, end: str) -> str | None:
    """None if the text does not end so. Spaces need not match: a tokeniser drops them at an edge, and we add some."""
    if text.endswith(end):
        return text.removesuffix(end)
    at = len(text)
    for character in reversed("".join(end.split())):
        while at and text[at - 1].isspace():
            at -= 1
        if not at or text[at - 1] != character:
            return None
        at -= 1
    return text[:at]


def _begins_word(kept: str, deleted: str, new: str) -> bool:
    """Some tokenisers drop the space at the start of a message."""
    mends_word = kept[-1:].isalpha() and deleted[:1].isalpha()
    return _takes_spaces(kept[-1:]) and _takes_spaces(new[:1]) and new[0] not in ".,;:!?)" and not mends_word


def _begins_sentence(kept: str, new: str) -> bool:
    return (new[:1].isupper() or new.startswith(("¿", "¡"))) and _SENTENCE_END.search(kept[-10:]) is not None


def _takes_spaces(character: str) -> bool:
    unspaced = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "IDEOGRAPHIC", "FULLWIDTH")
    return bool(character.strip()) and not unicodedata.name(character, "").startswith(unspaced)


class Simulstream(WebSocketAdapter):
    """A simulstream server, which translates into text."""

    hint = "its own scorer needs --set session.metrics_metadata.wav_name=NAME"
    default_url = "ws://127.0.0.1:8080"
    options_type = SimulstreamOptions
    options: SimulstreamOptions
    frame_ms = 100

    def link(self) -> Link:
        return super().link() if self.options.codes else _Link(self)

    def wire(self) -> SimulstreamWire:
        code = seamless_code if self.options.codes else tags.bare
        metadata: dict[str, Any] = {"sample_rate": self.input_rate, "target_lang": code(self.languages.target)}
        if self.languages.source:
            metadata["source_lang"] = code(self.languages.source)
        return SimulstreamWire(merged(metadata, self.filled_session()))


class _Link(WebSocketLink):
    """The server does not say which processor it runs. If that fails, it only logs why, and hangs up."""

    _wire: SimulstreamWire

    def __init__(self, adapter: Simulstream) -> None:
        super().__init__(adapter.address(), adapter.headers(), adapter.wire(), adapter.offered())

    async def receive(self) -> None:
        await super().receive()
        if not self._wire.has_answered:
            raise AdapterError(
                "the server hung up with no answer. See its log. A Seamless processor needs --set codes=seamless."
            )
