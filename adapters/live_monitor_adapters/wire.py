"""A wire protocol, free of I/O and clocks: messages in, events out."""

import base64
import binascii
import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Decoded, Message, Note

# The most that one message may hold: over a quarter of an hour of speech at 24 kHz, in base64.
MAX_MESSAGE_BYTES = 64 * 2**20
# Python's own limit differs from release to release, and code that walks the value has a lower one.
MAX_JSON_DEPTH = 100
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}


def too_large() -> AdapterError:
    return AdapterError(
        f"the system sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB. Have it send smaller chunks."
    )


def parse_json(message: str | bytes) -> Any:
    """Raises ValueError if it is not JSON, or is nested more than MAX_JSON_DEPTH deep."""
    text = message if isinstance(message, str) else message.decode("utf-8-sig")
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        changes = (_DEPTH_CHANGE.get(token[0], 0) for token in _STRING_OR_BRACKET.finditer(text))
        if any(depth > MAX_JSON_DEPTH for depth in accumulate(changes)):
            raise ValueError("it is nested too deeply")
    return json.loads(text)


class Wire(ABC):
    """One connection's side of a protocol."""

    waits_for_ready: bool = False
    """If true, the clock starts only when `decode` has given `Ready`."""
    lead_ns: int = 0
    """The delay of our own encoder."""
    takes_frames: bool = True
    """While it is false, frames wait for the next connection. The wire then owes a `Renew`."""
    hangs_up: bool = False
    """If true, the call is over as soon as the farewell is sent."""

    def greeting(self) -> Iterable[Message]:
        """Sent as soon as the connection opens."""
        return ()

    @abstractmethod
    def encode(self, pcm: bytes) -> Iterable[Message]:
        """The messages for one frame of mono PCM16. Nothing may be held back for the next frame."""

    def encode_word(self, word: str, last: bool) -> Iterable[Message]:
        """The messages for one word of a source that is text."""
        raise NotImplementedError

    @abstractmethod
    def decode(self, message: Message) -> Iterable[Decoded]:
        """The events in one message. Raises AdapterError if audio was lost, since every later time would be wrong."""

    def farewell(self) -> Iterable[Message]:
        """Sent once the call has fallen quiet."""
        return ()


class JsonWire(Wire):
    """A protocol whose messages are JSON objects, in text or binary frames."""

    @abstractmethod
    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        """What an event means, or None if it is unknown. Unknown events are recorded and passed over."""

    def decode(self, message: Message) -> Iterable[Decoded]:
        try:
            event = parse_json(message)
        except ValueError:
            return [Note("unreadable", as_text(message))]
        decoded = self.handle(event) if isinstance(event, dict) else None
        return [Note("message", as_text(message))] if decoded is None else list(decoded)


def _parsed(value: object) -> object:
    return parse_json(value) if isinstance(value, str) else value


def _nested(value: object) -> object:
    """After --set, `session.a.b=500` comes as {"a.b": "500"}."""
    if not isinstance(value, dict):
        return _parsed(value)
    nested: dict[str, Any] = {}
    for path, item in value.items():
        with contextlib.suppress(ValueError):
            item = _parsed(item)
        for name in reversed(str(path).split(".")):
            item = {name: item}
        nested = merged(nested, item)
    return nested


Object = Annotated[dict[str, JsonValue], BeforeValidator(_parsed)]
"""A table in a profile, or JSON text after --set."""
Session = Annotated[
    dict[str, JsonValue],
    BeforeValidator(_nested),
    Field(description="The service's own settings, as session.a.b=VALUE"),
]


def merged_into(where: str) -> Any:
    """The field for an option `session`, which tells users what it changes."""
    return Field(default={}, description=f"Merged into {where}, as session.a.b=VALUE")


Stages = Annotated[dict[Annotated[str, Field(pattern=r"^\w[\w -]{0,39}$")], Object], BeforeValidator(_parsed)]
"""Patterns, by a short name."""


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged, and anything else is replaced."""
    tables = [key for key in over if isinstance(over[key], Mapping) and isinstance(base.get(key), Mapping)]
    return {**base, **over} | {key: merged(base[key], over[key]) for key in tables}


def listed(messages: Iterable[Message]) -> list[Message]:
    """A wire may give one message bare. It would otherwise be sent a character at a time."""
    return [messages] if isinstance(messages, (str, bytes)) else list(messages)


def as_text(message: Message) -> str:
    return message if isinstance(message, str) else message.decode(errors="replace")


def find(value: Any, path: str) -> list[Any]:
    """The values at a dotted path. A list on the way stands for each of its items, unless a number picks one."""
    step, _, rest = path.partition(".")
    if isinstance(value, list):
        if step.isdecimal():
            return [found for item in value[int(step) : int(step) + 1] for found in find(item, rest)]
        return [found for item in value for found in find(item, path)]
    if not path:
        return [] if value is None else [value]
    return find(value.get(step), rest) if isinstance(value, dict) else []


def text_at(value: Any, path: str) -> str:
    return "".join(found for found in find(value, path) if isinstance(found, str))


def words_of(error: Any) -> str:
    """An error's code and message, from whichever of the usual fields it has."""
    if isinstance(error, dict):
        code = error.get("code") or error.get("error_code") or error.get("type")
        parts = [code, error.get("message") or error.get("error_message") or error.get("desc")]
        if parts[1]:
            return ": ".join(str(part) for part in parts if part)
    return error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)


def to_base64(pcm: bytes) -> str:
    return base64.b64encode(pcm).decode()


def from_base64(data: object) -> bytes:
    """Either alphabet, padded or not."""
    if isinstance(data, str):
        with contextlib.suppress(ValueError):  # the usual form, without a copy: this runs in the timing loop
            return binascii.a2b_base64(data, strict_mode=True)
        bare = "".join(data.split()).rstrip("=")
        with contextlib.suppress(ValueError):
            return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    raise AdapterError("the system sent audio that is not base64")
