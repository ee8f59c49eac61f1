"""Which metrics lead a page. That depends on whether it shows clips or talks, and speech or text."""

from collections.abc import Sequence

from live_monitor.metrics.catalogue import describes_the_test_set
from live_monitor.result import Metrics, Result


def lag_metric(*results: Result) -> str:
    """Word lag leads where every run has it."""
    has_word_lag = all(result.summary.word_lag_s is not None for result in results)
    return "word_lag_s" if has_word_lag else published_lag(results)


def published_lag(results: Sequence[Result]) -> str:
    """LAAL says little about a talk, so the lag by sentence takes its place where every run has it."""
    return "long_yaal_s" if all(result.summary.long_yaal_s is not None for result in results) else "laal_s"


def quality_metric(*results: Result) -> str:
    """chrF, since BLEU is too coarse for one item."""
    return f"{_output(results)}_chrf"


def headline_metrics(results: Sequence[Result]) -> list[str]:
    """Those that every page leads with, measured or not, and then the ones that were asked for."""
    lag, output = published_lag(results), _output(results)
    if lag == "laal_s":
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


def _output(results: Sequence[Result]) -> str:
    spoken = any(result.summary.asr_chrf is not None or any(item.words for item in result.items) for result in results)
    written = any(item.system_text for result in results for item in result.items)
    return "text" if written and not spoken else "asr"
