"""Latency and failures against load, and which side gave way: the system, or this machine."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np

import live_monitor_replay as recordings
from live_monitor.catalogue import kind_of
from live_monitor.metrics.aggregation import points_of
from live_monitor.result import Item, Latency, LoadStep, Result
from live_monitor.scoring.checks import NOTABLE_DELAY_S

# A median has risen if it is above the lightest step's by both of these.
RISE_S = 0.25
RISE_SHARE = 0.1
# A share of the words has changed if it is this far from what the same sources had under the lightest load.
CHANGE_SHARE = 0.1
_FIGURES = ("laal_s", "end_offset_s", "word_lag_s")
_SIDES: dict[tuple[bool, bool], Literal["system", "monitor", "both"]] = {
    (True, False): "system",
    (False, True): "monitor",
    (True, True): "both",
}


@dataclass(frozen=True)
class Call:
    item: Item
    start: recordings.Start | None
    """On the clock that all calls of a step share. None if it never began."""
    cause: recordings.Cause = "system"

    @property
    def blamed(self) -> recordings.Cause:
        # At a deadline, End Offset is known only if the system had fallen quiet and our analysis missed it.
        missed_quiet = self.item.ended_by == "deadline" and self.item.metrics.end_offset_s is not None
        return "monitor" if missed_quiet else self.cause


def with_load(result: Result) -> Result:
    """The result, with a step for each number of streams that its recordings were made at."""
    steps = defaultdict(list)
    for each in result.scored:
        folder = each.recording
        if folder and recordings.is_recording(folder) and (streams := recordings.read_header(folder).streams):
            steps[streams].append(Call(each.item, _start(folder), each.cause))
    return result.model_copy(update={"load": load_steps(steps)})


def load_steps(steps: dict[int, list[Call]]) -> list[LoadStep]:
    """From the lightest to the heaviest."""
    done: list[LoadStep] = []
    earlier: list[list[Call]] = []
    for streams in sorted(steps):
        done.append(_step(streams, steps[streams], done, earlier))
        earlier.append(steps[streams])
    return done


def _start(folder: Path) -> recordings.Start | None:
    with recordings.Reader(folder) as reader:
        return next((event for event in reader.events() if isinstance(event, recordings.Start)), None)


def _step(
    streams: int, calls: Sequence[Call], lighter: Sequence[LoadStep], earlier: Sequence[Sequence[Call]]
) -> LoadStep:
    items = [call.item for call in calls]
    timed = [item.instrument for item in items if item.instrument.measured]
    ours = [spread for each in timed for spread in (each.send_lateness_ms, each.loop_lag_ms)]
    laal_s, end_offset_s, word_lag_s = (
        _latency(item.metrics[name] for item in items if item.complete) for name in _FIGURES
    )
    step = LoadStep(
        streams=streams,
        at_once=_at_once(calls, lambda start: start.at_ns),
        items=[item.id for item in items],
        failed=sum(not item.complete for item in items),
        untrusted=sum(not each.trusted for each in timed),
        word_lag_s=word_lag_s,
        laal_s=laal_s,
        end_offset_s=end_offset_s,
        lateness_p99_ms=_most(spread.p99 for spread in ours),
        send_blocked_max_ms=_most(each.send_blocked_ms.max for each in timed),
        gave_way=None,
        reasons=[],
    )
    worst_s = (_most(spread.max for spread in ours) or 0) / 1000
    system, monitor = list(_against_system(step, calls, lighter, worst_s)), list(_against_us(step, calls, worst_s))
    system += _says_less(calls, earlier)
    if len(calls) >= streams and not step.failed:  # the whole step is here, and every source was played through
        offered = _at_once(calls, lambda start: start.at_ns if start.connecting_ns is None else start.connecting_ns)
        if step.at_once < offered and not step.untrusted:
            system.append(f"it kept calls waiting, so that only {step.at_once} played at once")
        if max(offered, step.at_once) < streams:
            monitor.append(f"this machine began only {offered} calls before the first ended (use a longer source)")
    return step.model_copy(update={"gave_way": _SIDES.get((bool(system), bool(monitor))), "reasons": system + monitor})


def _against_system(step: LoadStep, calls: Sequence[Call], lighter: Sequence[LoadStep], ours_s: float) -> Iterator[str]:
    """Only what is more than our own worst lateness, `ours_s`, could explain."""
    if failed := [call for call in calls if not call.item.complete and call.blamed == "system"]:
        yield f"{len(failed)} of {len(calls)} calls failed: {_commonest_reason(failed)}"
    if (blocked_ms := step.send_blocked_max_ms or 0) > 1000 * (NOTABLE_DELAY_S + ours_s):
        yield f"it was slow to read, and a send was blocked for {blocked_ms:.0f} ms"
    for name in _FIGURES:
        now_s = getattr(step, name).p50
        base = next((each for each in lighter if getattr(each, name).calls), None)
        if base and now_s is not None:
            base_s = getattr(base, name).p50
            # A stall of ours can delay a frame on its way out, and again the stamp of what comes back.
            if now_s - base_s > max(RISE_S, RISE_SHARE * abs(base_s)) + 2 * ours_s:
                yield f"median {kind_of(name).label} rose to {now_s:.2f} s, from {base_s:.2f} s at {base.streams}"


def _says_less(calls: Sequence[Call], earlier: Sequence[Sequence[Call]]) -> Iterator[str]:
    """A system can keep its lag under load by leaving words out, or by saying something else."""
    for name, sign, what in (("delivered_share", -1, "delivery fell"), ("added_share", 1, "added output rose")):
        usual = {source: fmean(own) for step in reversed(earlier) for source, own in _by_source(name, step).items()}
        words = [
            (each, usual[source]) for source, own in _by_source(name, calls).items() if source in usual for each in own
        ]
        if words:
            now, before = map(fmean, zip(*words, strict=True))
            if sign * (now - before) > CHANGE_SHARE:
                yield f"{what} to {now:.0%}, from {before:.0%} under a lighter load"


def _by_source(name: str, calls: Sequence[Call]) -> dict[str, list[float]]:
    """What each word adds to a pooled share, in the calls that did not fail."""
    found = defaultdict(list)
    for item in (call.item for call in calls if call.item.complete):
        for _, value in points_of(name, item):
            found[item.source_id].append(value)
    return found


def _against_us(step: LoadStep, calls: Sequence[Call], ours_s: float) -> Iterator[str]:
    if step.untrusted:
        yield (
            f"this machine ran the probe up to {1000 * ours_s:.0f} ms late, "
            f"so {step.untrusted} of {len(calls)} calls are not trusted"
        )
    if failed := [call for call in calls if call.blamed == "monitor"]:
        yield f"{len(failed)} of {len(calls)} calls failed on our side: {_commonest_reason(failed)}"


def _commonest_reason(failed: Sequence[Call]) -> str:
    def reason(call: Call) -> str:
        item = call.item
        if item.ended_by == "deadline":
            return "the analysis fell behind" if call.blamed == "monitor" else "it had not fallen quiet by the deadline"
        if item.ended_by in ("error", "interrupted"):
            return (item.end_reason or "").rstrip(".")
        return "no speech came" if item.verdict.cause == "no_speech" else f"the verdict was {item.verdict.cause}"

    [(commonest, count)] = Counter(map(reason, failed)).most_common(1)
    return commonest if count == len(failed) else f"{commonest} ({count} of them)"


def _at_once(calls: Sequence[Call], began_ns: Callable[[recordings.Start], int]) -> int:
    """The most sources that overlap, if each plays from its `began_ns`."""
    edges = []
    for call in calls:
        if call.start:
            at_ns = began_ns(call.start)
            edges += [(at_ns, 1), (at_ns + round(call.item.source_duration_s * 1e9), -1)]
    return max(accumulate(change for _, change in sorted(edges)), default=0)


def _latency(values_s: Iterable[float | None]) -> Latency:
    if not (known := [value for value in values_s if value is not None]):
        return Latency(calls=0)
    p50, p90, most = (round(float(value), 6) for value in np.percentile(known, [50, 90, 100]))
    return Latency(calls=len(known), p50=p50, p90=p90, max=most)


def _most(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)
