"""Subtitles as captioners write them. A cue is its start and end in seconds, and its text."""

import textwrap
from itertools import pairwise


def rolled_up(words, delay_s=0.0, rows=2):
    """A cue for each of a clip's words, with the last lines so far."""
    starts_s = [*(start_s + delay_s for _, start_s, _ in words), words[-1][2] + delay_s + 1]
    return [
        (*span, "\n".join(textwrap.wrap(" ".join(word for word, _, _ in words[:count]), 32)[-rows:]))
        for count, span in enumerate(pairwise(starts_s), 1)
    ]


def _clock(at_s, point="."):
    ms = round(at_s * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"


def srt(cues):
    return "".join(f"{n}\n{_clock(a, ',')} --> {_clock(b, ',')}\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1))


def vtt(cues):
    return "WEBVTT\n\n" + "".join(f"{_clock(a)} --> {_clock(b)} line:90%\n<v Anna>{text}\n\n" for a, b, text in cues)


def ass(cues):
    head = "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    head += "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    lines = ((_clock(a)[1:-1], _clock(b)[1:-1], text.replace("\n", r"\N")) for a, b, text in cues)
    return head + "".join(f"Dialogue: 0,{a},{b},Default,Anna,0,0,0,,{{\\i1}}{text}\n" for a, b, text in lines)
