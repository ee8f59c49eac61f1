"""Find speech that the recogniser left out. Whisper does that to a soft phrase, or one that repeats the last."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from live_monitor.audio import Span, asr_samples
from live_monitor.speech.edges import SHORTEST_PAUSE, quietest_point
from live_monitor.speech.pieces import Piece

# A shorter sound with no word in it is a breath or a click.
SHORTEST_PHRASE = asr_samples(0.3)


def around_skipped_speech(piece: Piece, words: Sequence[tuple[str, Span]]) -> list[Piece]:
    """The piece, cut wherever speech got no words, so that each part can be recognised alone."""
    sounds = [sound for stretch in piece.stretches for sound in stretch.sounds]
    cuts = {*_around_wordless(sounds, words), *_inside_overlong(piece, sounds, words)}
    parts = [piece.part(start, end) for start, end in pairwise(sorted(cuts | set(piece.span)))]
    return [part for part in parts if part.stretches]


def _around_wordless(sounds: list[Span], words: Sequence[tuple[str, Span]]) -> Iterator[int]:
    for has_words, run in groupby(sounds, lambda sound: any(_overlap(sound, span) for _, span in words)):
        wordless = list(run)
        if not has_words and sum(end - start for start, end in wordless) >= SHORTEST_PHRASE:
            yield from (wordless[0][0], wordless[-1][1])


def _inside_overlong(piece: Piece, sounds: list[Span], words: Sequence[tuple[str, Span]]) -> Iterator[int]:
    """A word beside skipped speech is stretched over it."""
    for text, (start, end) in words:
        across_long_pause = any(start < stretch.span[0] < end for stretch in piece.stretches)
        longest = 2 * SHORTEST_PHRASE if across_long_pause else _longest(text)
        if sum(_overlap(sound, (start, end)) for sound in sounds) <= longest:
            continue
        if resumes := [sound_start for sound_start, _ in sounds if start < sound_start < end]:
            yield from resumes
        else:
            stretch = next(each for each in reversed(piece.stretches) if each.origin <= start)
            first = start + SHORTEST_PAUSE
            yield first + quietest_point(stretch.audio[first - stretch.origin : end - SHORTEST_PAUSE - stretch.origin])


def _longest(word: str) -> int:
    """Far longer than a slow speaker takes. A digit or a symbol stands for a whole word."""
    return asr_samples(0.8 + sum(0.12 if character.isalpha() or character in ".,?!'" else 0.8 for character in word))


def _overlap(one: Span, other: Span) -> int:
    return max(0, min(one[1], other[1]) - max(one[0], other[0]))
