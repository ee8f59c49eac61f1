"""Each run against the first, in every metric, and who is faster in one sentence that names no metric."""

from collections import Counter
from collections.abc import Sequence
from math import comb

from live_monitor.catalogue import kind_of
from live_monitor.comparison.causes import parts_change
from live_monitor.comparison.cautions import cautions
from live_monitor.comparison.estimates import LEVEL, MIN_UNITS
from live_monitor.comparison.pairing import VERY_LITTLE, Pairing, size_of
from live_monitor.comparison.records import Comparison, Difference
from live_monitor.languages import counted
from live_monitor.metrics.headlines import CHRFS, LAGS, QUESTIONS, foremost, of_comparison
from live_monitor.result import Result


def compare(results: Sequence[Result], names: Sequence[str]) -> Comparison:
    """Items are paired by `source_id`. Raises an InputError for fewer than two runs, or if none shares an item with
    the first.
    """
    pairing = Pairing(results, names)
    if not any(run.shared for run in pairing.runs[1:]):
        raise pairing.nothing_shared()
    rows = {}
    for metric in pairing.measuring:
        differences = [None, *(pairing.difference(metric, 0, run) for run in range(1, len(results)))]
        rows[metric] = pairing.row(metric).model_copy(update={"differences": differences})
    having = Counter(source for ids in pairing.sources for source in ids).values()
    clauses = _clauses(pairing)
    return Comparison(
        verdict=_sentence(clauses),
        clauses=clauses,
        items=sum(count > 1 for count in having),
        shared_items=sum(count == len(results) for count in having),
        runs=pairing.runs,
        metrics=rows,
        parts=[
            None,
            *(parts_change((results[0], results[at]), (names[0], names[at])) for at in range(1, len(results))),
        ],
        findings=cautions(pairing.runs, results, is_ranked=False),
    )


def verdict(results: Sequence[Result], names: Sequence[str]) -> str:
    """The sentence that `compare` leads with, for two runs or more. It resamples only the figures that it needs."""
    return _sentence(_clauses(Pairing(results, names)))


def _sentence(clauses: Sequence[str]) -> str:
    return "; ".join(clauses) + "."


def _clauses(pairing: Pairing) -> list[str]:
    fit = [at for at, run in enumerate(pairing.runs) if not run.unfit]
    unfit = [f"{run.name} {run.unfit}" for run in pairing.runs if run.unfit]
    if len(fit) < 2:
        return [f"No system can be called faster, since {joined(unfit)}"]
    having = {metric: [run for run in runs if run in fit] for metric, runs in pairing.measuring.items()}
    lag, quality = foremost(LAGS, having), foremost(CHRFS, having)
    timed = having[lag] if lag else []
    fit_runs = [pairing.runs[at] for at in fit]
    short = {at: found for at in fit if (found := pairing.runs[at].short_of(fit_runs))}
    bought = _bought(pairing, lag, timed) if lag else {}
    rivals = [at for at in timed if at not in bought]
    parts = _speed(pairing, lag, rivals) if lag and len(rivals) > 1 else []
    parts = [*parts, *bought.values()] or ["There are no two delays to compare"]
    parts += [f"{pairing.names[at]} {each.in_words()}" for at, each in short.items() if at not in bought]
    parts += _quality(pairing, quality, having[quality]) if quality else []
    parts += [f"{pairing.names[at]} has no such delay" for at in fit if len(timed) > 1 and at not in timed]
    parts += [f"{each} and is left out" for each in unfit]
    failing = (run for run in pairing.runs if run.failed and not run.unfit)
    parts += [f"{run.name} failed {len(run.failed):,} of {run.items:,} items" for run in failing]
    parts += [f"{run.name} lacks {counted(len(run.missing), 'item')}" for run in pairing.runs if run.missing]
    return parts


def headlines(comparison: Comparison) -> list[str]:
    compared = [name for name, row in comparison.metrics.items() if any(row.differences)]
    return of_comparison(compared) or list(comparison.metrics)[: len(QUESTIONS)]


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _best(pairing: Pairing, metric: str, runs: Sequence[int]) -> tuple[int, dict[int, Difference]]:
    """The best run, and each other's difference from it, the nearest first."""
    sign = -1 if kind_of(metric).better == "higher" else 1
    best = runs[0]
    for run in runs[1:]:
        if (difference := pairing.difference(metric, best, run)) and sign * difference.value < 0:
            best = run
    found = [(run, each) for run in runs if run != best and (each := pairing.difference(metric, best, run))]
    return best, dict(sorted(found, key=lambda pair: sign * pair[1].value))


def _clear(difference: Difference, runs: int) -> bool:
    """The best of many was picked from all their pairs, so it is held to a stricter level."""
    return difference.verdict == "worse" and (runs == 2 or (difference.p_value or 0) * comb(runs, 2) < LEVEL)


def _bought(pairing: Pairing, metric: str, runs: Sequence[int]) -> dict[int, str]:
    """A clause for each run that delivers less than another, unless it is clearly slower than one that does not."""
    kind, everyone = kind_of(metric), [pairing.runs[at] for at in runs]
    whole = [at for at in runs if not pairing.runs[at].short_of(everyone)]
    found = {}
    for at in runs:
        own = pairing.runs[at]
        if not (short := own.short_of(pairing.runs[each] for each in whole) or own.short_of(everyone)):
            continue
        if any((each := pairing.difference(metric, other, at)) and _clear(each, len(runs)) for other in whole):
            continue
        change = pairing.difference(metric, pairing.names.index(short.than), at)
        gap = size_of(change.value, kind) if change and change.value < 0 else VERY_LITTLE
        sooner = f"{gap}{' words' * (kind.unit == 'words')} sooner than {short.than}, but"
        how = f"no sooner than {short.than}, and" if gap == VERY_LITTLE else sooner
        found[at] = f"{own.name} is {how} {short.in_words(naming=False)}"
    return found


def _speed(pairing: Pairing, metric: str, runs: Sequence[int]) -> list[str]:
    best, others = _best(pairing, metric, runs)
    if len(others) < len(runs) - 1:
        return ["Not all the runs have items in common, so none can be called the fastest"]
    names, kind = pairing.names, kind_of(metric)

    def shown(delay: float) -> str:
        return kind.show(delay) + " words" * (kind.unit == "words")

    run, nearest = next(iter(others.items()))
    assert nearest.between is not None
    own, theirs = map(shown, nearest.between)
    gap, behind = shown(nearest.value), f"{own} behind the speaker against {theirs}"
    if nearest.verdict == "unknown":
        few = f"{counted(nearest.items, 'item')} cannot rule out chance (that takes {MIN_UNITS} items or repeats)"
        why = few if nearest.low is None else nearest.reason
        if own == theirs:
            return [f"{names[best]} and {names[run]} were both {own} behind the speaker, but {why}"]
        return [f"{names[best]} was ahead of {names[run]} by {gap}, {behind}, but {why}"]
    close = [at for at, each in others.items() if not _clear(each, len(runs))]
    if not close:
        lead = f"faster than {names[run]}" if len(runs) == 2 else f"the fastest, ahead of {names[run]}"
        return [f"{names[best]} is {lead} by {gap}: it is {behind}"]
    tied = joined([names[at] for at in [best, *close]])
    slower = [f"{names[at]} is {shown(each.value)} slower" for at, each in others.items() if at not in close]
    slowest = others[close[-1]].between or nearest.between
    found = f"No clear difference in speed shows between {tied}, at {own} {'and' if len(close) == 1 else 'to'} "
    return [f"{found}{shown(slowest[1])} behind the speaker", *slower]


def _quality(pairing: Pairing, metric: str, runs: Sequence[int]) -> list[str]:
    """Speed is easily bought with worse translations, so the sentence says where they are."""
    best, others = _best(pairing, metric, runs)
    worse = [pairing.names[run] for run, each in others.items() if _clear(each, len(runs))]
    return [f"{pairing.names[best]} translates better than {joined(worse)}"] if worse else []
