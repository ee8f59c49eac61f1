"""The lags behind the charts, in seconds."""

from live_monitor.languages import units
from live_monitor.result import Item, Result, Scored
from live_monitor.sentences.lags import one_per_group


def sentence_lags(item: Item) -> list[tuple[float, float]]:
    """When each sentence starts in the source, and its lag. Sentences translated as one count once."""
    return [(each.start_s, each.lag_s) for each in one_per_group(item.segments) if each.lag_s is not None]


def pooled_sentence_lags(result: Result) -> list[float]:
    return [lag_s for item in result.items for _, lag_s in sentence_lags(item)]


def word_lags(scored: Scored) -> list[tuple[float, float]]:
    """For each word, the share of the source at which an even pace would place it, and how much later it came.

    These are LAAL's terms, d_i - (i-1) * T/max(n,m), continued past the end of the source.
    A call that was cut short has none, since its n is unknown.
    """
    item = scored.item
    delays_s = scored.delays_s if item.complete else []
    length = max(len(delays_s), len(units(item.reference or "", scored.language)))
    return [(i / length, delay_s - i / length * item.source_duration_s) for i, delay_s in enumerate(delays_s)]
