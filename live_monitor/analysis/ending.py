"""Decide when a call is over: the system is quiet, and owes no answer. Times are seconds from time zero.

What the source said from any moment on must be matched by enough output after it. The last linked word shows how far
the system has got. Without one, only the lengths and the times of the speech on both sides are evidence.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import permutations
from math import inf
from typing import Literal, NamedTuple

from live_monitor.analysis.account import account_for
from live_monitor.analysis.call_log import CallLog
from live_monitor.analysis.links.linking import LATEST_S, link_words
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.observations import Interval
from live_monitor.analysis.output import Output
from live_monitor.analysis.respelling import respelt
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.snapshot import unanswered_s
from live_monitor.analysis.source import Source
from live_monitor.analysis.spoken_languages import sorted_output, sorted_source
from live_monitor.languages import units_per_word
from live_monitor.settings import Settings

# A translation takes at least this share of its source's time, and comes no sooner than this share of the lag so far.
_LEAST_LENGTH, _LEAST_LAG = 0.6, 0.75
# How much output may be lacking: for whole sentences, and for the rest of one, whose words may have changed places.
_OF_SENTENCES_S, _OF_THE_REST_S = 0.2, 1.2
# Brisk speech, so that text which keeps up with its source does not fall behind when it is read.
_WORD_S = 0.3
_LATEST_WORDS = 60
# What is owed is worked out this long before the quiet is over, so that a healthy call does not wait for it.
_AHEAD_S = 3


class Ending:
    def __init__(self, call: CallLog, source: Source, output: Output, settings: Settings) -> None:
        self._call, self._source, self._output, self._settings = call, source, output, settings
        self._owed: tuple[object, bool] = None, False
        self.last: Literal["speaking", "owing", "quiet"] = "speaking"

    def activity(self) -> Literal["speaking", "owing", "quiet"]:
        pacing = self._call.header.pacing
        is_owed = pacing.waits_for_answers and self._is_quiet(max(0, pacing.quiet_s - _AHEAD_S)) and self._is_owed()
        self.last = "speaking" if not self._is_quiet(pacing.quiet_s) else "owing" if is_owed else "quiet"
        return self.last

    def _is_quiet(self, quiet_s: float) -> bool:
        """Whether `quiet_s` has passed since the source, the last speech played and the last text all ended."""
        source, output, speech = self._source, self._output, self._output.heard.speech()
        last_s = max(source.duration_s, output.last_text_s, speech[-1][1] if speech else 0)
        quiet_ns = round((last_s + quiet_s) * 1e9)
        source_sent = not source.endless and source.sent_s >= source.duration_s
        return source_sent and self._call.now_ns >= quiet_ns and output.judged_until(quiet_ns)

    def _is_owed(self) -> bool:
        transcript, heard = self._source.transcript, self._output.heard
        known = len(transcript.said if transcript else ()), len(heard.speech()), len(heard.said)
        if (known, self._output.captions.text) != self._owed[0]:
            self._owed = (known, self._output.captions.text), self._lacks_an_answer()
        return self._owed[1]

    def _lacks_an_answer(self) -> bool:
        source, transcript, language = self._source.speech(), self._source.transcript, self._settings.language
        said, output = self._output.heard.said, self._output.skimmed_sounds + self._output.heard.speech()
        if not (output or self._output.owes_speech):
            said = read_aloud(self._output.captions.said, language)
            output = [(word.start_s, word.end_s) for word in said]
        if not (transcript and transcript.language and transcript.pending_from_s == inf):
            return is_owed(source, output, None)
        last_s = transcript.said[-1].end_s  # a cough or applause may follow
        source = [(start, min(end, last_s)) for start, end in source if start < last_s]
        if transcript.ending_only:
            return is_owed(source, output, None)
        encode = self._source.encoder()
        if self._settings.between:
            return _either_is_owed(transcript.said, source, said, output, self._settings.heard_languages, encode)
        reached = last_link(transcript.said, said, transcript.language, language, encode) if encode else None
        return is_owed(source, output, reached, [sentence.start_s for sentence in transcript.sentences])


class Reached(NamedTuple):
    """By `heard_s`, the source had been translated up to `source_s`."""

    source_s: float
    heard_s: float
    added: Sequence[Interval] = ()
    """Output that is no answer, such as "please hold on"."""


def _either_is_owed(
    source_words: Sequence[TimedWord],
    source: Sequence[Interval],
    said: Sequence[TimedWord],
    output: Sequence[Interval],
    languages: Sequence[str],
    encode: Encode | None,
) -> bool:
    """In a two-way call, what is said for one side answers nothing of the other's."""
    if not said:
        return is_owed(source, output, None)
    spoken = sorted_source(source_words, said, languages)
    heard = sorted_output(spoken, said, languages, spoken=True)
    return any(
        is_owed(
            spoken.speech_of(way, source),
            heard.speech_of(way, output),
            last_link(spoken.of(way), heard.of(way), way, language, encode) if encode else None,
        )
        for way, language in permutations(languages)
    )


def last_link(
    source: Sequence[TimedWord], output: Sequence[TimedWord], source_language: str, language: str, encode: Encode
) -> Reached | None:
    """Only the latest words are linked, so the cost does not grow with the talk."""
    output = output[-_LATEST_WORDS * units_per_word(language) :]
    earliest_s = output[0].start_s - LATEST_S if output else inf
    source = source[bisect_left(source, earliest_s, key=lambda word: word.start_s) :]
    source, output = respelt(source, source_language), respelt(output, language)
    found = link_words(source, output, source_language, language, encode)
    if not (links := found.links):
        return None
    surplus = account_for(source, output, links, found.strays, encode).surplus
    added = [(output[part.start].start_s, output[part[-1]].end_s) for part, _ in surplus if part.start > links[-1].word]
    return Reached(max(source[link.source].end_s for link in links), output[links[-1].word].end_s, added)


def is_owed(
    source: Sequence[Interval], output: Sequence[Interval], reached: Reached | None, starts_s: Sequence[float] = ()
) -> bool:
    """`source` and `output` are stretches of speech. `starts_s` are those of the source's sentences, if known."""
    if not (source and output):
        return bool(source)
    share = _LEAST_LENGTH
    if reached and (before_s := unanswered_s(source, 0, reached.source_s)):
        share *= min(1, unanswered_s(output, 0, reached.heard_s) / before_s)
    source_s, heard_s, added = reached or Reached(source[0][0], output[0][0])
    for part in added:
        output = _less(output, *part)
    lag_s = max(0, heard_s - source_s)

    def lacking_s(from_s: float, answer_s: float) -> float:
        return share * unanswered_s(source, from_s, inf) - unanswered_s(output, answer_s, inf)

    starts_s = [start_s for start_s in starts_s or [start for start, _ in source] if start_s >= source_s]
    ends_s = [*starts_s[1:], source[-1][1]]
    # A system that waits for a sentence to end answers a short one sooner than its lag so far.
    return lacking_s(source_s, heard_s) > _OF_THE_REST_S or any(
        lacking_s(start_s, max(heard_s, min(start_s + _LEAST_LAG * lag_s, end_s))) > _OF_SENTENCES_S
        for start_s, end_s in list(zip(starts_s, ends_s, strict=False))[-_LATEST_WORDS:]
    )


def read_aloud(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    """The words of a text, timed as if each were said once it had arrived."""
    said: list[TimedWord] = []
    for word in words:
        start_s = max(word.end_s, said[-1].end_s if said else 0)
        said.append(TimedWord(word.text, start_s, start_s + _WORD_S / units_per_word(language)))
    return said


def _less(speech: Sequence[Interval], from_s: float, until_s: float) -> list[Interval]:
    parts = (each for start, end in speech for each in ((start, min(end, from_s)), (max(start, until_s), end)))
    return [(start, end) for start, end in parts if start < end]
