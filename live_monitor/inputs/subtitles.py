"""The cues of SubRip (SRT) and WebVTT subtitles, as plain text with times."""

import html
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from live_monitor.errors import InputError
from live_monitor.inputs import spoken

if TYPE_CHECKING:
    from webvtt import Caption
    from webvtt.models import Timestamp

# Wider than the formats allow, so that a mistyped line of times is noticed, and never taken for words.
_TIMES = re.compile(r"^[^\S\n]*+\d++:\d++[:.,][\d:.,]++[^\S\n]*+[-–—]*+[>→][^\S\n]*+\d++:", re.MULTILINE)
_TITLE_LINES = 3
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
# SubStation's overrides, such as {\an8}, and the word joiner with which `export` breaks up markup.
_UNSEEN = re.compile("\\{\\\\[^{}]*+\\}|\u2060")


@dataclass(frozen=True)
class Cue:
    """`line` is where its text begins in the file."""

    start_s: float
    end_s: float
    text: str
    line: int


def are_in(text: str) -> bool:
    """Told by the content, since subtitles are often saved as .txt."""
    return text.lstrip().startswith("WEBVTT") or _TIMES.search(text) is not None


def cues(text: str, origin: str) -> list[Cue]:
    """Those that have text, in the file's order. `origin` names the file in messages."""
    lines = [line.strip().lstrip("\ufeff") for line in text.split("\n")]
    first = next((at for at, line in enumerate(lines) if _TIMES.match(line)), len(lines))
    captions = [caption for caption in _parsed(lines, first) if caption.lines]
    starts = _starts(captions, lines, first, origin)
    texts = [[_plain(line) for line in caption.text.split("\n")] for caption in captions]
    return [
        Cue(_seconds(caption.start_time), _seconds(caption.end_time), said, start)
        for caption, own, start in zip(captions, _without_repeats(texts), starts, strict=True)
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
    for (number, line), (_, following) in pairwise([*filled, (0, "")]):
        if number == filled[0][0] or not lines[number - 2]:
            in_note = _NOT_A_CUE.match(line) is not None
        if _TIMES.match(line):
            times, in_note = number, False
            if not left or left[0][0] != line:
                continue
        elif times and left and left[0][0] == line:
            starts += [number] if left.popleft()[1] else []
            continue
        elif in_note or (_TIMES.match(following) and (not times or number > times + 1 or line.isdigit())):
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
