"""Fit the recogniser's word boundaries to the pauses in the waveform. Positions are samples at 16 kHz."""

from collections.abc import Sequence
from itertools import pairwise

from live_monitor.audio import Span, asr_samples

# A pause further than this from every boundary is inside a word: playback stalled there.
FURTHEST_BOUNDARY = asr_samples(0.15)
# About the error of a boundary. Any further, and the word really did start before the stall.
NEAR_A_SPLICE = asr_samples(0.08)
SHORTEST_WORD = asr_samples(0.02)


def place_words(boundaries: Sequence[int], sounds: Sequence[Span], splices: Sequence[int] = ()) -> list[Span]:
    """Each word's span, from n + 1 estimated boundaries around n words.

    Words meet at their boundaries, except at a pause: there one ends as the sound stops, and the next
    starts as it resumes. So no word starts or ends in silence. `splices` are where playback stalled in
    mid-sound; a boundary close to one is taken to be on it.
    """
    boundaries = list(boundaries)
    for splice in splices:
        distance, nearest = min((abs(boundary - splice), index) for index, boundary in enumerate(boundaries))
        if distance <= NEAR_A_SPLICE:
            boundaries[nearest] = splice
    count = len(boundaries) - 1
    first, last = sounds[0][0], sounds[-1][1]
    # For each boundary: where the word before it ends, and where the word after it starts.
    edges = {0: (first, first), count: (last, last)}
    paused: dict[int, Span] = {}
    for (_, stops), (resumes, _) in pairwise(sounds):
        index = _boundary_at(boundaries, (stops, resumes), earliest=max(paused, default=0))
        if index is not None:
            # Two pauses at one boundary have a sound with no words between them, such as a breath.
            paused[index] = paused.get(index, (stops, resumes))[0], resumes
    edges |= paused
    if edges[0][1] >= edges[count][0]:
        edges = {0: (first, first), count: (last, last)}

    words: list[Span] = []
    for left, right in pairwise(sorted(edges)):
        cuts = _spread(boundaries[left + 1 : right], edges[left][1], edges[right][0])
        words += [_within(span, sounds) for span in pairwise(cuts)]
    return words


def _boundary_at(boundaries: Sequence[int], pause: Span, earliest: int) -> int | None:
    stops, resumes = pause

    def distance(index: int) -> int:
        return max(stops - boundaries[index], boundaries[index] - resumes, 0)

    # Among boundaries that are about as near, the word that starts as the sound resumes is the likeliest.
    best = min(range(earliest, len(boundaries)), key=lambda i: distance(i) + abs(boundaries[i] - resumes) / 10)
    outermost = (best == 0 and boundaries[0] > resumes) or (best == len(boundaries) - 1 and boundaries[-1] < stops)
    return best if outermost or distance(best) <= FURTHEST_BOUNDARY else None


def _spread(inner: Sequence[int], start: int, end: int) -> list[int]:
    """`start`, the inner boundaries kept in order and apart, then `end`."""
    least = min(SHORTEST_WORD, (end - start) // (len(inner) + 1))
    cuts = [start]
    for index, boundary in enumerate(inner):
        cuts.append(min(max(boundary, cuts[-1] + least), end - least * (len(inner) - index)))
    return [*cuts, end]


def _within(span: Span, sounds: Sequence[Span]) -> Span:
    """Move an edge that is still in a pause to the sound on the word's side of it."""
    start, end = span
    start = next((max(start, a) for a, b in sounds if b > start), sounds[-1][1] - 1)
    end = next((min(end, b) for a, b in reversed(sounds) if a < end), end)
    return start, max(end, start + 1)
