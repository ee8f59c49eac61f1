"""ByteDance's AST 2.0 (Seed LiveInterpret) on Volcengine. Each binary message is one protocol buffer."""

import itertools
import json
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError
from pydantic import Field

from live_monitor_adapters.audio import opus
from live_monitor_adapters.audio.opus import OggReader
from live_monitor_adapters.audio.samples import SampleReader
from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Audio, Captions, Decoded, Finished, Message, Note, Ready
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.wire import Session, Wire, merged, merged_into

PATH = "/api/v4/ast/v2/translate"
RESOURCE = "volc.service_type.10053"
START, FINISH, SOURCE_AUDIO = 100, 102, 200
STARTED, CANCELLED, FINISHED, FAILED = 150, 151, 152, 153
SPEECH_START, SPEECH_END, SPEECH = 350, 351, 352
SOURCE_TEXT_END, TEXT, TEXT_END = 652, 654, 655
# Usage, a silent source, the end of all speech, and the other events of captions.
_ROUTINE = (154, 250, 359, 650, 651, 653)
_SUCCESS = (0, 20_000_000)
_SOURCES = {"yue": "yue-CN", "wuu": "sh-CN"}
# The fields that we send or read, or that `session` may set: each one's number and type. * marks a list, and ? a
# field that is sent even if false. A list of a type that ends in Entry is a map.
_SCHEMA = {
    "RequestMeta": {
        "endpoint": (1, "string"),
        "app_key": (2, "string"),
        "app_id": (3, "string"),
        "resource_id": (4, "string"),
        "connection_id": (5, "string"),
        "session_id": (6, "string"),
        "sequence": (7, "int32"),
    },
    "User": {
        "uid": (1, "string"),
        "did": (2, "string"),
        "platform": (3, "string"),
        "sdk_version": (4, "string"),
        "app_version": (5, "string"),
    },
    "Audio": {
        "data": (1, "string"),
        "url": (2, "string"),
        "url_type": (3, "string"),
        "format": (4, "string"),
        "codec": (5, "string"),
        "language": (6, "string"),
        "rate": (7, "int32"),
        "bits": (8, "int32"),
        "channel": (9, "int32"),
        "tos_bucket": (10, "string"),
        "tos_access_key": (11, "string"),
        "audio_tos_object": (12, "string"),
        "role_trn": (13, "string"),
        "binary_data": (14, "bytes"),
    },
    "Corpus": {
        "context": (1, "string"),
        "boosting_table_id": (2, "string"),
        "boosting_table_name": (3, "string"),
        "boosting_id": (4, "string"),
        "nnlm_id": (5, "string"),
        "correct_table_id": (6, "string"),
        "correct_table_name": (7, "string"),
        "punc_hot_words": (8, "string"),
        "hot_words_list": (9, "*string"),
        "glossary_list": (10, "*GlossaryListEntry"),
        "correct_words": (11, "string"),
        "regex_correct_table_id": (12, "string"),
        "regex_correct_table_name": (13, "string"),
        "glossary_table_id": (14, "string"),
        "glossary_table_name": (15, "string"),
        "show_match_hot_words": (61, "?bool"),
        "show_all_match_hot_words": (62, "?bool"),
        "show_effective_hot_words": (63, "?bool"),
    },
    "Settings": {
        "mode": (1, "string"),
        "source_language": (2, "string"),
        "target_language": (3, "string"),
        "speaker_id": (4, "string"),
        # Some older clients number these four otherwise.
        "speech_rate": (5, "int32"),
        "enable_source_language_detect": (6, "?bool"),
        "is_custom_speaker": (7, "?bool"),
        "tts_resource_id": (8, "string"),
        "corpus": (100, "Corpus"),
    },
    "Request": {
        "request_meta": (1, "RequestMeta"),
        "event": (2, "int32"),
        "user": (3, "User"),
        "source_audio": (4, "Audio"),
        "target_audio": (5, "Audio"),
        "request": (6, "Settings"),
        "denoise": (7, "?bool"),
    },
    "ResponseMeta": {"status_code": (3, "int32"), "message": (4, "string")},
    "Response": {"meta": (1, "ResponseMeta"), "event": (2, "int32"), "data": (3, "bytes"), "text": (4, "string")},
}


def _message_types(*names: str) -> list[Any]:
    """What protoc would generate from the schema."""
    file, pool = descriptor_pb2.FileDescriptorProto(name="ast.proto", syntax="proto3"), descriptor_pool.DescriptorPool()
    for name, fields in _SCHEMA.items():
        described = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = "LABEL_REPEATED" if kind.startswith("*") else "LABEL_OPTIONAL"
            bare = kind.lstrip("*?")
            typed = {"type_name": bare} if bare[0].isupper() else {"type": f"TYPE_{bare.upper()}"}
            if bare.endswith("Entry"):
                entry = described.nested_type.add(name=bare, options={"map_entry": True})
                for at, part in enumerate(("key", "value"), 1):
                    entry.field.add(name=part, number=at, label="LABEL_OPTIONAL", type="TYPE_STRING")
            field = described.field.add(name=field_name, number=number, label=label, **typed)
            if kind.startswith("?"):
                field.oneof_index = len(described.oneof_decl)
                described.oneof_decl.add(name=f"_{field_name}")
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


_Request, _Response = _message_types("Request", "Response")


def _as_typed(value: Any, kind: str) -> Any:
    """--set reads what it can as JSON, but an id in digits, or JSON in a field for a string, is meant as text."""
    if kind == "string" and not (value is None or isinstance(value, str)):
        return json.dumps(value, ensure_ascii=False)
    if kind == "*string" and isinstance(value, list):
        return [_as_typed(item, "string") for item in value]
    if kind.endswith("Entry") and isinstance(value, dict):
        return {name: _as_typed(item, "string") for name, item in value.items()}
    if kind in _SCHEMA and isinstance(value, dict):
        return {name: _as_typed(item, _SCHEMA[kind].get(name, (0, ""))[1]) for name, item in value.items()}
    return value


class ByteDanceOptions(WebSocketOptions):
    session: Session = merged_into("the request that starts a session")
    voice: str | None = Field(default=None, description="The speaker_id (default: a copy of the source's voice)")
    app_id: str | None = Field(
        default=None, repr=False, pattern="^[A-Za-z0-9_-]+$", description="If the key is an app's access token"
    )


class ByteDanceWire(Wire):
    waits_for_ready = True

    def __init__(self, start: Any) -> None:
        self._start = start
        self._id, self._sequence = start.request_meta.session_id or str(uuid.uuid4()), itertools.count()
        self._captions = Captions()
        target = start.target_audio
        self._samples = SampleReader("s16le" if target.rate == 16_000 else "f32le") if target.format == "pcm" else None
        self._ogg, self._decoder = OggReader(), opus.OpusDecoder()

    def greeting(self) -> Iterable[Message]:
        request = self._request(START)
        request.MergeFrom(self._start)
        return [request.SerializeToString()]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [self._request(SOURCE_AUDIO, source_audio={"binary_data": pcm}).SerializeToString()]

    def decode(self, message: Message) -> Iterator[Decoded]:
        if isinstance(message, str):
            yield Note("message", message)
            return
        try:
            response = _Response.FromString(message)
        except (DecodeError, UnicodeDecodeError):
            raise AdapterError("the system sent a message that is not a protocol buffer of AST 2.0") from None
        event, meta = response.event, response.meta
        if event in (CANCELLED, FAILED) or meta.status_code not in _SUCCESS:
            words = f"{meta.status_code}: {meta.message or 'no reason given'}"
            raise refusal(words) or AdapterError(f"the system ended the session ({words})")
        if event in (SPEECH_START, SPEECH, SPEECH_END):
            if event == SPEECH_START:  # each sentence is a file of its own
                self._ogg, self._decoder = OggReader(), opus.OpusDecoder()
            yield from self._speech(response.data)
        elif event == TEXT:
            yield self._captions.extend(response.text)
        elif event == TEXT_END:  # the whole sentence
            yield self._captions.finish(response.text)
        elif event == SOURCE_TEXT_END:
            yield Note("source_text", response.text)
        elif event in (STARTED, FINISHED):
            yield Ready() if event == STARTED else Finished()
        elif event not in _ROUTINE:
            yield Note("message", f"event {event}")

    def farewell(self) -> Iterable[Message]:
        return [self._request(FINISH).SerializeToString()]

    def _speech(self, data: bytes) -> Iterable[Audio]:
        if self._samples:
            return self._samples.read(data)
        return [Audio(b"".join(map(self._decoder.decode, self._ogg.feed(data))))]

    def _request(self, event: int, **fields: Any) -> Any:
        return _Request(request_meta={"session_id": self._id, "sequence": next(self._sequence)}, event=event, **fields)


class ByteDance(WebSocketAdapter):
    """ByteDance's simultaneous interpreter, AST 2.0."""

    hint = "it needs --source-lang, and Chinese or English on one side"
    default_url = f"wss://openspeech.bytedance.com{PATH}"
    default_path = PATH
    options_type = ByteDanceOptions
    options: ByteDanceOptions
    key_variables = ("VOLCENGINE_API_KEY",)
    speaks = True
    frame_ms = 80

    def configure(self) -> None:
        source = tags.bare(self.languages.source or "")
        settings = {
            "mode": "s2s",
            "source_language": _SOURCES.get(source, source),
            "target_language": tags.bare(self.languages.target),
            "speaker_id": self.options.voice,
        }
        ours = {
            "source_audio": {"format": "wav", "rate": self.input_rate, "bits": 16, "channel": 1},
            "target_audio": {"format": "ogg_opus", "rate": 24_000},
            "request": settings,
        }
        try:
            given = _as_typed(merged(ours, self.filled_session()), "Request")
            self._start = start = json_format.ParseDict(given, _Request())
        except json_format.ParseError as error:
            raise AdapterError(f"option session of the bytedance adapter: {' '.join(str(error).split())}") from None
        if not (start.request.source_language or start.request.enable_source_language_detect):
            raise AdapterError("the bytedance adapter needs the source's language. Give --source-lang.")
        self.output_rate = start.target_audio.rate if start.target_audio.format == "pcm" else opus.RATE
        if self.output_rate not in (16_000, 24_000, opus.RATE) or start.source_audio.rate != self.input_rate:
            raise AdapterError("AST 2.0 takes 16000 Hz, and gives PCM at 16000 or 24000. Check the option session.")
        self._connection_id = str(uuid.uuid4())

    def key_headers(self) -> dict[str, str]:
        app_id = self.options.app_id
        key = {"X-Api-App-Key": app_id, "X-Api-Access-Key": self.key} if app_id else {"X-Api-Key": self.key}
        return key | {"X-Api-Resource-Id": RESOURCE, "X-Api-Connect-Id": self._connection_id}

    def wire(self) -> Wire:
        return ByteDanceWire(self._start)
