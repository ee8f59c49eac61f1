"""Whether a run may take the baseline's place: it is no worse beyond noise, and there was enough to tell by."""

from collections.abc import Iterator, Sequence

from live_monitor.catalogue import is_latency, kind_of
from live_monitor.comparison.conclusion import joined
from live_monitor.comparison.estimates import LEVEL, MIN_UNITS
from live_monitor.comparison.pairing import size_of
from live_monitor.comparison.records import Comparison, Difference, Gate, Run
from live_monitor.comparison.shortfalls import DELIVERED
from live_monitor.errors import InputError
from live_monitor.languages import counted
from live_monitor.metrics.headlines import CHRFS, check_known, of_comparison

# A smaller loss may be the instrument's error, or what a network added to every call alike, which no resampling sees.
LEAST_S = 0.05
# A loss of this much is plain to anyone, so data that cannot rule it out are too few to pass on.
PLAIN_DELAY = {"s": 0.5, "words": 1}
PLAIN_SHARE, PLAIN_CHRF = 0.1, 15
# The median is blind to words that are very late, if they are under half. The tail shows them, but swings further.
TAIL, _TAIL_SWINGS = "word_lag_p90_s", 3

# Delivery is judged whatever else is, so it has a level of its own. It is two-sided, as `LEVEL` is.
_DELIVERY_LEVEL = 0.01

_MORE = "Play more items, or repeat them with --repeat."
_SCORE_AGAIN = "To be sure, both runs need a delivered_share: score their recordings again, with word lag."


def gate(comparison: Comparison, metrics: Sequence[str] = ()) -> Gate:
    """Judge each run against the first, in `metrics` or else in the baseline's headline figures.

    The level is 2.5%, one-sided, for all those figures and runs together. Whatever the figures, a run that delivers
    less does not pass, at a further 0.5%.
    """
    check_known("--show", metrics, comparison.metrics)
    if neutral := [name for name in metrics if kind_of(name).better is None]:
        raise InputError(
            f"--fail-on-worse cannot judge {neutral[0]}, as neither way is better. Leave it out of --show."
        )
    baseline, *others = comparison.runs
    held = [name for name, row in comparison.metrics.items() if row.values[0]]
    usual = dict.fromkeys([*of_comparison(held), *(name for name in (TAIL, DELIVERED) if name in held)])
    names = list(metrics) or [name for name in usual if kind_of(name).better]
    level = LEVEL / max(1, len(set(names) - {DELIVERED}) * len(others))
    worse: list[str] = []
    unknown: list[str] = []
    passed = []
    for at, run in enumerate(others, 1):
        judged = [] if baseline.doubt or run.doubt else names
        found = {name: each for name in judged if (each := comparison.metrics[name].differences[at])}
        less = list(_delivers_less(baseline, run, _DELIVERY_LEVEL / len(others)))
        losses = [*less, *_losses(baseline, run, found, level)]
        worse += losses
        doubts = list(_obstacles(baseline, run))
        doubts += _unsure_of_delivery(baseline, run, is_judged=DELIVERED in found) if not (less or doubts) else []
        if not (losses or doubts):
            doubts = [_lacking(comparison, name, run) for name in names if name not in found]
        unknown += doubts or ([] if losses else _too_little(baseline, run, found))
        passed.append(_passed(baseline, run, found))
    return Gate(
        outcome="worse" if worse else "unknown" if unknown else "passed",
        metrics=names,
        statements=list(dict.fromkeys(worse + unknown)) or passed,
    )


def _loss(name: str, change: float) -> float:
    return -change if kind_of(name).better == "higher" else change


def _losses(baseline: Run, run: Run, found: dict[str, Difference], level: float) -> Iterator[str]:
    if run.failed_share > baseline.failed_share:
        yield (
            f"{run.name} failed {len(run.failed):,} of {counted(run.items, 'item')}, "
            f"and {baseline.name} {len(baseline.failed):,} of {baseline.items:,}."
        )
    for name, each in found.items():
        kind, loss = kind_of(name), _loss(name, each.value)
        is_clear = name != DELIVERED and each.p_value is not None and each.p_value < level
        if is_clear and loss > (LEAST_S if kind.unit == "s" else 0):
            excuse = baseline.short_of([run]) if is_latency(name) else None
            though = f", though {baseline.name} {excuse.in_words(naming=False)}" if excuse else ""
            yield f"{run.name} is worse than {baseline.name} in {kind.label} by {size_of(loss, kind)}{though}."


def _delivers_less(baseline: Run, run: Run, level: float) -> Iterator[str]:
    short = run.short_of([baseline])
    if short and short.p_value is not None and short.p_value < level and not baseline.doubt:
        yield f"{run.name} {short.in_words()}."


def _unsure_of_delivery(baseline: Run, run: Run, *, is_judged: bool) -> Iterator[str]:
    if (short := run.short_of([baseline])) and short.is_plain:
        remedy = f", on too little data to be sure. {_MORE}" if short.by == "delivered" else f". {_SCORE_AGAIN}"
        yield f"{run.name} {short.in_words()}{remedy}"
    elif is_judged and run.unaccounted:
        yield (
            f"How much {run.name} delivers is not known for {counted(run.unaccounted, 'item')} where it is for "
            f"{baseline.name}. `score` says why."
        )


def _obstacles(baseline: Run, run: Run) -> Iterator[str]:
    for each in (baseline, run):
        if each.doubt:
            yield f"The figures of {each.name} are doubtful. {each.doubt}"
    for each in (baseline, run):
        if each.unfit and not each.doubt and not each.failed:
            yield f"Nothing can be told of {each.name}, which {each.unfit}."
    if baseline.failed_share == 1:
        yield f"{baseline.name} failed every item. Give a baseline that works."
    if run.unplayed:
        yield f"{run.name} was stopped with {counted(run.unplayed, 'item')} still to play. Finish it with --resume."
    elif lacks := baseline.shared - run.shared:
        yield f"{run.name} lacks {counted(lacks, 'item')} of {baseline.name}. Run both on the same test set."


def _lacking(comparison: Comparison, name: str, run: Run) -> str:
    row = comparison.metrics[name]
    whose = run.name if run.name in row.not_measured else comparison.runs[0].name
    reason = row.not_measured.get(whose, "no item has a value in both runs")
    return f"{whose} has no {row.label}: {reason}. To judge without it, name the other figures with --show."


def _plain(name: str, difference: Difference) -> float | None:
    """None for BLEU, which on a few clips swings as far by chance alone."""
    assert difference.between is not None
    if delay := PLAIN_DELAY.get(kind_of(name).unit):
        return max(delay, PLAIN_SHARE * difference.between[0]) * (_TAIL_SWINGS if name == TAIL else 1)
    return PLAIN_CHRF if name in CHRFS else None


def _most_lost(name: str, difference: Difference) -> float | None:
    """The end of the interval on the worse side, if there is one."""
    if difference.low is None or difference.high is None:
        return None
    return max(_loss(name, difference.low), _loss(name, difference.high))


def _too_little(baseline: Run, run: Run, found: dict[str, Difference]) -> list[str]:
    pair = f"{run.name} against {baseline.name}"
    plain = {name: size for name, each in found.items() if (size := _plain(name, each))}
    if large := [name for name, size in plain.items() if _loss(name, found[name].value) >= size]:
        sizes = joined([f"{kind_of(name).label} by {size_of(found[name].value, kind_of(name))}" for name in large])
        return [f"{run.name} looks worse than {baseline.name} in {sizes}, on too little data to be sure. {_MORE}"]
    # One talk has a single End Offset but many lags, so it is enough that one figure of time can be judged.
    timed = [name for name in found if kind_of(name).unit in PLAIN_DELAY]
    timed = [name for name in timed if name != TAIL] or timed
    most = {name: lost for name in timed or found if (lost := _most_lost(name, found[name])) is not None}
    if not most:
        reason = next((found[name].reason for name in timed or found), "they have no figure in common")
        return [
            f"Nothing can be told of {pair}: {reason}. Play {MIN_UNITS} items or more, or give --repeat {MIN_UNITS}."
        ]
    if timed and all(lost >= plain[name] for name, lost in most.items()):
        kind = kind_of(min(most, key=most.__getitem__))
        slower = f"{run.name} may be {kind.show(min(most.values()))} behind {baseline.name} in {kind.label}"
        return [f"The delays vary too much: {slower}. {_MORE}"]
    return []


def _passed(baseline: Run, run: Run, found: dict[str, Difference]) -> str:
    most = {name: _most_lost(name, each) for name, each in found.items()}
    bounds = [
        f"{kind_of(name).show(max(0, lost))} in {kind_of(name).label}"
        for name, lost in most.items()
        if lost is not None
    ]
    unjudged = [kind_of(name).label for name, lost in most.items() if lost is None]
    return " ".join(
        [
            f"{run.name} shows no regression from {baseline.name}.",
            *([f"At worst it has lost {joined(bounds)}."] if bounds else []),
            *([f"There was too little to judge {joined(unjudged)}."] if unjudged else []),
        ]
    )
