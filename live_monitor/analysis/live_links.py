"""Word lag and the account while a call goes on. Only the latest words are gone over, so each step costs the same."""

from collections.abc import Sequence
from statistics import median
from typing import TypeVar

from live_monitor.analysis.account import account_for, stretch_of
from live_monitor.analysis.links.linking import Linker
from live_monitor.analysis.links.path import TIMING_ERROR_S
from live_monitor.analysis.links.strays import Strays
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.respelling import Respelling
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.snapshot import Course, WordLag
from live_monitor.analysis.turns import answered, turns_in
from live_monitor.evidence import Added, Stretch, Turn, WordLink
from live_monitor.host.resources import BackgroundJob
from live_monitor.languages import units_per_word

INTERVAL_S = 2
# The lag now is the median of so many links, if they were heard within so long of the last.
LATEST_LINKS, LATEST_S = 9, 10
# After so many words with no link, the last lag says nothing of what is being heard.
MOST_UNLINKED_WORDS = 25
# So many settled links stay open as context for the account.
_OPEN_LINKS = 40

_Stretch = TypeVar("_Stretch", bound=Stretch)


class _Books:
    """The account so far. What lies before an early link is closed, and only the rest is gone over again."""

    def __init__(self, source_language: str, encode: Encode) -> None:
        self._source_language, self._encode = source_language, encode
        self._links: list[WordLink] = []
        self._output_from = 0
        self._delivered: list[tuple[float, bool]] = []
        self._missed: list[Stretch] = []
        self._added: list[Added] = []

    def step(
        self,
        source: Sequence[TimedWord],
        output: Sequence[TimedWord],
        settled: Sequence[WordLink],
        recent: Sequence[WordLink],
        strays: Strays,
    ) -> tuple[list[tuple[float, bool]], list[Stretch], list[Added]]:
        """What follows the last link is not judged, since its translation may be on its way."""
        first, origin = len(self._delivered), self._output_from
        self._links = [link for link in (*self._links, *settled) if link.source >= first]
        if not (links := [*self._links, *(link for link in recent if link.source >= first)]):
            return self._delivered, self._missed, self._added
        spoken, heard = source[first : max(link.source for link in links) + 1], output[origin : links[-1].word + 1]
        moved = [WordLink(source=link.source - first, word=link.word - origin, lag_s=link.lag_s) for link in links]
        among = {at: strays[origin + at] for at in range(len(heard)) if origin + at in strays}
        account = account_for(spoken, heard, moved, among, self._encode)
        lost = {at for part in account.missed for at in part}
        delivered = [*self._delivered, *((word.start_s, at not in lost) for at, word in enumerate(spoken))]
        missed = [*self._missed, *(_moved(stretch_of(spoken, part), first) for part in account.missed)]
        added = [
            *self._added,
            *(_moved(each, origin) for each in account.added(heard, lambda each: each == self._source_language)),
        ]
        if len(self._links) > 2 * _OPEN_LINKS:
            self._links = self._links[-_OPEN_LINKS:]
            edge, self._output_from = self._links[0].source, self._links[0].word
            self._delivered = delivered[:edge]
            self._missed = [each for each in missed if each.words[0] < edge]
            self._added = [each for each in added if each.words[0] < self._output_from]
        return delivered, missed, added


def _moved(stretch: _Stretch, by: int) -> _Stretch:
    return stretch.model_copy(update={"words": (stretch.words[0] + by, stretch.words[1] + by)})


class _Turns:
    """The turns so far. Those before that of the last settled link are closed, and are not gone over again."""

    def __init__(self) -> None:
        self._links: list[WordLink] = []
        self._closed: list[Turn] = []
        self._source_from = self._output_from = 0

    def step(
        self,
        source: Sequence[TimedWord],
        output: Sequence[TimedWord],
        settled: Sequence[WordLink],
        recent: Sequence[WordLink],
        account: tuple[Sequence[Stretch], Sequence[Stretch]],
        others_s: Sequence[float],
    ) -> list[Turn]:
        first, origin = self._source_from, self._output_from
        self._links = [link for link in (*self._links, *settled) if link.source >= first and link.word >= origin]
        links = [*self._links, *(link for link in recent if link.source >= first and link.word >= origin)]
        spoken = source[first : links[-1].source + 1] if links else []
        if len(turns := turns_in(spoken, others_s)) < 2:
            return self._closed
        moved = [WordLink(source=link.source - first, word=link.word - origin, lag_s=link.lag_s) for link in links]
        missed, added = (
            [_moved(each, -by) for each in side if each.words[1] > by]
            for side, by in zip(account, (first, origin), strict=True)
        )
        found = list(self._closed)
        for turn in answered(turns, spoken, output[origin:], moved, missed, added)[:-1]:
            answer = turn.answer and (turn.answer[0] + origin, turn.answer[1] + origin)
            found.append(turn := _moved(turn, first).model_copy(update={"answer": answer}))
            if answer and self._links and turn.words[1] <= self._links[-1].source:
                self._closed, self._source_from, self._output_from = list(found), turn.words[1], answer[1]
        return found


class LiveLinks:
    def __init__(self, language: str, encode: Encode) -> None:
        self._language, self._encode = language, encode
        self._linker: Linker | None = None
        self._sides: tuple[str, bool] | None = None
        self._job = BackgroundJob[Course]()
        self._course = Course()
        self._last_linked = -1
        self._seen: object = None
        self._stepped_s = 0.0

    def follow(
        self,
        source: Sequence[TimedWord],
        source_language: str | None,
        source_until_s: float,
        output: Sequence[TimedWord],
        now_s: float,
        *,
        spoken: bool,
        accounted: bool = True,
    ) -> Course:
        """The latest that is known. A new step is begun if the words have changed.

        The output is `spoken` once the system has sent audio, and is its text until then.
        Unless it is `accounted`, only the lag is followed.
        """
        self._job.collect()  # for what it raised: a step keeps its own course
        seen = len(source), source_until_s, len(output), output[-1:]
        due = self._job.running is None and seen != self._seen and now_s >= self._stepped_s + INTERVAL_S
        if due and source_language and (output or self._linker):
            self._seen, self._stepped_s = seen, now_s
            self._job.begin(self.step, list(source), source_language, source_until_s, list(output), spoken, accounted)
        return self._course

    def step(
        self,
        source: Sequence[TimedWord],
        source_language: str,
        source_until_s: float,
        output: Sequence[TimedWord],
        spoken: bool = True,
        accounted: bool = True,
        others_s: Sequence[float] = (),
    ) -> Course:
        settled = self._course.settled
        was_erased = len(output) <= self._last_linked  # as when captions are cleared
        if self._linker is None or (source_language, spoken) != self._sides or was_erased:
            self._linker = Linker(source_language, self._language, self._encode, written=not spoken)
            self._sides, self._books = (source_language, spoken), _Books(source_language, self._encode)
            # The output's words keep their places, since the view finds what was added by those.
            self._respellings = Respelling(source_language), Respelling(self._language, recount=False)
            settled, self._last_linked, self._turns = (), -1, _Turns()
        source, output = self._respellings[0].of(source), self._respellings[1].of(output)
        newly, recent = self._linker.step(source, output, source_until_s=source_until_s)
        self._last_linked = newly[-1].word if newly else self._last_linked
        settled = [*settled, *(WordLag(source[link.source].start_s, link.lag_s) for link in newly)]
        provisional = [WordLag(source[link.source].start_s, link.lag_s) for link in recent]
        since = output[(recent[-1].word if recent else self._last_linked) + 1 :]
        unlinked = sum(word.start_s <= source_until_s and not word.continues for word in since)
        unlinked //= units_per_word(self._language)
        latest = [*settled[-LATEST_LINKS:], *provisional][-LATEST_LINKS:]
        strays = self._linker.strays
        delivered, missed, added = (
            self._books.step(source, output, newly, recent, strays) if accounted else ((), (), ())
        )
        turns = self._turns.step(source, output, newly, recent, (missed, added), others_s)
        self._course = Course(
            settled, provisional, _lag_now(latest, unlinked), unlinked, delivered, missed, added, turns
        )
        return self._course

    def close(self) -> None:
        self._job.close()


def _lag_now(latest: Sequence[WordLag], unlinked_words: int) -> float | None:
    if not latest or unlinked_words > MOST_UNLINKED_WORDS:
        return None
    lag_s = median(each.lag_s for each in latest if each.heard_s >= latest[-1].heard_s - LATEST_S)
    return lag_s if lag_s >= -TIMING_ERROR_S else None
