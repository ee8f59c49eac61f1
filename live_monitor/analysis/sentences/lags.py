"""Turn matches into each sentence's text and lags, and those into the figures of a talk."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from live_monitor import metrics
from live_monitor.analysis.sentences.matching import Match, TimedWord, text_of
from live_monitor.evidence import Segment, Stretch
from live_monitor.inputs.entries import Sentence
from live_monitor.languages import units
from live_monitor.metrics.aggregation import Points, one_per_group
from live_monitor.settings import Anchor


def segments_of(
    said: Sequence[TimedWord],
    sentences: Sequence[Sentence],
    matches: Sequence[Match],
    language: str,
    anchor: Anchor | None,
    length_of: Callable[[str], int] | None = None,
) -> list[Segment]:
    """One for each sentence. With no `anchor`, the words' times mean nothing and there are no lags.

    `length_of` counts a reference's words, if not as they are written.
    """
    length_of = length_of or (lambda reference: len(units(reference, language)))
    talk_end_s = max((sentence.end_s for sentence in sentences), default=0)
    segments = []
    for group in _with_untranslated(matches, len(sentences)):
        members = [sentences[index] for index in group.sentences]
        start_s, duration_s = members[0].start_s, max(each.end_s for each in members) - members[0].start_s
        words = said[group.words.start : group.words.stop] if anchor else []
        delays_s = [(word.end_s if anchor == "end" else word.start_s) - start_s for word in words]
        length = sum(length_of(each.reference or "") for each in members)
        lags = {
            "lag_s": metrics.sentence_lag(delays_s, duration_s, length),
            "yaal_s": metrics.long_yaal(delays_s, duration_s, length, talk_end_s - start_s),
            "laal_s": metrics.laal(delays_s, duration_s, length),
        }
        segments += [
            Segment(
                start_s=round(sentence.start_s, 6),
                end_s=round(sentence.end_s, 6),
                text=text_of(said[share.start : share.stop]),
                reference=sentence.reference,
                source_text=sentence.source_text,
                group=group.sentences.start,
                words=(share.start, share.stop),
                **{name: None if value is None else round(value, 6) for name, value in lags.items()},
            )
            for sentence, share in zip(members, _shared_out(group.words, members), strict=True)
        ]
    return segments


def invented_of(said: Sequence[TimedWord], matches: Sequence[Match]) -> list[Stretch]:
    edges = [0, *(edge for each in matches for edge in (each.words.start, each.words.stop)), len(said)]
    return [
        Stretch(start_s=said[a].start_s, end_s=said[b - 1].end_s, text=text_of(said[a:b]), words=(a, b))
        for a, b in zip(edges[::2], edges[1::2], strict=True)
        if a < b
    ]


def lags_of(segments: Sequence[Segment]) -> Points:
    """When each sentence starts in the source, and its lag. Sentences translated as one count once."""
    return [(each.start_s, each.lag_s) for each in one_per_group(segments) if each.lag_s is not None]


def drift_of(segments: Sequence[Segment]) -> float | None:
    points = lags_of(segments)
    return metrics.drift([start_s for start_s, _ in points], [lag_s for _, lag_s in points])


def _with_untranslated(matches: Sequence[Match], sentences: int) -> Iterator[Match]:
    done, word = 0, 0
    for each in [*matches, Match(range(sentences, sentences), range(0))]:
        yield from (Match(range(index, index + 1), range(word, word)) for index in range(done, each.sentences.start))
        if each.sentences:
            yield each
        done, word = each.sentences.stop, each.words.stop


def _shared_out(words: range, members: Sequence[Sentence]) -> list[range]:
    """A group's words, divided among its sentences by their lengths. Each gets at least one."""
    if len(words) < len(members):
        return [words] * len(members)
    totals = list(accumulate((len(each.reference or each.source_text or " ") for each in members), initial=0))
    spare = len(words) - len(members)
    return [words[a:b] for a, b in pairwise(at + round(spare * total / totals[-1]) for at, total in enumerate(totals))]
