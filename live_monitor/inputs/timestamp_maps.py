"""The clocks of HLS's WebVTT segments. Each header's X-TIMESTAMP-MAP ties its cues to MPEG's (RFC 8216, 3.5)."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from live_monitor.errors import InputError

MPEG_HZ = 90_000
# MPEG's timestamps go round after 26.5 hours, and those of subtitles need not.
WRAP_NS = 2**33 * 10**9 // MPEG_HZ
MAP = "X-TIMESTAMP-MAP="
_LOCAL = re.compile(r"LOCAL: ?(?:(\d{1,9}):)?(\d\d?):(\d\d?)\.(\d{3})")
_MPEG = re.compile(r"MPEGTS: ?(\d{1,20})")
# No segment is this long, so a clock that moves further has been restarted.
_LONGEST_STEP_S = 300
# Two clocks that are this close are one, rounded differently.
_ROUNDING_S = 0.002


def shift_ns(header: str) -> int:
    """What to add to a cue's time to get MPEG's. With no map, it is 0."""
    local, mpeg = _LOCAL.search(header), _MPEG.search(header)
    hours, minutes, seconds, milliseconds = map(int, local.groups("0")) if local else (0, 0, 0, 0)
    local_ns = (((hours * 60 + minutes) * 60 + seconds) * 1000 + milliseconds) * 10**6
    return (int(mpeg[1]) * 10**9 // MPEG_HZ if mpeg else 0) - local_ns


def nearest_ns(step_ns: int) -> int:
    """A difference of two MPEG times, the shorter way round."""
    return (step_ns + WRAP_NS // 2) % WRAP_NS - WRAP_NS // 2


@dataclass
class Segment:
    line: int
    """Where its header begins."""
    timestamp_map: str = ""
    starts_s: list[float] = field(default_factory=list)
    """Of its cues, as written."""
    shift_s: float = 0
    """What to add to those, to put them on the first segment's clock."""


def segments_of(lines: Sequence[str], cues: Sequence[tuple[int, float]], origin: str) -> list[Segment]:
    """The segment of each cue, given by its line and its start, in a file of segments that were saved end to end."""
    segments = [Segment(1)]
    opening = next((number for number, line in enumerate(lines, 1) if line.startswith("WEBVTT") or "-->" in line), 0)
    for number, line in enumerate(lines, 1):
        is_second_map = line.startswith(MAP) and segments[-1].timestamp_map
        if is_second_map or (line == "WEBVTT" and number > opening):
            segments.append(Segment(number))
        if line.startswith(MAP):
            segments[-1].timestamp_map = line
    firsts = [each.line for each in segments]
    own = [segments[bisect_left(firsts, line) - 1] for line, _ in cues]
    for segment, (_, start_s) in zip(own, cues, strict=True):
        segment.starts_s.append(start_s)
    _align(segments, origin)
    return own


def _align(segments: Sequence[Segment], origin: str) -> None:
    """A discontinuity is marked only in the playlist. Where the clock shows one, the time after it is unknown."""
    timed = [each for each in segments if each.timestamp_map or each.starts_s]
    latest_s, moved_ns, has_moved = -inf, 0, False
    for before, segment in zip([*timed[:1], *timed], timed, strict=False):
        step_ns = nearest_ns(shift_ns(segment.timestamp_map) - shift_ns(before.timestamp_map))
        moved_ns += step_ns
        segment.shift_s = round(moved_ns / 1e9, 3)
        first_s = min(segment.starts_s, default=inf) + segment.shift_s
        has_moved |= abs(step_ns / 1e9) > _ROUNDING_S
        is_lost = abs(step_ns / 1e9) > _LONGEST_STEP_S or timed[0] is not segments[0]
        if has_moved and (is_lost or first_s < max(latest_s, 0) - _ROUNDING_S):
            raise InputError(
                f"{origin}, line {segment.line}: this segment's X-TIMESTAMP-MAP does not follow on from those before "
                "it, so the time of its subtitles is not known. Join only one unbroken run of segments, in order, "
                "or listen to their playlist with `run` and --heard."
            )
        if segment.starts_s:
            latest_s, has_moved = first_s, False
