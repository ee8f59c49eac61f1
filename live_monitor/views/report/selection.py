"""Which metrics and items lead a page. That depends on whether it shows clips or talks, and speech or text."""

from collections.abc import Sequence

from live_monitor.metrics.catalogue import describes_the_test_set
from live_monitor.result import Item, Metrics, Result

Place = tuple[int, int]
"""The position of a run among the runs, and of an item in that run."""


def lag_metric(*results: Result) -> str:
    """Word lag leads where every run has it."""
    return "word_lag_s" if _all_have("word_lag_s", results) else published_lag(results)


def published_lag(results: Sequence[Result]) -> str:
    """LAAL says little about a talk, so the lag by sentence takes its place where every run has it."""
    return "long_yaal_s" if _all_have("long_yaal_s", results) else "laal_s"


def _all_have(name: str, results: Sequence[Result]) -> bool:
    """A run with no latency at all, as when every item failed, has no say."""
    values = [result.summary[name] for result in results if result.summary.laal_s is not None]
    return bool(values) and None not in values


def quality_metric(*results: Result) -> str:
    """chrF, since BLEU is too coarse for one item."""
    return f"{_output(results)}_chrf"


def headline_metrics(results: Sequence[Result]) -> list[str]:
    """Those that every page leads with, measured or not, and then the ones that were asked for."""
    lag, output = published_lag(results), _output(results)
    if all(result.summary.laal_words is not None for result in results):
        usual = ["laal_words", "text_bleu", "text_chrf"]
    elif lag == "laal_s":
        usual = [lag, "end_offset_s" if output == "asr" else "yaal_s", f"{output}_bleu", f"{output}_chrf"]
    else:
        usual = [lag, "lag_p90_s", f"{output}_bleu", "coverage"]
    if any(result.summary.linked_share is not None for result in results):
        usual.insert(0, "word_lag_s")
    optional = [name for name in all_metrics(results) if name not in Metrics.model_fields]
    return usual + [name for name in optional if not describes_the_test_set(name)]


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


def _output(results: Sequence[Result]) -> str:
    spoken = any(result.summary.asr_chrf is not None or any(item.words for item in result.items) for result in results)
    written = any(item.system_text for result in results for item in result.items)
    return "text" if written and not spoken else "asr"
