"""Any two of several runs, set against each other on the items that those two have."""

from collections.abc import Sequence
from statistics import fmean

from live_monitor.catalogue import Kind, is_latency, kind_of
from live_monitor.comparison.cautions import check_recognisers
from live_monitor.comparison.estimates import ENOUGH_TALKS, Estimator, limits
from live_monitor.comparison.naming import check_names, check_pair
from live_monitor.comparison.records import Difference, Interval, Row, Run, Verdict
from live_monitor.comparison.shortfalls import Shortfalls
from live_monitor.errors import InputError
from live_monitor.metrics.aggregation import TOLERATED_SHARE, doubt_of
from live_monitor.metrics.outputs import check_single
from live_monitor.result import Item, Result

VERY_LITTLE = "very little"
_OUTPUT_WORDS = "words", "text_words"


class Pairing:
    """Items are paired by `source_id`, and runs are given by their index. Only what is needed is resampled."""

    def __init__(self, results: Sequence[Result], names: Sequence[str]) -> None:
        check_pair(len(results))
        check_names(names, len(results))
        check_single(results, names, "a comparison is of")
        check_recognisers(names, results)
        self.results, self.names = results, names
        self.sources = [dict.fromkeys(item.source_id for item in result.items) for result in results]
        self._shortfalls = Shortfalls(results, names)
        self.runs = [self._run(run) for run in range(len(results))]
        self.measuring = {
            metric: runs
            for metric in dict.fromkeys(metric for result in results for metric in result.summary.names)
            if (runs := [run for run, result in enumerate(results) if _measures(result, metric)])
        }
        """For each metric that any run has, the runs that have it."""
        self._estimators: dict[str, Estimator] = {}

    def nothing_shared(self) -> InputError:
        firsts = (f"{name} has {next(iter(ids), '')!r}" for name, ids in zip(self.names, self.sources, strict=True))
        return InputError(f"no item is in all the runs: {', '.join(firsts)}. Run each system on the same test set.")

    def row(self, metric: str, *, alone: bool = False) -> Row:
        """Without differences. A figure leaves out the items that no other run has a value for, unless `alone`."""
        estimator, measuring, runs = self._estimator(metric), self.measuring[metric], range(len(self.runs))
        repeats = [estimator.repeats(run, [] if alone else [each for each in measuring if each != run]) for run in runs]
        estimates = [estimator.of(run, repeats[run]) for run in runs]
        return Row(
            label=kind_of(metric).label,
            items=len(set.intersection(*(set(repeats[run]) for run in measuring))),
            values=[each.interval(*limits(metric)) if each else None for each in estimates],
            covered=[len(own) if each else 0 for own, each in zip(repeats, estimates, strict=True)],
            differences=[None] * len(runs),
            not_measured={self.names[run]: _why_not(self.results[run], metric) for run in runs if not estimates[run]},
        )

    def difference(self, metric: str, baseline: int, run: int) -> Difference | None:
        """None if no item has a value in both."""
        estimator = self._estimator(metric)
        repeats = estimator.repeats(run, [baseline])
        if not ((first := estimator.of(baseline, repeats)) and (second := estimator.of(run, repeats))):
            return None
        change, kind, names = second - first, kind_of(metric), (self.names[run], self.names[baseline])
        interval = change.interval()
        verdict, statement = _judged(interval, kind, *names)
        if reason := self._unfair(metric, verdict, baseline, run) or interval.reason:
            verdict, statement = (
                "unknown",
                f"Nothing can be told of {kind.label} between {' and '.join(names)}: {reason}.",
            )
        elif bought := self._bought(metric, verdict, change.value, baseline, run):
            verdict, (reason, statement) = "unknown", bought
        return Difference(
            **interval.model_dump(exclude={"reason"}),
            reason=reason,
            verdict=verdict,
            statement=statement,
            items=len(repeats),
            between=(round(first.value, 6), round(second.value, 6)),
            p_value=change.p_value(),
        )

    def _estimator(self, metric: str) -> Estimator:
        if metric not in self._estimators:
            runs = [result.scored if _measures(result, metric) else [] for result in self.results]
            self._estimators[metric] = Estimator(metric, runs)
        return self._estimators[metric]

    def _items(self, run: int, beside: int) -> list[Item]:
        return [item for item in self.results[run].items if item.source_id in self.sources[beside]]

    def _failed(self, run: int, beside: int) -> float:
        return fmean([not item.complete for item in self._items(run, beside)] or [0])

    def _fails_more(self, run: int, beside: int) -> bool:
        return self._failed(run, beside) > self._failed(beside, run) + TOLERATED_SHARE

    def fails_too_often(self, run: int) -> bool:
        """To be called the best at anything."""
        share, others = self._failed(run, run), range(len(self.results))
        return share == 1 or (share > TOLERATED_SHARE and any(self._fails_more(run, other) for other in others))

    def _only_writes(self, run: int, beside: int) -> bool:
        """Text comes before speech, so a system that has lost its voice would look the faster."""
        own, other = self.results[run], self.results[beside]
        return own.is_by_text and not other.is_by_text and any(item.complete for item in other.items)

    def _unfair(self, metric: str, verdict: Verdict, baseline: int, run: int) -> str | None:
        """A doubtful figure gives no verdict, and a run that failed where the other did not is never as fast."""
        ways = (run, baseline), (baseline, run)
        if doubtful := [self.names[one] for one, other in reversed(ways) if doubt_of(self._items(one, other))]:
            return f"the figures of {' and '.join(doubtful)} are doubtful"
        needs = kind_of(metric).needs
        for (one, other), behind in zip(ways, ("worse", "better"), strict=True):
            of_output = is_latency(metric) and ("speech" in needs or "text" not in needs)
            if of_output and verdict != behind and self._only_writes(one, other):
                return f"{self.names[one]} was timed by its text, and {self.names[other]} by its speech"
            if is_latency(metric) and verdict not in (behind, "unknown") and self._fails_more(one, other):
                return (
                    f"{self.names[one]} failed {self._failed(one, other):.0%} of the items, which may be the slow ones"
                )
        return None

    def _bought(self, metric: str, verdict: Verdict, change: float, baseline: int, run: int) -> tuple[str, str] | None:
        """The reason and the statement, if a run that delivers less would be called faster, or as fast."""
        kind = kind_of(metric)
        for one, other, behind, lead in ((run, baseline, "worse", -change), (baseline, run, "better", change)):
            short = self.runs[one].short_of([self.runs[other]])
            if short and is_latency(metric) and kind.better and verdict != behind:
                name, lower = self.names[one], "sooner" if kind.unit == "s" else "lower"
                how = f"{size_of(lead, kind)} {lower} than" if verdict != "noise" else "level with"
                statement = f"{name} is {how} {short.than} in {kind.label}, but {short.in_words(naming=False)}."
                return f"{name} {short.in_words()}", statement
        return None

    def _run(self, run: int) -> Run:
        result, own = self.results[run], self.sources[run]
        failed, doubt = [item.id for item in result.items if not item.complete], doubt_of(result.items)
        fails, others = self.fails_too_often(run), range(len(self.results))
        unfit = f"failed {len(failed):,} of {len(result.items):,} items" if fails else doubt and "has doubtful figures"
        if not unfit and any(self._only_writes(run, other) for other in others):
            unfit = "gave only text where another spoke (to time them all by text, give --expect text)"
        return Run(
            name=self.names[run],
            signature=result.signature,
            items=len(result.items),
            failed=failed,
            missing=list(dict.fromkeys(source for ids in self.sources for source in ids if source not in own)),
            doubtful=[item.id for item in result.items if item.verdict.state == "doubtful"],
            failed_by_cause=result.summary.failed_by_cause,
            untrusted=[item.id for item in result.items if item.instrument.untrusted],
            shared=len(own.keys() & self.sources[0]),
            failed_share=round(self._failed(run, 0), 6),
            unplayed=result.unplayed,
            doubt=doubt,
            unfit=unfit,
            shortfalls=self._shortfalls.of(run),
            unaccounted=self._shortfalls.unaccounted(run, 0),
        )


def without_words(result: Result) -> Result:
    """All that `compare` needs of a result. The words of the output are much of its memory.

    `added_share` needs their number, so an item's first stands for each of them. It needs their times too where a few
    talks are cut into blocks, so those are left whole.
    """
    if len({item.source_id for item in result.items}) < ENOUGH_TALKS:
        return result
    items = [
        item.model_copy(update={name: words[:1] * len(words) for name, words in item if name in _OUTPUT_WORDS})
        for item in (each.item for each in result.scored)
    ]
    scored = [each.model_copy(update={"item": item}) for each, item in zip(result.scored, items, strict=True)]
    return result.model_copy(update={"items": items, "scored": scored})


def _measures(result: Result, metric: str) -> bool:
    return metric in result.summary.names and result.summary[metric] is not None


def _why_not(result: Result, metric: str) -> str:
    if _measures(result, metric):
        return "no other run has a value for its items"
    return result.summary.not_measured.get(metric) or "it was not asked for"


def size_of(change: float, kind: Kind) -> str:
    size = kind.show(abs(change)).removeprefix("+")
    return size if size.strip("0. s/min%") else VERY_LITTLE


def _judged(interval: Interval, kind: Kind, name: str, baseline: str) -> tuple[Verdict, str]:
    if interval.low is None or interval.high is None:
        return "unknown", ""
    if interval.low <= 0 <= interval.high:
        return "noise", f"No difference in {kind.label} shows between {name} and {baseline}."
    way: Verdict = "higher" if interval.value > 0 else "lower"
    verdict: Verdict = way if kind.better is None else "better" if way == kind.better else "worse"
    return verdict, f"{name} is {verdict} than {baseline} in {kind.label} by {size_of(interval.value, kind)}."
