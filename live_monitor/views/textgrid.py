"""An item as a Praat TextGrid: the words of both sides, and the links between them.

It is in Praat's short text format. In the long one, praatio loses the sign of a time before zero.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest

from live_monitor.evidence import Word
from live_monitor.result import Item
from live_monitor.views.text import printable

_Span = tuple[int, int]
"""In milliseconds."""
# Text is shown at a moment. It is given this long where there is room, so that it can be clicked.
_INSTANT_MS = 200


def textgrid(item: Item) -> str:
    """A link has one number in the tiers `source-link` and `output-link`, and its seconds in `lag`."""
    source, output = _spans(item.source_words), _spans(item.output_words)
    of_source, of_output, lags = (defaultdict[int, list[str]](list) for _ in range(3))
    for number, link in enumerate(sorted(item.links, key=lambda each: (each.source, each.word)), 1):
        of_source[link.source].append(str(number))
        of_output[link.word].append(str(number))
        lags[link.word].append(f"{link.lag_s:z.3f}")
    tiers = {
        "source": (source, {at: [word.text] for at, word in enumerate(item.source_words)}),
        "source-link": (source, of_source),
        "output": (output, {at: [word.text] for at, word in enumerate(item.output_words)}),
        "output-link": (output, of_output),
        "lag": (output, lags),
    }
    edges = [0, max(1, round(1000 * item.source_duration_s)), *chain(*source.values(), *output.values())]
    whole = min(edges), max(edges)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_times(whole), "<exists>", str(len(tiers))]
    for name, (spans, labels) in tiers.items():
        intervals = list(_intervals(spans, labels, whole))
        lines += ['"IntervalTier"', _quoted(name), *_times(whole), str(len(intervals))]
        lines += [line for span, label in intervals for line in (*_times(span), _quoted(label))]
    return "\n".join(lines) + "\n"


def _spans(words: Sequence[Word]) -> dict[int, _Span]:
    """By each word's index, in order of time. Praat drops an interval that has no length, and allows no overlap.

    So a word ends where the next begins, and words that begin together are set a millisecond apart.
    """
    order = sorted(range(len(words)), key=lambda at: words[at].start_s)
    starts: list[int] = []
    for at in order:
        starts.append(max([round(1000 * words[at].start_s), *(before + 1 for before in starts[-1:])]))
    spans = {}
    for at, start, following in zip_longest(order, starts, starts[1:]):
        end = end if (end := round(1000 * words[at].end_s)) > start else start + _INSTANT_MS
        spans[at] = start, end if following is None else min(end, following)
    return spans


def _intervals(
    spans: Mapping[int, _Span], labels: Mapping[int, list[str]], whole: _Span
) -> Iterator[tuple[_Span, str]]:
    """They cover the whole, with empty ones between those that have a label."""
    reached, last = whole
    for at, (start, end) in spans.items():
        if at in labels:
            if reached < start:
                yield (reached, start), ""
            yield (start, end), " ".join(labels[at])
            reached = end
    if reached < last:
        yield (reached, last), ""


def _times(span: _Span) -> list[str]:
    return [f"{at / 1000:.3f}" for at in span]


def _quoted(text: str) -> str:
    return '"' + printable(text).replace('"', '""') + '"'
