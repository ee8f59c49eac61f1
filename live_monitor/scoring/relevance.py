"""Tell translation from whatever else a system says: greetings, apologies and speech about something else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import compress, pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.observations import Observations
from live_monitor.languages import units, units_per_word
from live_monitor.analysis.links.linking import LONGEST_LAG_S
from live_monitor.analysis.links.subwords import Encoder, encoder_for
from live_monitor.analysis.links.terms import spelling_of
from live_monitor.metrics.text_quality import chrf
from live_monitor.result import Word
from live_monitor.scoring.by_word import WordLinks
from live_monitor.analysis.sentences.matching import TimedWord, cut, ends_sentence, text_of

# Similarity is the cosine of two texts' summed subword vectors. Translations give 0.5 or more, and chance under 0.3.
RELATED, UNRELATED = 0.45, 0.3
# What services say of themselves. The encoder matches these in other languages too.
_ANNOUNCEMENTS = (
    "Translation started",
    "The translation has started.",
    "The translation has ended.",
    "Live interpretation is now on.",
    "Welcome to the translation service.",
    "You are now connected.",
    "This call is being recorded.",
    "Sorry, the service is not available.",
    "Service temporarily unavailable",
    "We are having technical difficulties.",
    "An error occurred, please try again later.",
    "Your quota has been exceeded.",
    "Sorry, I cannot translate that.",
    "Sorry, I did not understand.",
)
_LIKE_AN_ANNOUNCEMENT, _MORE_THAN_LIKE_THE_SOURCE = 0.62, 0.15
_LONGEST_ANNOUNCEMENT_WORDS = 25
# No system translates a word before it has been said.
_TOO_SOON_S = 0.4
_PAUSE_S = 0.5
_LIKE_THE_REFERENCE_CHRF = 35
_MOST_SENTENCES = 200


class Relevance:
    """Without the source's words there is no encoder, and only the reference and the clock are evidence."""

    def __init__(self, observed: Observations, linked: WordLinks) -> None:
        self._observed, self._linked = observed, linked
        self._source = source = observed.source_words.said if linked.source_words else []
        self._encode = encoder_for(observed.settings) if source and observed.output else None
        parts = cut(source, observed.source_words.language or "") if source else []
        self._sentences = [source[part.start : part.stop] for part in parts]
        self._known = cache(self._known_spellings)

    def matches_reference(self) -> bool:
        text, reference = text_of(self._observed.output), self._observed.reference
        if not reference:
            return False
        by_letters = chrf([text.casefold()], [reference.casefold()]) or 0
        return by_letters >= _LIKE_THE_REFERENCE_CHRF or self._similarity(text, [reference]) >= RELATED

    def to_source(self) -> float | None:
        """The mean over the output's sentences of each one's best similarity. None if that cannot be known."""
        if not self._encode:
            return None
        said = self._observed.output
        parts = cut(said, self._observed.settings.language)[:_MOST_SENTENCES]
        by_sentence = fmean(self._to_source(said[part.start : part.stop]) for part in parts)
        return max(by_sentence, self._similarity(text_of(said), [text_of(self._source)]))

    def without_announcements(self) -> Observations:
        """The same observations, if there are none."""
        observed = self._observed
        spoken = list(self._announcements(observed.said, spoken=True))
        written = list(self._announcements(observed.text_said, spoken=False))
        if spoken:
            kept = _outside(spoken, len(observed.said))
            words, said = list(compress(observed.words, kept)), list(compress(observed.said, kept))
            observed = replace(
                observed,
                words=words,
                said=said,
                transcript=text_of(said),
                arrivals_s=list(compress(observed.arrivals_s, kept)),
                speech=[(a, b) for a, b in observed.speech if any(a < w.end_s and w.start_s < b for w in words)],
            )
        if written:
            kept = _outside(written, len(observed.text_said))
            words, said = list(compress(observed.text_words, kept)), list(compress(observed.text_said, kept))
            observed = replace(observed, text_words=words, text_said=said, system_text=text_of(said))
        before = self._observed
        words, said = (before.words, before.said) if spoken else (before.text_words, before.text_said)
        parts = spoken or written
        phrases = [_as_phrase(words[part.start : part.stop], said[part.start : part.stop]) for part in parts]
        return replace(observed, announcements=phrases) if phrases else observed

    def _announcements(self, said: Sequence[TimedWord], *, spoken: bool) -> Iterator[range]:
        observed = self._observed
        linked = {link.word for link in self._linked.links} if said is observed.output else set()
        longest = _LONGEST_ANNOUNCEMENT_WORDS * units_per_word(observed.settings.language)
        began_s = observed.source_speech[0][0] if observed.source_speech and observed.source_kind != "untimed" else None
        # Soonness tells only if some of the rest is known to be translation.
        early_s = began_s + _TOO_SOON_S if began_s is not None and (linked or self.matches_reference()) else -np.inf
        phrases = _phrases(said, spoken)
        for part in phrases:
            words = said[part.start : part.stop]
            if len(part) > longest or 2 * len(linked.intersection(part)) > len(part) or self._is_known(words):
                early_s = -np.inf
            elif self._sounds_like_one(words) or (
                words[0].start_s < early_s and part is not phrases[-1] and self._to_source(words) < RELATED
            ):
                early_s = words[-1].end_s + _PAUSE_S if words[0].start_s < early_s and spoken else early_s
                yield part

    def _known_spellings(self) -> set[str]:
        reference = units(self._observed.reference or "", self._observed.settings.language)
        return {spelling_of(word) for word in (*reference, *(each.text for each in self._source))}

    def _is_known(self, words: Sequence[TimedWord]) -> bool:
        """Whether most of its letters are in words of the reference or the source."""
        spellings = [spelling_of(word.text) for word in words]
        return 2 * sum(len(each) for each in spellings if each in self._known()) > sum(map(len, spellings))

    def _sounds_like_one(self, words: Sequence[TimedWord]) -> bool:
        like = self._similarity(text := text_of(words), _ANNOUNCEMENTS)
        if like < _LIKE_AN_ANNOUNCEMENT:
            return False
        wanted = max(self._to_source(words), self._similarity(text, filter(None, [self._observed.reference])))
        return wanted < min(RELATED, like - _MORE_THAN_LIKE_THE_SOURCE)

    def _to_source(self, words: Sequence[TimedWord]) -> float:
        timed, at_s = self._observed.source_kind != "untimed", words[0].start_s
        near = (each for each in self._sentences if not timed or abs(each[0].start_s - at_s) < LONGEST_LAG_S)
        return self._similarity(text_of(words), map(text_of, near))

    def _similarity(self, text: str, others: Iterable[str]) -> float:
        if not (encode := self._encode):
            return 0
        return max((float(_vector(encode, text) @ _vector(encode, other)) for other in others), default=0)


@lru_cache(maxsize=1024)
def _vector(encode: Encoder, text: str) -> NDArray[np.float32]:
    total = encode(text).vectors.sum(axis=0)
    return np.asarray(total / max(float(np.linalg.norm(total)), 1e-9))


def _phrases(said: Sequence[TimedWord], spoken: bool) -> list[range]:
    """Cut at the ends of sentences, and in speech at pauses too."""
    starts = [
        at
        for at, (word, following) in enumerate(pairwise(said), 1)
        if ends_sentence(word, following) or (spoken and following.start_s - word.end_s >= _PAUSE_S)
    ]
    return [range(*edges) for edges in pairwise([0, *starts, len(said)])] if said else []


def _outside(parts: Sequence[range], count: int) -> list[bool]:
    inside = {at for part in parts for at in part}
    return [at not in inside for at in range(count)]


def _as_phrase(words: Sequence[Word], said: Sequence[TimedWord]) -> Word:
    return words[0].model_copy(update={"text": text_of(said), "end_s": words[-1].end_s})
