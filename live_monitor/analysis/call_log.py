"""What a recording says of the call itself: its start and end, its notes, and how late we sent and stamped."""

from array import array
from collections.abc import Sequence
from math import inf

import numpy as np

from live_monitor import evidence
from live_monitor.analysis.air_log import AirLog
from live_monitor.evidence import Instrument, Spread
from live_monitor.inputs.item import AS_HEARD, IMPORTED
from live_monitor_replay import Air, End, Event, Header, Network, Note, Sent, Start, Tick

# Past either, in send lateness or in loop lag, an item is not trusted.
P99_LIMIT_MS = 20
MAX_LIMIT_MS = 100
# Half a minute of each, at the usual frame length.
_RECENT_SENDS, _RECENT_WAKES = 1500, 3000
RECENT_S = 30
NOTES_OF_A_KIND = 3
# As many as a profile may name, with the source's partial and final transcripts.
_MOST_STAGES = 12


class CallLog:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.start: Start | None = None
        self.end: End | None = None
        self.is_over = False
        """There are no more events."""
        self.now_ns = 0
        self.network: evidence.Network | None = None
        self.notes: dict[str, list[str]] = {}
        self.farewell_s: float | None = None
        self.last_error: tuple[float, str] | None = None
        self.renewals_s: list[float] = []
        self.air = AirLog()
        self.stage_events: dict[str, list[tuple[float, str]]] = {}
        self._timing = TimingLog()
        self._dropout_s = -inf

    @property
    def now_s(self) -> float:
        return self.now_ns / 1e9

    def add(self, event: Event) -> int:
        """Returns its time, in nanoseconds from time zero."""
        if isinstance(event, Start):
            self.start = event
        at_ns = 0 if self.start is None else event.at_ns - self.start.at_ns
        self.now_ns = max(self.now_ns, at_ns)
        match event:
            case Sent():
                self._timing.add_sent(event)
            case Tick():
                self._timing.add_tick(event)
            case Air():
                self.air.add(event, at_ns / 1e9)
            case Network():
                jitter_ms = round(event.jitter_ns / 1e6, 3)
                self.network = evidence.Network(packets=event.packets, lost=event.lost, jitter_ms=jitter_ms)
            case Note(kind="farewell"):
                self.farewell_s = at_ns / 1e9
            case Note(kind="renewal"):
                self.renewals_s.append(round(at_ns / 1e9, 6))
            case Note() if event.kind == "source_text" or event.kind.startswith("stage "):
                name = "transcript" if event.kind == "source_text" else event.kind.removeprefix("stage ")
                if name in self.stage_events or len(self.stage_events) < _MOST_STAGES:
                    self.stage_events.setdefault(name, []).append((at_ns / 1e9, event.detail))
            case Note():
                if event.kind == "dropout":
                    self._dropout_s = at_ns / 1e9
                elif event.kind == "error":
                    self.last_error = at_ns / 1e9, event.detail
                details = self.notes.setdefault(event.kind, [])
                if len(details) < NOTES_OF_A_KIND and event.detail not in details:
                    details.append(event.detail)
            case End():
                self.end = event
        return at_ns

    def stop(self) -> None:
        """A recording with no end was interrupted."""
        self.end = self.end or End(0, "interrupted", "the recording has no end event", cause="monitor")
        self.is_over = True

    def instrument(self, *, live: bool = False, recent: bool = False) -> Instrument:
        report = self._timing.running_report() if live and not recent else self._timing.report(recent=recent)
        if self.header.system.adapter in map(IMPORTED.get, AS_HEARD):  # our clock plays no part
            return report.model_copy(update={"trusted": True})
        dropped_out = self._dropout_s > (self.now_s - RECENT_S if recent else -inf)
        return report.model_copy(update={"trusted": False}) if dropped_out else report


class TimingLog:
    def __init__(self) -> None:
        self._lateness_ns = array("q")
        self._blocked_ns = array("q")
        self._loop_lags_ns = array("q")
        self._free_ns: int | None = None
        self._running: Instrument | None = None
        self._running_wakes = 0

    def add_sent(self, event: Sent) -> None:
        """Lateness is measured against a perfect sender whose sends blocked just as long as ours."""
        possible_ns = event.due_ns if self._free_ns is None else max(event.due_ns, self._free_ns)
        blocked_ns = event.at_ns - event.began_ns
        self._free_ns = possible_ns + blocked_ns
        self._lateness_ns.append(event.began_ns - possible_ns)
        self._blocked_ns.append(blocked_ns)
        self._note(self._lateness_ns[-1])

    def add_tick(self, event: Tick) -> None:
        self._loop_lags_ns.extend(event.lags_ns)
        self._note(max(event.lags_ns, default=0))

    def running_report(self) -> Instrument:
        """Of the whole call, for a view. It is renewed less often as the call grows, so its mean cost stays level."""
        wakes = len(self._loop_lags_ns)
        if self._running is None or wakes - self._running_wakes >= wakes // _RECENT_WAKES * 20:
            self._running, self._running_wakes = self.report(), wakes
        return self._running

    def report(self, *, recent: bool = False) -> Instrument:
        """Of the whole call, or its `recent` part. With no sends to judge by, the instrument is not trusted."""
        sends, wakes = (slice(-_RECENT_SENDS, None), slice(-_RECENT_WAKES, None)) if recent else (slice(None),) * 2
        lateness, loop_lag = spread_of(self._lateness_ns[sends]), spread_of(self._loop_lags_ns[wakes])
        return Instrument(
            send_lateness_ms=lateness,
            loop_lag_ms=loop_lag,
            send_blocked_ms=spread_of(self._blocked_ns[sends]),
            trusted=bool(self._lateness_ns) and within_limits(lateness) and within_limits(loop_lag),
        )

    def _note(self, late_ns: int) -> None:
        if late_ns > MAX_LIMIT_MS * 1e6:  # the loss of trust is shown at once
            self._running = None


def spread_of(values_ns: Sequence[int]) -> Spread:
    if not values_ns:
        return Spread()
    p50, p99, most = (round(float(value) / 1e6, 3) for value in np.percentile(values_ns, [50, 99, 100]))
    return Spread(p50=p50, p99=p99, max=most)


def within_limits(spread: Spread) -> bool:
    return (spread.p99 or 0) <= P99_LIMIT_MS and (spread.max or 0) <= MAX_LIMIT_MS
