"""What a watch tells: the status that a view draws, and events, each a line of JSON with its message in words."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.catalogue import Kind, kind_of, listed
from live_monitor.evidence import Instrument
from live_monitor.findings import Finding
from live_monitor.metrics import headlines
from live_monitor.metrics.budgets import FAILURE_RATE
from live_monitor.result import Budget, Item, Verdict
from live_monitor.wording import Sentences, in_words
from live_monitor_replay import EndedBy

AlertKind = Literal["budget", "drift", "silence", "connection", "instrument", "output", "disk", "delivery"]
Figures = dict[str, float | None]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: str
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    message: str
    output_name: str | None = None
    """Which of the outputs that are listened to it is about, such as `de`. None if it is about the whole watch."""

    def to_json(self) -> str:
        # ASCII only: whatever a system said reaches a terminal as plain escapes.
        return json.dumps(self.model_dump(mode="json"), allow_nan=False)


class Started(Event):
    type: Literal["started"] = "started"
    system: str
    folder: Path
    metrics_url: str | None
    outputs: list[str] = []
    """The names of those that are listened to, in the order given."""


class Connected(Event):
    type: Literal["connected"] = "connected"
    recording: str
    reconnected: bool
    """The call before it failed."""


class Direction(BaseModel):
    metrics: Figures
    verdict: Verdict


class CallEnded(Event):
    type: Literal["call"] = "call"
    recording: str
    source_id: str
    ended_by: EndedBy
    end_reason: str | None
    counted: bool
    """False for a file that the end of the watch cut short. It has no figures."""
    metrics: Figures
    instrument: Instrument
    findings: list[Finding] = []
    warnings: list[str]
    verdict: Verdict = Verdict()
    directions: dict[str, Direction] = {}
    """Under --between, by a name such as `en-fr`."""


class Reconnecting(Event):
    type: Literal["reconnecting"] = "reconnecting"
    attempt: int
    wait_s: float


class Removed(Event):
    type: Literal["removed"] = "removed"
    recording: str


class Alert(Event):
    type: Literal["alert"] = "alert"
    alert: AlertKind
    state: Literal["firing", "resolved"]
    id: int
    """The same when it fires and when it resolves."""
    budget: str | None = None
    system: str
    recording: str | None = None
    """The one to listen to, by its name in the watch's folder. None if the call never connected."""
    finding: Finding | None = None
    """What `message` says, as data. Only a line that an earlier release logged has none."""


class Ended(Event):
    """The result of a watch."""

    type: Literal["ended"] = "ended"
    ended_by: Literal["user"] = "user"
    exit_status: int
    calls: int
    failed_calls: int
    """Those whose verdict is failed, or that could not be made."""
    last_failure: str | None
    alerts: int
    firing: list[Alert]
    summary: Figures
    """Over the last window."""
    budgets: list[Budget]
    """Over the last window."""
    broken: dict[str, str]
    """Each budget that was broken at any time, and how it first was."""
    signature: str
    folder: Path
    directions: dict[str, Figures] = {}
    """Under --between, each direction's figures over the last window."""
    outputs: dict[str, "Ended"] = {}
    """By name, the result of each output that was listened to."""


def of_outputs(each: Sequence[Ended]) -> Ended:
    """The result of a whole watch. Several outputs get no `summary`, since pooled figures would hide the worst."""
    calls, failed_calls, alerts = (
        sum(getattr(one, name) for one in each) for name in ("calls", "failed_calls", "alerts")
    )
    return Ended(
        message=f"ended; calls: {calls}, failed: {failed_calls}, alerts: {alerts}",
        exit_status=max(one.exit_status for one in each),
        calls=calls,
        failed_calls=failed_calls,
        last_failure=next((f"{one.output_name}: {one.last_failure}" for one in each if one.last_failure), None),
        alerts=alerts,
        firing=[alert for one in each for alert in one.firing],
        summary=each[0].summary if len(each) == 1 else {},
        directions=each[0].directions if len(each) == 1 else {},
        budgets=[own.model_copy(update={"output_name": one.output_name}) for one in each for own in one.budgets],
        broken={budget: f"{one.output_name}: {how}" for one in reversed(each) for budget, how in one.broken.items()},
        signature=next((one.signature for one in each if one.signature), ""),
        folder=each[0].folder,
        outputs={str(one.output_name): one for one in each},
    )


@dataclass(frozen=True)
class Status:
    system: str
    elapsed_s: float
    calls: int
    failed_calls: int
    window_s: float
    figures: Figures
    """Over the window."""
    firing: Sequence[Alert]
    call: Snapshot | None
    """None between calls."""
    next_call_s: float | None
    """How long until the next call, while it is waited for."""
    output_name: str | None = None
    """Each output that is listened to has a status of its own."""
    language: str | None = None
    directions: Mapping[str, Figures] = field(default_factory=dict)
    """Under --between, each direction's figures over the window."""


class WatchObserver(Protocol):
    """Called from one thread at a time. A slow observer delays alerts, never a timestamp."""

    def update(self, status: Status) -> None: ...

    def event(self, event: Event) -> None: ...


# From this far into a call, an alert also says where in the recording to listen.
LONG_CALL_S = 60
_SIDES = {"<": "under", ">": "over", "<=": "at most", ">=": "at least"}
_UNITS = {"s": " s", "s/min": " s a minute", "points": " points", "share": "%"}


def alert_message(finding: Finding, recording: Path | None = None, into_s: float = 0) -> str:
    place = f", up to {duration(into_s)} into it" if into_s >= LONG_CALL_S else ""
    words = in_words(finding, OF_AN_ALERT)
    return (f"{words}." if finding.direction else _sentence(words)) + (
        f" Listen to {recording}{place}." if recording else ""
    )


def call_message(item: Item, figures: Figures, *, counted: bool) -> str:
    names = headlines.of_call(item)
    reason = f" ({item.end_reason.rstrip('.')})" if item.end_reason else ""
    outcome = "not counted" if not counted else listed(figures, names) if item.has_output else "no speech"
    if counted and item.directions and item.has_output:
        outcome = by_direction({name: dict(own.metrics) for name, own in item.directions.items()})
    is_told = item.verdict.cause == "no_speech" and not item.output_words
    if counted and (verdict := item.verdict).cause not in (None, item.ended_by) and not is_told:
        outcome = f"{verdict.state} ({verdict.cause}). {verdict.reason}"
    return f"{item.id} ended by {item.ended_by}{reason}: {outcome}"


def by_direction(directions: Mapping[str, Figures]) -> str:
    return "; ".join(
        f"{name} {listed(own, headlines.OF_A_DIRECTION) or 'not measured'}" for name, own in directions.items()
    )


def _sentence(text: str) -> str:
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:.3g} h"


def budget_sentence(budget: Budget, window_s: float | None = None, why_missing: str | None = None) -> str:
    kind = Kind("The share of calls that failed", "share") if budget.metric == FAILURE_RATE else kind_of(budget.metric)
    label = f"{kind.label} ({budget.over_items} of the calls)" if budget.over_items else kind.label
    scale, unit = 100 if kind.unit == "share" else 1, _UNITS.get(kind.unit, "")
    limit = f"{_SIDES[budget.comparison]} {scale * budget.limit:g}{unit} ({budget})"
    if budget.value is None:
        return _sentence(f"{label} should be {limit}, but has no value: {why_missing or 'it was not measured'}")
    # A value that is just past its limit must not be rounded onto it.
    value = scale * budget.value
    digits = next((n for n in range(3, 9) if float(f"{value:.{n}g}") != scale * budget.limit), 3)
    span = duration(window_s) if window_s else "window"
    found = f"{label} came to {float(f'{value:.{digits}g}'):.9g}{unit} over the last {span}"
    if budget.doubt:
        return f"{found}, but that is doubtful, so it does not count as {limit}. {budget.doubt}"
    return f"{found}, which is {limit}." if budget.met else f"{found}, but should be {limit}."


def _of_budget(window_s: float, why_missing: str | None, **budget: Any) -> str:
    return budget_sentence(Budget(**budget), window_s, why_missing)


OF_AN_ALERT: Sentences = {
    "budget_broken": _of_budget,
    "budget_met": _of_budget,
    "lag_rising": lambda rise_s, over_s, s_per_min, within_call: (
        f"lag has risen by {rise_s:.2f} s in {over_s / 60:.1f} min "
        f"{'within a call' if within_call else 'from call to call'} ({s_per_min:+.2f} s a minute)"
    ),
    "lag_level": "lag has stopped rising",
    # Delivery
    "delivery_fell": lambda share, words, usual: (
        f"only {share:.0%} of the last {words} words of the source were delivered"
        + (f", against {usual:.0%} before" if usual else "")
    ),
    "delivery_back": "delivery has recovered",
    # Silence
    "unanswered": "nothing has been heard for {silent_s:.0f} s of source speech",
    "silent_call": lambda call, sent_text: (
        f"nothing was heard in the whole of call {call}{', though it sent text' * sent_text}"
    ),
    "heard_again": "the system is heard again",
    # The connection
    "call_failed": lambda reason: f"a call failed: {reason or 'the connection was lost'}",
    "call_held": "the system is heard, and has held the call for {held_s} s",
    "stream_down": lambda side, reason: f"the {'floor' if side == 'source' else side} is off the air: {reason}",
    "stream_back": "the stream is back on the air",
    "whole_call": "the system took a whole call",
    # The instrument
    "monitor_failed": lambda reason: f"the monitor could not go on with a call: {reason or 'the probe failed'}",
    "probe_stopped": "the probe stopped in the middle of a call",
    "unmeasured_call": "call {call} could not be measured: {reason}",
    "recognition_behind": "our recognition is {behind_s:.0f} s behind. Use a smaller --asr, or --live-asr none",
    "untrusted": "our own timing is not trusted: sends were up to {send_max_ms:.0f} ms late (p99 {send_p99_ms:.0f}), "
    "and the loop up to {loop_max_ms:.0f} ms (p99 {loop_p99_ms:.0f}). This machine may be too busy",
    "trusted_again": "the instrument is trusted again",
    # The output
    "foreign_words": "the last {count} words were not in {language}",
    "unlinked_words": "the last {count} words translate nothing of the source",
    "bad_output": lambda call, state, cause, reason: (
        f"call {call} {'failed' if state == 'failed' else 'is doubtful'} ({cause}). {reason}"
    ),
    "translating_again": "the system is translating again",
    # The disk
    "disk_full": lambda folder, has_spare_room: (
        f"{folder} has no room for another call. "
        + (
            "Calls are still measured, but are not kept"
            if has_spare_room
            else "Nor is there room elsewhere, so calls may fail"
        )
        + ". Free some space, or use --keep"
    ),
    "room_again": "{folder} has room again",
}
