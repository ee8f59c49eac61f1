"""Tell delivery that has fallen from delivery that is only uneven, or that was always a little short.

The latest words are set against what is usual: all that came before them, and for a clip its own earlier plays.
A fall must be large, beyond what chance explains, and spread over more words than a short clip has.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from live_monitor.metrics.aggregation import LEAST_DELIVERED

LEAST_FALL = 0.15
# How many of the latest source words are tried. A steep fall shows in the fewest, and a slight one in the most.
SPANS = (120, 240, 480, 960)
# In standard deviations. The words are looked at again and again, so the bar must be high.
BAR = 4
# Words go missing by the phrase, and even a system that has missed none so far may miss one.
_PHRASE_WORDS, _LEAST_MISSED = 6, 0.1
# Under half is too little whatever is usual, once so many words show it. A recovery needs so many.
_TOO_LITTLE_WORDS, _RECOVERY_WORDS = 600, 240
_REMEMBERED_WORDS = 5000


class Spoken(NamedTuple):
    """A word of the source."""

    at_s: float
    delivered: bool
    clip: str


@dataclass(frozen=True)
class Fall:
    share: float
    """Of the latest `words`."""
    words: int
    usual: float | None
    """None if it is only known to be too little."""
    since_s: float


class Delivery:
    """The source's words through a whole watch, and whether their delivery has fallen."""

    def __init__(self) -> None:
        self.fall: Fall | None = None
        self._ended: deque[Spoken] = deque(maxlen=_REMEMBERED_WORDS)
        self._usual = _Usual([])
        self._spells_s: list[tuple[float, float]] = []
        """The falls that have ended in this call. They are no part of what is usual, and must not be found again."""

    def follow(self, words: Sequence[Spoken]) -> None:
        """The words so far of a call that is going on."""
        every = self._outside_spells([*self._ended, *words[-_REMEMBERED_WORDS:]])
        if self.fall is None:
            self._look_for_fall(every)
            return
        latest = every[-max(_RECOVERY_WORDS, self.fall.words // 2) :]
        if len(latest) < _RECOVERY_WORDS or latest[0].at_s < self.fall.since_s:
            return
        usual = self._usual.of(latest) if self.fall.usual else LEAST_DELIVERED + LEAST_FALL
        if _share(latest) >= max(usual - LEAST_FALL / 3, LEAST_DELIVERED + LEAST_FALL / 3):
            self._spells_s.append((self.fall.since_s, latest[len(latest) // 2].at_s))
            self.fall = None

    def close(self, words: Sequence[Spoken]) -> None:
        """The final words of a call. They are gone through in order, as if it had been followed, up to a fall."""
        for end in range(SPANS[0], len(words), SPANS[0]) if self.fall is None else ():
            self.follow(words[:end])
            if self.fall:
                break
        else:
            self.follow(words)
        self._ended = deque(self._outside_spells([*self._ended, *words]), _REMEMBERED_WORDS)
        self._spells_s = []

    def _outside_spells(self, words: list[Spoken]) -> list[Spoken]:
        for from_s, until_s in self._spells_s:
            words = [word for word in words if not from_s <= word.at_s < until_s]
        return words

    def _look_for_fall(self, words: Sequence[Spoken]) -> None:
        for span in SPANS:
            latest, earlier = words[-span:], words[:-span]
            if len(earlier) < SPANS[0] or _share(latest) > 1 - LEAST_FALL:
                continue
            if (usual := _Usual(earlier)).is_above(latest):
                self._usual, self.fall = usual, Fall(_share(latest), span, usual.of(latest), latest[0].at_s)
                return
        latest = words[-_TOO_LITTLE_WORDS:]
        if len(latest) == _TOO_LITTLE_WORDS and _share(latest) < LEAST_DELIVERED:
            self.fall = Fall(_share(latest), len(latest), None, latest[0].at_s)


class _Usual:
    def __init__(self, words: Sequence[Spoken]) -> None:
        by_clip = defaultdict(list)
        for word in words:
            by_clip[word.clip].append(word)
        self._count, self._share = len(words), _share(words) if words else 0
        # One phrase more or less would decide a short clip's own share, so it leans on that of all.
        self._by_clip = {
            clip: (len(own) * _share(own) + _PHRASE_WORDS * self._share) / (len(own) + _PHRASE_WORDS)
            for clip, own in by_clip.items()
        }
        gaps = [len(list(run)) for delivered, run in groupby(word.delivered for word in words) if not delivered]
        self._together = max(_PHRASE_WORDS, sum(gap * gap for gap in gaps) / max(1, sum(gaps)))
        """How many words go missing at a time. The longer the gaps, the more a share swings."""

    def of(self, words: Sequence[Spoken]) -> float:
        """The share of these that would usually be delivered."""
        return fmean(self._by_clip.get(word.clip, self._share) for word in words)

    def is_above(self, latest: Sequence[Spoken]) -> bool:
        count, usual = len(latest), self.of(latest)
        fall = usual - _share(latest)
        missed = max(_LEAST_MISSED, 1 - usual + fall * count / (count + self._count))
        error = sqrt(missed * (1 - missed) * self._together * (1 / count + 1 / self._count))
        thirds = (latest[at * count // 3 : (at + 1) * count // 3] for at in range(3))
        is_spread = all(self.of(third) - _share(third) >= LEAST_FALL / 2 for third in thirds)
        return fall >= max(LEAST_FALL, BAR * error) and is_spread


def _share(words: Sequence[Spoken]) -> float:
    return sum(word.delivered for word in words) / len(words)
