"""A JSON protocol that is described by its options alone, for in-house services."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from pydantic import Field, JsonValue

from live_monitor_adapters.audio.samples import SampleReader, encoded
from live_monitor_adapters.base import AdapterError, Link
from live_monitor_adapters.events import (
    Audio,
    Cancel,
    Captions,
    Decoded,
    Finished,
    Message,
    Note,
    Problem,
    Ready,
    Text,
    change,
    stage,
)
from live_monitor_adapters.masking import masked
from live_monitor_adapters.pcm import SampleOptions
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.templates import Template
from live_monitor_adapters.transports.marks import MARK, MarkedLink
from live_monitor_adapters.transports.websocket import WebSocketAdapter
from live_monitor_adapters.wire import (
    JsonWire,
    Object,
    Session,
    Stages,
    find,
    from_base64,
    merged,
    merged_into,
    text_at,
    to_base64,
    words_of,
)

READY = "ready."
_COUNTS = ("frame", "sequence", "time_ms")
ANYTHING = "*"
MOST_STAGES = 10
_TEXT_FIELDS = ("text", "transcript", "translation", "delta")


class JsonOptions(SampleOptions):
    greeting: Object | list[Object] | None = Field(default=None, repr=False, description="Sent on connecting")
    session: Session = merged_into("the last message of the greeting")
    ready: Object | None = Field(default=None, description="Matches the message that starts the clock")
    send: Object | None = Field(
        default=None, repr=False, description="Carries each frame as ${audio}, or word as ${text}. Without it: bare"
    )
    audio_path: str | None = Field(default=None, description="Where base64 audio sits. Without it: binary")
    audio_when: Object = Field(default={}, description="Matches the messages that have audio")
    rate_path: str | None = Field(default=None, description="Where a message states the rate of the system's audio")
    cancel: Object | None = Field(default=None, description="Matches the message that drops queued audio")
    mark: Object | None = Field(
        default=None, repr=False, description="Matches a message to send back when the audio before it has played"
    )
    mark_fields: Object = Field(default={}, repr=False, description="Merged into each mark that is sent back")
    items_path: str | None = Field(default=None, description="A list whose items the options for text apply to")
    text_path: str | None = Field(default=None, description="Where translated text sits")
    text_when: Object = Field(default={}, description="Matches the messages that have text")
    text_separator: str = Field(default="", description="Put after each fragment of text")
    text_mode: Literal["append", "replace", "tentative"] = Field(
        default="append", description="replace, if each text is whole; tentative, if only what is not final comes again"
    )
    segment_path: str | None = Field(default=None, description="With replace: where the id of the text's segment sits")
    final_when: Object | None = Field(default=None, description="Matches a text that will not change")
    source_text_path: str | None = Field(default=None, description="Where the source's transcript sits")
    source_text_when: Object = Field(default={}, description="Matches the messages that have that transcript")
    stages: Stages = Field(
        default={}, max_length=MOST_STAGES, description="By name: matches the events of one of the system's stages"
    )
    error_path: str = Field(default="error", description="Where an error sits")
    error_when: Object = Field(default={}, description="Matches the messages that are errors")
    end: Object | Literal[""] | None = Field(default=None, repr=False, description="Sent once the call is quiet")
    hang_up: bool = Field(default=False, repr=False, description="Close at once after `end`, as a telephone does")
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


def _texts(items: Iterable[Any], path: str, pattern: JsonValue) -> str:
    return "".join(text_at(item, path) for item in items if matches(item, pattern))


class DescribedWire(JsonWire):
    def __init__(self, adapter: "Json") -> None:
        self._options = options = adapter.options
        self._keep_secret, filled = adapter.keep_secret, adapter.filled
        self._reader = SampleReader(options.format)
        greeting, session = options.greeting, options.session
        messages = greeting if isinstance(greeting, list) else [] if greeting is None else [greeting]
        if session:
            messages = [*messages[:-1], merged(messages[-1] if messages else {}, session)]
        self._greeting = [Template(each, filled) for each in messages]
        self._send = Template(options.send, filled) if options.send else None
        self._end = None if options.end in (None, "") else Template(options.end, filled)
        self._mark_fields = Template(options.mark_fields, filled)
        self._marks: deque[dict[str, Any]] = deque()
        self._captions = Captions(options.text_separator or " ")
        self._tentative = ""
        self._rate: int | None = None
        self._frames = self._sequence = self._samples = self._guessed = 0
        names = (name for each in (self._send, self._end) if each for name in each.names)
        self._awaited = sorted({name for name in names if name.startswith(READY)})
        self._granted: dict[str, JsonValue] = {}
        """The values of the placeholders that name a part of the ready message."""
        self.waits_for_ready, self.hangs_up = options.ready is not None, options.hang_up

    def greeting(self) -> Iterable[Message]:
        return [self._written(each) for each in self._greeting]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        data, self._frames = encoded(pcm, self._options.format), self._frames + 1
        message = self._written(self._send, audio=to_base64(data)) if self._send else data
        self._samples += len(pcm) // 2
        return [message]

    def encode_word(self, word: str, last: bool) -> Iterable[Message]:
        self._frames += 1
        return [self._written(self._send, text=word, last=last) if self._send else word]

    def decode(self, message: Message) -> Iterable[Decoded]:
        if isinstance(message, bytes) and self._options.audio_path is None:
            return self._audio(message)
        return super().decode(message)

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        options = self._options
        decoded: list[Decoded] = []
        if options.rate_path:
            self._rate = next((each for each in find(event, options.rate_path) if isinstance(each, int)), self._rate)
        if options.ready is not None and matches(event, options.ready):
            self._remember(event)
            decoded.append(Ready())
        if options.audio_path and matches(event, options.audio_when):
            for data in find(event, options.audio_path):
                decoded += self._audio(from_base64(data))
        if options.cancel is not None and matches(event, options.cancel):
            decoded.append(Cancel())
        if options.mark is not None and matches(event, options.mark):
            self._marks.append(event)
            decoded.append(MARK)
        items = find(event, options.items_path) if options.items_path else [event]
        has_items = options.items_path is not None and _at(event, options.items_path) is not None
        if items or has_items:  # an empty list takes back what was tentative
            has_audio = any(isinstance(each, Audio) for each in decoded)
            decoded += [*self._translation(items), *self._transcript(items), *self._stages(items, has_audio)]
        if matches(event, options.error_when):
            errors = [error for error in find(event, options.error_path) if error]
            decoded += map(_problem, errors or ([event] if options.error_when else []))
        if options.finished is not None and matches(event, options.finished):
            decoded.append(Finished())
        if self._awaited and not decoded:  # it may hold a token that only the ready message will show to be one
            return [Note("message", json.dumps(masked(event, ["message"]), ensure_ascii=False))]
        return decoded if decoded or has_items else None

    def farewell(self) -> Iterable[Message]:
        return [self._written(self._end)] if self._end else [""] if self._options.end == "" else []

    def answer_mark(self) -> Message:
        """The oldest that is unanswered. It is written only now, so that its sequence number is in order."""
        return json.dumps(merged(self._marks.popleft(), json.loads(self._written(self._mark_fields))))

    def _written(self, template: Template, **values: JsonValue) -> str:
        self._sequence += "sequence" in template.names
        time_ms = self._samples * 1000 // self._options.rates[0]
        counts = {"frame": self._frames, "sequence": self._sequence, "time_ms": time_ms}
        return template.written({**self._granted, **counts, **values})

    def _remember(self, ready: dict[str, Any]) -> None:
        for name in self._awaited:
            if (value := _at(ready, path := name.removeprefix(READY))) is None:
                raise AdapterError(f"the system's ready message has no {path}, which ${{{name}}} stands for")
            self._granted[name] = value
            self._keep_secret(value, name)
        self._awaited = []

    def _audio(self, data: bytes) -> list[Audio]:
        return [each if each.rate else Audio(each.pcm, self._rate) for each in self._reader.read(data)]

    def _is_final(self, item: Any) -> bool:
        return self._options.final_when is not None and matches(item, self._options.final_when)

    def _settled_and_tentative(self, items: list[Any], path: str, pattern: JsonValue) -> tuple[str, str] | None:
        """None if the message is about something else."""
        found = [(self._is_final(each), each) for each in items if matches(each, pattern) and find(each, path)]
        if not (found or self._options.items_path):
            return None
        texts = [(is_final, text_at(each, path)) for is_final, each in found]
        spaced = [(is_final, text + self._options.text_separator) for is_final, text in texts if text]
        return "".join(text for final, text in spaced if final), "".join(text for final, text in spaced if not final)

    def _translation(self, items: list[Any]) -> list[Decoded]:
        options = self._options
        if not (path := options.text_path):
            return []
        if options.text_mode != "tentative":
            return [event for item in items if matches(item, options.text_when) for event in self._text(item, path)]
        if (found := self._settled_and_tentative(items, path, options.text_when)) is None:
            return []
        shown, self._tentative = self._tentative, found[1]
        return [] if shown == "".join(found) else [change(shown, "".join(found))]

    def _text(self, item: Any, path: str) -> list[Decoded]:
        options, text = self._options, text_at(item, path)
        if options.text_mode == "append":
            return [Text(text + options.text_separator)] if text else []
        ids = find(item, options.segment_path) if options.segment_path else []
        segment = json.dumps(ids[0]) if ids else None
        if not find(item, path):  # a message may end a segment without repeating it
            return [self._captions.finish(segment=segment)] if self._is_final(item) else []
        return [self._captions.update(text, segment, final=self._is_final(item))]

    def _transcript(self, items: list[Any]) -> list[Decoded]:
        options = self._options
        if not (path := options.source_text_path):
            return []
        if options.final_when is None:
            settled, guess = _texts(items, path, options.source_text_when), ""
        else:
            settled, guess = self._settled_and_tentative(items, path, options.source_text_when) or ("", "")
        if options.text_mode == "tentative":  # a stage is timed by when each word first came, so only the new is told
            heard = settled + guess
            guess, self._guessed = heard[self._guessed :], max(self._guessed, len(heard)) - len(settled)
        return [each for each in (stage("partial transcript", guess), Note("source_text", settled)) if each.detail]

    def _stages(self, items: list[Any], has_audio: bool) -> Iterator[Decoded]:
        path = self._options.text_path
        for name, pattern in self._options.stages.items():
            if found := [each for each in items if matches(each, pattern)]:
                texts = ((path and text_at(each, path)) or _text_in(each) for each in found)
                yield stage(name, "" if has_audio else "".join(texts))


def _at(value: Any, path: str) -> Any:
    """The one value at a dotted path, even a list. None if there is none."""
    parent, _, name = path.rpartition(".")
    held = next((each.get(name) for each in find(value, parent) if isinstance(each, dict)), None)
    return next(iter(find(value, path)), None) if held is None else held


def _problem(error: Any) -> Problem:
    """Raises Refused if its code is HTTP's for a wrong key or a rate limit."""
    words, codes = words_of(error), find(error, "code") + find(error, "error_code")
    if (status := next((code for code in (401, 429) if code in codes), None)) and (fatal := refusal(words, status)):
        raise fatal
    return Problem(words)


class Json(WebSocketAdapter):
    """JSON over WebSocket, fitted to a service by a profile."""

    options_type = JsonOptions
    options: JsonOptions
    own_placeholders = {  # noqa: RUF012
        "greeting": ("sequence",),
        "mark_fields": ("sequence",),
        "send": ("audio", "text", "last", *_COUNTS, f"{READY}PATH"),
        "end": (*_COUNTS, f"{READY}PATH"),
    }

    def configure(self) -> None:
        options = self.options
        self.input_rate, self.output_rate = options.rates
        self.rate_is_assumed, self.sends_text = options.rate_is_assumed, bool(options.text_path)
        self._names = {name for each in (options.send, options.end) for name in Template(each, lambda same: same).names}
        if not self._sends("text"):
            self.check_source(is_text=False)
        if options.ready is None and any(name.startswith(READY) for name in self._names):
            raise AdapterError("${ready.PATH} is a part of the ready message. Give its pattern in the option ready.")
        if options.text_mode == "append" and (options.segment_path or options.final_when):
            raise AdapterError("segment_path and final_when are for texts that replace others. Set text_mode=replace.")
        if options.text_mode == "tentative" and (options.segment_path or not options.final_when):
            raise AdapterError("text_mode=tentative needs final_when, and takes no segment_path.")

    def check_source(self, *, is_text: bool) -> None:
        what = "text" if is_text else "audio"
        if not self._sends(what):
            raise AdapterError(
                f'option send of the json adapter has no place for {what}. Give one field "${{{what}}}".'
            )
        for other in ("audio", "time_ms") if is_text else ("text", "last"):
            if other in self._names:
                raise AdapterError(
                    f"option send of the json adapter has ${{{other}}}, and the source is {what}. Remove it."
                )

    def _sends(self, name: str) -> bool:
        return self.options.send is None or name in self._names

    def link(self) -> Link:
        if self.options.mark is None:
            return super().link()
        return MarkedLink(self, wire := self.wire(), wire.answer_mark)

    def wire(self) -> DescribedWire:
        return DescribedWire(self)
