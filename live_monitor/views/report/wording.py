"""The page's plain words for figures and verdicts, for a reader who has never heard of LAAL."""

from dataclasses import dataclass

from live_monitor.metrics.catalogue import kind_of
from live_monitor.result import Item


@dataclass(frozen=True)
class Gloss:
    title: str
    text: str


_SCALE = "from 0 to 100"
_GLOSSES = {
    "word_lag_s": Gloss("Delay per word", "From a word being spoken until its translation comes. This is the median."),
    "laal_s": Gloss("Delay, as in papers", "How far the translation trails a speaker who keeps an even pace."),
    "yaal_s": Gloss("Delay during speech", "The same, for only the words that come before the speaker stops."),
    "laal_words": Gloss("Delay in words", "How many words of the source text the translation trails by."),
    "long_yaal_s": Gloss("Delay per sentence", "How far the translation trails the speaker, sentence by sentence."),
    "lag_p90_s": Gloss("Delay at bad moments", "9 sentences in 10 come with less delay than this."),
    "end_offset_s": Gloss("Delay at the end", "How long the translation goes on after the speaker has stopped."),
    "asr_bleu": Gloss("Quality, by words", f"How well the words heard match a reference translation, {_SCALE}."),
    "asr_chrf": Gloss("Quality, by letters", f"The same by letters, so that a near miss counts, {_SCALE}."),
    "text_bleu": Gloss("Quality, by words", f"How well the system's text matches a reference translation, {_SCALE}."),
    "text_chrf": Gloss("Quality, by letters", f"The same by letters, so that a near miss counts, {_SCALE}."),
    "coverage": Gloss("Sentences translated", "The share of the speaker's sentences that got any translation."),
    "asr_comet": Gloss("Quality, by meaning", "A model's estimate of how well the meaning was kept."),
    "speaker_similarity": Gloss("Likeness of voice", "How much the translation sounds like the speaker, up to 1."),
    "pragmatic_similarity": Gloss("Likeness of intent", "How close its tone is to a person's saying it, up to 1."),
    "prosody_distance": Gloss("Melody and rhythm", "How far they are from those of a person who says the same."),
}
_CAUSES = {
    "error": "call broke off",
    "deadline": "never fell quiet",
    "no_speech": "no output",
    "untranslated": "not translated",
    "sample_rate": "wrong sample rate",
    "unresponsive": "may have hung",
    "reported_error": "reported an error",
    "damaged": "damaged recording",
    "cumulative_text": "repeated text",
}


def gloss_of(metric: str) -> Gloss:
    return _GLOSSES.get(metric) or Gloss(kind_of(metric).label, "A measure that was added for this test.")


def cause_of(item: Item) -> str:
    """Why an item failed or is doubtful, in a word or two."""
    cause = item.verdict.cause or ""
    return _CAUSES.get(cause, cause.replace("_", " "))
