"""Systems in order of quality, within regimes of latency. Those that cannot be told apart share a rank."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product
from pathlib import Path

from live_monitor.catalogue import Metrics, is_latency, kind_of
from live_monitor.comparison.cautions import cautions
from live_monitor.comparison.conclusion import joined
from live_monitor.comparison.estimates import surviving
from live_monitor.comparison.pairing import Pairing
from live_monitor.comparison.records import Difference, Ranking, Regime, Row, Run, Standing
from live_monitor.errors import InputError
from live_monitor.findings import Finding, warning
from live_monitor.languages import counted
from live_monitor.metrics.aggregation import summarise
from live_monitor.metrics.headlines import axes, check_known
from live_monitor.result import Result, Scored, Verdict

_NOT_PLAYED = Verdict(state="failed", reason="The run lacks this item.")
_MOST_NAMED = 5


def rank(
    results: Sequence[Result],
    names: Sequence[str],
    *,
    latency: str | None = None,
    quality: str | None = None,
    regimes: Sequence[float] = (),
    shown: Sequence[str] = (),
) -> Ranking:
    """`regimes` are the upper limits of `latency`. `shown` are more metrics for the table, which decide nothing."""
    limits = checked_limits(regimes)
    given = Pairing(results, names)
    having = Counter(source for ids in given.sources for source in ids)
    if max(having.values()) < 2:
        raise given.nothing_shared()
    # By a majority, so that one system's extra items do not count against the rest.
    sources = {source for source, count in having.items() if 2 * count >= len(results)}
    if not sources:
        raise given.nothing_shared()
    pairing = Pairing(_on_test_set(results, sources), names)
    latency, quality = axes(pairing.measuring, latency, quality)
    check_known("--show", shown, pairing.measuring)
    if not (deciding := quality or latency):
        raise InputError("no run has a figure of quality or of latency to rank by. `score` says why for each.")
    if limits and not latency:
        raise InputError("--regime needs latencies, and no run has any. Leave it out.")
    if kind_of(deciding).better is None:
        raise InputError(f"it is not known which way {deciding} is better, so it cannot rank. Give another --quality.")

    used = [name for name in (quality, latency) if name]
    rows = {name: pairing.row(name, alone=True) for name in dict.fromkeys([*used, *shown])}
    runs = [
        run.model_copy(
            update={
                "unfit": _unfit(pairing, at, len(sources - given.sources[at].keys()), used, rows),
                "shortfalls": pairing.runs[at].shortfalls,
            }
        )
        for at, run in enumerate(given.runs)
    ]
    costs = {at: [_cost(name, rows[name], at) for name in used] for at, run in enumerate(runs) if not run.unfit}
    groups: list[list[int]] = [[] for _ in range(len(limits) + 1)]
    for at in sorted(costs, key=lambda at: (costs[at], names[at])):
        groups[bisect_left(limits, costs[at][-1])].append(at)
    tests = {pair: pairing.difference(deciding, *pair) for group in groups for pair in combinations(group, 2)}
    wins = surviving({pair: _p_value(each) for pair, each in tests.items()})
    pairs = (pair for group in groups for pair in product(group, group))
    short = {(at, other): each for at, other in pairs if (each := runs[at].short_of([runs[other]]))}
    # A run loses to one that delivers more. If that is only a little, and it clearly translates better, neither wins.
    drawn = {pair for pair, each in short.items() if pair in wins and not (each.is_plain or is_latency(deciding))}
    wins = (wins - set(short)) | {(other, at) for at, other in set(short) - drawn}
    groups = [_fuller_first(group, set(short)) for group in groups]
    whole = {at: cost for at, cost in costs.items() if not runs[at].short_of(runs[other] for other in costs)}

    def standings(group: list[int]) -> list[Standing]:
        return [
            Standing(
                run=at,
                name=names[at],
                rank=place,
                pareto=len(used) == 2
                and at in whole
                and not any(_dominates(each, costs[at]) for each in whole.values()),
                beats=[names[other] for other in group if (at, other) in wins],
            )
            for at, place in zip(group, _ranks(group, wins), strict=True)
        ]

    found = [
        Regime(label=_label(latency, low, high), limit=high, standings=standings(group))
        for (low, high), group in zip(pairwise([None, *limits, None]), groups, strict=True)
        if group or high is not None
    ]
    findings = cautions(runs, results, is_ranked=True)
    if few := next((each.reason for each in tests.values() if each and each.low is None), None):
        findings.append(warning("shared_rank", reason=few))
    if latency:
        findings += _near_limits(rows[latency], {at: names[at] for at in costs}, limits)
    return Ranking(
        verdict=" ".join([_winners(found, kind_of(deciding).label), *_delivering_less([runs[at] for at in costs])]),
        items=len(sources),
        runs=runs,
        metrics=rows,
        findings=findings,
        latency=latency,
        quality=quality,
        regimes=found,
        unranked=[Standing(run=at, name=run.name, reason=run.unfit) for at, run in enumerate(runs) if run.unfit],
        comparisons=len(tests),
    )


def checked_limits(regimes: Sequence[float]) -> list[float]:
    if wrong := [limit for limit in regimes if not 0 < limit < math.inf]:
        raise InputError(f"--regime cannot be {wrong[0]:g}. Give the most latency that it allows, such as 2.")
    return sorted(set(regimes))


def _on_test_set(results: Sequence[Result], sources: set[str]) -> list[Result]:
    """An item that a run lacks is added as a failure, so that leaving out the hard ones gains nothing."""
    examples = {each.item.source_id: each for result in results for each in result.scored}
    found = []
    for result in results:
        own = [each for each in result.scored if each.item.source_id in sources]
        lacking = sorted(sources - {each.item.source_id for each in own})
        whole = not lacking and len(own) == len(result.scored)
        # As many times as its other items were played, or a run with repeats would lose less by it.
        added = [_not_played(examples[source]) for source in lacking] * max(
            1, len(own) // max(1, len(sources) - len(lacking))
        )
        found.append(result if whole else summarise([*own, *added], Path()))
    return found


def _not_played(example: Scored) -> Scored:
    return example.with_item(metrics=Metrics(), not_measured={}, verdict=_NOT_PLAYED)


def _unfit(pairing: Pairing, at: int, lacks: int, used: Sequence[str], rows: dict[str, Row]) -> str | None:
    run = pairing.runs[at]
    if lacks and pairing.fails_too_often(at):
        return f"failed or lacks {len(run.failed):,} of {run.items:,} items"
    if run.unfit:
        return run.unfit
    absent = (rows[name] for name in used if not rows[name].values[at])
    return next((f"has no {row.label}: {row.not_measured[run.name]}" for row in absent), None)


def _cost(name: str, row: Row, run: int) -> float:
    """A figure, signed so that less is better."""
    interval = row.values[run]
    assert interval is not None
    return -interval.value if kind_of(name).better == "higher" else interval.value


def _dominates(one: list[float], other: list[float]) -> bool:
    return one != other and all(own <= theirs for own, theirs in zip(one, other, strict=True))


def _p_value(difference: Difference | None) -> float:
    """Of the claim that the second of a pair is the worse."""
    return (difference.p_value or 0) if difference and difference.verdict == "worse" else 1


def _fuller_first(order: Sequence[int], short: set[tuple[int, int]]) -> list[int]:
    """The same order, but that no run comes before one that delivers more."""
    left, found = list(order), []
    while left:
        found.append(min(left, key=lambda at: any((at, other) in short for other in left)))
        left.remove(found[-1])
    return found


def _delivering_less(ranked: Sequence[Run]) -> list[str]:
    found = [f"{run.name} {short.in_words()}." for run in ranked if (short := run.short_of(ranked))]
    return found if len(found) < _MOST_NAMED else [f"{len(found)} systems deliver less than another."]


def _ranks(order: Sequence[int], wins: set[tuple[int, int]]) -> Iterator[int]:
    """A new rank begins only where every system above beats every system below."""
    place = 1
    for at in range(len(order)):
        if wins.issuperset(product(order[:at], order[at:])):
            place = at + 1
        yield place


def _label(latency: str | None, low: float | None, high: float | None) -> str:
    if latency is None or low is high is None:
        return ""
    kind = kind_of(latency)
    ends = [f"{word} {end:g}{' s' * (kind.unit == 's')}" for word, end in (("over", low), ("up to", high)) if end]
    return f"{kind.label} {', '.join(ends)}"


def _near_limits(row: Row, names: dict[int, str], limits: Sequence[float]) -> Iterator[Finding]:
    for (at, name), limit in product(names.items(), limits):
        if (own := row.values[at]) and own.low is not None and own.high is not None and own.low <= limit < own.high:
            yield warning("near_limit", run=name, label=row.label, value=own.value, limit=limit)


def _winners(regimes: Sequence[Regime], label: str) -> str:
    parts = []
    for regime in regimes:
        if firsts := [each.name for each in regime.standings if each.rank == 1]:
            who = joined(firsts) if len(firsts) < _MOST_NAMED else counted(len(firsts), "system")
            parts.append(f"{who}{', tied' * (len(firsts) > 1)}{f' ({regime.label})' * bool(regime.label)}")
    return f"First by {label}: {'; '.join(parts)}." if parts else "No system can be ranked."
