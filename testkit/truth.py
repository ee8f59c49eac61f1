"""What a perfect instrument would report, worked out apart from the package's formulas."""

import re
from bisect import bisect_right
from difflib import SequenceMatcher

from live_monitor.analysis.call_log import MAX_LIMIT_MS, P99_LIMIT_MS


def true_laal(words, source_duration_s, reference_length):
    step = source_duration_s / max(len(words), reference_length)
    lags = []
    for index, (_, start, _) in enumerate(words):
        lags.append(start - index * step)
        if start >= source_duration_s:
            break
    return sum(lags) / len(lags)


def as_sent(script, sent_s, rate=16_000):
    """The words of a script whose messages left at `sent_s`. Each plays once it has come and the one before is over."""
    planned, delays, planned_end_s, end_s = [], [], 0, 0
    for (due_s, pcm), left_s in zip(script.messages, sent_s, strict=False):
        planned.append(max(due_s, planned_end_s))
        delays.append(max(left_s, end_s) - planned[-1])
        planned_end_s = planned[-1] + len(pcm) / 2 / rate
        end_s = planned_end_s + delays[-1]

    def heard_s(at_s):
        return at_s + delays[bisect_right(planned, at_s) - 1]

    return tuple((word, heard_s(start), heard_s(end)) for word, start, end in script.words)


def bare(text):
    return re.sub(r"\W", "", text).lower()


def matched(heard, truth):
    """Pairs of a heard word and the true word that it is."""
    matcher = SequenceMatcher(None, [bare(word.text) for word in heard], [bare(word[0]) for word in truth], False)
    return [(heard[i + k], truth[j + k]) for i, j, size in matcher.get_matching_blocks() for k in range(size)]


def start_errors(heard, truth):
    return [word.start_s - start for word, (_, start, _) in matched(heard, truth)]


def end_errors(heard, truth):
    return [word.end_s - end for word, (_, _, end) in matched(heard, truth)]


def is_right(p99_ms, most_ms):
    """Whether these errors of the stamps are within what a trusted run promises."""
    return p99_ms <= P99_LIMIT_MS and most_ms <= MAX_LIMIT_MS
