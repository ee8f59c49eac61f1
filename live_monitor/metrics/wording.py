"""Verdicts, word lag and what was missed in plain words, for the summary and the report."""

from live_monitor.catalogue import Metrics
from live_monitor.result import Result, Summary

NOTABLY_MISSED = 0.1
_FRACTIONS = {
    1 / 5: "a fifth",
    1 / 4: "a quarter",
    1 / 3: "a third",
    1 / 2: "half",
    2 / 3: "two thirds",
    3 / 4: "three quarters",
    1: "nearly all",
}
_NEAR = 0.025


def troubles(result: Result) -> list[tuple[str, str]]:
    """For each cause of failure and of doubt, the state and a line with the first such item's reason."""
    summary, lines = result.summary, []
    for state, causes in (("failed", summary.failed_by_cause), ("doubtful", summary.doubtful_by_cause)):
        for cause, count in causes.items():
            first = next(item for item in result.items if (item.verdict.state, item.verdict.cause) == (state, cause))
            which = f", {count} of {summary.items} items, such as {first.id}" if summary.items > 1 else ""
            lines.append((state, f"{state.upper()} ({cause}){which}: {first.verdict.reason}"))
    return lines


def notably_missed(metrics: Metrics) -> float:
    """The share of the source that never arrived. It is 0 if that is unknown, or too little to lead with."""
    missed = 0 if metrics.delivered_share is None else round(1 - metrics.delivered_share, 6)
    return missed if missed > NOTABLY_MISSED else 0


def what_is_missed(metrics: Metrics) -> str | None:
    """Such as "misses a third of what is said"."""
    if not (missed := notably_missed(metrics)):
        return None
    nearest = min(_FRACTIONS, key=lambda fraction: abs(fraction - missed))
    share = "all" if missed == 1 else _FRACTIONS[nearest] if abs(nearest - missed) <= _NEAR else f"{missed:.0%}"
    return f"misses {share} of what is said"


def who_follows(result: Result) -> str:
    return "The text" if result.is_by_text else "The listener"


def how_far_behind(summary: Summary) -> str | None:
    """If much is missed it says so, in place of a "9 words in 10" that would not be true of the source."""
    if summary.word_lag_s is None or summary.word_lag_p90_s is None:
        return None
    typical_s, most_s = (max(0.0, lag_s) for lag_s in (summary.word_lag_s, summary.word_lag_p90_s))
    count = summary.counts["word_lag_s"]
    some = f", on only {count} of {summary.items} items" if count < summary.items else ""
    if missed := what_is_missed(summary):
        return f"{typical_s:.1f} s behind the speaker{some}, and {missed}"
    return f"{typical_s:.1f} s behind the speaker (9 words in 10 within {most_s:.1f} s){some}"


def where_time_goes(metrics: Metrics) -> list[str]:
    """A sentence on the parts of the lag, and one on what may explain them. Each is left out if nothing is known."""
    parts, beside = [], []
    if metrics.lag_system_s is not None:
        parts = [f"{metrics.lag_framing_s:.2f} s in framing", f"{metrics.lag_system_s:.2f} s in the system"]
        if (to_audio_s := metrics.lag_caption_to_audio_s) is not None:
            parts[-1] += f" ({metrics.lag_to_caption_s:.2f} s to its caption, {to_audio_s:.2f} s more to its audio)"
        parts.append(f"{metrics.lag_playout_s:.2f} s in playout")
    if metrics.round_trip_s is not None:
        beside.append(f"the network's round trip is {1000 * metrics.round_trip_s:.1f} ms")
    if metrics.length_ratio is not None:
        percent = round(100 * (metrics.length_ratio - 1))
        compared = f"{abs(percent)}% {'longer' if percent > 0 else 'shorter'} than" if percent else "as long as"
        beside.append(f"the output is {compared} the source")
    found = [f"On average a word spends {', '.join(parts[:-1])} and {parts[-1]}."] if parts else []
    return found + ([f"{', and '.join(beside).capitalize()}."] if beside else [])
