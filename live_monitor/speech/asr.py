"""Speech recognition of one window: its final and provisional words, each with its samples in the playout buffer."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples, silence
from live_monitor.errors import ModelError
from live_monitor.languages import UNSPACED, join_units, sound_alike, units, written_units
from live_monitor.models.whisper_files import size_of, timing_of
from live_monitor.speech.stream import Window
from live_monitor.speech.vad import SHORTEST_PAUSE, quietest_point
from live_monitor.speech.whisper import FULL_CONTEXT_S, SHORT_CONTEXT_S, TIGHT_SIZES, Decoded, Encoded, Whisper

# Raise this with any change that can move a word. It is part of the cache key and of the signature.
REVISION = 9

# Each try's context and beams.
_TRIES = ((SHORT_CONTEXT_S, 5), (FULL_CONTEXT_S, 5))
# A context that just fits the window. It loses words in French, and in English below the mean log probability _SURE.
_CHEAP_TRY = (None, 1)
_SURE = -0.15
# A phrase has no later words to settle a doubt, so it must be surer. Fitted on people's speech.
_SURE_PHRASE = -0.1
_LANGUAGE_PART_S = 2.5
_LEAD_IN = asr_samples(0.1)
_LAST_LETTER = asr_samples(0.08)

# A pause further than this from every boundary is inside a word: playback stalled there.
FURTHEST_BOUNDARY = asr_samples(0.15)
# About the error of a boundary. Any further, and the word really did start before the stall.
NEAR_A_SPLICE = asr_samples(0.08)
SHORTEST_WORD = asr_samples(0.02)

# A word is committed once two updates in a row agree on it, or when this much speech has followed it.
_LONGEST_DOUBT = asr_samples(3)
# So much of the committed speech is decoded again, with its words as a forced prefix.
_CONTEXT = asr_samples(0.5)


@dataclass(frozen=True)
class AsrWord:
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Recognised:
    text: str = ""
    words: tuple[AsrWord, ...] = ()
    doubtful: bool = False
    """The recogniser was unsure, or found far too many or too few words for the length of the speech."""
    other_language: str | None = None
    """Set if the speech is plainly not in the target language. Whisper then tends to translate it."""
    language: str = ""
    """The language that it was transcribed in."""
    foreign: tuple[Span, ...] = ()
    """The parts that are in the `other_language`. A window that quotes it has others too."""
    other_probability: float = 0
    log_probability: float = 0
    """The mean over its tokens."""

    def is_foreign(self, word: AsrWord) -> bool:
        return any(start <= word.start < end for start, end in self.foreign)

    def written(self) -> list[str]:
        """Each word with the punctuation and space that follow it."""
        text = unicodedata.normalize("NFC", self.text)
        return written_units(text if self.language in UNSPACED else f"{text} ", self.language) if self.words else []

    def after(self, position: int) -> "Recognised":
        """The words that lie mostly after a buffer position."""
        first = sum(word.start + word.end < 2 * position for word in self.words)
        return replace(self, text="".join(self.written()[first:]).strip(), words=self.words[first:]) if first else self


def suits_phrases(model: str, language: str | None) -> bool:
    """Whether a tight context is safe. If not, each phrase would cost as much as a whole window."""
    return language == "en" and size_of(model) in TIGHT_SIZES


class Recogniser:
    """With no `language`, each window is transcribed in the one that it sounds like."""

    def __init__(self, whisper: Whisper, model: str, language: str | None) -> None:
        if language and not whisper.knows(language):
            raise ModelError(f"the model {model} does not know the language {language!r}. Use large-v3.")
        self._whisper = whisper
        self._language = language
        self._tries = (_CHEAP_TRY, *_TRIES) if suits_phrases(model, language or "en") else _TRIES
        self._lag = asr_samples(timing_of(model).lag_s)

    def provisional(self, window: Window, first_words: Sequence[str] = ()) -> Recognised:
        """For provisional words, of which the first may be known. Only a loop earns a second try."""
        encoded = self._whisper.encode_tightly(_prepared(window))
        likeliest, probability = self._whisper.detect_language(encoded, self._language)
        language = self._language or likeliest
        prefix = join_units(list(first_words), language)
        decoded = self._whisper.decode(encoded, language, prefix=prefix)
        if not decoded.finished:
            encoded = self._whisper.encode(_prepared(window))
            decoded = self._whisper.decode(encoded, language, prefix=prefix)
        words = self._words(window, encoded, decoded, language) if decoded.finished else ()
        return Recognised(decoded.text, words, other_language=_other_language(window, language, likeliest, probability))

    def phrase(self, window: Window) -> Recognised:
        """Final words for the start of a window, or none if there is any doubt that its end could settle."""
        assert self._language
        encoded = self._whisper.encode_tightly(_prepared(window))
        if self._whisper.detect_language(encoded, self._language)[0] != self._language:
            return Recognised()
        decoded = self._whisper.decode(encoded, self._language)
        if decoded.log_probability < _SURE_PHRASE:
            return Recognised()
        words = self._words(window, encoded, decoded, self._language)
        if not _plausible(window, decoded, words, self._language) or len(_parts(window, words)) > 1:
            return Recognised()
        return Recognised(decoded.text, words, language=self._language, log_probability=decoded.log_probability)

    def final(self, window: Window, spoken_in: str | None = None, *, cheap_first: bool = True) -> Recognised:
        """Checked, and tried again in a costlier way if the check fails."""
        audio = _prepared(window)
        for context_s, beams in self._tries if cheap_first else _TRIES:
            encoded = self._whisper.encode(audio, context_s) if context_s else self._whisper.encode_tightly(audio)
            likeliest, probability = self._whisper.detect_language(encoded, self._language or spoken_in)
            language = self._language or spoken_in or likeliest
            if beams == 1 and language != "en":
                continue
            decoded = self._whisper.decode(encoded, language, beams=beams)
            if beams == 1 and decoded.log_probability < _SURE:
                continue
            words = self._words(window, encoded, decoded, language)
            if plausible := _plausible(window, decoded, words, language):
                break
        if decoded.no_speech_probability > 0.6 and decoded.log_probability < -1:
            return Recognised(doubtful=True)  # Whisper's own rule for text made up out of noise
        if len(parts := _parts(window, words)) > 1:
            cut_in_a_sound = sum(len(part.sounds) for part in parts) > len(window.sounds)
            return _joined([self.final(part, language) for part in parts], language, doubtful=cut_in_a_sound)

        other = _other_language(window, language, likeliest, probability)
        foreign = tuple(self._foreign_parts(window, language)) if other else ()
        other, probability = (other, probability) if foreign else (None, 0)
        return Recognised(
            decoded.text, words, not plausible, other, language, foreign, probability, decoded.log_probability
        )

    def _foreign_parts(self, window: Window, language: str) -> Iterator[Span]:
        count = round(_sounding_s(window) / _LANGUAGE_PART_S)
        for start, end in pairwise(np.linspace(*window.span, max(1, count) + 1, dtype=int).tolist()):
            if count > 1 and (part := window.part(start, end)).stretches:
                likeliest, _ = self._whisper.detect_language(self._whisper.encode_tightly(_prepared(part)))
                if sound_alike(likeliest, language):
                    continue
            yield start, end

    def _words(self, window: Window, encoded: Encoded, decoded: Decoded, language: str) -> tuple[AsrWord, ...]:
        texts = units(decoded.text, language)
        if not texts:
            return ()
        boundaries = [at - _LEAD_IN - self._lag for at in self._whisper.align(encoded, texts, language)]
        boundaries[-1] += _LAST_LETTER
        spans = place_words(boundaries, window.sounds, window.splices)
        return tuple(AsrWord(text, *window.to_buffer(span)) for text, span in zip(texts, spans, strict=True))


def _parts(window: Window, words: Sequence[AsrWord]) -> list[Window]:
    return around_skipped_speech(window, [(word.text, (word.start, word.end)) for word in words])


def _other_language(window: Window, language: str, likeliest: str, probability: float) -> str | None:
    """A word or two can sound like any language."""
    sure = probability > 0.8 and _sounding_s(window) > 2
    return likeliest if sure and not sound_alike(likeliest, language) else None


def _joined(parts: list[Recognised], language: str, doubtful: bool) -> Recognised:
    spoken = [part for part in parts if part.words]
    return Recognised(
        join_units([part.text for part in spoken], language),
        tuple(word for part in spoken for word in part.words),
        doubtful or any(part.doubtful for part in parts),
        next((part.other_language for part in parts if part.other_language), None),
        language,
        tuple(span for part in parts for span in part.foreign),
        max(part.other_probability for part in parts),
        min((part.log_probability for part in spoken), default=0),
    )


def _plausible(window: Window, decoded: Decoded, words: tuple[AsrWord, ...], language: str) -> bool:
    seconds, unspaced = _sounding_s(window), language in UNSPACED
    # Words that were never said have no sound to go to, and are squeezed together.
    squeezed = "".join("x" if word.end - word.start <= SHORTEST_WORD else " " for word in words)
    return (
        decoded.finished
        and decoded.log_probability >= -1
        and seconds / 2 <= len(words) <= 2 + (25 if unspaced else 8) * seconds
        and "x" * (6 if unspaced else 3) not in squeezed
    )


def _prepared(window: Window) -> Samples:
    """At one level, since Whisper's features depend on it, and never starting on the very first frame."""
    peak = max(float(np.abs(window.audio).max()), 1e-4)
    return np.concatenate([silence(_LEAD_IN), window.audio * np.float32(0.5 / peak)])


def _sounding_s(window: Window) -> float:
    return sum(end - start for start, end in window.sounds) / ASR_RATE


# A shorter sound with no word in it is a breath or a click.
_SHORTEST_SPEECH = asr_samples(0.3)


def around_skipped_speech(window: Window, words: Sequence[tuple[str, Span]]) -> list[Window]:
    """The window, cut wherever speech got no words. Whisper skips soft or repeated phrases, but not when alone."""
    sounds = [sound for stretch in window.stretches for sound in stretch.sounds]
    cuts = {*_around_wordless(sounds, words), *_inside_overlong(window, sounds, words)}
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
    """Words for the live view alone. An update decodes only the end of its window, so its cost does not grow."""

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
        # What Whisper makes of another language is not worth keeping, and a short tail would hide that language.
        committed = [] if self.foreign else [word for word in own if word.end <= self.committed_until]
        context = [word for word in committed if word.end > committed[-1].end - _CONTEXT]
        if len(context) < len(committed) and (tail := window.part(context[0].start, end)).stretches:
            window = tail
        recognised = self._recogniser.provisional(window, [word.text for word in context])
        self.foreign = recognised.other_language is not None
        if not recognised.words:
            return
        after = committed[-1].end if committed else start
        new = [replace(w, start=max(w.start, after)) for w in recognised.words[len(context) :] if w.end > after]
        # The last word of each update may have been cut short.
        agreed = takewhile(_alike, zip(own[len(committed) : -1], new[:-1], strict=False))
        self.words = earlier + committed + new
        self.committed_until = max(after, end - _LONGEST_DOUBT, *(word.end for _, word in agreed))


def _alike(pair: tuple[AsrWord, AsrWord]) -> bool:
    return len({word.text.casefold().strip(".,?!") for word in pair}) == 1
