"""Word lag, the account and the turns of each direction, while a call between two languages goes on."""

from collections.abc import Sequence
from dataclasses import replace
from heapq import merge
from operator import attrgetter, itemgetter

from live_monitor.analysis.account import why_unsure
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.live_links import INTERVAL_S, LiveLinks
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.snapshot import Course, unanswered_s
from live_monitor.analysis.spoken_languages import sorted_output, sorted_source
from live_monitor.host.resources import BackgroundJob
from live_monitor.settings import Settings

_START, _HEARD = attrgetter("start_s"), attrgetter("heard_s")


class LiveDirections:
    """It stands in for `LiveLinks`. Its course is that of both directions, and holds each one's own."""

    def __init__(self, settings: Settings, encode: Encode, *, is_given: bool = False) -> None:
        self._settings, self._is_given = settings, is_given
        self._links = {name: LiveLinks(own.language, encode) for name, own in settings.directions.items()}
        self._job = BackgroundJob[Course]()
        self._course = Course()
        self._seen: object = None
        self._stepped_s = 0.0

    def follow(
        self,
        source: Sequence[TimedWord],
        source_until_s: float,
        output: Sequence[TimedWord],
        now_s: float,
        *,
        spoken: bool,
    ) -> Course:
        """The latest that is known. A new step is begun if the words have changed."""
        self._course = self._job.collect() or self._course
        seen = len(source), source_until_s, len(output), output[-1:]
        if self._job.running is None and seen != self._seen and now_s >= self._stepped_s + INTERVAL_S and source:
            self._seen, self._stepped_s = seen, now_s
            self._job.begin(self.step, list(source), source_until_s, list(output), spoken)
        return self._course

    def step(
        self,
        said: Sequence[TimedWord],
        source_until_s: float,
        heard: Sequence[TimedWord],
        spoken: bool = True,
    ) -> Course:
        settings, courses, added, last_s = self._settings, {}, [], {}
        source = sorted_source(said, heard, settings.heard_languages)
        output = sorted_output(source, heard, settings.heard_languages, spoken=True)
        for name, own in settings.directions.items():
            way = own.source_language or ""
            turns, answers = source.of(way), output.of(way)
            places = [at for at, each in enumerate(output.ways) if each == way]
            accounted = not why_unsure(own, way, is_given=self._is_given, is_spoken=spoken)
            others_s = source.starts_s(own.language)
            course = self._links[name].step(turns, way, source_until_s, answers, spoken, accounted, others_s)
            last_s[name] = next((word.end_s for word in reversed(answers) if not word.foreign), 0)
            owed = [(word.start_s, word.end_s) for word in turns]
            courses[name] = replace(
                course, silent_s=unanswered_s(owed, last_s[name], heard[-1].start_s if heard else 0)
            )
            added += [
                each.model_copy(update={"words": (places[each.words[0]], places[each.words[1] - 1] + 1)})
                for each in course.added
                if each.words[1] <= len(places)
            ]
        both = courses.values()
        return Course(
            settled=list(merge(*(each.settled for each in both), key=_HEARD)),
            provisional=list(merge(*(each.provisional for each in both), key=_HEARD)),
            lag_s=courses[max(last_s, key=last_s.__getitem__)].lag_s,
            unlinked_words=max(each.unlinked_words for each in both),
            delivered=list(merge(*(each.delivered for each in both), key=itemgetter(0))),
            missed=list(merge(*(each.missed for each in both), key=_START)),
            added=sorted(added, key=_START),
            turns=list(merge(*(each.turns for each in both), key=_START)),
            directions=courses,
        )

    def close(self) -> None:
        self._job.close()
        for each in self._links.values():
            each.close()
