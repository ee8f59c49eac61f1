"""The figures and items that a page shows, and their order."""

from collections.abc import Sequence

from live_monitor.metrics.headlines import lag_metric, published_lag, quality_metric
from live_monitor.result import Item, Metrics, Result

Place = tuple[int, int]
"""The position of a run among the runs, and of an item in that run."""


def all_metrics(results: Sequence[Result]) -> list[str]:
    names = (name for result in results for name in result.summary.names)
    return list(dict.fromkeys(names))


def figure(metrics: Metrics, reasons: dict[str, str], name: str) -> float | str:
    """A metric's value, or the reason that there is none."""
    try:
        value = metrics[name]
    except KeyError:
        return "it was not asked for in this run"
    return reasons.get(name, "it was not measured") if value is None else value


def timed_items(result: Result) -> list[Item]:
    """Those behind a run's latencies. A failed one is left out, unless Ctrl-C stopped them all."""
    stopped = all(item.verdict.cause == "interrupted" for item in result.items)
    return [item for item in result.items if stopped or item.verdict.state != "failed"]


def worst_first(results: Sequence[Result]) -> list[Place]:
    """Failed items, doubtful ones, and then the slowest of any run. Those with no lag go by their quality."""
    lags, quality = (lag_metric(*results), published_lag(results), "laal_words"), quality_metric(*results)

    def rank(place: Place) -> tuple[int, bool, float, float]:
        item = results[place[0]].items[place[1]]
        lag = next((lag for name in lags if (lag := item.metrics[name]) is not None), None)
        return gravity(item), lag is None, -(lag or 0), item.metrics[quality] or 0

    return sorted(((run, index) for run, result in enumerate(results) for index in range(len(result.items))), key=rank)


def gravity(item: Item) -> int:
    """Sorts the worst verdict first."""
    return ("failed", "doubtful", "ok").index(item.verdict.state)
