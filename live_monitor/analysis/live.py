"""Take snapshots of a call as it goes on, with provisional words and running figures. No score rests on them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import inf
from typing import TypeVar

from live_monitor import metrics
from live_monitor.analysis.account import why_unsure
from live_monitor.analysis.asr_passes import LivePass
from live_monitor.analysis.call_log import CallLog
from live_monitor.analysis.ending import Ending
from live_monitor.analysis.live_directions import LiveDirections
from live_monitor.analysis.live_links import LiveLinks
from live_monitor.analysis.live_sentences import LiveSentences
from live_monitor.analysis.notices import LiveNotices
from live_monitor.analysis.observations import Interval, anchored, lagging_lengths
from live_monitor.analysis.output import Output
from live_monitor.analysis.respelling import Respelling
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.sentences.segmenters import matcher
from live_monitor.analysis.snapshot import FOREIGN_WORDS, LONG_SILENCE_S, Course, Phase, Snapshot, Talk, unanswered_s
from live_monitor.analysis.source import Source
from live_monitor.evidence import Word
from live_monitor.languages import units
from live_monitor.metrics.number_forms import spoken_length
from live_monitor.settings import NO_LIVE_ASR, Settings

RECENT_STRETCHES, RECENT_WORDS = 300, 1000
# Running LAAL is worked out less often as the words grow, so that its mean cost stays level.
LAAL_WORDS_PER_S = 2000

_Word = TypeVar("_Word")


class LiveView:
    """Taking snapshots is what keeps the provisional words, the links and the sentences going."""

    def __init__(self, call: CallLog, source: Source, output: Output, ending: Ending, settings: Settings) -> None:
        self._call, self._source, self._output, self._ending, self._settings = call, source, output, ending, settings
        self._spoken_notices, self._written_notices = (
            LiveNotices(settings.language, source.given.reference, spoken=spoken) for spoken in (True, False)
        )
        self._begin()

    def _begin(self) -> None:
        """And again if the output is heard anew, without a leak."""
        self._heard = self._output.heard
        self._provisional: LivePass | None = None
        is_matched = self._output.is_recognised and self._source.segmenter.name
        self._talk = LiveSentences(self._settings) if is_matched else None
        self._links: LiveLinks | None = None
        self._courses: tuple[Course, Course] | None = None
        self._directions: LiveDirections | None = None
        self._laal_s: float | None = None
        self._laal_due_s = 0.0
        self._for_laal, self._for_talk = (Respelling(self._settings.language) for _ in range(2))
        self._for_text = Respelling(self._settings.language, recount=False)

    def close(self) -> None:
        for each in (self._provisional, self._talk, self._links, self._directions):
            if each:
                each.close()

    def snapshot(self) -> Snapshot:
        call, source, output, heard = self._call, self._source, self._output, self._output.heard
        if heard is not self._heard:
            self.close()
            self._begin()
        output.collect()
        source.collect()
        now_s, system, end = call.now_s, call.header.system, call.end
        until_s = inf if call.is_over else now_s
        final = heard.words[: bisect_right(heard.words, until_s, key=lambda word: word.start_s)]
        guessed, committed = self._provisional_words()
        provisional = [word for word in guessed if word.start_s <= until_s]
        said, captions = heard.said[: len(final)], output.captions
        source_speech, held_s = _recent(source.speech(), now_s), output.held_s(now_s)

        spoken = [*said, *self._as_said(provisional)]
        notices, written = (
            self._notices(self._spoken_notices, spoken),
            self._notices(self._written_notices, captions.said),
        )
        speech = _beside(_recent(heard.speech() + heard.unfinished_speech(), now_s), spoken, notices)
        committed = len(_without(provisional[:committed], notices, len(final)))
        provisional = _without(provisional, notices, len(final))
        final, said = _without(final, notices), _without(said, notices)
        text_words, text_said = _without(captions.words, written), _without(captions.said, written)

        foreign_words = _foreign_at_the_end(said)
        if output.speaks:
            timed_words, last_heard_s = final + provisional[:committed], speech[-1][1] if speech else None
        else:
            timed_words, said, last_heard_s = text_words, text_said, output.last_text_s or None
            if written and written[-1].stop == len(captions.said):
                last_heard_s = said[-1].end_s if said else None
        recognised_s = output.recognised_s(now_s - held_s)
        gap = call.air.latest
        owed_from_s = inf if gap else max(last_heard_s or 0, call.air.on_air_s)
        course = self._excused(self._follow_links(said, provisional[:committed] if output.speaks else [], now_s))
        passed_over_s = max((each.silent_s for each in course.directions.values()), default=0) if course else 0
        return Snapshot(
            id=call.header.id,
            system=system.name or system.url or system.adapter or "",
            language=self._settings.language,
            phase=self._phase(),
            now_s=now_s,
            source_duration_s=None if source.endless else source.duration_s,
            source_speech=source_speech,
            heard_speech=speech,
            final_words=final,
            provisional_words=provisional,
            system_text=text_of(text_said) if written else captions.text,
            laal_s=None if source.endless or foreign_words >= FOREIGN_WORDS else self._running_laal(timed_words),
            backlog_s=heard.backlog_s(now_s),
            silent_s=max(passed_over_s, unanswered_s(source_speech, owed_from_s, now_s - held_s)),
            instrument=call.instrument(live=not call.is_over, recent=source.endless),
            talk=self._follow_talk(said, recognised_s),
            last_heard_s=last_heard_s,
            ended_by=end.ended_by if end else None,
            end_reason=end.reason or None if end else None,
            cause=end.blamed(call.header) if end else None,
            behind_s=max(0, now_s - held_s - recognised_s),
            course=course,
            foreign_words=foreign_words,
            held_s=held_s,
            source_words=self._source_words(now_s),
            output_name=call.header.output_name,
            off_air=gap.side if gap else None,
            off_air_reason=gap.reason if gap else None,
            on_air_s=call.air.on_air_s,
        )

    def _source_words(self, now_s: float) -> list[TimedWord]:
        transcript = self._source.transcript
        said = transcript.said if transcript and not transcript.ending_only else []
        begun = bisect_right(said, now_s, key=lambda word: word.start_s)
        return said[max(0, begun - RECENT_WORDS) : begun]

    def _notices(self, notices: LiveNotices, said: Sequence[TimedWord]) -> list[range]:
        source, transcript = self._source, self._source.transcript
        if not (said and transcript):
            return []
        began_s = speech[0][0] if (speech := source.speech()) else inf
        if self._call.header.source.is_stream:  # the speaker began before we joined
            began_s = -inf
        language, known_s = transcript.language or "", source.transcribed_s
        return notices.among(said, transcript.said, language, source.encoder(), began_s, known_s)

    def _as_said(self, provisional: Sequence[Word]) -> list[TimedWord]:
        foreign = self._provisional is not None and self._provisional.foreign
        return [TimedWord(f"{word.text} ", word.start_s, word.end_s, foreign) for word in provisional]

    def _phase(self) -> Phase:
        if self._call.end:
            return "finishing"
        if self._call.start is None:
            return "connecting"
        if self._source.endless:
            return "listening"
        if self._source.sent_s < self._source.duration_s:
            return "playing"
        return "waiting for an answer" if self._ending.last == "owing" else "waiting for quiet"

    def _provisional_words(self) -> tuple[list[Word], int]:
        """With how many of them are committed. The rest change too often for a figure to rest on them."""
        if not self._output.is_recognised or self._settings.live_asr == NO_LIVE_ASR:
            return [], 0
        heard, now_ns = self._output.heard, self._call.now_ns
        self._provisional = self._provisional or LivePass(self._settings)
        words, committed = self._provisional.words_after(heard.final_until, heard.words[-1].text if heard.words else "")
        if self._provisional.is_due(now_ns):
            self._provisional.offer(self._output.stream.preview(), now_ns, heard.final_until)
        return list(map(heard.timed, words)), committed

    def _running_laal(self, words: Sequence[Word]) -> float | None:
        source, settings, now_s = self._source, self._settings, self._call.now_s
        if self._call.is_over or now_s >= self._laal_due_s:
            reference = source.given.reference
            said, count = self._as_said(words), len(units(reference or "", settings.language))
            if self._output.speaks and not settings.protocol:
                said = self._for_laal.of(said)
                count = spoken_length(reference or "", settings.language)
            lengths = lagging_lengths(source.duration_s, source.sent_s, None if reference is None else count)
            self._laal_s = metrics.laal(anchored(said, settings.anchor), *lengths)
            self._laal_due_s = now_s + len(words) / LAAL_WORDS_PER_S
        return self._laal_s

    def _follow_talk(self, said: Sequence[TimedWord], now_s: float) -> Talk | None:
        """`now_s` is as far as recognition has got, so that our own delay makes no sentence look untranslated."""
        if self._talk is None:
            return None
        source = self._source
        find = matcher(source.segmenter, self._settings, source.sentence_language)
        if not self._settings.protocol:
            said = (self._for_talk if self._output.speaks else self._for_text).of(said)
        return self._talk.follow(find, said, source.sentences, now_s)

    def _excused(self, course: Course | None) -> Course | None:
        """A live stream's output is not `added` where we lacked its floor. The same course gives the same object."""
        if course is None or not self._call.header.source.is_stream:
            return course
        if self._courses is None or self._courses[0] is not course:
            lacked_floor, lag_s = self._call.air.lacked_floor, (course.lag_s or 0) + LONG_SILENCE_S
            added = [each for each in course.added if not lacked_floor(each.start_s, each.end_s, lag_s)]
            self._courses = course, replace(course, added=added)
        return self._courses[1]

    def _follow_links(self, said: Sequence[TimedWord], provisional: Sequence[Word], now_s: float) -> Course | None:
        source = self._source
        if not (source.transcript and (encode := source.encoder())):
            return None
        is_given, speaks = bool(source.given.source_words), self._output.speaks
        if self._settings.between:
            self._directions = self._directions or LiveDirections(self._settings, encode, is_given=is_given)
            heard, known_s = [*said, *self._as_said(provisional)], source.transcribed_s
            return self._directions.follow(source.transcript.said, known_s, heard, now_s, spoken=speaks)
        self._links = self._links or LiveLinks(self._settings.language, encode)
        unsure = why_unsure(self._settings, source.transcript.language or "", is_given=is_given, is_spoken=speaks)
        return self._links.follow(
            source.transcript.said,
            source.transcript.language,
            source.transcribed_s,
            [*said, *self._as_said(provisional)],
            now_s,
            spoken=speaks,
            accounted=not unsure,
        )


def _recent(speech: Sequence[Interval], now_s: float) -> list[Interval]:
    begun = bisect_right(speech, (now_s, inf))
    return [(start, min(end, now_s)) for start, end in speech[max(0, begun - RECENT_STRETCHES) : begun]]


def _without(words: list[_Word], parts: Sequence[range], first: int = 0) -> list[_Word]:
    """`first` is the place of the first of these words, among those that `parts` count."""
    if not parts:
        return words
    edges = [0, *(max(0, edge - first) for part in parts for edge in (part.start, part.stop)), len(words)]
    return list(chain.from_iterable(words[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)))


def _beside(speech: list[Interval], said: Sequence[TimedWord], notices: Sequence[range]) -> list[Interval]:
    """Less all between the words around each notice. After one, speech counts only once it has words of its own."""
    starts, stops = {part.start for part in notices}, {part.stop for part in notices}
    for start, stop in zip(sorted(starts - stops, reverse=True), sorted(stops - starts, reverse=True), strict=True):
        from_s = said[start - 1].end_s if start else -inf
        until_s = said[stop].start_s if stop < len(said) else inf
        if not speech or until_s < speech[0][0]:
            break
        before = [(a, min(b, from_s)) for a, b in speech if a < from_s]
        speech = before + [(max(a, until_s), b) for a, b in speech if b > until_s]
    return speech


def _foreign_at_the_end(said: Sequence[TimedWord]) -> int:
    return next((back for back, word in enumerate(reversed(said)) if not word.foreign), len(said))
