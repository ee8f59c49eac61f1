"""How to show each metric, which way is better, and how items combine into a summary."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    label: str
    unit: Literal["s", "s/min", "points", "share", "count", "number"] = "number"
    better: Literal["lower", "higher"] | None = None
    over: Literal["items", "corpus", "sentences"] = "items"
    """A mean over items, one score over all their text, or a figure over all their sentences."""

    def show(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        formats = {"s": "{:.2f} s", "s/min": "{:+.2f} s/min", "points": "{:.1f}", "share": "{:.0%}", "count": "{:.3g}"}
        return formats.get(self.unit, "{:.3f}").format(value)


KINDS = {
    "laal_s": Kind("LAAL", "s", "lower"),
    "end_offset_s": Kind("End Offset", "s", "lower"),
    "asr_bleu": Kind("ASR-BLEU", "points", "higher", "corpus"),
    "asr_chrf": Kind("ASR-chrF", "points", "higher", "corpus"),
    "start_offset_s": Kind("Start Offset", "s", "lower"),
    "yaal_s": Kind("YAAL", "s", "lower"),
    "al_s": Kind("AL", "s", "lower"),
    "ap": Kind("AP", "number", "lower"),
    "dal_s": Kind("DAL", "s", "lower"),
    "arrival_laal_s": Kind("LAAL by arrival", "s", "lower"),
    "backlog_max_s": Kind("Most backlog", "s", "lower"),
    "audio_end_offset_s": Kind("Audio end offset", "s", "lower"),
    "atd_s": Kind("ATD", "s", "lower"),
    "gap_count": Kind("Gaps", "count", "lower"),
    "gap_total_s": Kind("Time in gaps", "s", "lower"),
    "text_laal_s": Kind("Text LAAL", "s", "lower"),
    "text_bleu": Kind("Text BLEU", "points", "higher", "corpus"),
    "text_chrf": Kind("Text chrF", "points", "higher", "corpus"),
    "long_yaal_s": Kind("LongYAAL", "s", "lower", "sentences"),
    "stream_laal_s": Kind("StreamLAAL", "s", "lower", "sentences"),
    "lag_p50_s": Kind("Median lag", "s", "lower", "sentences"),
    "lag_p90_s": Kind("Lag at p90", "s", "lower", "sentences"),
    "drift_s_per_min": Kind("Drift", "s/min", "lower"),
    "coverage": Kind("Coverage", "share", "higher", "sentences"),
    "invented_share": Kind("Invented", "share", "lower"),
    "asr_comet": Kind("ASR-COMET", "number", "higher"),
    "speaker_similarity": Kind("Speaker similarity", "number", "higher"),
    "pragmatic_similarity": Kind("Pragmatic similarity", "number", "higher"),
    "prosody_distance": Kind("Prosody distance", "number", "lower"),
    # These describe the test set, so no system can be better at them.
    "pragmatic_similarity_source": Kind("Pragmatic: source"),
    "pragmatic_similarity_random": Kind("Pragmatic: random"),
    "pragmatic_similarity_topline": Kind("Pragmatic: topline"),
    "prosody_distance_source": Kind("Prosody: source"),
    "prosody_distance_random": Kind("Prosody: random"),
    "prosody_distance_topline": Kind("Prosody: topline"),
}


def kind_of(name: str) -> Kind:
    """Nothing is known of a custom metric but its name."""
    return KINDS.get(name) or Kind(name, "s" if name.endswith("_s") else "number")
