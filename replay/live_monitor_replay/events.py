"""The lines of events.jsonl. Every time is integer nanoseconds on one monotonic clock."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from live_monitor_replay.header import MAX_SAMPLES, Header, SampleRate

MAX_LINE_BYTES = 2**20

Nanoseconds = Annotated[int, Field(gt=-(2**61), lt=2**61)]
Count = Annotated[int, Field(ge=0, le=MAX_SAMPLES)]
Length = Annotated[int, Field(gt=0, le=MAX_SAMPLES)]
EndedBy = Literal["quiet", "system", "user", "deadline", "error", "interrupted"]
Refusal = Literal["key", "rate_limit"]
Cause = Literal["system", "monitor", "user"]
Side = Literal["source", "output"]

# How a recording with no `cause` words the failures of the monitor.
_OWN_FAILURES = ("the probe failed", "the recording could not be written")
# How a recording with no `cancel` events says the same.
_CANCEL_AS_NOTE = "warning", "it interrupted itself. A client would have dropped the queued speech that is scored here"


@dataclass(frozen=True)
class Start:
    """Time zero: when the first source sample would have been spoken."""

    at_ns: Nanoseconds
    connecting_ns: Nanoseconds | None = None
    """When the probe began to connect."""
    type: Literal["start"] = "start"
    connected_ns: Nanoseconds | None = field(default=None, compare=False)
    """When the transport was open, before any greeting."""
    ready_ns: Nanoseconds | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Sent:
    """A source frame was due at `due_ns`. Its send ran from `began_ns` to `at_ns`."""

    at_ns: Nanoseconds
    due_ns: Nanoseconds
    began_ns: Nanoseconds
    offset_samples: Count
    samples: Length
    type: Literal["sent"] = "sent"


@dataclass(frozen=True)
class Audio:
    """A chunk of the system's audio arrived."""

    at_ns: Nanoseconds
    offset_samples: Count
    samples: Length
    type: Literal["audio"] = "audio"


@dataclass(frozen=True)
class Cancel:
    """The system took back the audio that had arrived and not yet been played."""

    at_ns: Nanoseconds
    type: Literal["cancel"] = "cancel"


@dataclass(frozen=True)
class Format:
    """The system stated its sample rate, which replaces the header's. It comes before any audio."""

    at_ns: Nanoseconds
    sample_rate: SampleRate
    type: Literal["format"] = "format"


@dataclass(frozen=True)
class Network:
    """Totals so far, on a transport that can lose packets."""

    at_ns: Nanoseconds
    packets: Count
    lost: Count
    jitter_ns: Nanoseconds
    type: Literal["network"] = "network"


@dataclass(frozen=True)
class Air:
    """The state of one side's live stream from now on."""

    at_ns: Nanoseconds
    side: Side
    down: str | None = None
    """Why it is off the air. None while it is on."""
    transport: str = ""
    uncertainty_ns: Annotated[Nanoseconds, Field(ge=0)] = 0
    """By how much its live edge may be misplaced against the other side's."""
    type: Literal["air"] = "air"


@dataclass(frozen=True)
class Text:
    """More of the system's translated text arrived. Fragments join with nothing between them."""

    at_ns: Nanoseconds
    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True)
class Revision:
    """The last `erased` characters of the system's text gave way to `text`."""

    at_ns: Nanoseconds
    erased: Count
    text: str
    type: Literal["revision"] = "revision"


@dataclass(frozen=True)
class Tick:
    """The probe is alive, and its timer woke this late each time since the last tick."""

    at_ns: Nanoseconds
    lags_ns: tuple[Annotated[Nanoseconds, Field(ge=0)], ...] = ()
    type: Literal["tick"] = "tick"


@dataclass(frozen=True)
class Note:
    """Anything else worth keeping, such as a message that the adapter does not know."""

    at_ns: Nanoseconds
    kind: str
    detail: str = ""
    type: Literal["note"] = "note"


@dataclass(frozen=True)
class End:
    at_ns: Nanoseconds
    ended_by: EndedBy
    reason: str = ""
    type: Literal["end"] = "end"
    cause: Cause | None = field(default=None, compare=False)
    """Which side ended the call. It is optional in a recording, so read `blamed`."""
    round_trip_ns: Annotated[Nanoseconds, Field(ge=0)] | None = field(default=None, compare=False)
    """The shortest round trip to the system that the transport saw."""
    refusal: Refusal | None = field(default=None, compare=False)
    """What the service held against us, if that is why the call ended."""
    retry_after_s: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = field(default=None, compare=False)

    def blamed(self, header: Header) -> Cause:
        """The `cause`. Where none was recorded, it is worked out from how the call ended."""
        if self.cause:
            return self.cause
        if self.ended_by == "error":  # a source that could not be decoded is stored as one sample
            return "monitor" if self.reason.startswith(_OWN_FAILURES) or header.source.samples == 1 else "system"
        if self.ended_by == "interrupted" and self.reason:
            return "monitor"
        return "user" if self.ended_by in ("user", "interrupted") else "system"


Event = Start | Sent | Audio | Cancel | Format | Network | Air | Text | Revision | Tick | Note | End
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_encode = json.JSONEncoder(separators=(",", ":")).encode
_SENT = b'{"type":"sent","at_ns":%d,"due_ns":%d,"began_ns":%d,"offset_samples":%d,"samples":%d}\n'
_AUDIO = b'{"type":"audio","at_ns":%d,"offset_samples":%d,"samples":%d}\n'


def format_line(event: Event) -> bytes:
    """Nearly every line is one of two kinds that hold only integers. The JSON encoder is several times slower."""
    if isinstance(event, Sent):
        return _SENT % (event.at_ns, event.due_ns, event.began_ns, event.offset_samples, event.samples)
    if isinstance(event, Audio):
        return _AUDIO % (event.at_ns, event.offset_samples, event.samples)
    return _encode({"type": event.type, **vars(event)}).encode() + b"\n"


def parse_line(line: bytes) -> Event | None:
    """The event on a line, or None if its type is unknown. Raises ValidationError if it is malformed."""
    try:
        event = _EVENT.validate_json(line)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            return None
        raise
    return Cancel(event.at_ns) if isinstance(event, Note) and (event.kind, event.detail) == _CANCEL_AS_NOTE else event
