"""The lags behind the charts, in seconds."""

from live_monitor.languages import units
from live_monitor.result import Item, Result, Scored


def sentence_lags(item: Item) -> list[tuple[float, float]]:
    """When each sentence starts in the source, and its lag. Sentences translated as one count once."""
    groups: dict[int, tuple[float, float]] = {}
    for segment in item.segments:
        if segment.lag_s is not None:
            groups.setdefault(segment.group, (segment.start_s, segment.lag_s))
    return list(groups.values())


def pooled_sentence_lags(result: Result) -> list[float]:
    return [lag_s for item in result.items for _, lag_s in sentence_lags(item)]


def word_lags(scored: Scored) -> list[tuple[float, float]]:
    """For each word, the share of the source at which an even pace would place it, and how much later it came.

    These are LAAL's terms, d_i - (i-1) * T/max(n,m), continued past the end of the source.
    A call that was cut short has none, since its n is unknown.
    """
    item = scored.item
    if item.metrics.laal_s is None or not item.complete:
        return []
    by_end = scored.signature.get("anchor") == "end"
    delays_s = [word.end_s if by_end else word.start_s for word in item.words or item.text_words]
    length = max(len(delays_s), len(units(item.reference or "", scored.language)))
    return [(i / length, delay_s - i / length * item.source_duration_s) for i, delay_s in enumerate(delays_s)]
