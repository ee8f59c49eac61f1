"""What every adapter provides, and the `${name}` placeholders in its URL and options."""

import os
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from string import Template
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from live_monitor_adapters.blanking import Blanker, secrets_among
from live_monitor_adapters.events import Received
from live_monitor_adapters.masking import MASK, Withheld, looks_random, masked_options, withheld
from live_monitor_adapters.services import tags
from live_monitor_adapters.urls import withheld_in

_PLACEHOLDER = re.compile(r"\$\$|\$\{([^{}]*)\}")

Emit = Callable[[int, Received], None]
"""Takes the arrival time, in nanoseconds on `time.monotonic_ns`, and what arrived."""

SampleRate = Annotated[int, Field(ge=8000, le=192_000)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]


def placeholder_values(key: str, target: str, source: str | None, call: uuid.UUID) -> dict[str, str]:
    """The key, the call's id, and the languages: as they were given, bare, and as locales."""
    found = {"key": key, "call_id": call.hex, "call_uuid": str(call)}
    for side, tag in (("", target), ("source_", source or "")):
        found |= {f"{side}lang": tag, f"{side}lang_code": tags.bare(tag), f"{side}locale": tags.locale(tag)}
    return found


def placeholder_problem(value: JsonValue, known: Collection[str]) -> str | None:
    """What to tell the user about the first placeholder that is not `known`, if there is one."""
    if (name := next((name for name in _names(value) if _general(name) not in known), None)) is None:
        return None
    shown = name if re.fullmatch(r"[\w.: -]{0,30}", name) else "..."  # a long one may be the key itself
    return (
        f"has an unknown placeholder, ${{{shown}}}. It takes {', '.join(f'${{{each}}}' for each in known)}. "
        "For a key in the environment, write ${key} and set key_variable. To send the text as it is, write $${."
    )


def _general(name: str) -> str:
    """As the lists of known names have it."""
    name = re.sub(r"^(frame|sequence|time_ms|ready\..+):text$", r"\1", name)
    return re.sub(r"^ready\.[\w.-]+$", "ready.PATH", name, flags=re.ASCII)


def _names(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names(item)
    elif isinstance(value, str):
        yield from (found[1] for found in _PLACEHOLDER.finditer(value) if found[1] is not None)


class AdapterError(Exception):
    """An adapter was set up wrongly, or its link to the system failed."""


class Refused(AdapterError):
    """The service rejected the key, or has hit a rate limit."""

    def __init__(self, message: str, kind: Literal["key", "rate_limit"], retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.retry_after_s = kind, retry_after_s


@dataclass(frozen=True)
class Languages:
    """As the user wrote them, such as `de` or `pt-BR`. `tags.py` gives other spellings."""

    target: str = "en"
    source: str | None = None


class Options(BaseModel):
    """What `--set` gives to an adapter. A field with `repr=False` is never recorded, and the others are masked."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    ready_timeout_s: float = Field(default=15, gt=0, description="How long the system has to become ready")


class NetworkOptions(Options):
    headers: dict[HeaderName, HeaderValue] = Field(
        default={}, repr=False, description="HTTP headers, as headers.NAME=VALUE. ${key} stands for the key"
    )
    key_variable: str | None = Field(default=None, description="The environment variable that holds the key")


class Link(ABC):
    """One connection to a system. Every failure is an AdapterError."""

    lead_ns: int = 0
    """How long our own side takes to pass audio on. Frames of a file are sent that much earlier."""
    round_trip_ns: int | None = None
    """The shortest round trip to the system so far, if the transport can tell."""
    connected_ns: int | None = None
    """When the transport was open, before any greeting."""

    @abstractmethod
    async def open(self, emit: Emit) -> None:
        """Connect, and return when the system is ready. From now on, stamp and emit all that arrives."""

    def note_round_trip(self, took_ns: int) -> None:
        self.round_trip_ns = min(took_ns, self.round_trip_ns or took_ns)

    def begin(self, zero_ns: int) -> None:  # noqa: B027
        """Told when the first source sample is spoken."""

    @abstractmethod
    async def send(self, pcm: bytes, last: bool) -> None:
        """Send one frame of mono PCM16 at the adapter's input rate. `last` marks the end of the source."""

    async def send_word(self, word: str, last: bool) -> None:
        """The same for a source that is text, if the adapter's `check_source` allows one."""
        raise NotImplementedError

    @abstractmethod
    async def receive(self) -> None:
        """Keep receiving. Returns when the system closes cleanly or says that it has finished."""

    @property
    def working(self) -> bool:
        """Whether the link knows that silence is not yet quiet, as when the system is still at work on the source."""
        return False

    async def say_farewell(self) -> bool:
        """Send the protocol's end message, and say whether it has one."""
        return False

    @abstractmethod
    async def close(self) -> None:
        """Hang up, within a second or two, in whatever state the link is."""


class Adapter(ABC):
    """A wire protocol, configured for one call to a system. The first line of its docstring is shown to users."""

    hint: ClassVar[str | None] = None
    """One more line for `live-monitor adapters`."""
    schemes: ClassVar[tuple[str, ...]] = ()
    default_url: ClassVar[str | None] = None
    default_path: ClassVar[str] = ""
    options_type: ClassVar[type[Options]] = NetworkOptions
    key_variables: ClassVar[tuple[str, ...]] = ()
    frame_ms: float = 20
    packet_ms: ClassVar[float | None] = None
    """If set, a frame must be a whole number of these, so that no packet waits for the next frame."""
    input_rate: int = 16_000
    output_rate: int = 16_000
    sends_silence: ClassVar[bool] = True
    """Whether silence follows the source. Otherwise the last frame is cut short and nothing follows it."""
    defaults: ClassVar[Mapping[str, JsonValue]] = {}
    """Options that the user's are laid over."""
    own_placeholders: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For an option, the names in ${...} that the adapter fills in by itself."""
    longest_call_s: ClassVar[float | None] = None
    """How long the service is known to let a call go on."""
    past_longest_call: ClassVar[str] = "It will probably hang up before the end."
    takes_microphone: ClassVar[bool] = True
    speaks: ClassVar[bool] = False
    """Whether every system of this kind owes speech, so that a call with only text has failed."""
    sends_text: bool = True
    """False if it is known that no text can come."""
    rate_is_assumed: bool = False
    """Whether `output_rate` is only a default, which neither the user nor the protocol gave."""
    system_name: str | None = None
    """The name from a profile."""

    def __init__(self, name: str, url: str, options: Options, languages: Languages) -> None:
        self.name = name
        self.url = url
        self.options = options
        self.languages = languages
        self._call = uuid.uuid4()
        self._check_placeholders()
        try:
            self.configure()
        except AdapterError as error:  # it may quote an option
            secrets = secrets_among(self._withheld())
            raise AdapterError(Blanker(secrets, filter(secrets.get, secrets)).translation(str(error))) from None
        if not self.key and self._places_key():
            raise AdapterError("${key} has no value. Name its environment variable with --set key_variable=NAME.")
        if urlsplit(url).username and "authorization" in map(str.lower, self.headers()):
            raise AdapterError("the URL has a user in it, and there is a key as well. Give one of them.")

    def configure(self) -> None:  # noqa: B027
        """Check the options, and set whatever follows from them, such as the rates. Nothing is contacted."""

    def check_source(self, *, is_text: bool) -> None:
        """Raises an AdapterError if it cannot send such a source."""
        if is_text:
            raise AdapterError(
                f"the source is text, and the {self.name} adapter sends audio. Use --adapter simuleval or json. "
                "If it was meant as a list of audio files, give the path of one on each line."
            )

    @abstractmethod
    def link(self) -> Link:
        """A new connection, not yet open."""

    def key_headers(self) -> dict[str, str]:
        """The headers that carry `self.key`: a bearer token, unless the user gave it a place with ${key}."""
        return {"Authorization": f"Bearer {self.key}"} if self.key and not self._places_key() else {}

    def key_names(self) -> tuple[str, ...]:
        """The environment variables that the key may be in, in order."""
        chosen = getattr(self.options, "key_variable", None)
        return (chosen,) if chosen else self.key_variables

    def headers(self) -> dict[str, str]:
        """The key's headers, then the user's, which replace any of the same name."""
        given = {name: self.fill(value) for name, value in getattr(self.options, "headers", {}).items()}
        names = {name.lower() for name in given}
        return {name: value for name, value in self.key_headers().items() if name.lower() not in names} | given

    def placeholders(self) -> dict[str, str]:
        return placeholder_values(self.key, self.languages.target, self.languages.source, self._call)

    def fill(self, text: str) -> str:
        """`text` with the placeholders filled in that stay the same throughout a call."""
        return Template(text).safe_substitute(self.placeholders()) if "${" in text else text

    def filled(self, value: JsonValue) -> JsonValue:
        """The same, for every string in a JSON value."""
        if isinstance(value, dict):
            return {key: self.filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.filled(item) for item in value]
        return self.fill(value) if isinstance(value, str) else value

    def filled_session(self) -> dict[str, JsonValue]:
        """The option `session`, as it is to be sent."""
        return {name: self.filled(value) for name, value in getattr(self.options, "session", {}).items()}

    def secrets(self) -> list[str]:
        """Text of the user's that must reach neither a recording nor a message, even if the system repeats it."""
        return list(self._secrets)

    def blanker(self) -> Blanker:
        """For the secrets that are known by now, and those that `keep_secret` is given later."""
        return self._blanker

    def keep_secret(self, value: JsonValue, name: str = "token") -> None:
        """For what the system grants during a call. It is withheld as an option of that name would be."""
        granted = secrets_among(withheld(value, [name]))
        self._blanker.add(granted, filter(granted.get, granted))

    def public_options(self) -> dict[str, JsonValue]:
        """The options as a recording keeps them."""
        public = {name for name, field in type(self.options).model_fields.items() if field.repr}
        return masked_options(self.options.model_dump(mode="json", include=public))

    @cached_property
    def _secrets(self) -> dict[str, bool]:
        return secrets_among([(self.key, "credential"), *withheld(dict(self.headers()), ()), *self._withheld()])

    @cached_property
    def _blanker(self) -> Blanker:
        return Blanker(self.secrets(), filter(self._secrets.get, self._secrets))

    def _withheld(self) -> list[Withheld]:
        options = self.options.model_dump(mode="json", exclude={"key_variable"})
        return [*withheld_in(self.url), *(each for name in options for each in withheld(options[name], [name]))]

    def _check_placeholders(self) -> None:
        common = list(placeholder_values("", "", None, self._call))
        if problem := placeholder_problem(self.url, common):
            raise AdapterError(f"the URL {problem}")
        for name, value in self.options.model_dump(mode="json").items():
            if problem := placeholder_problem(value, [*self.own_placeholders.get(name, ()), *common]):
                raise AdapterError(f"option {name} of the {self.name} adapter {problem}")

    def _places_key(self) -> bool:
        return "${key}" in self.url + self.options.model_dump_json()

    @cached_property
    def key(self) -> str:
        """From the environment. It is empty if the adapter needs none."""
        if not (names := self.key_names()):
            return ""
        for name in names:
            if key := os.environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise AdapterError(f"{name} has characters that no key has. Set it again, to the key alone.")
                return key
        if any(looks_random(name) or not name.isidentifier() for name in names):
            raise AdapterError(f"key_variable={MASK} is not set. Give the name of a variable there, and not the key.")
        raise AdapterError(f"the {self.name} adapter needs a key. Set {' or '.join(names)} in the environment.")
