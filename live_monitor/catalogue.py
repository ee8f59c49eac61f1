"""Every metric, once: its name, unit, words, direction, what it needs, and how it is combined over items.

To add one, add a field to `Metrics`, and compute it in scoring/. Every list of metrics is derived from here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

Need = Literal["speech", "text", "reference", "links", "sentences", "arrivals", "connection", "text source"]
"""What a figure is taken from: the system's speech or text, a reference, words linked or sentences matched to the
source's, the times at which audio arrived, the connection itself, or a log whose source is text."""


@dataclass(frozen=True)
class Pooled:
    """The figure of several items is taken over all their parts together, and is no mean of their own figures."""

    over: Literal["sentences", "groups", "links", "source words", "output words", "numbers", "turns"]
    """A group is one or more sentences that were translated as one."""
    field: str
    quantile: float | None = None
    """None for the mean."""


@dataclass(frozen=True)
class Kind:
    label: str
    unit: Literal["s", "s/min", "points", "share", "count", "words", "number"] = "number"
    better: Literal["lower", "higher"] | None = None
    needs: tuple[Need, ...] = ()
    pooled: Pooled | None = None
    _: KW_ONLY
    gloss: str = ""
    """What follows the figure in the terminal."""
    below_zero: str = ""
    """What a negative value means, where it would puzzle a reader."""
    plain: tuple[str, str] | None = None
    """A title and a sentence for the report, whose reader has never heard of LAAL."""
    gauge: tuple[str, str] | None = None
    """The name and help of the Prometheus gauge that holds it over a watch's window."""
    headline: bool = False
    """It is among the few that stand for a result: its `repr` shows them, and its summary has their intervals."""
    timing: bool = False
    """It is a measure of timing, though its unit does not say so."""
    in_ms: bool = False
    """It is kept in seconds like any other time, but is too short to be read in them."""
    baseline: bool = False
    """It describes the test set, and says nothing of a system."""

    @property
    def title(self) -> str:
        return self.plain[0] if self.plain else self.label

    @property
    def explanation(self) -> str:
        return self.plain[1] if self.plain else "A measure that was added for this test."

    @property
    def scale(self) -> int:
        """What a value is multiplied by in a table or on an axis."""
        return 1000 if self.in_ms else 100 if self.unit == "share" else 1

    @property
    def quantile(self) -> float | None:
        return self.pooled.quantile if self.pooled else None

    def show(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        if self.in_ms:
            return f"{self.scale * value:.1f} ms"
        formats = {"s": "{:.2f} s", "s/min": "{:+.2f} s/min", "points": "{:.1f}", "share": "{:.0%}", "count": "{:.3g}"}
        formats["words"] = "{:.2f}"
        return formats.get(self.unit, "{:.3f}").format(value)

    def explained(self, value: float | None) -> str:
        """As `show`, with the meaning of a negative value."""
        return self.show(value) + (f" ({self.below_zero})" if self.below_zero and (value or 0) < 0 else "")


Value = float | None
Count = int | float | None
_BY_LETTERS = "Quality, by letters", "The same by letters, so that a near miss counts, from 0 to 100."


class Metrics(BaseModel):
    """Defined in docs/metrics.md. None means not measured, and `not_measured` says why."""

    model_config = ConfigDict(frozen=True, extra="allow")

    # fmt: off
    word_lag_s: Annotated[Value, Kind(
        "Word lag", "s", "lower", ("links",), Pooled("links", "lag_s", 0.5), headline=True,
        plain=("Delay per word", "From a word being spoken until its translation comes. This is the median."),
        gauge=("word_lag_median_seconds", "The median word lag over the window."),
    )] = None
    word_lag_p90_s: Annotated[Value, Kind(
        "Word lag at p90", "s", "lower", ("links",), Pooled("links", "lag_s", 0.9),
        plain=("Delay of the slow words", "9 words in 10 come with less delay than this."),
        gauge=("word_lag_p90_seconds", "The word lag that 9 words in 10 were within, over the window."),
    )] = None
    word_lag_drift_s_per_min: Annotated[Value, Kind(
        "Word lag drift", "s/min", "lower", ("links",),
        gauge=("word_lag_drift_seconds_per_minute", "Its drift within the window's calls."),
    )] = None
    delivered_share: Annotated[Value, Kind(
        "Delivered", "share", "higher", ("links",), Pooled("source words", "delivered"), headline=True,
        gloss="of what was said reached the listener",
        plain=("Delivered", "The share of the speaker's words whose meaning arrived, however late."),
        gauge=("delivered_ratio", "The share of the source's words that were delivered, over the window."),
    )] = None
    added_share: Annotated[Value, Kind(
        "Added", "share", "lower", ("links",), Pooled("output words", "added"),
        gloss="of the output translates nothing that was said",
        plain=("Added", "The share of the output that is repeated, made up or in another language."),
        gauge=("added_ratio", "The share of the output that is no translation, in the window's ended calls."),
    )] = None
    numbers_kept_share: Annotated[Value, Kind(
        "Numbers kept", "share", "higher", ("links",), Pooled("numbers", "kept"),
        gloss="of the numbers that were said arrived with their value",
        plain=("Numbers kept", "The share of the speaker's numbers that reached the listener with the right value."),
        gauge=("numbers_kept_ratio", "The share of the source's numbers that were kept, in the window's ended calls."),
    )] = None
    linked_share: Annotated[Value, Kind(
        "Words timed", "share", "higher", ("links",), Pooled("source words", "linked"),
        gloss="of the source's words are what word lag rests on",
        gauge=("linked_ratio", "The share of source words that word lag rests on, in the window's ended calls."),
    )] = None
    laal_s: Annotated[Value, Kind(
        "LAAL", "s", "lower", headline=True,
        gloss="average lag behind an even pace through the source",
        plain=("Delay, as in papers", "How far the translation trails a speaker who keeps an even pace."),
    )] = None
    end_offset_s: Annotated[Value, Kind(
        "End Offset", "s", "lower", ("speech",), headline=True,
        gloss="from the speaker's last word to the listener's",
        plain=("Delay at the end", "How long the translation goes on after the speaker has stopped."),
    )] = None
    asr_bleu: Annotated[Value, Kind(
        "ASR-BLEU", "points", "higher", ("speech", "reference"), headline=True,
        gloss="how well the speech matches the reference, 0 to 100",
        plain=("Quality, by words", "How well the words heard match a reference translation, from 0 to 100."),
    )] = None
    asr_chrf: Annotated[Value, Kind("ASR-chrF", "points", "higher", ("speech", "reference"), plain=_BY_LETTERS)] = None
    start_offset_s: Annotated[Value, Kind("Start Offset", "s", "lower", ("speech",))] = None
    yaal_s: Annotated[Value, Kind(
        "YAAL", "s", "lower",
        plain=("Delay during speech", "The same, for only the words that come before the speaker stops."),
    )] = None
    al_s: Annotated[Value, Kind("AL", "s", "lower")] = None
    ap: Annotated[Value, Kind("AP", "number", "lower", timing=True)] = None
    dal_s: Annotated[Value, Kind("DAL", "s", "lower")] = None
    arrival_laal_s: Annotated[Value, Kind("LAAL by arrival", "s", "lower", ("arrivals",))] = None
    backlog_max_s: Annotated[Value, Kind("Most backlog", "s", "lower", ("speech", "arrivals"))] = None
    audio_end_offset_s: Annotated[Value, Kind("Audio end offset", "s", "lower", ("speech", "arrivals"))] = None
    atd_s: Annotated[Value, Kind("ATD", "s", "lower", ("speech", "arrivals"))] = None
    gap_count: Annotated[Count, Kind("Gaps", "count", "lower", ("speech", "arrivals"))] = None
    gap_total_s: Annotated[Value, Kind("Time in gaps", "s", "lower", ("speech", "arrivals"))] = None
    text_laal_s: Annotated[Value, Kind("Text LAAL", "s", "lower", ("text",))] = None
    text_bleu: Annotated[Value, Kind(
        "Text BLEU", "points", "higher", ("text", "reference"), headline=True,
        gloss="how well the text matches the reference, 0 to 100",
        plain=("Quality, by words", "How well the system's text matches a reference translation, from 0 to 100."),
    )] = None
    text_chrf: Annotated[Value, Kind("Text chrF", "points", "higher", ("text", "reference"), plain=_BY_LETTERS)] = None
    long_yaal_s: Annotated[Value, Kind(
        "LongYAAL", "s", "lower", ("sentences",), Pooled("groups", "yaal_s"), headline=True,
        gloss="average lag, taken sentence by sentence",
        plain=("Delay per sentence", "How far the translation trails the speaker, sentence by sentence."),
    )] = None
    stream_laal_s: Annotated[Value, Kind("StreamLAAL", "s", "lower", ("sentences",), Pooled("groups", "laal_s"))] = None
    lag_p50_s: Annotated[Value, Kind("Median lag", "s", "lower", ("sentences",), Pooled("groups", "lag_s", 0.5))] = None
    lag_p90_s: Annotated[Value, Kind(
        "Lag at p90", "s", "lower", ("sentences",), Pooled("groups", "lag_s", 0.9),
        plain=("Delay at bad moments", "9 sentences in 10 come with less delay than this."),
    )] = None
    drift_s_per_min: Annotated[Value, Kind(
        "Drift", "s/min", "lower", ("sentences",), gloss="how fast the lag grows",
    )] = None
    coverage: Annotated[Value, Kind(
        "Sentences timed", "share", "higher", ("sentences",), Pooled("sentences", "translated"),
        gloss="of the sentences got some output, whole or not",
        plain=("Sentences timed", "The share of the speaker's sentences that got some output, whole or not."),
        gauge=("coverage_ratio", "The share of the window's sentences that got some output, whole or not."),
    )] = None
    invented_share: Annotated[Value, Kind("Invented", "share", "lower", ("sentences",))] = None
    lag_framing_s: Annotated[Value, Kind(
        "Lag in framing", "s", "lower", ("links",), Pooled("links", "framing_s"),
    )] = None
    lag_system_s: Annotated[Value, Kind(
        "Lag in the system", "s", "lower", ("links",), Pooled("links", "system_s"),
    )] = None
    lag_to_caption_s: Annotated[Value, Kind(
        "Lag to caption", "s", "lower", ("links", "text"), Pooled("links", "to_caption_s"),
    )] = None
    lag_caption_to_audio_s: Annotated[Value, Kind(
        "Caption to audio", "s", "lower", ("links", "text", "speech"), Pooled("links", "caption_to_audio_s"),
    )] = None
    lag_playout_s: Annotated[Value, Kind(
        "Lag in playout", "s", "lower", ("links",), Pooled("links", "playout_s"),
    )] = None
    round_trip_s: Annotated[Value, Kind("Round trip", "s", "lower", ("connection",), in_ms=True)] = None
    # A shorter output may have left something out, so neither way is better.
    length_ratio: Annotated[Value, Kind("Output length", needs=("speech",), timing=True)] = None
    # It says how well we hear, as much as how well the system speaks.
    caption_agreement: Annotated[Value, Kind("Heard as written", "share", needs=("text", "speech"))] = None
    text_first_laal_s: Annotated[Value, Kind("Text LAAL, first", "s", "lower", ("text",))] = None
    erasure: Annotated[Value, Kind(
        "Erasure", "number", "lower", ("text",), timing=True, gloss="words taken back for each word that stayed",
    )] = None
    stall_count: Annotated[Count, Kind(
        "Stalls", "count", "lower", ("speech", "arrivals"), gloss="breaks in the middle of speech, in a call",
    )] = None
    stall_total_s: Annotated[Value, Kind("Time in stalls", "s", "lower", ("speech", "arrivals"))] = None
    connect_s: Annotated[Value, Kind("Time to connect", "s", "lower", ("connection",), in_ms=True)] = None
    ready_s: Annotated[Value, Kind("Time to be ready", "s", "lower", ("connection",), in_ms=True)] = None
    packet_loss: Annotated[Value, Kind("Packet loss", "share", "lower", ("connection",))] = None
    laal_words: Annotated[Value, Kind(
        "LAAL in words", "words", "lower", ("text source",), headline=True,
        gloss="how many source words the output trails by",
        plain=("Delay in words", "How many words of the source text the translation trails by."),
    )] = None
    al_words: Annotated[Value, Kind("AL in words", "words", "lower", ("text source",))] = None
    dal_words: Annotated[Value, Kind("DAL in words", "words", "lower", ("text source",))] = None
    ap_words: Annotated[Value, Kind("AP by words", "number", "lower", ("text source",), timing=True)] = None
    turn_gap_s: Annotated[Value, Kind(
        "Turn gap", "s", "lower", ("links",), Pooled("turns", "turn_gap_s", 0.5),
        gloss="from the end of a turn to the start of its translation",
        below_zero="the translation starts before the speaker stops",
        plain=("Silence after a turn", "From a speaker stopping until the translation starts. Below 0 they overlap."),
        gauge=("turn_gap_median_seconds", "The median time from a turn's end to its translation, over the window."),
    )] = None
    turn_gap_p90_s: Annotated[Value, Kind(
        "Turn gap at p90", "s", "lower", ("links",), Pooled("turns", "turn_gap_s", 0.9),
        gauge=("turn_gap_p90_seconds", "The turn gap that 9 turns in 10 were within, over the window."),
    )] = None
    turn_end_s: Annotated[Value, Kind(
        "Turn end", "s", "lower", ("links",), Pooled("turns", "turn_end_s", 0.5),
        gloss="from the end of a turn to the end of its translation",
        plain=("Wait to reply", "From a speaker stopping until the translation ends, and the other can reply."),
        gauge=("turn_end_median_seconds", "The median time from a turn's end to its translation's, over the window."),
    )] = None
    turn_end_p90_s: Annotated[Value, Kind(
        "Turn end at p90", "s", "lower", ("links",), Pooled("turns", "turn_end_s", 0.9),
        gauge=("turn_end_p90_seconds", "The turn end that 9 turns in 10 were within, over the window."),
    )] = None
    cancelled_share: Annotated[Value, Kind(
        "Cancelled", "share", "lower", ("speech", "arrivals"),
        gloss="of the system's speech was taken back before it played",
        plain=("Taken back", "The share of the system's speech that it cancelled before it was played."),
        gauge=("cancelled_ratio", "The share of the system's speech that it took back, in the window's ended calls."),
    )] = None
    # fmt: on

    @property
    def names(self) -> list[str]:
        """The metrics that every result has, then the optional ones that were asked for."""
        return [*Metrics.model_fields, *(self.model_extra or ())]

    def __getitem__(self, name: str) -> float | None:
        if name not in Metrics.model_fields and name not in (self.model_extra or ()):
            raise KeyError(name)
        value: float | None = getattr(self, name)
        return value


# A result has these only if --metric asks for them.
_OPTIONAL = {
    "asr_comet": Kind(
        "ASR-COMET",
        better="higher",
        plain=("Quality, by meaning", "A model's estimate of how well the meaning was kept."),
    ),
    "speaker_similarity": Kind(
        "Speaker similarity",
        better="higher",
        plain=("Likeness of voice", "How much the translation sounds like the speaker, up to 1."),
    ),
    "pragmatic_similarity": Kind(
        "Pragmatic similarity",
        better="higher",
        plain=("Likeness of intent", "How close its tone is to a person's saying it, up to 1."),
    ),
    "prosody_distance": Kind(
        "Prosody distance",
        better="lower",
        plain=("Melody and rhythm", "How far they are from those of a person who says the same."),
    ),
    **{
        f"{name}_{which}": Kind(f"{label}: {which}", baseline=True)
        for name, label in (("pragmatic_similarity", "Pragmatic"), ("prosody_distance", "Prosody"))
        for which in ("source", "random", "topline")
    },
}
KINDS: dict[str, Kind] = {name: field.metadata[0] for name, field in Metrics.model_fields.items()} | _OPTIONAL


def kind_of(name: str) -> Kind:
    """Nothing is known of a custom metric but its name."""
    return KINDS.get(name) or Kind(name, "s" if name.endswith("_s") else "number")


def needing(need: Need) -> tuple[str, ...]:
    """The metrics that cannot be measured without it, in the order of a result."""
    return tuple(name for name, kind in KINDS.items() if need in kind.needs)


def pooled_over(parts: str) -> tuple[str, ...]:
    return tuple(name for name, kind in KINDS.items() if kind.pooled and kind.pooled.over == parts)


OVER_THE_CORPUS = needing("reference")
IN_WORDS = needing("text source")
AT_AN_EVEN_PACE = "laal_s", "yaal_s", "al_s", "dal_s", "ap", "arrival_laal_s", "text_laal_s", "text_first_laal_s"
"""These take one speaker to talk all through the source."""


def is_latency(name: str) -> bool:
    """Whether it is a measure of timing, which a failed item would flatter."""
    kind = kind_of(name)
    return kind.timing or (kind.unit in ("s", "s/min", "count", "words") and "connection" not in kind.needs)


def listed(figures: Mapping[str, float | None], names: Iterable[str]) -> str:
    """Those of the names that have a value, each after its label."""
    known = ((kind_of(name), value) for name in names if (value := figures.get(name)) is not None)
    return ", ".join(f"{kind.label} {kind.explained(value)}" for kind, value in known)
