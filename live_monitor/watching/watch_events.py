"""What a watch tells: events, each a line of JSON, and the status that a view draws."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.result import Budget, Instrument, Verdict
from live_monitor_replay import EndedBy

AlertKind = Literal["budget", "drift", "silence", "connection", "instrument", "output", "disk"]
Figures = dict[str, float | None]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: str
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    message: str

    def to_json(self) -> str:
        # ASCII only: whatever a system said reaches a terminal as plain escapes.
        return json.dumps(self.model_dump(mode="json"), allow_nan=False)


class Started(Event):
    type: Literal["started"] = "started"
    system: str
    folder: Path
    metrics_url: str | None


class Connected(Event):
    type: Literal["connected"] = "connected"
    recording: str
    reconnected: bool
    """The call before it failed."""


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
    warnings: list[str]
    verdict: Verdict = Verdict()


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


class WatchObserver(Protocol):
    """Called from one thread at a time. A slow observer delays alerts, never a timestamp."""

    def update(self, status: Status) -> None: ...

    def event(self, event: Event) -> None: ...
