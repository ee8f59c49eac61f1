"""The delivery curve: the share of the source that has arrived within t seconds. It holds both lag and omission."""

import numpy as np

from live_monitor.result import Item, Result


def timed_items(result: Result) -> list[Item]:
    """Those behind a run's latencies. A failed one is left out, unless Ctrl-C stopped them all."""
    stopped = all(item.verdict.cause == "interrupted" for item in result.items)
    return [item for item in result.items if stopped or item.verdict.state != "failed"]


def delivery_curve(result: Result) -> list[tuple[float, float]] | None:
    """Each lag in seconds at which the curve rises, with the share from there on. It ends at `delivered_share`.

    As in the summary, the words of a failed item count in that share, and their lags count nowhere. So do those of an
    item with no link. It is empty if nothing arrived, and None if the share or every lag is unknown.
    """
    share = result.summary.delivered_share
    if share == 0:
        return []
    lags_s = [lag_s for item in timed_items(result) for lag_s in _arrival_lags(item)]
    if share is None or result.summary.word_lag_s is None or not lags_s:
        return None
    steps_s, counts = np.unique(lags_s, return_counts=True)
    return list(zip(steps_s.tolist(), (share * np.cumsum(counts) / len(lags_s)).tolist(), strict=True))


def _arrival_lags(item: Item) -> list[float]:
    """Of each delivered word: that of its first link, or else one between those of the linked words around it."""
    if item.metrics.delivered_share is None or not item.links:
        return []
    linked = {link.source: link.lag_s for link in sorted(item.links, key=lambda link: (link.source, -link.lag_s))}
    missed = {at for each in item.missed for at in range(*each.words)}
    delivered = [at for at in range(len(item.source_words)) if at not in missed]
    return [float(lag_s) for lag_s in np.interp(delivered, list(linked), list(linked.values()))]
