"""What every adapter provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from live_monitor_adapters.events import Received
from live_monitor_adapters.urls import credentials_in

Emit = Callable[[int, Received], None]
"""Takes the arrival time, in nanoseconds on `time.monotonic_ns`, and what arrived."""

SampleRate = Annotated[int, Field(ge=8000, le=192_000)]
HeaderName = Annotated[str, Field(pattern=r"^[\w-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]


class AdapterError(Exception):
    """An adapter was set up wrongly, or its link to the system failed."""


class Options(BaseModel):
    """The options that `--set` gives to any adapter."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    headers: dict[HeaderName, HeaderValue] = Field(
        default={}, description="HTTP headers, as headers.NAME=VALUE. They are never recorded"
    )
    ready_timeout_s: float = Field(default=15, gt=0, description="How long the system has to become ready")


class Link(Protocol):
    """One connection to a system. Every failure is an AdapterError."""

    async def open(self, emit: Emit) -> None:
        """Connect, and return when the system is ready for audio."""

    async def send(self, pcm: bytes) -> None:
        """Send one frame of mono PCM16 at the adapter's input rate."""

    async def receive(self, emit: Emit) -> None:
        """Stamp and emit what arrives. Returns when the system closes cleanly."""

    async def close(self) -> None:
        """Hang up, within a second or two, in whatever state the link is."""


class Adapter(ABC):
    """A wire protocol, configured for one system."""

    name: ClassVar[str]
    schemes: ClassVar[tuple[str, ...]]
    options_type: ClassVar[type[Options]] = Options
    frame_ms: float = 20
    input_rate: int = 16_000
    output_rate: int = 16_000

    def __init__(self, url: str, options: Options) -> None:
        self.url = url
        self.options = options

    @abstractmethod
    def link(self) -> Link:
        """A new connection, not yet open."""

    def secrets(self) -> list[str]:
        """Text that must reach neither a recording nor a message, even if the system repeats it."""
        values = list(self.options.headers.values())
        tokens = [value.rpartition(" ")[2] for value in values]  # "Bearer KEY" may come back as "KEY"
        return [*values, *tokens, *credentials_in(self.url)]

    def public_options(self) -> dict[str, JsonValue]:
        """The options as a recording keeps them: headers by name alone."""
        return self.options.model_dump(mode="json") | {"headers": list(self.options.headers)}
