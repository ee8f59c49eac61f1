"""The result of a measurement: its items, and all that sums them up."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from live_monitor.catalogue import Metrics
from live_monitor.errors import InputError
from live_monitor.evidence import Diagnosis, Stage
from live_monitor.result.item import CUT_SHORT, Fault, Item, RateOrigin, Scored, SourceKind, Verdict, in_brief
from live_monitor.result.rows import Row, Table, columns_if_empty, rows_of
from live_monitor_replay import RecordingError, read_header
from live_monitor_replay.header import HEADER_FILE

__all__ = [
    "CUT_SHORT",
    "RESULT_FORMAT",
    "Budget",
    "Fault",
    "Item",
    "Latency",
    "LoadStep",
    "Output",
    "OverItems",
    "RateOrigin",
    "Result",
    "Scored",
    "SourceKind",
    "Summary",
    "Verdict",
    "shown_path",
]

RESULT_FORMAT = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class OverItems(_Record):
    """How a figure varies between the items that did not fail."""

    items: int
    p10: float
    median: float
    p90: float
    max: float
    low: float | None = None
    high: float | None = None
    """With `low`, the 95% interval of the summary's figure. Only the headline figures have one."""


class _Totals(_Record):
    items: int
    scored: int


class Summary(Metrics, _Totals):
    """Latencies are over the items that did not fail, and `counts` says how many. catalogue.py says how.

    BLEU and chrF are over the corpus, where a failed item counts as an empty translation.
    """

    counts: dict[str, int]
    not_measured: dict[str, str]
    failed_by_cause: dict[Fault, int] = {}
    doubtful_by_cause: dict[Fault, int] = {}
    doubt: str | None = None
    """Why no budget or comparison may rest on these figures."""
    failure_rate: float = 0
    """Of all calls, so it includes `played_again`."""
    played_again: int = 0
    """How many calls failed, and were replaced by --resume."""
    over_items: dict[str, OverItems] = {}
    directions: dict[str, "Summary"] = {}
    """Under --between, by a name such as `en-fr`: over that direction of the items that have it."""
    diagnosis: Diagnosis | None = None
    """Over all the links that word lag rests on. Together, clips can show a cause that none of them shows alone."""
    stages: list[Stage] = []


class Budget(_Record):
    """A limit on a figure of the summary. With no value, or a doubtful one, it is not met."""

    metric: str
    comparison: Literal["<", ">", "<=", ">="]
    limit: float
    over_items: str | None = None
    """Such as `p90` or `max`, if the limit is on that of the items' own figures."""
    value: float | None = None
    met: bool = False
    doubt: str | None = None
    output_name: str | None = None
    """The output that it was judged for. With several, a result has each budget once for each."""
    direction: str | None = None
    """The direction that it was judged for. Under --between, a result has each budget once for each."""

    @property
    def figure(self) -> str:
        return f"{self.over_items}({self.metric})" if self.over_items else self.metric

    @property
    def limits_failures(self) -> bool:
        """It says how many failed calls are to be borne."""
        return self.metric == "failure_rate" and self.comparison.startswith("<")

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.limit:g}" + (f" for {self.direction}" if self.direction else "")


class Output(_Record):
    """One of several that were heard for the same source, such as a booth or a target language, judged alone."""

    name: str
    language: str
    signature: str
    summary: Summary
    budgets: list[Budget] = []
    exit_status: int
    """As if it had been the only one."""


class Latency(_Record):
    """Seconds, over those calls of a step that did not fail and have the figure."""

    calls: int
    p50: float | None = None
    p90: float | None = None
    max: float | None = None


class LoadStep(_Record):
    """One step of a load test, as docs/load.md describes it."""

    streams: int
    at_once: int
    """The most sources that were playing at one moment."""
    items: list[str]
    failed: int
    untrusted: int
    laal_s: Latency
    end_offset_s: Latency
    word_lag_s: Latency = Latency(calls=0)
    lateness_p99_ms: float | None
    """Our own, in sending or stamping, in the worst call."""
    send_blocked_max_ms: float | None
    gave_way: Literal["system", "monitor", "both"] | None
    reasons: list[str]


class Result(_Record):
    format: int = RESULT_FORMAT
    signature: str
    summary: Summary
    items: list[Item]
    unplayed: int = 0
    """How many more items there were to play when the run was stopped."""
    budgets: list[Budget] = []
    load: list[LoadStep] = []
    outputs: list[Output] = []
    """If the items have an `output_name`: those that failed, then the slowest first."""
    folder: Path | None = Field(default=None, exclude=True)
    """Where the run is. It is left out of the JSON, which stays the same when the folder moves."""
    scored: list[Scored] = Field(default=[], exclude=True, repr=False)
    """The same items, for comparisons, reports and exports."""

    @property
    def is_by_text(self) -> bool:
        """The output that was measured is text, and no speech."""
        return {each.output for each in self.scored} == {"text"}

    @property
    def tolerates_failures(self) -> bool:
        """The user set a limit on the failure rate, and the items that failed are within it."""
        rates = [each for each in self.budgets if each.limits_failures]
        stopped = "interrupted" in self.summary.failed_by_cause
        return bool(rates) and all(each.met for each in rates) and not stopped

    @property
    def exit_status(self) -> int:
        if self.unplayed or not (self.tolerates_failures or all(item.complete for item in self.items)):
            return 3
        return 0 if all(budget.met for budget in self.budgets) else 1

    def of_output(self, name: str) -> Self:
        """One of its `outputs`, as if it had been the only one."""
        if (output := next((each for each in self.outputs if each.name == name), None)) is None:
            known = ", ".join(each.name for each in self.outputs) or "only the usual one"
            raise InputError(f"there is no output {name!r}. This result has {known}.")
        own: dict[str, object] = {field: getattr(output, field) for field in ("signature", "summary", "budgets")}
        own["items"] = [item for item in self.items if item.output_name == name]
        own["scored"] = [each for each in self.scored if each.item.output_name == name]
        return self.model_copy(update=own | {"outputs": []})

    @property
    def several(self) -> dict[str, Self]:
        """Each output alone, by name and in the order of `outputs`. It is empty unless there are several."""
        return {each.name: self.of_output(each.name) for each in self.outputs if len(self.outputs) > 1}

    @property
    def directions(self) -> dict[str, Self]:
        """Each direction of its two-way calls alone, by a name such as `en-fr`."""
        both = [each.directions for each in self.scored]
        return {
            name: self.with_scored(
                [each[name] for each in both if name in each],
                summary=summary,
                budgets=[each for each in self.budgets if each.direction == name],
                outputs=[],
            )
            for name, summary in self.summary.directions.items()
        }

    def with_scored(self, scored: list[Scored], **changes: object) -> Self:
        """A copy with these in place of its own, and `items` to match. The summary is not worked out again."""
        return self.model_copy(update={"scored": scored, "items": [each.item for each in scored], **changes})

    def to_json(self) -> str:
        # ASCII only: whatever a system said reaches a terminal as plain escapes.
        return json.dumps(self.model_dump(), indent=2, allow_nan=False)

    def to_frame(self, table: Table = "items") -> Any:
        """A pandas DataFrame, with the columns of the CSV export. pandas must be installed."""
        try:
            import pandas as pd
        except ImportError as error:
            raise InputError("to_frame needs pandas. Install it with: pip install pandas") from error
        rows = self.rows(table, self.run_name)
        found = pd.DataFrame(rows, columns=None if rows else columns_if_empty(table, of_outputs=bool(self.outputs)))
        # A figure that no item has would otherwise be a column of objects.
        return found.astype({name: float for name in found if name.endswith("_s") or name in self.summary.names})

    @property
    def run_name(self) -> str:
        return shown_path(self.folder.absolute()).name if self.folder else ""

    def rows(self, table: str, run: str) -> list[Row]:
        signatures = {each.item.id: "|".join(map(":".join, each.signature.items())) for each in self.scored}
        return rows_of(self.items, table, run, lambda item: signatures.get(item.id, self.signature))

    def __repr__(self) -> str:
        each = "".join(f"; {output.name}: {_scored(output.summary)}" for output in self.outputs)
        return f"<Result: {_scored(self.summary) if len(self.outputs) < 2 else f'{len(self.outputs)} outputs{each}'}>"


def _scored(summary: Summary) -> str:
    return f"{summary.scored} of {summary.items} items scored{in_brief(summary)}"


def shown_path(run: Path) -> Path:
    """For naming a run. In a run of several systems, its folder was named for the whole address, or its start."""
    from live_monitor_adapters.urls import public_url

    with suppress(StopIteration, OSError, RecordingError):
        url = read_header(next(run.glob(f"*/{HEADER_FILE}")).parent).system.url or ""
        whole, public = (re.sub(r"[^\w-]+", "-", each.partition("://")[2]) for each in (url, public_url(url)))
        name = run.name.partition("~")[0]
        if whole != public and (whole.startswith(name) or name.startswith(whole)) and not public.startswith(name):
            return run.with_name(public)
    return run
