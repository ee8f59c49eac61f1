"""The result of a measurement. Times are seconds from time zero, when the source begins."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from live_monitor.catalogue import KINDS, Metrics
from live_monitor.errors import InputError
from live_monitor.evidence import (
    Added,
    Diagnosis,
    Instrument,
    Leak,
    Network,
    Segment,
    SpokenNumber,
    Stage,
    Streams,
    Stretch,
    Turn,
    Word,
    WordLink,
)
from live_monitor.findings import Finding
from live_monitor.settings import Expect, Settings
from live_monitor.wording import in_words
from live_monitor_replay import Cause, EndedBy, RecordingError, read_header
from live_monitor_replay.header import HEADER_FILE

RESULT_FORMAT = 1
Table = Literal["items", "sentences", "words", "links", "missed", "added", "turns", "directions"]
TABLES: tuple[Table, ...] = get_args(Table)
Row = dict[str, object]
CUT_SHORT: frozenset[EndedBy] = frozenset({"deadline", "error", "interrupted"})


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


RateOrigin = Literal["stated", "given", "assumed"]
"""By the system or its protocol, by the user, or by nobody."""

SourceKind = Literal["file", "microphone", "stream", "text", "stereo", "files", "log-delays", "log-elapsed", "untimed"]

Fault = Literal[
    "error",
    "deadline",
    "interrupted",
    "off_air",
    "sample_rate",
    "no_speech",
    "no_audio",
    "no_text",
    "untranslated",
    "wrong_language",
    "other_offset",
    "swapped",
    "unresponsive",
    "cumulative_text",
    "damaged",
    "reported_error",
    "no_translation",
    "stopped_early",
    "incomplete",
    "added_output",
]
"""A later one may only follow from an earlier one, so of two that are as grave, the earlier is an item's cause."""


class Verdict(_Record):
    """Whether an item's figures can be believed. docs/verdicts.md says what each cause means, and what follows."""

    state: Literal["ok", "doubtful", "failed"] = "ok"
    cause: Fault | None = None
    reason: str | None = None


def _evident_verdict(item: dict[str, Any]) -> Verdict:
    """For an item that was made or stored without one."""
    if item.get("ended_by") in CUT_SHORT:
        return Verdict(state="failed", cause=item["ended_by"], reason=f"The call ended by {item['ended_by']}.")
    if "metrics" in item and not (_has_output(item) or item.get("words") or item.get("segments")):
        return Verdict(state="failed", cause="no_speech", reason="No speech was heard.")
    return Verdict()


def _has_output(item: dict[str, Any]) -> bool:
    untimed_text = not item.get("timed") and bool(item.get("transcript") or item.get("system_text"))
    listened = item.get("streams") is not None and item["metrics"].word_lag_s is not None  # it has no LAAL
    return item["metrics"].laal_s is not None or untimed_text or listened


class Item(_Record):
    id: str
    """Unique in a run."""
    source_id: str
    """The item's id in its test set. It differs from `id` only for a repeat."""
    source_name: str | None
    output_name: str | None = None
    """Which of the source's outputs it is, such as `de`. None if there is only the usual one."""
    language: str | None = None
    """That of its output. A result that an earlier release saved has it only in the signature."""
    ended_by: EndedBy
    end_reason: str | None
    timed: bool = True
    """False for a finished translation. It has no latency, and its words' times are only places in its own file."""
    source_duration_s: float
    reference: str | None
    reference_length: int | None = None
    """The `m` of LAAL: how many words the reference was counted as."""
    source_text: str | None = None
    transcript: str
    system_text: str
    metrics: Metrics
    not_measured: dict[str, str]
    words: list[Word]
    text_words: list[Word] = []
    """The words of the system's own text. Each starts as its first character arrives, and ends with its last."""
    source_words: list[Word] = []
    """Those that were played. For each, `arrived_s` is when the frame holding its start was sent."""
    links: list[WordLink] = []
    diagnosis: Diagnosis | None = None
    """None if there is no word lag."""
    stages: list[Stage] = []
    missed: list[Stretch] = []
    """What never arrived, among the `source_words`. It is known only if there is a `delivered_share`."""
    added: list[Added] = []
    """Among the `words`, or the `text_words` if there are no others."""
    numbers: list[SpokenNumber] = []
    """Among the `source_words`. They are looked for only if there is a `delivered_share`."""
    turns: list[Turn] = []
    """Among the `source_words`."""
    source_speech: list[tuple[float, float]] = []
    heard_speech: list[tuple[float, float]] = []
    segments: list[Segment] = []
    invented: list[Stretch] = []
    """Output that was matched to no source sentence."""
    instrument: Instrument
    network: Network | None = None
    streams: Streams | None = None
    """For live streams that were only listened to."""
    details: dict[str, JsonValue] = {}
    """What an optional metric has to say beyond its number, under its name."""
    findings: list[Finding] = []
    """The gravest first. `warnings` has them in words, and `verdict` follows from the first."""
    warnings: list[str] = []
    verdict: Verdict = Field(default_factory=_evident_verdict)
    announcements: list[Word] = []
    """Greetings and apologies, each as one phrase. They are not among the words, and count in no figure."""
    leak: Leak | None = None
    """The source, if it was audible beside the translation. It was taken out before anything was measured."""
    output_rate: int | None = None
    """In Hz, at which the audio was read. None if there was none."""
    output_rate_origin: RateOrigin | None = None
    likely_output_rate: int | None = None
    """Set if the audio seems to be at another rate."""
    renewals_s: list[float] = []
    """When the call moved to a new connection, as the system asked."""
    directions: dict[str, "Item"] = {}
    """Under --between, by a name such as `en-fr`: that direction's turns alone. An unspoken language has none."""

    def with_findings(self, findings: Iterable[Finding]) -> Self:
        """A copy with these, and with the warnings and the verdict that they make."""
        by_words = {in_words(each): each for each in findings}
        verdict = Verdict()
        for reason, first in list(by_words.items())[:1]:
            if first.severity != "warning":
                verdict = Verdict.model_validate({"state": first.severity, "cause": first.code, "reason": reason})
        changes = {"findings": list(by_words.values()), "warnings": list(by_words), "verdict": verdict}
        return self.model_copy(update=changes)

    @property
    def output_words(self) -> list[Word]:
        """Those that were measured: the words heard, or else those of the system's text."""
        return self.words or self.text_words

    @property
    def has_times(self) -> bool:
        """The words of a finished translation have places in its audio. Those of a text file have nothing."""
        return self.timed or not self.text_words

    @property
    def has_output(self) -> bool:
        """Speech was heard, or text came from a system that owes no more, and it was not found to be worthless."""
        return _has_output(vars(self))

    @property
    def complete(self) -> bool:
        """The item has not failed."""
        return self.verdict.state != "failed" and self.has_output and self.ended_by not in CUT_SHORT

    def __repr__(self) -> str:
        return f"<Item {self.id!r}: {self.verdict.cause or 'ok'}{_headlines(self.metrics)}>"


def _headlines(metrics: Metrics) -> str:
    names = [name for name, kind in KINDS.items() if kind.headline]
    return "".join(f", {name}={metrics[name]:.2f}" for name in names if metrics[name] is not None)


class Scored(_Record):
    """An item, with what is needed to combine it with others."""

    item: Item
    settings: Settings
    """Those that it was scored with."""
    output: Expect = "speech"
    """Which of the system's outputs was timed."""
    source_kind: SourceKind = "file"
    source_language: str | None = None
    """That of the item's `source_words`."""
    signature: dict[str, str]
    """All that can move its figures, in words. It is only shown, and compared with others."""
    pairs: dict[str, list[tuple[str, str]]]
    """For `asr` and for `text`: each hypothesis with its reference, as BLEU and chrF are given them."""
    direction_pairs: dict[str, dict[str, list[tuple[str, str]]]] = {}
    recording: Path | None = None
    """None if there is no audio, as for a text log."""
    cause: Cause = "system"
    """Which side ended the call."""

    @property
    def language(self) -> str:
        return self.settings.language

    @property
    def directions(self) -> dict[str, Self]:
        """Each direction of a two-way call, as if it had been measured alone."""
        return {
            name: self.model_copy(
                update={
                    "item": self.item.directions[name],
                    "settings": own,
                    "source_language": own.source_language,
                    "pairs": self.direction_pairs.get(name, {}),
                }
            )
            for name, own in self.settings.directions.items()
            if name in self.item.directions
        }

    @property
    def counted_pairs(self) -> dict[str, list[tuple[str, str]]]:
        """As they count for a run, in which a failed item is an empty translation."""
        if self.item.verdict.state != "failed":
            return self.pairs
        return {kind: [("", reference) for _, reference in pairs] for kind, pairs in self.pairs.items()}

    @property
    def delays_s(self) -> list[float]:
        """The times that LAAL was computed from."""
        words = [] if self.item.metrics.laal_s is None else self.item.output_words
        return [word.end_s if self.settings.anchor == "end" else word.start_s for word in words]

    def with_item(self, **changes: object) -> Self:
        """A copy whose item has these fields changed."""
        return self.model_copy(update={"item": self.item.model_copy(update=changes)})

    def with_signature(self, changes: dict[str, str]) -> Self:
        return self.model_copy(update={"signature": self.signature | changes})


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
        columns = ["id", *_OF_STRETCHES.get(table, ()), "run", "repeat", *_OF_OUTPUTS * bool(self.outputs)]
        found = pd.DataFrame(rows, columns=None if rows else columns)
        # A figure that no item has would otherwise be a column of objects.
        return found.astype({name: float for name in found if name.endswith("_s") or name in self.summary.names})

    @property
    def run_name(self) -> str:
        return shown_path(self.folder.absolute()).name if self.folder else ""

    def rows(self, table: str, run: str) -> list[Row]:
        """`repeat` counts the calls with one source and output, from 1. Newer columns come last, so that none moves."""
        if table not in TABLES:
            raise InputError(f"there is no table {table!r}. The tables are: {', '.join(TABLES)}.")
        names = dict.fromkeys(name for item in self.items for name in item.metrics.names)
        own = {each.item.id: "|".join(map(":".join, each.signature.items())) for each in self.scored}
        parts = _PARTS.get(table)
        rows, seen = list[Row](), Counter[object]()
        for item in self.items:
            seen[key := (item.source_id, item.output_name)] += 1
            last = {"run": run, "repeat": seen[key]}
            last |= {name: getattr(item, name) for name in _OF_OUTPUTS if item.output_name}
            found = parts(item) if parts else [_item_row(item, names, own.get(item.id, self.signature))]
            rows += [{"id": item.id, **row, **last} for row in found]
        return rows

    def __repr__(self) -> str:
        each = "".join(f"; {output.name}: {_scored(output.summary)}" for output in self.outputs)
        return f"<Result: {_scored(self.summary) if len(self.outputs) < 2 else f'{len(self.outputs)} outputs{each}'}>"


def _scored(summary: Summary) -> str:
    return f"{summary.scored} of {summary.items} items scored{_headlines(summary)}"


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


def _item_row(item: Item, metrics: Iterable[str], signature: str) -> Row:
    values = dict(item.metrics)
    return {
        "source_id": item.source_id,
        "source_name": item.source_name,
        "ended_by": item.ended_by,
        "trusted": item.instrument.trusted if item.instrument.measured else None,
        "source_duration_s": item.source_duration_s,
        **{name: values.get(name) for name in metrics},
        **{name: getattr(item, name) for name in ("source_text", "reference", "transcript", "system_text")},
        "warnings": "\n".join(item.warnings),
        "signature": signature,
        "verdict": item.verdict.state,
        "cause": item.verdict.cause,
    }


def _sentence_rows(item: Item) -> Iterator[Row]:
    for index, segment in enumerate(item.segments):
        yield {"sentence": index} | segment.model_dump(exclude={"words"})


def _word_rows(item: Item) -> Iterator[Row]:
    sentences = {at: index for index, each in reversed(list(enumerate(item.segments))) for at in range(*each.words)}
    for stream, words in (("speech", item.words), ("text", item.text_words)) if item.has_times else ():
        matched = sentences if stream == "speech" or not item.words else {}
        for index, word in enumerate(words):
            times = word.model_dump(exclude={"first_s"})
            yield {"stream": stream, "word": index, **times, "sentence": matched.get(index), "first_s": word.first_s}


def _link_rows(item: Item) -> Iterator[Row]:
    for link in item.links:
        source, word = item.source_words[link.source], item.output_words[link.word]
        texts = {"source_text": source.text, "text": word.text}
        yield {**texts, "source_start_s": source.start_s, "start_s": word.start_s, **dict(link)}


def _direction_rows(item: Item) -> Iterator[Row]:
    for name, own in item.directions.items():
        yield {"direction": name, **dict(own.metrics), "verdict": own.verdict.state, "cause": own.verdict.cause}


def _stretch_rows(table: str, item: Item) -> Iterator[Row]:
    for stretch in getattr(item, table):
        yield {column: getattr(stretch, column) for column in _OF_STRETCHES[table]}


_OF_OUTPUTS = "output_name", "language"
_OF_STRETCHES = {
    "missed": ("start_s", "end_s", "count", "text"),
    "added": ("start_s", "end_s", "count", "text", "kind"),
    "turns": ("start_s", "end_s", "count", "text", "turn_gap_s", "turn_end_s", "direction"),
}
_PARTS: dict[str, Callable[[Item], Iterator[Row]]] = {
    "sentences": _sentence_rows,
    "words": _word_rows,
    "links": _link_rows,
    "directions": _direction_rows,
    **{table: partial(_stretch_rows, table) for table in _OF_STRETCHES},
}
