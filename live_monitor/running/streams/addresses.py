"""Which live streams are listened to, and what may be written of them.

A stream's key may be any word of its path, its query or its user. So of a URL only the scheme and the host are ever
written, and no error repeats what a server or FFmpeg said.
"""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, JsonValue

from live_monitor.errors import InputError
from live_monitor.languages import known_language
from live_monitor.running.streams.timeline import Piece
from live_monitor_adapters import Adapter, Link
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import parse_options

Kind = Literal["rtmp", "rtsp", "http", "whep", "udp", "rtp", "srt", "sdp", "device", "pipe"]

ADAPTER = "stream"
DEVICE = "mic"
INHERITED = "pipe:"
"""With a number, a pipe that the probe has from its parent."""
_BY_SCHEME: dict[str, Kind] = {
    "rtmp": "rtmp",
    "rtmps": "rtmp",
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "http": "http",
    "https": "http",
    "whep+http": "whep",
    "whep+https": "whep",
    "udp": "udp",
    "rtp": "rtp",
    "srt": "srt",
}
_HOST = re.compile(r"([\w.-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?")
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,4})?")


class Part(BaseModel):
    """The floor or one output. A track and a channel are counted from 1."""

    address: str = Field(repr=False)
    track: int | None = None
    channel: int | None = None
    lang: str | None = None


FLOOR = 0
Parts = Mapping[int, Part]
"""By number. The outputs follow the floor."""


class StreamError(Exception):
    """Why a stream is down, in our own words. One that is `lasting` will not mend by itself."""

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting


class Sink(Protocol):
    """Where a reader puts what it gets, from any thread. Each method raises once the listening is over."""

    def connected(self, transport: str, step_ns: int = 0) -> None: ...

    def take(self, piece: Piece) -> None: ...

    def lost(self, part: int, error: StreamError) -> None:
        """The connection's other parts go on."""

    def sleep(self, seconds: float) -> None: ...


class Stream(Adapter):
    """A live stream. It has an adapter's headers and key, and is never sent anything."""

    def link(self) -> Link:
        raise NotImplementedError


def adapter_for(address: str, options: Mapping[str, JsonValue]) -> Adapter:
    """It takes those of the options that it knows."""
    kind: type[Adapter] = Stream
    if kind_of(address) == "whep":
        from live_monitor.running.streams.whep import Whep  # aiortc is slow to import

        kind, address = Whep, address[len("whep+") :] if address.lower().startswith("whep+") else address
    known = {name: value for name, value in options.items() if name in kind.options_type.model_fields}
    return kind(ADAPTER, address, parse_options(ADAPTER, kind, known), Languages())


def kind_of(address: str) -> Kind:
    """Raises an InputError for a URL that cannot be listened to."""
    if "://" not in address:
        is_device = address.partition(":")[0] == DEVICE
        return "device" if is_device else "sdp" if address.lower().endswith(".sdp") else "pipe"
    if not (kind := _BY_SCHEME.get(address.partition("://")[0].lower())):
        raise InputError(f"{public_name(address)} cannot be listened to. Give a URL of {', '.join(_BY_SCHEME)}.")
    try:
        parts = urlsplit(address)
        is_usable = (parts.port or kind not in ("udp", "rtp", "srt")) and (parts.hostname or parts.port)
    except ValueError:
        is_usable = False
    if not (is_usable and address.isprintable()):
        raise InputError(
            f"{public_name(address)} is no whole URL. Check its host and port, and percent-encode its password."
        )
    return "whep" if kind == "http" and "whep" in parts.path.lower().split("/") else kind


def is_broadcast(address: str) -> bool:
    """Its scheme is one that only streams have."""
    scheme, is_url, _ = address.lower().partition("://")
    return bool(is_url) and _BY_SCHEME.get(scheme, "http") != "http"


def public_name(address: str) -> str:
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return {"device": address, "sdp": "an SDP file"}.get(kind_of(address), "a pipe")
    authority, *more = re.split("[/?# ]", rest, maxsplit=1)
    # With a / in a password, what seems to be the host is the user.
    host = "" if "@" in "".join(more) else authority.rpartition("@")[2]
    return f"{scheme if re.fullmatch('[A-Za-z+]{1,10}', scheme) else ''}://{host if _HOST.fullmatch(host) else ''}"


def own_address(url: str) -> str | None:
    """The host of a URL that is received on, if only this machine is meant to reach it."""
    try:
        return host if ipaddress.ip_address(host := urlsplit(url).hostname or "").is_loopback else None
    except ValueError:
        return "127.0.0.1" if host == "localhost" else None


class Offered(NamedTuple):
    """A track that a stream has. Those of audio come first."""

    tag: str | None
    is_text: bool = False
    is_default: bool = False

    @property
    def language(self) -> str | None:
        return known_language(self.tag) if self.tag and _LANGUAGE_TAG.fullmatch(self.tag) else None


def choose_tracks(offered: Sequence[Offered], parts: Parts, sink: Sink) -> dict[int, int]:
    """For each part, its place among the tracks. The sink is told of a part that has none."""
    chosen: dict[int, int] = {}
    for number, part in sorted(parts.items()):
        is_beside_the_floor = FLOOR in chosen and parts[FLOOR].channel == part.channel
        taken = chosen[FLOOR] if is_beside_the_floor else None
        free = [at for at, each in enumerate(offered) if at != taken and not (each.is_text and number == FLOOR)]
        if (place := _place_of(part, offered, free, is_floor=number == FLOOR)) is not None:
            chosen[number] = place
            continue
        listed = ", ".join(
            f"#track={at} ({each.language or 'no language'}{', subtitles' * each.is_text})"
            for at, each in enumerate(offered[:40], 1)
        )
        error = StreamError(f"choose one of its tracks: {listed}" if offered else "it has no audio", lasting=True)
        sink.lost(number, error)
    if not chosen:
        raise error
    return chosen


def _place_of(part: Part, offered: Sequence[Offered], free: list[int], *, is_floor: bool) -> int | None:
    if part.track:
        return part.track - 1 if part.track - 1 in free else None
    language = known_language(part.lang) if part.lang else None
    spoken = [at for at in free if not offered[at].is_text]
    fitting = [at for at in free if language and offered[at].language == language]
    fitting += [at for at in spoken if is_floor and not language and offered[at].is_default]
    if fitting or len(only := spoken or free) != 1:
        return next(iter(fitting), None)
    # A lone track often has its encoder's default for a language. Among several, the tags were meant.
    return None if language and offered[only[0]].language and len(offered) > 1 else only[0]
