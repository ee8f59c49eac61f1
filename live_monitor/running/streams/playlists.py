"""HLS playlists, and the times in their segments (RFC 8216). There is no I/O here. Bad input is a StreamError."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urljoin

from live_monitor.inputs import timestamp_maps
from live_monitor.running.streams.addresses import StreamError

LONGEST_SEGMENT_S = 30
_BOM = b"\xef\xbb\xbf"
_ATTRIBUTE = re.compile(r'(?:^|,) *+([A-Z0-9-]++)=("[^"]*+"|[^",]*+)')
_TIME = r"(?:(\d{1,9}):)?(\d\d):(\d\d)\.(\d{3})"
_CUE = re.compile(rf"^{_TIME}[ \t]++-->[ \t]++{_TIME}[^\n]*+((?:\n[^\n]++)*+)", re.MULTILINE)
_PACKED_TIME = b"com.apple.streaming.transportStreamTimestamp\0"
_LONGEST_CUE = 2000


class Resource(NamedTuple):
    url: str
    span: tuple[int, int] | None = None
    """Its first byte and its exclusive end, if it is part of a file."""


@dataclass(frozen=True)
class Segment:
    number: int
    length_s: float
    resource: Resource
    header: Resource | None
    key: Resource | None
    iv: bytes
    is_gap: bool

    def follows(self, other: "Segment") -> bool:
        """FFmpeg numbers the parts of one growing file from 0 in every playlist, so their place must tell."""
        ours, theirs = self.resource, other.resource
        if ours.span and theirs.span and ours.url == theirs.url:
            return ours.span > theirs.span
        return self.number > other.number


@dataclass(frozen=True)
class Media:
    target_s: float
    segments: list[Segment]
    has_ended: bool


class Rendition(NamedTuple):
    url: str
    language: str | None = None
    is_text: bool = False
    is_default: bool = False


class Cue(NamedTuple):
    """On the clock of the programme's audio."""

    start_ns: int
    end_ns: int
    text: str


def begins_one(first: bytes) -> bool:
    return first.removeprefix(_BOM).startswith(b"#EXTM3U")


def is_webvtt(data: bytes) -> bool:
    return data.removeprefix(_BOM).startswith(b"WEBVTT")


def joined(base: str, link: str) -> str:
    return urljoin(base, link.strip().replace(" ", "%20"))


def parse(body: bytes, url: str) -> Media | list[Rendition]:
    """The segments of a media playlist, or the renditions of a main one, with those of audio first."""
    lines = [line for each in body.decode("utf-8-sig", errors="replace").splitlines() if (line := each.strip())]
    try:
        if not begins_one(body):
            raise ValueError
        is_main = any(line.startswith("#EXT-X-STREAM-INF:") for line in lines)
        return _renditions(lines, url) if is_main else _media(lines, url)
    except (ValueError, KeyError, OverflowError):
        raise StreamError("its playlist is not valid HLS") from None


def _attributes(line: str) -> dict[str, str]:
    return {name: value.strip('"') for name, value in _ATTRIBUTE.findall(line.partition(":")[2])}


def _renditions(lines: list[str], url: str) -> list[Rendition]:
    """Those of the smallest variant, since no picture is wanted."""
    variants: list[dict[str, str]] = []
    for line in lines:
        if line.startswith("#EXT-X-STREAM-INF:"):
            variants.append(_attributes(line))
        elif variants and not line.startswith("#"):
            variants[-1].setdefault("link", line)
    variant = min(variants, key=lambda each: int(each.get("BANDWIDTH", 0)))
    media = [_attributes(line) for line in lines if line.startswith("#EXT-X-MEDIA:")]

    def of(kind: str) -> list[Rendition]:
        return [
            Rendition(
                joined(url, each.get("URI") or variant["link"]),
                each.get("LANGUAGE"),
                kind == "SUBTITLES",
                each.get("DEFAULT") == "YES",
            )
            for each in media
            if each.get("TYPE") == kind and each.get("GROUP-ID") == variant.get(kind)
        ]

    return [*(of("AUDIO") or [Rendition(joined(url, variant["link"]))]), *of("SUBTITLES")]


def _media(lines: list[str], url: str) -> Media:
    if not any(line.startswith("#EXT-X-TARGETDURATION:") for line in lines):
        raise StreamError("it is a list of streams, and not HLS. Give one of the URLs in it", lasting=True)
    segments: list[Segment] = []
    number, target_s, length_s, is_gap, reached = 0, 0.0, 0.0, False, 0
    span = header = key = iv = None
    for line in lines:
        tag, _, value = line.partition(":")
        if tag == "#EXT-X-TARGETDURATION":
            target_s = _length_s(value)
        elif tag == "#EXT-X-MEDIA-SEQUENCE":
            number = int(value)
        elif tag == "#EXTINF":
            length_s = _length_s(value.partition(",")[0])
        elif tag == "#EXT-X-BYTERANGE":
            span = _span(value, reached)
        elif tag == "#EXT-X-GAP":
            is_gap = True
        elif tag == "#EXT-X-MAP":
            given = _attributes(line)
            header = Resource(joined(url, given["URI"]), _span(given["BYTERANGE"]) if "BYTERANGE" in given else None)
        elif tag == "#EXT-X-KEY":
            given = _attributes(line)
            if given["METHOD"] not in ("NONE", "AES-128"):
                raise StreamError("it is protected by DRM", lasting=True)
            key = None if given["METHOD"] == "NONE" else Resource(joined(url, given["URI"]))
            iv = int(given["IV"], 16) if "IV" in given else None
        elif not line.startswith("#"):
            own_iv = (number if iv is None else iv).to_bytes(16)
            segments.append(Segment(number, length_s, Resource(joined(url, line), span), header, key, own_iv, is_gap))
            number, reached, span, is_gap = number + 1, span[1] if span else 0, None, False
    return Media(max(target_s, 1), segments, "#EXT-X-ENDLIST" in lines)


def _length_s(text: str) -> float:
    if not (length_s := float(text)) >= 0:
        raise ValueError
    if length_s > LONGEST_SEGMENT_S:
        raise StreamError(f"its segments are over {LONGEST_SEGMENT_S} s long", lasting=True)
    return length_s


def _span(text: str, follows: int = 0) -> tuple[int, int]:
    length, _, first = text.partition("@")
    return (start := int(first or follows)), start + int(length)


def decrypted(data: bytes, key: bytes, iv: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    try:
        decryptor = Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor()
        padded = decryptor.update(data) + decryptor.finalize()
        return padded[: -padded[-1]]
    except (ValueError, IndexError):
        raise StreamError("its segments could not be decrypted") from None


def packed_start_ns(data: bytes) -> int:
    """Bare AAC or MP3 has no timestamps, so an ID3 tag gives that of its first sample. Any other segment gives 0."""
    if not data.startswith(b"ID3") or (at := data.find(_PACKED_TIME, 0, 4096)) < 0:
        return 0
    return int.from_bytes(data[at + len(_PACKED_TIME) :][:8]) % 2**33 * 10**9 // timestamp_maps.MPEG_HZ


def cues(data: bytes) -> list[Cue]:
    """Of a WebVTT segment, with their markup."""
    if not is_webvtt(data):
        raise StreamError("its subtitles are not WebVTT", lasting=True)
    text = re.sub("\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
    shift_ns = timestamp_maps.shift_ns(text.partition("\n\n")[0])
    found = (match.groups("0") for match in _CUE.finditer(text))
    return sorted(
        Cue(shift_ns + _ns(*each[:4]), shift_ns + _ns(*each[4:8]), each[8].strip()[:_LONGEST_CUE]) for each in found
    )


def _ns(*time: str) -> int:
    hours, minutes, seconds, milliseconds = map(int, time)
    return (((hours * 60 + minutes) * 60 + seconds) * 1000 + milliseconds) * 10**6
