"""A watch as Prometheus metrics and a health check. Each label has a fixed set of values, none sent by the system."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from math import inf, nan
from typing import get_args
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, make_wsgi_app

from live_monitor.analysis.sentences.lags import lags_of
from live_monitor.analysis.snapshot import Snapshot
from live_monitor.catalogue import KINDS, OVER_THE_CORPUS
from live_monitor.evidence import Segment
from live_monitor.host.serving import serving
from live_monitor.result import Budget, Fault, Item
from live_monitor.watching.watch_events import AlertKind, Status, duration
from live_monitor_replay import EndedBy

STUCK_S = 60
# Transcribing a source and scoring a call show no progress, and take longer the longer the call is.
SLOW_STEP_S, SLOW_STEP_PER_S = 300, 3
_SLOW_PHASES = {"connecting": "connecting", "finishing": "scoring a call"}


class Health:
    """Whether the watch itself is getting on. A system that is down raises alerts, and leaves the watch healthy.

    The watch says what it is doing, and `problem` may be asked from any thread.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._step: tuple[str, float, float] | None = None
        self._length_s = 0.0
        self._reached: object = None

    @property
    def problem(self) -> str | None:
        if self._step is None:
            return "The watch is loading its models."
        doing, since_s, allowed_s = self._step
        if (idle_s := self._clock() - since_s) > allowed_s:
            return f"The watch is stuck: it has made no progress for {duration(idle_s)}, while {doing}."
        return None

    def waiting(self) -> None:
        self._step = "waiting for the next call", self._clock(), STUCK_S

    def calling(self, source_s: float) -> None:
        self._length_s, self._reached = source_s if source_s < inf else 0, None
        self._slow("preparing a call")

    def follow(self, call: Snapshot) -> None:
        """Snapshots keep coming when the probe or the recogniser hangs, so only one that has moved on counts."""
        reached = call.phase, call.now_s, len(call.final_words)
        if reached == self._reached:
            return
        self._reached, self._length_s = reached, max(self._length_s, call.now_s)
        if call.phase in _SLOW_PHASES:
            self._slow(_SLOW_PHASES[call.phase])
        else:
            self._step = "in a call", self._clock(), STUCK_S

    def _slow(self, doing: str) -> None:
        self._step = doing, self._clock(), SLOW_STEP_S + SLOW_STEP_PER_S * self._length_s


LAG_BUCKETS_S = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20, 30, 60)
CONNECT_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)
HEALTH_PATH = "/healthz"
RENAMED_CAUSES: dict[Fault, str] = {"error": "connection", "interrupted": "instrument"}
ERRORS = (*(RENAMED_CAUSES.get(cause, cause) for cause in get_args(Fault)), "webhook")
_QUANTITIES = {
    "send_lateness": "How late the probe began its sends",
    "loop_lag": "How late the probe's loop woke",
    "send_blocked": "How long the system or the network held up a send",
}


class _Labelled(CollectorRegistry):
    """Puts the same labels on every series. The process's own get them too, so that a rule can match the two."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        super().__init__()
        self._labels = labels
        self.others: list[CollectorRegistry] = []
        """They have the same metrics, under other labels."""

    def collect(self) -> Iterable[Metric]:
        theirs = [{family.name: family.samples for family in each.collect()} for each in self.others]
        for family in super().collect():
            family.samples = [each._replace(labels={**self._labels, **each.labels}) for each in family.samples]
            family.samples += [sample for each in theirs for sample in each.get(family.name, ())]
            yield family


class _SignedHistogram:
    """Of a lag, which is below zero when the output comes early.

    Prometheus takes any fall of a `_sum` for a restart. So the histogram counts such a lag as 0, and a counter beside
    it adds up how early they were. The true sum is the first less the second.
    """

    def __init__(self, name: str, about: str, registry: CollectorRegistry) -> None:
        self._late = Histogram(
            f"{name}_seconds", about, namespace="live_monitor", registry=registry, buckets=LAG_BUCKETS_S
        )
        about = f"How far below zero lags were, in all. Subtract it from {name}_seconds_sum, which counts them as 0."
        self._early = Counter(f"{name}_early_seconds", about, namespace="live_monitor", registry=registry)

    def observe(self, lag_s: float) -> None:
        self._late.observe(max(lag_s, 0))
        self._early.inc(max(-lag_s, 0))


class Exporter:
    """A gauge with nothing to show is NaN, never 0. `optional` names the metrics that --metric adds."""

    def __init__(
        self,
        budgets: Sequence[Budget],
        labels: Mapping[str, str] | None = None,
        optional: Sequence[str] = (),
        health: Health | None = None,
        directions: Sequence[str] = (),
    ) -> None:
        self.health = health or Health()
        self.registry = registry = _Labelled(labels or {})
        ProcessCollector(registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            made = Gauge(name, about, labels, namespace="live_monitor", registry=registry)
            if not labels:
                made.set(nan)
            return made

        def counter(name: str, about: str, label: str, values: Sequence[str]) -> Counter:
            made = Counter(name, about, [label], namespace="live_monitor", registry=registry)
            for value in values:  # or increase() would miss the first of each
                made.labels(value)
            return made

        def histogram(name: str, about: str) -> Histogram:
            return Histogram(name, about, namespace="live_monitor", registry=registry, buckets=CONNECT_BUCKETS_S)

        lags = partial(_SignedHistogram, registry=registry)

        self._word_lags = lags("linked_word_lag", "The lag of each linked word, once its call has ended.")
        self._sentence_lag = lags("sentence_lag", "The lag of each translated sentence.")
        self._laal = lags("laal", "The LAAL of each whole call of a file.")
        self._end_offset = lags("end_offset", "The End Offset of each whole call of a file.")
        self._connect = histogram("connect_seconds", "How long each call took to connect.")
        self._ready = histogram("ready_seconds", "How long it took the system to be ready.")
        self._sentences = counter("sentences", "Source sentences.", "outcome", ("translated", "untranslated"))
        self._calls = counter("calls", "Calls, by how they ended.", "ended_by", get_args(EndedBy))
        self._verdicts = counter("verdicts", "Calls, by their verdict.", "state", ("ok", "doubtful", "failed"))
        self._doubts = counter("doubts", "Doubtful calls, by their cause.", "cause", get_args(Fault))
        self._errors = counter("errors", "Failed calls, and alerts that the webhook missed.", "kind", ERRORS)
        self.reconnections = Counter(
            "reconnections", "Calls tried after one that failed.", namespace="live_monitor", registry=registry
        )
        self._lag = gauge("lag_seconds", "The lag now. It climbs while source speech goes unanswered.")
        self._word_lag = gauge("word_lag_seconds", "The word lag now. It climbs while source speech goes unanswered.")
        self._windowed = {name: gauge(*kind.gauge) for name, kind in KINDS.items() if kind.gauge}
        self._directions = directions
        self._by_direction = {
            name: gauge(f"direction_{kind.gauge[0]}", kind.gauge[1], "direction")
            for name, kind in KINDS.items()
            if kind.gauge and directions
        }
        quality = gauge("quality_score", "The quality of the window's calls, on the metric's own scale.", "metric")
        for name in (*OVER_THE_CORPUS, *optional):
            self._windowed[name] = quality.labels(name)
            self._windowed[name].set(nan)
        gauge("healthy", "1 unless the watch itself is stuck or still starting.").set_function(
            lambda: self.health.problem is None
        )
        self._backlog = gauge("backlog_seconds", "Audio that has arrived and is waiting to be played.")
        self._unanswered = gauge("unanswered_speech_seconds", "Source speech since the system was last heard.")
        self._in_call = gauge("in_call", "1 while a call is connected.")
        self._last_success = gauge("last_success_timestamp_seconds", "When a call last had the verdict ok.")
        self._trusted = gauge("instrument_trusted", "1 if the probe's own timing in the latest call is trusted.")
        self._timing = {
            name: gauge(f"instrument_{name}_p99_seconds", f"{about} in the latest call, at the 99th percentile.")
            for name, about in _QUANTITIES.items()
        }
        self._firing = gauge("alert_firing", "1 while an alert of this kind is firing.", "alert")
        self._met = gauge("budget_met", "1 if the budget is met over the window.", "budget")
        for kind in get_args(AlertKind):
            self._firing.labels(kind)
        for budget in budgets:
            self._met.labels(str(budget)).set(nan)
        self._counted_until_s = -1.0
        self._settled = 0
        self._healths = [self.health]

    def include(self, others: Sequence["Exporter"]) -> None:
        """Serve these too: those of the watch's other outputs."""
        self.registry.others += [each.registry for each in others]
        self._healths += [each.health for each in others]

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[str]:
        """Gives the URL of the metrics. The health check is beside them."""
        with serving(self._answer, host, port, "metrics", "--prometheus") as url:
            yield f"{url}/metrics"

    def _answer(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] != HEALTH_PATH:
            metrics: Iterable[bytes] = make_wsgi_app(self.registry)(request, start)
            return metrics
        problem = next(filter(None, (each.problem for each in self._healths)), None)
        start("503 Service Unavailable" if problem else "200 OK", [("Content-Type", "text/plain")])
        return [f"{problem or 'ok'}\n".encode()]

    def update(self, status: Status, budgets: Sequence[Budget]) -> None:
        call = status.call if status.call and status.call.phase not in ("connecting", "finishing") else None
        self._in_call.set(call is not None and not call.off_air)
        self._lag.set(_or_nan(call and call.lag_s))
        self._word_lag.set(_or_nan(call and call.word_lag_s))
        self._backlog.set(call.backlog_s if call else nan)
        self._unanswered.set(call.silent_s if call else nan)
        for name, gauge in self._windowed.items():
            gauge.set(_or_nan(status.figures.get(name)))
        for direction, (name, gauge) in product(self._directions, self._by_direction.items()):
            gauge.labels(direction).set(_or_nan(status.directions.get(direction, {}).get(name)))
        firing = {alert.alert for alert in status.firing}
        for kind in get_args(AlertKind):
            self._firing.labels(kind).set(kind in firing)
        for budget in budgets:
            figures = status.directions.get(budget.direction, {}) if budget.direction else status.figures
            self._met.labels(str(budget)).set(budget.met if budget.figure in figures else nan)
        if call and call.instrument.measured:
            self._trusted.set(call.instrument.trusted)
            for name, gauge in self._timing.items():
                gauge.set(_or_nan(getattr(call.instrument, f"{name}_ms").p99) / 1000)
        if call and call.talk:
            self._count(call.talk.settled[self._settled :])
            self._settled = len(call.talk.settled)

    def call_ended(self, item: Item, sentences: Sequence[Segment], *, whole_file: bool, counted: bool = True) -> None:
        """`sentences` are the final ones. Those that were counted as they settled are not counted again."""
        self._count([each for each in sentences if each.middle_s > self._counted_until_s])
        self.abandon(item.ended_by)
        if counted:
            self._verdicts.labels(item.verdict.state).inc()
        if counted and item.verdict.state == "doubtful":
            self._doubts.labels(item.verdict.cause).inc()
        if not (item.complete and item.verdict.state == "ok"):
            return
        for link in item.links:
            self._word_lags.observe(link.lag_s)
        self._last_success.set_to_current_time()
        observed: list[tuple[Histogram | _SignedHistogram, float | None]]
        observed = [(self._connect, item.metrics.connect_s), (self._ready, item.metrics.ready_s)]
        if whole_file:
            observed += [(self._laal, item.metrics.laal_s), (self._end_offset, item.metrics.end_offset_s)]
        for histogram, value in observed:
            if value is not None:
                histogram.observe(value)

    def abandon(self, ended_by: EndedBy | None = None) -> None:
        """No more will come of this call. It counts as one if it is known how it ended."""
        if ended_by:
            self._calls.labels(ended_by).inc()
        self._counted_until_s, self._settled = -1.0, 0

    def error(self, kind: str) -> None:
        assert kind in ERRORS
        self._errors.labels(kind).inc()

    def _count(self, sentences: Sequence[Segment]) -> None:
        for each in sentences:
            self._sentences.labels("translated" if each.text else "untranslated").inc()
            self._counted_until_s = each.end_s
        for _, lag_s in lags_of(sentences):
            self._sentence_lag.observe(lag_s)


def _or_nan(value: object) -> float:
    return value if isinstance(value, int | float) else nan
