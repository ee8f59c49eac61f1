"""Runs side by side on the items they share, each set against the first."""

from collections.abc import Sequence

from live_monitor.catalogue import Kind, kind_of
from live_monitor.comparison import cautions
from live_monitor.comparison.estimates import estimate
from live_monitor.comparison.names import check_names, check_pair
from live_monitor.comparison.records import Comparison, Difference, Interval, Row, Run, Verdict
from live_monitor.comparison.samples import limits
from live_monitor.errors import InputError
from live_monitor.result import Result, Scored


def compare(results: Sequence[Result], names: Sequence[str]) -> Comparison:
    """Items are paired by `source_id`. Raises an InputError for fewer than two runs, or if they share no item."""
    check_pair(len(results))
    check_names(names, len(results))
    sources = [dict.fromkeys(item.source_id for item in result.items) for result in results]
    shared = set(sources[0]).intersection(*sources[1:])
    if not shared:
        examples = ", ".join(f"{name} has {next(iter(ids), '')!r}" for name, ids in zip(names, sources, strict=True))
        raise InputError(f"no item is in all the runs: {examples}. Run each system on the same test set.")

    everything = dict.fromkeys(source for ids in sources for source in ids)
    runs = [
        Run(
            name=name,
            signature=result.signature,
            items=len(result.items),
            failed=[item.id for item in result.items if not item.complete],
            missing=[source for source in everything if source not in own],
            untrusted=[item.id for item in result.items if item.instrument.untrusted],
        )
        for name, result, own in zip(names, results, sources, strict=True)
    ]
    paired = [[each for each in result.scored if each.item.source_id in shared] for result in results]
    metrics = dict.fromkeys(metric for result in results for metric in result.summary.names)
    rows = {
        metric: _row(metric, results, paired, names)
        for metric in metrics
        if any(_measures(result, metric) for result in results)
    }
    return Comparison(shared_items=len(shared), runs=runs, metrics=rows, warnings=cautions.warnings(runs, paired))


def without_words(result: Result) -> Result:
    """All that `compare` needs of a result. Words are most of its memory."""
    items = [each.item.model_copy(update={"words": [], "text_words": []}) for each in result.scored]
    scored = [each.model_copy(update={"item": item}) for each, item in zip(result.scored, items, strict=True)]
    return result.model_copy(update={"items": items, "scored": scored})


def _measures(result: Result, metric: str) -> bool:
    return metric in result.summary.names and result.summary[metric] is not None


def _row(metric: str, results: Sequence[Result], paired: list[list[Scored]], names: Sequence[str]) -> Row:
    kind = kind_of(metric)
    measuring = [index for index, result in enumerate(results) if _measures(result, metric)]
    count, found = estimate(metric, [paired[index] for index in measuring])
    estimates = [dict(zip(measuring, found, strict=True)).get(index) for index in range(len(results))]
    first = estimates[0]
    differences: list[Difference | None] = [None]
    for name, other in zip(names[1:], estimates[1:], strict=True):
        differences.append(_judged((other - first).interval(), kind, name, names[0]) if first and other else None)
    return Row(
        label=kind.label,
        items=count,
        values=[each.interval(*limits(metric)) if each else None for each in estimates],
        differences=differences,
        not_measured={
            name: _why_not(result, metric)
            for name, result, each in zip(names, results, estimates, strict=True)
            if each is None
        },
    )


def _why_not(result: Result, metric: str) -> str:
    if _measures(result, metric):
        return "no item has a value in every run"
    return result.summary.not_measured.get(metric, "it was not asked for")


def _judged(interval: Interval, kind: Kind, name: str, baseline: str) -> Difference:
    verdict: Verdict
    if interval.low is None or interval.high is None:
        verdict = "unknown"
        statement = f"Nothing can be told of {kind.label} between {name} and {baseline}: {interval.reason}."
    elif interval.low <= 0 <= interval.high:
        verdict = "noise"
        statement = f"The difference in {kind.label} between {name} and {baseline} cannot be told from noise."
    else:
        way: Verdict = "higher" if interval.value > 0 else "lower"
        verdict = way if kind.better is None else "better" if way == kind.better else "worse"
        size = kind.show(abs(interval.value)).removeprefix("+")
        by = f"by {size}" if size.strip("0. s/min%") else "by very little"
        statement = f"{name} is {verdict} than {baseline} in {kind.label} {by}, and that can be told from noise."
    return Difference(**dict(interval), verdict=verdict, statement=statement)
