"""Tell translation from whatever else a system says: greetings, apologies and speech about something else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.links.linking import LONGEST_LAG_S
from live_monitor.analysis.links.subwords import Encoder, encoder_for, unknown_to
from live_monitor.analysis.links.terms import UNTRANSLATED_RUN, copied, spelling_of
from live_monitor.analysis.observations import Observations, Track
from live_monitor.analysis.sentences.matching import TimedWord, cut, ends_sentence, text_of
from live_monitor.findings import Finding, doubtful, failed, found, warning
from live_monitor.languages import sound_alike, units, units_per_word
from live_monitor.metrics.text_quality import chrf
from live_monitor.models.whisper_files import hears_well
from live_monitor.result import Word
from live_monitor.scoring.by_word import WordLinks
from live_monitor.scoring.checks import likely_rate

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
_LONGEST_QUOTE = 200
# Of the output's words. A name or a quotation is less than the first.
_NEARLY_ALL, MOST = 0.9, 0.6
_SURE_OF_A_LANGUAGE = 0.95
_SURE_LOG_PROBABILITY = -0.45
# The meaning of fewer words cannot be compared. Output that is this much shorter, or this long, is no poor try.
_FEWEST_WORDS, _FAR_SHORTER, _MANY_WORDS = 8, 0.5, 40


class Relevance:
    """Without the source's words there is no encoder, and only the reference and the clock are evidence."""

    def __init__(self, observed: Observations, linked: WordLinks) -> None:
        self._observed, self._linked = observed, linked
        self._source = source = observed.source.said if linked.source_words else []
        self._encode = encoder_for(observed.settings) if source and observed.output.said else None
        parts = cut(source, observed.source.language or "") if source else []
        self._sentences = [source[part.start : part.stop] for part in parts]
        self._known = cache(self._known_spellings)

    def matches_reference(self) -> bool:
        text, reference = text_of(self._observed.output.said), self._observed.reference
        if not reference:
            return False
        by_letters = chrf([text.casefold()], [reference.casefold()]) or 0
        return by_letters >= _LIKE_THE_REFERENCE_CHRF or self._similarity(text, [reference]) >= RELATED

    def to_source(self) -> float | None:
        """The mean over the output's sentences of each one's best similarity. None if that cannot be known."""
        if not self._encode:
            return None
        said = self._observed.output.said
        parts = cut(said, self._observed.settings.language)[:_MOST_SENTENCES]
        by_sentence = fmean(self._to_source(said[part.start : part.stop]) for part in parts)
        return max(by_sentence, self._similarity(text_of(said), [text_of(self._source)]))

    def without_announcements(self) -> Observations:
        """The same observations, if there are none."""
        observed = self._observed
        spoken = list(self._announcements(observed.heard.said, spoken=True))
        written = list(self._announcements(observed.captions.said, spoken=False))
        if not (spoken or written):
            return observed
        track, parts = (observed.heard, spoken) if spoken else (observed.captions, written)
        return replace(
            observed,
            heard=observed.heard.without(spoken) if spoken else observed.heard,
            captions=observed.captions.without(written) if written else observed.captions,
            announcements=[_as_phrase(track, part) for part in parts],
        )

    def _announcements(self, said: Sequence[TimedWord], *, spoken: bool) -> Iterator[range]:
        observed = self._observed
        linked = {link.word for link in self._linked.links} if said is observed.output.said else set()
        longest = _LONGEST_ANNOUNCEMENT_WORDS * units_per_word(observed.settings.language)
        began_s = observed.source.speech[0][0] if observed.source.speech and observed.source_kind != "untimed" else None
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


def _as_phrase(track: Track, part: range) -> Word:
    text, end_s = text_of(track.said[part.start : part.stop]), track.words[part[-1]].end_s
    return track.words[part.start].model_copy(update={"text": text, "end_s": end_s})


def findings(observed: Observations, linked: WordLinks) -> Iterator[Finding]:
    """At a wrong sample rate, no speech sounds like its language or its source."""
    misread = likely_rate(observed) or observed.sound.wav_rate
    if observed.output.said and not misread and (fault := _wrong_language(observed) or _unrelated(observed, linked)):
        yield fault
    if observed.heard.other_languages and foreign_share(observed) <= MOST:
        yield warning(
            "some_foreign", languages=list(observed.heard.other_languages), language=observed.settings.language
        )


def _wrong_language(observed: Observations) -> Finding | None:
    settings, said, target = observed.settings, observed.output.said, observed.settings.language
    source = settings.source_language or observed.source.language
    spoken = [spelling_of(word.text) for word in observed.source.said]
    reference = [spelling_of(word) for word in units(observed.reference or "", target)]
    if reference and _copied_share(reference, spoken) > 0.5 and source != target:
        return None  # it should be left as it is: names, or a quotation
    if observed.sound.echo and settings.source_language == target:
        return None
    if observed.sound.echo and settings.source_language:
        return failed("untranslated", sign="echo", heard=source, language=target)

    if (foreign := foreign_share(observed)) > MOST:
        heard, probability = max(observed.heard.other_languages.items(), key=lambda each: each[1])
        sure = foreign > _NEARLY_ALL and (probability > _SURE_OF_A_LANGUAGE or observed.sound.echo)
        same = observed.sound.echo or sound_alike(heard, source or "")
        cause = "untranslated" if same else "wrong_language"
        if sure and (same or hears_well(settings.asr, target)):
            return failed(cause, sign="sound", heard=heard, language=target)
        return doubtful(cause, sign="unsure_sound", heard=heard, language=target, share=foreign)
    ordinary_words = sum(not word.text.istitle() for word in said) / units_per_word(target)
    if source and not sound_alike(source, target) and ordinary_words > UNTRANSLATED_RUN:
        share = _copied_share([spelling_of(word.text) for word in said], spoken)
        if share > MOST:
            values = {"sign": "spelling", "heard": source, "language": target, "share": share}
            return found("failed" if share > _NEARLY_ALL else "doubtful", "untranslated", **values)
    return None


def foreign_share(observed: Observations) -> float:
    return sum(word.foreign for word in observed.output.said) / max(1, len(observed.output.said))


def _copied_share(spellings: Sequence[str], original: Sequence[str]) -> float:
    return float(copied(spellings, original, min(UNTRANSLATED_RUN, len(spellings))).mean())


def _unrelated(observed: Observations, linked: WordLinks) -> Finding | None:
    settings, source = observed.settings, observed.source
    if linked.links or observed.sound.echo or observed.cut_short:
        return None
    relevance, languages = Relevance(observed, linked), {source.language or "", settings.language}
    spoken = len(source.said) / units_per_word(source.language or "")
    if spoken < _FEWEST_WORDS or (len(languages) > 1 and unknown_to(settings.link_model, languages)):
        return None
    if relevance.matches_reference() or (similarity := relevance.to_source()) is None or similarity >= RELATED:
        return None
    said, text = (
        len(observed.output.said) / units_per_word(settings.language),
        text_of(observed.output.said)[:_LONGEST_QUOTE],
    )
    heard_well = (
        min(observed.heard.log_probability, source.log_probability) > _SURE_LOG_PROBABILITY
        and not observed.heard.doubtful
    )
    heard_well &= all(hears_well(settings.asr, language) for language in languages)
    if heard_well and (said > _MANY_WORDS or (similarity < UNRELATED and said < _FAR_SHORTER * spoken)):
        return failed("no_translation", sign="unrelated", text=text)
    return doubtful("no_translation", sign="unsure", text=text)
