"""Verdicts, word lag and what was missed in plain words, for the summary and the report."""

from collections.abc import Sequence

from live_monitor.catalogue import Metrics
from live_monitor.evidence import Diagnosis, Stage
from live_monitor.result import Item, Result, Summary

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
# Less than this is an error of timing. Only prepared subtitles come earlier.
_AHEAD_S = 0.25
_NEAR = 0.025
PARTS = {
    "steady_s": "a steady delay",
    "waits_for_pause_s": "waiting for the speaker to pause",
    "speaks_longer_s": "from taking longer than the speaker to say it",
    "falls_behind_s": "from working slower than real time",
    "network_s": "the network",
    "unexplained_s": "unexplained",
}
"""Each can follow "2.9 s of that is"."""
_CHANGES = {
    "faster_10_s": "if played 10% faster",
    "faster_20_s": "if played 20% faster",
    "pauses_trimmed_s": "with its pauses trimmed",
    "no_network_s": "with no network delay",
}
_LEAST_TOLD_S = 0.1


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


def lag_in_words(lag_s: float) -> str:
    return f"{lag_s if lag_s < -_AHEAD_S else max(0.0, lag_s):.1f} s"


def how_far_behind(summary: Summary) -> str | None:
    """If much is missed it says so, in place of a "9 words in 10" that would not be true of the source."""
    if summary.word_lag_s is None or summary.word_lag_p90_s is None:
        return None
    typical_s, most_s = (max(0.0, lag_s) for lag_s in (summary.word_lag_s, summary.word_lag_p90_s))
    count = summary.counts["word_lag_s"]
    some = f", on only {count} of {summary.items} items" if count < summary.items else ""
    missed = what_is_missed(summary)
    if summary.word_lag_s < -_AHEAD_S:
        return f"{-summary.word_lag_s:.1f} s ahead of the speaker{some}{f', and {missed}' if missed else ''}"
    if missed:
        return f"{typical_s:.1f} s behind the speaker{some}, and {missed}"
    return f"{typical_s:.1f} s behind the speaker (9 words in 10 within {most_s:.1f} s){some}"


def why_late(measured: Summary | Item) -> str | None:
    """The sentence that follows the headline. The parts are of the mean lag, which it gives if that differs."""
    median_s = measured.word_lag_s if isinstance(measured, Summary) else measured.metrics.word_lag_s
    if not (found := measured.diagnosis) or median_s is None or min(median_s, found.mean_lag_s) < _LEAST_TOLD_S:
        return None
    parts, is_mean = found.parts, abs(found.mean_lag_s - median_s) > 1.5 * _LEAST_TOLD_S
    if found.cause == "unclear":
        if found.may_be_waiting_s > parts.unexplained_s / 2:
            return "It is unclear why: more sentences would show whether the system waits for the speaker to pause."
        if found.may_be_slow_s and parts.speaks_longer_s > parts.unexplained_s:
            return "It is unclear why: the lag grows, either from a long voice or from working slower than real time."
        return "The recording does not make clear why."
    if found.cause == "steady" and parts.steady_s > 0.9 * found.mean_lag_s:
        return "That is a steady delay."
    part_s = getattr(parts, name := f"{found.cause}_s")
    sentence = f"{part_s:.1f} s of that is {PARTS[name]}."
    if _is_bound(found, name):
        sentence = f"up to {sentence} The voice never rests, which may hide another cause."
    if is_mean or part_s > median_s:
        return f"The mean is {found.mean_lag_s:.1f} s, and {sentence}"
    return sentence[0].upper() + sentence[1:]


def _is_bound(found: Diagnosis, name: str) -> bool:
    """Whether this part, or what this change would save, may be less than it seems."""
    return bool(found.may_be_hidden_s) and name in {"speaks_longer_s", *_CHANGES} - {"no_network_s"}


def part_in_words(found: Diagnosis, name: str, decimals: int = 1) -> str:
    return f"{'up to ' * _is_bound(found, name)}{getattr(found.parts, name):z.{decimals}f} s"


def parts_of_lag(found: Diagnosis | None) -> str | None:
    if not found:
        return None
    told = ", ".join(
        f"{part_in_words(found, name, 2)} is {PARTS[name]}" for name, part_s in found.parts if part_s >= 0.005
    )
    withheld = f" Faster speech has no estimate: {found.not_estimated}." if found.not_estimated else ""
    return f"Of the mean lag, {told}.{withheld}" if told else None


def what_would_help(found: Diagnosis | None) -> str | None:
    """Only the changes that would save a tenth of a second."""
    if not found:
        return None
    told = [
        f"{'up to ' * _is_bound(found, name)}{saved_s:.1f} s less {_CHANGES[name]}"
        for name, lag_s in found.estimates
        if lag_s is not None and (saved_s := found.mean_lag_s - lag_s) >= _LEAST_TOLD_S
    ]
    return f"Estimates: {', '.join(told)}." if told else None


def stages_passed(stages: Sequence[Stage]) -> str | None:
    told = [f"{each.name} {'n/a' if each.after_s is None else f'{each.after_s:z.2f} s'}" for each in stages]
    return f"From a word to each stage: {', '.join(told)}." if told else None


def where_time_goes(metrics: Metrics) -> list[str]:
    """A sentence on each of these that is known: where a word waits, the captions' lead, and the round trip."""
    found = []
    if metrics.lag_system_s is not None:
        found.append(
            f"On average a word spends {metrics.lag_framing_s:.2f} s in framing, {metrics.lag_system_s:.2f} s in the "
            f"system and {metrics.lag_playout_s:.2f} s in playout."
        )
    if (lead_s := metrics.lag_caption_to_audio_s) is not None:
        found.append(f"Its caption comes {abs(lead_s):.2f} s {'before' if lead_s >= 0 else 'after'} it is heard.")
    if metrics.round_trip_s is not None:
        found.append(f"The network's round trip is {1000 * metrics.round_trip_s:.1f} ms.")
    return found
