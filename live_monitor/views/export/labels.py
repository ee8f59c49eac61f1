"""What was said, at the times it was heard: subtitles, and labels for Audacity. One file for each item."""

import html
import re
import textwrap
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from live_monitor.errors import InputError
from live_monitor.languages import UNSPACED
from live_monitor.result import Result, Scored
from live_monitor.views.export.writing import Files, file_names, has_times, one_line, written

_LINE, _UNSPACED_LINE = 42, 20  # characters; a cue has two lines
_PAUSE_S = 0.7
_SHORTEST_MS, _LONGEST_S = 1000, 6
_SENTENCE_END = re.compile(r"[.?!。？！।؟][\W_]*$")
# SubRip has no escapes. An invisible word joiner keeps a player from seeing a tag, an entity or a time line.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|&(?=\S)|-(?=>)")


@dataclass(frozen=True)
class _Cue:
    start_ms: int
    end_ms: int
    text: str


def srt(result: Result) -> Files:
    return _each(result, ".srt", _srt)


def vtt(result: Result) -> Files:
    return _each(result, ".vtt", _vtt)


def audacity(result: Result) -> Files:
    return _each(result, ".txt", _audacity)


def _each(result: Result, suffix: str, make: Callable[[Scored], str]) -> Files:
    if untimed := next((item for item in result.items if not has_times(item)), None):
        raise InputError(f"{untimed.id} is a finished text, whose words have no times. Export it to csv instead.")
    names = file_names([each.item.id for each in result.scored])
    return {name + suffix: partial(make, each) for name, each in zip(names, result.scored, strict=True)}


def _srt(scored: Scored) -> str:
    blocks = []
    for number, cue in enumerate(_cues(scored), 1):
        text = _SUBRIP_MARKUP.sub(lambda match: match[0] + "\u2060", cue.text)
        blocks.append(f"{number}\n{_clock(cue.start_ms, ',')} --> {_clock(cue.end_ms, ',')}\n{text}\n\n")
    return "".join(blocks)


def _vtt(scored: Scored) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_clock(cue.start_ms, '.')} --> {_clock(cue.end_ms, '.')}\n{html.escape(cue.text, quote=False)}\n\n"
        for cue in _cues(scored)
    )


def _audacity(scored: Scored) -> str:
    return "".join(
        f"{word.start_s:.6f}\t{word.end_s:.6f}\t{one_line(text)}\n"
        for word, text in zip(scored.item.output_words, written(scored), strict=True)
    )


def _cues(scored: Scored) -> list[_Cue]:
    """A cue ends with a sentence, at a pause, or when it is full. A short one stays up if there is room."""
    words, pieces = scored.item.output_words, written(scored)
    width = _UNSPACED_LINE if scored.language in UNSPACED else _LINE

    def lines(first: int, end: int) -> list[str]:
        return textwrap.wrap(one_line("".join(pieces[first:end])), width, break_on_hyphens=False)

    firsts: list[int] = []
    for index, word in enumerate(words):
        if (
            not firsts
            or _SENTENCE_END.search(pieces[index - 1][-20:])
            or word.start_s - words[index - 1].end_s > _PAUSE_S
            or word.end_s - words[firsts[-1]].start_s > _LONGEST_S
            or len(lines(firsts[-1], index + 1)) > 2
        ):
            firsts.append(index)

    starts_ms = [max(0, round(1000 * words[first].start_s)) for first in firsts]  # a greeting can precede time zero
    cues = []
    for start_ms, first, end in zip(starts_ms, firsts, [*firsts[1:], len(words)], strict=False):
        end_ms = max(round(1000 * words[end - 1].end_s), start_ms + _SHORTEST_MS)
        # Text that arrived all at once makes several cues with one start. They are shown together.
        later = bisect_right(starts_ms, start_ms)
        cues.append(_Cue(start_ms, min([end_ms, *starts_ms[later : later + 1]]), "\n".join(lines(first, end))))
    return cues


def _clock(ms: int, mark: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"
