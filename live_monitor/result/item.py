"""One call's part of a result. Times are seconds from time zero, when the source begins."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from live_monitor.catalogue import KINDS, Metrics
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
from live_monitor_replay import Cause, EndedBy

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
    has_text, verdict = bool(item.get("transcript") or item.get("system_text")), item.get("verdict", Verdict())
    if item.get("two_way"):  # it has no LAAL
        return has_text and (verdict.state != "failed" or verdict.cause in CUT_SHORT)
    untimed_text = not item.get("timed") and has_text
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
    two_way: bool = False
    """It is a call under --between, or one direction of it."""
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
        return f"<Item {self.id!r}: {self.verdict.cause or 'ok'}{in_brief(self.metrics)}>"


def in_brief(metrics: Metrics) -> str:
    """The headline figures, for a `repr`."""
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
