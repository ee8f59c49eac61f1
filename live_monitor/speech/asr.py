"""What a recogniser gives for a window: final and provisional words, each with its samples in the playout buffer."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile
from typing import Protocol

from live_monitor.audio import Span, asr_samples
from live_monitor.languages import UNSPACED, written_units
from live_monitor.speech.stream import Window
from live_monitor.speech.vad import SHORTEST_PAUSE, quietest_point

# Raise this with any change that can move a word. It is part of the cache key and of the signature.
REVISION = 11

# A pause further than this from every boundary is inside a word: playback stalled there.
FURTHEST_BOUNDARY = asr_samples(0.15)
# About the error of a boundary. Any further, and the word really did start before the stall.
NEAR_A_SPLICE = asr_samples(0.08)
SHORTEST_WORD = asr_samples(0.02)

# A word is committed once two updates in a row agree on it, or when this much speech has followed it.
_LONGEST_DOUBT = asr_samples(3)


@dataclass(frozen=True)
class AsrWord:
    text: str
    start: int
    end: int

    def is_like(self, other: "AsrWord") -> bool:
        return len({word.text.casefold().strip(".,?!") for word in (self, other)}) == 1


@dataclass(frozen=True)
class Recognised:
    text: str = ""
    words: tuple[AsrWord, ...] = ()
    doubtful: bool = False
    """The recogniser was unsure, or found far too many or too few words for the length of the speech."""
    other_language: str | None = None
    """Set if the speech is plainly not in the target language. Whisper tends to translate it, and Parakeet not."""
    language: str = ""
    """The language that it was transcribed in."""
    foreign: tuple[Span, ...] = ()
    """The parts that are in the `other_language`. A window that quotes it has others too."""
    other_probability: float = 0
    log_probability: float = 0
    """The mean over its tokens, on Whisper's scale."""

    def is_foreign(self, word: AsrWord) -> bool:
        return any(start <= word.start < end for start, end in self.foreign)

    def written(self) -> list[str]:
        """Each word with the punctuation and space that follow it."""
        text = unicodedata.normalize("NFC", self.text)
        return written_units(text if self.language in UNSPACED else f"{text} ", self.language) if self.words else []

    def after(self, position: int) -> "Recognised":
        """The words that lie mostly after a buffer position, or that go on well beyond it."""
        before = (word.end - position < min(position - word.start, 2 * NEAR_A_SPLICE) for word in self.words)
        return self._only(slice(sum(before), None))

    def until(self, position: int) -> "Recognised":
        """The words that end by a buffer position, give or take the error of a boundary."""
        kept = self._only(
            slice(sum(word.end <= position + NEAR_A_SPLICE and word.start < position for word in self.words))
        )
        return replace(kept, words=tuple(replace(word, end=min(word.end, position)) for word in kept.words))

    def _only(self, some: slice) -> "Recognised":
        words = self.words[some]
        return self if words == self.words else replace(self, text="".join(self.written()[some]).strip(), words=words)


class Recogniser(Protocol):
    def final(self, window: Window) -> Recognised:
        """They depend on nothing but the window."""

    def provisional(self, window: Window, committed: Sequence[AsrWord] = ()) -> Recognised:
        """Quickly, the words after those that are `committed`."""


# A shorter sound with no word in it is a breath or a click.
_SHORTEST_SPEECH = asr_samples(0.3)


def around_skipped_speech(window: Window, words: Sequence[tuple[str, Span]]) -> list[Window]:
    """The window, cut wherever speech got no words. A soft or repeated phrase is skipped, but not alone."""
    first, last = window.own
    sounds = [sound for stretch in window.part(first, last).stretches for sound in stretch.sounds]
    inside = [(text, (max(start, first), min(end, last))) for text, (start, end) in words]
    cuts = {*_around_wordless(sounds, inside), *_inside_overlong(window, sounds, inside)}
    parts = [window.part(start, end) for start, end in pairwise(sorted(cuts | set(window.span)))]
    return [part for part in parts if part.stretches]


def _around_wordless(sounds: list[Span], words: Sequence[tuple[str, Span]]) -> Iterator[int]:
    for has_words, run in groupby(sounds, lambda sound: any(_overlap(sound, span) for _, span in words)):
        wordless = list(run)
        if not has_words and sum(end - start for start, end in wordless) >= _SHORTEST_SPEECH:
            yield from (wordless[0][0], wordless[-1][1])


def _inside_overlong(window: Window, sounds: list[Span], words: Sequence[tuple[str, Span]]) -> Iterator[int]:
    """A word beside skipped speech is stretched over it."""
    for text, (start, end) in words:
        across_long_pause = any(start < stretch.span[0] < end for stretch in window.stretches)
        longest = 2 * _SHORTEST_SPEECH if across_long_pause else _longest(text)
        if sum(_overlap(sound, (start, end)) for sound in sounds) <= longest:
            continue
        if resumes := [sound_start for sound_start, _ in sounds if start < sound_start < end]:
            yield from resumes
        else:
            stretch = next(each for each in reversed(window.stretches) if each.origin <= start)
            first = start + SHORTEST_PAUSE
            yield first + quietest_point(stretch.audio[first - stretch.origin : end - SHORTEST_PAUSE - stretch.origin])


def _longest(word: str) -> int:
    """Far longer than a slow speaker takes. A digit or a symbol stands for a whole word."""
    return asr_samples(0.8 + sum(0.12 if character.isalpha() or character in ".,?!'" else 0.8 for character in word))


def _overlap(one: Span, other: Span) -> int:
    return max(0, min(one[1], other[1]) - max(one[0], other[0]))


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


class ProvisionalWords:
    """Words for the live view alone, of the speech that is in no closed window yet."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self.words: list[AsrWord] = []
        self.committed_until = 0
        """Later updates leave the words that end by this position as they are."""
        self.foreign = False
        """The latest speech is plainly not in the target language."""

    def update(self, window: Window, final_until: int = 0) -> None:
        start, end = window.span
        earlier = [word for word in self.words if final_until <= word.start and word.end <= start]
        own = [word for word in self.words if word.start >= start]
        # What a model makes of another language is not worth keeping, and a short tail would hide that language.
        committed = [] if self.foreign else [word for word in own if word.end <= self.committed_until]
        recognised = self._recogniser.provisional(window, committed)
        self.foreign = recognised.other_language is not None
        if not recognised.words:
            return
        after = committed[-1].end if committed else start
        new = [replace(w, start=max(w.start, after)) for w in recognised.words if w.end > after]
        # The last word of each update may have been cut short.
        agreed = takewhile(lambda pair: AsrWord.is_like(*pair), zip(own[len(committed) : -1], new[:-1], strict=False))
        self.words = earlier + committed + new
        self.committed_until = max(after, end - _LONGEST_DOUBT, *(word.end for _, word in agreed))
