"""The cues of SubRip (SRT), WebVTT and SubStation (ASS) subtitles, with their times."""

import html
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from live_monitor.errors import InputError
from live_monitor.inputs import spoken, timestamp_maps

if TYPE_CHECKING:
    from webvtt import Caption
    from webvtt.models import Timestamp

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
# Wider than the formats allow, so that a mistyped line of times is noticed, and never taken for words.
_TIMES = re.compile(r"^[^\S\n]*+\d++:\d++[:.,][\d:.,]++[^\S\n]*+[-–—]*+[>→][^\S\n]*+\d++:", re.MULTILINE)
_TITLE_LINES = 3
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
_HEADER = re.compile(f"WEBVTT$|{timestamp_maps.MAP}")
# A segment may end with no line break, so that the next one's header is on its last line.
_RUN_ON_HEADER = re.compile(rf"(?<=[^\s\ufeff])\ufeff?WEBVTT(?=[^\S\n]*+\n{timestamp_maps.MAP})")
_FRACTION = re.compile(r"(?<=\d[.,])\d{1,3}(?=\s*+-->|\s|$)")
# SubStation's overrides, such as {\an8}, and the word joiner with which `export` breaks up markup.
_UNSEEN = re.compile("\\{\\\\[^{}]*+\\}|\u2060")

_CLOCK = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?[.,]\d{1,3})"
_REVEALING = re.compile(f"<{_CLOCK}>")
_MOST_STEPS = 200
_EVENTS = re.compile(r"^[^\S\n]*+\[events\]", re.IGNORECASE | re.MULTILINE)
_SUBSTATION_FIELDS = "layer, start, end, style, name, marginl, marginr, marginv, effect, text"
# From {\p1} to {\p0} stands a drawing, and braces hold overrides or comments.
_NOT_SHOWN = re.compile(r"\{[^{}]*\\p[1-9][^{}]*+\}[^{]*+|\{[^{}]*+\}")


@dataclass(frozen=True)
class Cue:
    """`line` is where its text begins in the file."""

    start_s: float
    end_s: float
    text: str
    line: int
    shift_s: float = 0
    """What to add to a time that stands among its words."""


def are_in(text: str) -> bool:
    """Told by the content, since subtitles are often saved as .txt."""
    return text.lstrip().startswith("WEBVTT") or _TIMES.search(text) is not None


def is_named_so(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def are_substation(text: str) -> bool:
    return _EVENTS.search(text) is not None


def as_written(text: str, origin: str) -> list[Cue]:
    """Each with its markup and its lines, in the file's order."""
    if are_substation(text):
        return list(_dialogue(text, origin))
    return [cue for cue, _ in _captions(text, origin)]


def revealed(cue: Cue) -> Iterator[Cue]:
    """What a cue shows at each step. WebVTT can put times among its words, to paint them on."""
    start_s = cue.start_s
    for mark in islice(_REVEALING.finditer(cue.text), _MOST_STEPS):
        if start_s < (at_s := _clock_s(mark) + cue.shift_s) <= cue.end_s:
            yield Cue(start_s, at_s, cue.text[: mark.start()], cue.line)
            start_s = at_s
    yield replace(cue, start_s=start_s)


def of_substation(text: str) -> str:
    return _NOT_SHOWN.sub("", text)


def _dialogue(text: str, origin: str) -> Iterator[Cue]:
    fields, in_events = _SUBSTATION_FIELDS.split(", "), False
    for number, line in enumerate(text.split("\n"), 1):
        kind, _, values = line.strip().lstrip("\ufeff").partition(":")
        if kind.startswith("["):
            in_events = _EVENTS.match(kind) is not None
        elif in_events and kind.lower() == "format":
            fields = [name.strip().lower() for name in values.split(",")]
        elif kind.lower() == "dialogue":
            named = dict(zip(fields, values.split(",", len(fields) - 1), strict=False))
            start, end = (re.fullmatch(_CLOCK, named.get(name, "").strip()) for name in ("start", "end"))
            if not (start and end and "text" in named):
                raise InputError(
                    f"{origin}, line {number}: this subtitle cannot be read. "
                    "Give it the fields that the Format line names, with times such as 0:00:01.50."
                )
            yield Cue(_clock_s(start), _clock_s(end), of_substation(named["text"]), number)


def _clock_s(clock: re.Match[str]) -> float:
    return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def _captions(text: str, origin: str) -> list[tuple[Cue, "Caption"]]:
    """Those of SubRip or WebVTT that have text."""
    written = [line.strip().lstrip("\ufeff") for line in _RUN_ON_HEADER.sub("", text).split("\n")]
    lines = written.copy()
    first = next((at for at, line in enumerate(lines) if _TIMES.match(line)), len(lines))
    # A stream's segments are saved end to end, each with its header.
    lines[first:] = _in_milliseconds(["" if _HEADER.match(line) else line for line in lines[first:]])
    captions = [caption for caption in _parsed(lines, first) if caption.lines]
    starts = _starts(captions, lines, first, origin)
    places = [(line, _seconds(caption.start_time)) for line, caption in zip(starts, captions, strict=True)]
    found, shown_in = [], dict[tuple[float, float, str], int]()
    segments = timestamp_maps.segments_of(written, places, origin)
    for (line, start_s), caption, segment in zip(places, captions, segments, strict=True):
        times_s = round(start_s + segment.shift_s, 3), round(_seconds(caption.end_time) + segment.shift_s, 3)
        # A cue is repeated in each segment that it lasts into.
        if shown_in.setdefault((*times_s, caption.raw_text), segment.line) == segment.line:
            found.append((Cue(*times_s, caption.raw_text, line, segment.shift_s), caption))
    return found


def _in_milliseconds(lines: list[str]) -> list[str]:
    """With three digits after each time's point. Some programs write 3.09 s as 3.09, and others as 3.90.

    Those count milliseconds, so their fractions run to three digits, and may end with a zero but never begin with one.
    """
    longer = [each for line in filter(_TIMES.match, lines) for each in _FRACTION.findall(line) if each[1:]]
    are_counts = (
        any(each[2:] for each in longer)
        and any(each.endswith("0") for each in longer)
        and not any(each.startswith("0") for each in longer)
    )
    padded = str.rjust if are_counts else str.ljust
    return [_FRACTION.sub(lambda each: padded(each[0], 3, "0"), line) if _TIMES.match(line) else line for line in lines]


def cues(text: str, origin: str) -> list[Cue]:
    """Those that have text, as plain text in the file's order. `origin` names the file in messages."""
    found = _captions(text, origin)
    texts = [[_plain(line) for line in caption.text.split("\n")] for _, caption in found]
    return [
        replace(cue, text=said)
        for (cue, _), own in zip(found, _without_repeats(texts), strict=True)
        if (said := " ".join([line for line in own if line and not spoken.is_sound(line)] or own).strip())
    ]


def _parsed(lines: list[str], first: int) -> list["Caption"]:
    """From the first line of times on. Above it is a header, a title or the cue's number."""
    import webvtt

    if first == len(lines):
        return []
    if any(line.startswith("WEBVTT") for line in lines[:first]) or re.match(r"\d+:\d+\.", lines[first]):
        # YouTube puts a line with one space between a cue's times and its text.
        body = [line for before, line in pairwise(["", *lines[first:]]) if line or not _TIMES.match(before)]
        return webvtt.from_buffer(["WEBVTT", "", *_apart(body)]).captions
    return webvtt.from_buffer(["1", *lines[first:], ""], "srt").captions if "-->" in lines[first] else []


def _apart(lines: list[str]) -> Iterator[str]:
    """With a blank line again after each cue that has no text, so that the next one's name is not taken for it."""
    for at, line in enumerate(lines):
        yield line
        if _TIMES.match(line) and any(map(_TIMES.match, lines[at + 1 : at + 3])):
            yield ""


def _starts(captions: Sequence["Caption"], lines: list[str], first: int, origin: str) -> list[int]:
    """The line on which each caption's text begins. The library skips what it cannot read, and that is refused here."""
    left = deque((line, at == 0) for caption in captions for at, line in enumerate(caption.lines))
    filled = [(number, line) for number, line in enumerate(lines, 1) if line]
    title = takewhile(lambda each: each[0] <= first and not (each[1].isdigit() or _NOT_A_CUE.match(each[1])), filled)
    del filled[: min(len(list(title)), _TITLE_LINES)]
    starts, in_note, times = [], False, 0
    for (number, line), (next_number, following) in pairwise([*filled, (0, "")]):
        is_name = next_number == number + 1 and number > times + 1
        if number == filled[0][0] or not lines[number - 2]:
            in_note = _NOT_A_CUE.match(line) is not None
        if _TIMES.match(line):
            times, in_note = number, False
            if not left or left[0][0] != line:
                continue
        elif times and left and left[0][0] == line:
            starts += [number] if left.popleft()[1] else []
            continue
        elif in_note or (_TIMES.match(following) and (not times or is_name or line.isdigit())):
            continue
        raise InputError(
            f"{origin}, line {times or number}: this subtitle cannot be read. Write its number, then times such as "
            "00:00:01,000 --> 00:00:02,500 (in WebVTT, with points), then its text with no blank line in it."
        )
    return starts


def _plain(line: str) -> str:
    return " ".join(_UNSEEN.sub("", html.unescape(line)).split())


def _without_repeats(texts: list[list[str]]) -> list[list[str]]:
    """Live and automatic captions roll: each begins with the line that ended the one before."""
    repeats = [bool(after[0]) and after[0] == before[-1] for before, after in pairwise([[""], *texts])]
    rolled = sum(repeat and len(lines) > 1 for repeat, lines in zip(repeats, texts, strict=True))
    if rolled < max(2, len(texts) / 4):
        return texts
    return [lines[repeat:] for repeat, lines in zip(repeats, texts, strict=True)]


def _seconds(time: "Timestamp") -> float:
    return time.in_seconds() + time.milliseconds / 1000
