"""Which figures lead. Every view, comparison and alert asks here.

For each thing that a reader wants to know there are candidates, best first, and `foremost` chooses among them.
"""

from collections.abc import Collection, Mapping, Sequence

from live_monitor.catalogue import IN_WORDS, Metrics, kind_of
from live_monitor.errors import InputError
from live_monitor.result import Item, Result, Summary

# LAAL says little about a talk, so the lag by sentence goes before it.
PUBLISHED_LAGS = "long_yaal_s", "laal_s", "laal_words"
LAGS = "word_lag_s", *PUBLISHED_LAGS
BLEUS = "asr_bleu", "text_bleu"
CHRFS = "asr_chrf", "text_chrf"
QUESTIONS = LAGS[:1], ("delivered_share",), PUBLISHED_LAGS, ("end_offset_s",), BLEUS, CHRFS

OF_SPEECH = "laal_s", "end_offset_s", "asr_bleu"
_OF_TEXT_LOGS = "laal_words", "text_bleu"
_BY_WORD = "word_lag_s", "delivered_share"
P90_OF_TURNS = {"turn_gap_s": "turn_gap_p90_s", "turn_end_s": "turn_end_p90_s"}
OF_A_DIRECTION = *_BY_WORD, *P90_OF_TURNS
_LONGEST_TURN_S = 20
# A word or two that the recogniser made up is no fault of the system's.
_NOTABLY_ADDED = 0.05
_NOTABLY_CANCELLED = 0.01


def foremost(candidates: Sequence[str], having: Mapping[str, Collection[object]]) -> str | None:
    """The first of those that the most runs have. `having` gives the runs that have each metric."""
    return max((name for name in candidates if having.get(name)), key=lambda name: len(having[name]), default=None)


def lag_metric(*results: Result, among: Sequence[str] = LAGS) -> str:
    """The lag in seconds that stands for these runs. One with none, as when every item failed, has no say."""
    timed = [each for each in (result.summary for result in results) if (each.laal_s, each.word_lag_s) != (None, None)]
    return foremost(among, {name: [each for each in timed if each[name] is not None] for name in among}) or "laal_s"


def lag_of_runs(results: Sequence[Result]) -> str:
    """The metric that says how late these runs are. It is in words if the sources were text."""
    lag = lag_metric(*results)
    in_seconds, in_words = (any(each.summary[name] is not None for each in results) for name in (lag, "laal_words"))
    return "laal_words" if in_words and not in_seconds else lag


def lag_of_outputs(parts: Mapping[str, Result]) -> str:
    """One output with no word lag must not have all the others judged by a coarser measure."""
    has_word_lag = any(each.summary.word_lag_s is not None for each in parts.values())
    return "word_lag_s" if has_word_lag else lag_metric(*parts.values())


def are_streams(items: Sequence[Item]) -> bool:
    """Those that were only listened to have none of the figures that need a start and an end."""
    return bool(items) and all(item.streams for item in items)


def published_lag(results: Sequence[Result]) -> str:
    return lag_metric(*results, among=PUBLISHED_LAGS)


def quality_metric(*results: Result) -> str:
    """chrF, since BLEU is too coarse for one item."""
    return f"{_output(results)}_chrf"


def axes(
    having: Mapping[str, Collection[int]], latency: str | None, quality: str | None
) -> tuple[str | None, str | None]:
    """The metrics that were asked for, or else those that papers give. One is None if no run has any such."""
    for option, name in (("--latency", latency), ("--quality", quality)):
        check_known(option, [name] if name else [], having)
    if latency and kind_of(latency).better == "higher":
        raise InputError(f"--latency cannot be {latency}, of which more is better. Give a delay, such as laal_s.")
    return latency or foremost(PUBLISHED_LAGS, having), quality or foremost([*BLEUS, *CHRFS], having)


def check_known(option: str, asked: Sequence[str], metrics: Collection[str]) -> None:
    if unknown := [name for name in asked if name not in metrics]:
        raise InputError(f"no run has a value for {unknown[0]!r}. Give {option} one of: {', '.join(metrics)}.")


def _output(results: Sequence[Result]) -> str:
    spoken = any(result.summary.asr_chrf is not None or any(item.words for item in result.items) for result in results)
    written = any(item.system_text for result in results for item in result.items)
    return "text" if written and not spoken else "asr"


def _asked_for(names: Collection[str]) -> list[str]:
    return [name for name in names if name not in Metrics.model_fields and not kind_of(name).baseline]


def faults(figures: Mapping[str, float | None]) -> list[str]:
    """Those that lead only when they show that something is wrong."""
    added, kept = figures.get("added_share"), figures.get("numbers_kept_share")
    shown = {"added_share": (added or 0) >= _NOTABLY_ADDED, "numbers_kept_share": kept is not None and kept < 1}
    shown["cancelled_share"] = (figures.get("cancelled_share") or 0) >= _NOTABLY_CANCELLED
    return [name for name, is_shown in shown.items() if is_shown]


def of_turns(items: Sequence[Item]) -> list[str]:
    """Only where people take turns. A clip is one turn, and a talk has a few long ones."""
    short = sum(len(item.turns) > 1 and not _is_talk(item) for item in items)
    return list(P90_OF_TURNS) if 2 * short >= len(items) > 0 else []


def are_talks(items: Sequence[Item]) -> bool:
    """Their turn gap is little but the length of a turn, with a minus sign."""
    return 2 * sum(map(_is_talk, items)) > len(items)


def _is_talk(item: Item) -> bool:
    lengths_s = [each.end_s - each.start_s for each in item.turns]
    return 2 * sum(each for each in lengths_s if each > _LONGEST_TURN_S) > sum(lengths_s)


def _coverage(*figures: Mapping[str, float | None]) -> list[str]:
    """A sentence counts in it however little of it was said, so it leads only where no better share is known."""
    return ["coverage"] * any(each.get("delivered_share") is None for each in figures)


def of_comparison(names: Collection[str]) -> list[str]:
    """Of these, the best answer to each question, then whatever optional metrics were asked for."""
    firsts = (next((name for name in candidates if name in names), None) for candidates in QUESTIONS)
    return [*filter(None, firsts), *_asked_for(names)]


def headline_metrics(results: Sequence[Result]) -> list[str]:
    """Those that every page leads with, measured or not, and then the ones that were asked for."""
    lag, output, figures = published_lag(results), _output(results), [dict(result.summary) for result in results]
    if all(are_streams(result.items) for result in results):
        usual = ["word_lag_p90_s"]
    elif all(result.summary.laal_words is not None for result in results):
        usual = [*_OF_TEXT_LOGS, "text_chrf"]
    elif any("between" in each.signature for result in results for each in result.scored):
        usual = [*P90_OF_TURNS, f"{output}_bleu", f"{output}_chrf"]  # LAAL would count the other's turns
    elif lag == "laal_s":
        usual = [lag, "end_offset_s" if output == "asr" else "yaal_s", f"{output}_bleu", f"{output}_chrf"]
    else:
        usual = [lag, "lag_p90_s", f"{output}_bleu", *_coverage(*figures)]
    if any(each[name] is not None for each in figures for name in ("linked_share", "delivered_share")):
        usual = [*_BY_WORD, *dict.fromkeys(name for each in figures for name in faults(each)), *usual]
    usual += [name for name in of_turns([item for each in results for item in each.items]) if name not in usual]
    return usual + _asked_for(dict.fromkeys(name for result in results for name in result.summary.names))


def of_summary(summary: Summary, *, by_text: bool) -> list[str]:
    """Those of the whole source, which stand under the sentence on word lag."""
    names = ["laal_s", "text_bleu"] if by_text else list(OF_SPEECH)
    return names if summary.laal_words is None else [*IN_WORDS, names[-1]]


def of_talk(summary: Summary) -> list[str]:
    """Those of its sentences, which follow them."""
    return ["long_yaal_s", "drift_s_per_min", *_coverage(dict(summary))]


def of_items(items: Sequence[Item]) -> list[str]:
    """A table's columns. In a talk with no word lag, the median lag of its sentences stands beside its LAAL."""
    if any(item.metrics.laal_words is not None for item in items):
        return list(_OF_TEXT_LOGS)
    if are_streams(items):
        return list(_BY_WORD)
    if any(item.directions for item in items):
        return list(OF_A_DIRECTION)
    if any(item.links or item.metrics.delivered_share is not None for item in items):
        return [*_BY_WORD, *OF_SPEECH]
    return [*OF_SPEECH, *["lag_p50_s"] * any(item.segments for item in items)]


def of_item(item: Item) -> list[str]:
    """For a line of its own, which has room for a talk's figures too."""
    if item.metrics.laal_words is not None:
        return list(_OF_TEXT_LOGS)
    if item.directions:
        return list(OF_A_DIRECTION)
    figures = dict(item.metrics)
    by_word = [*_BY_WORD, *faults(figures)] if item.source_words else []
    return [*by_word, *(() if item.streams else OF_SPEECH), *["lag_p50_s", *_coverage(figures)] * bool(item.segments)]


def of_call(item: Item) -> list[str]:
    """For a call of a watch."""
    figures = dict(item.metrics)
    others = ("lag_p50_s", *_coverage(figures), "asr_bleu") if item.segments else OF_SPEECH
    return [*_BY_WORD, *faults(figures), *of_turns([item]), *others]


def lag_of_call(item: Item, *, endless: bool) -> str:
    """The lag that a watch follows from call to call. LAAL over a microphone's call grows with its length."""
    return "word_lag_s" if item.links else "lag_p50_s" if item.segments or endless else "laal_s"


def of_window(figures: Mapping[str, float | None]) -> Sequence[str]:
    """For the recent past of a watch."""
    if figures.get("word_lag_s") is not None:
        return *_BY_WORD, *faults(figures), "word_lag_p90_s", *_coverage(figures), "asr_bleu"
    by_sentence = "lag_p50_s", "lag_p90_s", *_coverage(figures), "asr_bleu"
    return "delivered_share", *faults(figures), *(OF_SPEECH if figures.get("coverage") is None else by_sentence)
