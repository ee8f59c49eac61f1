"""The tracks of a container, as `#track=N` counts them: its sound, then its subtitles."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from av.container import InputContainer

from live_monitor.errors import InputError
from live_monitor.inputs.subtitles import Cue, of_substation
from live_monitor.languages import counted, known_language

_TEXT_CODECS = ("subrip", "srt", "text", "webvtt", "mov_text", "ass", "ssa")
_MOST_LISTED = 32


@dataclass(frozen=True)
class Listed:
    number: int
    is_audio: bool
    language: str | None
    """As the file states it."""
    about: str


def listed(container: InputContainer) -> list[Listed]:
    found = []
    for number, stream in enumerate((*container.streams.audio, *container.streams.subtitles), 1):
        language, title = known_language(stream.language or ""), stream.metadata.get("title")
        channels = getattr(stream.codec_context, "channels", 0) if stream.type == "audio" else 0
        about = [
            "audio" if stream.type == "audio" else "subtitles",
            language or "no stated language",
            counted(channels, "channel") if channels > 1 else "",
            repr(title[:40]) if title else "",
        ]
        found.append(Listed(number, stream.type == "audio", language, ", ".join(filter(None, about))))
    return found


def in_words(tracks: Sequence[Listed]) -> str:
    shown = ", ".join(f"#track={each.number} ({each.about})" for each in tracks[:_MOST_LISTED])
    return shown + ", ..." * (len(tracks) > _MOST_LISTED)


def chosen(tracks: Sequence[Listed], number: int, name: str) -> Listed:
    if number > len(tracks):
        raise InputError(f"{name} has no track {number}. It has {in_words(tracks) or 'no sound and no subtitles'}.")
    return tracks[number - 1]


def cues(container: InputContainer, number: int, zero_s: float, name: str) -> Iterator[Cue]:
    """Of a track of subtitles, with their markup, in seconds from `zero_s` on the container's clock."""
    stream = container.streams.subtitles[number - 1 - len(container.streams.audio)]
    codec, tick_s = stream.codec_context.name if stream.codec_context else "unknown", float(stream.time_base or 0)
    if codec not in _TEXT_CODECS:
        raise InputError(f"{name} holds subtitles as {codec}, which are not read. Convert them to SRT or WebVTT.")
    for packet in container.demux(stream):
        if packet.pts is None or packet.size < 1 + (codec == "mov_text"):
            continue
        data = bytes(packet)
        if codec == "mov_text":  # its length, the text, and then styles
            data = data[2 : 2 + struct.unpack_from(">H", data)[0]]
        start_s = packet.pts * tick_s - zero_s
        try:
            text = data.decode().replace("\r", "")
        except UnicodeDecodeError as error:
            raise InputError(f"{name}: the subtitle at {start_s:.1f} s is not UTF-8. Save them as UTF-8.") from error
        if codec in ("ass", "ssa"):  # eight fields come first
            text = of_substation(text.split(",", 8)[-1])
        yield Cue(start_s, start_s + (packet.duration or 0) * tick_s, text, 0)
