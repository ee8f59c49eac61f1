"""Tell a log whose times are in the wrong unit. Logs do not state theirs, but a thousandfold error shows."""

from collections.abc import Iterable, Sequence
from math import isclose

# Each lies far from what speech and systems do, and far from a thousand times that.
_SHORTEST_SOURCE_S = 0.1
_MOST_WORDS_PER_S = 300
_SHORTEST_STEP_S = 0.05
_LONGEST_STEP_S = 35
_MOST_SOURCE_LENGTHS = 15


def mostly(signs: Iterable[bool]) -> bool:
    """A wrong unit shows all through a log. One odd item is the system's doing."""
    found = list(signs)
    return 2 * sum(found) > len(found)


def source_is_too_short(duration_s: float, words: int) -> bool:
    return duration_s < _SHORTEST_SOURCE_S or words > _MOST_WORDS_PER_S * duration_s


def source_is_too_long(duration_s: float, steps: int, words: int) -> bool:
    """Both the steps in which it was read and the words that came of it are minutes apart."""
    return duration_s > _LONGEST_STEP_S * max(steps, words)


def times_are_too_early(times_s: Sequence[float], duration_s: float) -> bool:
    """All lie in the source's first hundredth, and not because the system said a word or two and gave up."""
    if not 0 < (last_s := max(times_s)) < duration_s / 100:
        return False
    return last_s < _SHORTEST_STEP_S * len(set(times_s)) or isclose(1000 * last_s, duration_s, rel_tol=0.01)


def times_are_too_late(times_s: Sequence[float], duration_s: float) -> bool:
    """As they are if they count microseconds, or samples at 16 kHz."""
    return max(times_s) > _MOST_SOURCE_LENGTHS * duration_s
