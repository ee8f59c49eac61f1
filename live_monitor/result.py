"""The result of a measurement. Times are seconds from time zero, when the source begins."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from live_monitor_replay import EndedBy

RESULT_FORMAT = 1
CUT_SHORT: frozenset[EndedBy] = frozenset({"deadline", "error", "interrupted"})


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Metrics(_Record):
    """Defined in docs/metrics.md. None means not measured, and `not_measured` says why."""

    laal_s: float | None = None
    end_offset_s: float | None = None
    asr_bleu: float | None = None
    asr_chrf: float | None = None
    start_offset_s: float | None = None
    yaal_s: float | None = None
    al_s: float | None = None
    ap: float | None = None
    dal_s: float | None = None
    arrival_laal_s: float | None = None
    backlog_max_s: float | None = None
    audio_end_offset_s: float | None = None
    atd_s: float | None = None
    gap_count: int | float | None = None
    gap_total_s: float | None = None
    text_laal_s: float | None = None
    text_bleu: float | None = None
    text_chrf: float | None = None

    def __getitem__(self, name: str) -> float | None:
        if name not in Metrics.model_fields:
            raise KeyError(name)
        value: float | None = getattr(self, name)
        return value


class Word(_Record):
    """A word as a listener heard it. `arrived_s` is when the chunk holding its start arrived."""

    text: str
    start_s: float
    end_s: float
    arrived_s: float


class Segment(_Record):
    """A source sentence, with what was said for it."""

    start_s: float
    end_s: float
    text: str
    lag_s: float | None


class Spread(_Record):
    """Milliseconds. None if there was nothing to time."""

    p50: float | None = None
    p99: float | None = None
    max: float | None = None


class Instrument(_Record):
    """The probe's own timing error. Time blocked in a send is the system's or the network's."""

    send_lateness_ms: Spread
    loop_lag_ms: Spread
    send_blocked_ms: Spread
    trusted: bool


class Network(_Record):
    """What came back over a transport that can lose packets. One too late to be played counts as lost."""

    packets: int
    lost: int
    jitter_ms: float


class Item(_Record):
    id: str
    ended_by: EndedBy
    end_reason: str | None
    source_duration_s: float
    reference: str | None
    transcript: str
    system_text: str
    metrics: Metrics
    not_measured: dict[str, str]
    words: list[Word]
    segments: list[Segment] = []
    instrument: Instrument
    network: Network | None = None
    warnings: list[str]

    @property
    def complete(self) -> bool:
        """Something was said, and the call ended normally."""
        return self.metrics.laal_s is not None and self.ended_by not in CUT_SHORT


class _Totals(_Record):
    items: int
    scored: int


class Summary(Metrics, _Totals):
    """Latencies are means over the items that have one, and `counts` says how many do.

    BLEU and chrF are over the corpus, where an item with no output counts as an empty translation.
    """

    counts: dict[str, int]
    not_measured: dict[str, str]


class Result(_Record):
    format: int = RESULT_FORMAT
    signature: str
    summary: Summary
    items: list[Item]
    folder: Path | None = Field(default=None, exclude=True)
    """Where the run is. It is left out of the JSON, which stays the same when the folder moves."""

    @property
    def exit_status(self) -> int:
        return 0 if all(item.complete for item in self.items) else 3

    def to_json(self) -> str:
        # ASCII only: whatever a system said reaches a terminal as plain escapes.
        return json.dumps(self.model_dump(), indent=2, allow_nan=False)
