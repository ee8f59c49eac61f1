"""Which of the speaker's numbers reached the listener: the same value, near where the words around it were linked."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from live_monitor.analysis.account import stretch_of
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import SpokenNumber, Stretch
from live_monitor.languages import units_per_word
from live_monitor.metrics.numbers import Number, Value, folded, numbers_in

# A number is looked for between the translations of so many linked words on each side of it, and so many words beyond.
_NEIGHBOURS, _BEYOND = 3, 8
# Before the first link and after the last, it is looked for so far.
_FURTHEST = 60


def numbers_kept(
    source: Sequence[TimedWord],
    output: Sequence[TimedWord],
    links: Sequence[tuple[int, int]],
    missed: Sequence[Stretch],
    source_language: str,
    language: str,
) -> list[SpokenNumber]:
    """`links` are pairs of a source word and an output word. Each number of the output answers only one."""
    links, scale = sorted(links), units_per_word(language)
    lost = {at for each in missed for at in range(*each.words)}
    heard = _Heard(list(_among(output, language)))
    found = []
    for number in (each for each in _among(source, source_language) if each.sure):
        before, after = bisect_left(links, (number.start, 0)), bisect_left(links, (number.end, 0))
        near = [word for _, word in links[max(0, before - _NEIGHBOURS) : after + _NEIGHBOURS]]
        first = min(near, default=0) - scale * (_BEYOND if before else _FURTHEST)
        last = max(near, default=0) + scale * (_BEYOND if after < len(links) else _FURTHEST)
        words = range(number.start, number.end)
        is_kept = not lost.issuperset(words) and heard.take(number, first, last)
        found.append(SpokenNumber(**dict(stretch_of(source, words)), kept=is_kept))
    return found


class _Heard:
    def __init__(self, numbers: Sequence[Number]) -> None:
        self._taken: set[Number] = set()
        self._with: dict[Value, list[Number]] = defaultdict(list)
        for number in numbers:
            for each in (number, *number.parts):
                for value in each.values:
                    self._with[value].append(each)

    def take(self, number: Number, first: int, last: int) -> bool:
        """The earliest between these words that has its value, or else one for each of its parts."""
        for value in number.values:
            same = self._with[value]
            start, stop = (bisect_left(same, at, key=lambda each: each.start) for at in (first, last + 1))
            if found := next((each for each in same[start:stop] if each not in self._taken), None):
                self._taken |= {found, *found.parts}
                return True
        return bool(number.parts) and all(self.take(part, first, last) for part in number.parts)


def _among(said: Sequence[TimedWord], language: str) -> Iterator[Number]:
    """With their starts and ends in words."""
    # The written form may mean more: "the 1990s" are "the 90s" too. But "1" is as unsure a number as "one" is.
    texts = [folded(word.text if word.text[:1].isalpha() else word.as_written, language) for word in said]
    ends = list(accumulate(map(len, texts)))

    def placed(number: Number) -> Number:
        start, end = bisect_right(ends, number.start), bisect_left(ends, number.end) + 1
        while end < len(said) and said[end].continues:
            end += 1
        return replace(number, start=start, end=end, parts=tuple(map(placed, number.parts)))

    return map(placed, numbers_in("".join(texts), language))
