"""A JSON protocol that is described by its options alone, for in-house services."""

import json
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue

from live_monitor_adapters.audio.samples import SampleReader, encoded
from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import (
    Audio,
    Cancel,
    Captions,
    Decoded,
    Finished,
    Message,
    Problem,
    Ready,
    Text,
    stage,
)
from live_monitor_adapters.pcm import SampleOptions
from live_monitor_adapters.registry import read_profile
from live_monitor_adapters.transports.websocket import WebSocketAdapter
from live_monitor_adapters.wire import (
    JsonWire,
    Object,
    Session,
    Stages,
    Wire,
    find,
    from_base64,
    merged,
    text_at,
    to_base64,
    words_of,
)

AUDIO, TEXT, LAST = "${audio}", "${text}", "${last}"
ANYTHING = "*"
MOST_STAGES = 10
_TEXT_FIELDS = ("text", "transcript", "translation", "delta")


class JsonOptions(SampleOptions):
    greeting: Object | list[Object] | None = Field(default=None, repr=False, description="Sent on connecting")
    session: Session = {}  # noqa: RUF012
    ready: Object | None = Field(default=None, description="Matches the message that starts the clock")
    send: Object | None = Field(
        default=None, repr=False, description="Carries each frame as ${audio}, or word as ${text}. Without it: bare"
    )
    audio_path: str | None = Field(default=None, description="Where base64 audio sits. Without it: binary")
    audio_when: Object = Field(default={}, description="Matches the messages that have audio")
    cancel: Object | None = Field(default=None, description="Matches the message that drops queued audio")
    text_path: str | None = Field(default=None, description="Where translated text sits")
    text_when: Object = Field(default={}, description="Matches the messages that have text")
    text_separator: str = Field(default="", description="Put after each fragment of text")
    text_mode: Literal["append", "replace"] = Field(default="append", description="replace, if each text is whole")
    segment_path: str | None = Field(default=None, description="With replace: where the id of the text's segment sits")
    final_when: Object | None = Field(default=None, description="With replace: matches a segment's last text")
    stages: Stages = Field(
        default={}, max_length=MOST_STAGES, description="By name: matches the events of one of the system's stages"
    )
    error_path: str = Field(default="error", description="Where an error sits")
    error_when: Object = Field(default={}, description="Matches the messages that are errors")
    end: Object | None = Field(default=None, repr=False, description="Sent once the call is quiet")
    finished: Object | None = Field(default=None, description="Matches the service's last message")


def matches(value: Any, pattern: JsonValue) -> bool:
    """Whether `value` has all that `pattern` has. "*" matches anything that is present."""
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(key in value and matches(value[key], pattern[key]) for key in pattern)
    return bool(pattern in (ANYTHING, value))


def _text_in(value: Any) -> str:
    """The first text in a field of one of the usual names, the outermost first."""
    if not isinstance(value, (dict, list)):
        return ""
    own = (value.get(name) for name in _TEXT_FIELDS if isinstance(value, dict))
    inner = map(_text_in, value.values() if isinstance(value, dict) else value)
    return next((each for each in chain(own, inner) if each and isinstance(each, str)), "")


class DescribedWire(JsonWire):
    def __init__(self, options: JsonOptions, filled: Callable[[JsonValue], JsonValue]) -> None:
        self._options = options
        self._filled = filled
        self._reader = SampleReader(options.format)
        self._send = options.send and json.dumps(self._filled(options.send))
        self._captions = Captions(options.text_separator or " ")
        self.waits_for_ready = options.ready is not None

    def greeting(self) -> Iterable[Message]:
        greeting, session = self._options.greeting, self._options.session
        messages = greeting if isinstance(greeting, list) else [] if greeting is None else [greeting]
        if session:
            messages = [*messages[:-1], merged(messages[-1] if messages else {}, session)]
        return self._messages(*messages)

    def encode(self, pcm: bytes) -> Iterable[Message]:
        data = encoded(pcm, self._options.format)
        return [self._send.replace(AUDIO, to_base64(data)) if self._send else data]

    def encode_word(self, word: str, last: bool) -> Iterable[Message]:
        if not self._send:
            return [word]
        return [self._send.replace(json.dumps(LAST), json.dumps(last)).replace(TEXT, json.dumps(word)[1:-1])]

    def decode(self, message: Message) -> Iterable[Decoded]:
        if isinstance(message, bytes) and self._options.audio_path is None:
            return list(self._reader.read(message))
        return super().decode(message)

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        options = self._options
        decoded: list[Decoded] = []
        if options.ready is not None and matches(event, options.ready):
            decoded.append(Ready())
        if options.audio_path and matches(event, options.audio_when):
            for data in find(event, options.audio_path):
                decoded += self._reader.read(from_base64(data))
        if options.cancel is not None and matches(event, options.cancel):
            decoded.append(Cancel())
        if options.text_path and matches(event, options.text_when):
            decoded += self._text(event, options.text_path)
        for name in (name for name, pattern in options.stages.items() if matches(event, pattern)):
            has_audio = any(isinstance(each, Audio) for each in decoded)
            text = "" if has_audio else (options.text_path and text_at(event, options.text_path)) or _text_in(event)
            decoded.append(stage(name, text))
        if matches(event, options.error_when):
            errors = [error for error in find(event, options.error_path) if error]
            decoded += [Problem(words_of(error)) for error in errors or ([event] if options.error_when else [])]
        if options.finished is not None and matches(event, options.finished):
            decoded.append(Finished())
        return decoded or None

    def farewell(self) -> Iterable[Message]:
        return self._messages(self._options.end)

    def _text(self, event: dict[str, Any], path: str) -> list[Decoded]:
        options, text = self._options, text_at(event, path)
        if options.text_mode == "append":
            return [Text(text + options.text_separator)] if text else []
        final = options.final_when is not None and matches(event, options.final_when)
        ids = find(event, options.segment_path) if options.segment_path else []
        segment = json.dumps(ids[0]) if ids else None
        if not find(event, path):  # a message may end a segment without repeating it
            return [self._captions.finish(segment=segment)] if final else []
        return [self._captions.update(text, segment, final=final)]

    def _messages(self, *templates: JsonValue) -> list[Message]:
        return [json.dumps(self._filled(template)) for template in templates if template is not None]


class Json(WebSocketAdapter):
    """JSON over WebSocket, fitted to a service by a profile."""

    options_type = JsonOptions
    options: JsonOptions
    own_placeholders = {"send": ("audio", "text", "last")}  # noqa: RUF012

    def configure(self) -> None:
        self.input_rate, self.output_rate = self.options.rates
        self.rate_is_assumed, self.sends_text = self.options.rate_is_assumed, bool(self.options.text_path)
        if not self._sends(TEXT):
            self.check_source(is_text=False)
        if self.options.text_mode == "append" and (self.options.segment_path or self.options.final_when):
            raise AdapterError("segment_path and final_when are for texts that replace others. Set text_mode=replace.")

    def check_source(self, *, is_text: bool) -> None:
        what, place = ("text", TEXT) if is_text else ("audio", AUDIO)
        if not self._sends(place):
            raise AdapterError(f'option send of the json adapter has no place for {what}. Give one field "{place}".')
        for other in (AUDIO,) if is_text else (TEXT, LAST):
            if self.options.send and self._sends(other):
                raise AdapterError(f"option send of the json adapter has {other}, and the source is {what}. Remove it.")

    def _sends(self, place: str) -> bool:
        return self.options.send is None or place in json.dumps(self.options.send)

    def wire(self) -> Wire:
        return DescribedWire(self.options, self.filled)


class Twilio(Json):
    """A bot that takes telephone calls as Twilio Media Streams. We play Twilio's part."""

    defaults = read_profile(Path(__file__).with_name("twilio.toml")).options
