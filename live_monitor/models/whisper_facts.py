"""What is known of each Whisper size: which attention heads time words best, and which languages it hears well."""

from dataclasses import dataclass

from live_monitor.findings import Finding, warning
from live_monitor.models.whisper_files import size_of


@dataclass(frozen=True)
class Timing:
    heads: tuple[tuple[int, int], ...] | None
    """Each a decoder layer and a head. None stands for those that the model's own configuration lists."""
    lag_s: float
    """How long after a word's start their attention settles on it."""


# Chosen on four speakers of TIMIT by bench/heads.py.
TIMINGS = {
    "tiny": Timing(((3, 1), (1, 5), (0, 5), (1, 4), (2, 1), (2, 3)), 0.107),
    "base": Timing(((4, 2), (1, 2), (1, 1), (4, 5), (2, 4), (0, 1)), 0.038),
    "small": Timing(((7, 4), (7, 9), (3, 10), (9, 9), (9, 10), (7, 8)), 0.017),
    "large-v3-turbo": Timing(((1, 1), (3, 12), (1, 10), (2, 10), (2, 11), (3, 10)), 0.034),
}
_UNFITTED = Timing(None, 0.1)

# A judgement, which docs/languages.md sets beside what was measured. Each size also has those of the one before.
_HEARD_WELL = {
    "small": "ca de en es fr id it ja ko ms nl pl pt ru sv tr uk zh",
    "medium": "bg cs da el fi hr hu mk no ro sk th tl vi",
    "large": "ar az bs et fa gl he hi lt lv sl sr ta ur yue",
}
BEST = "large-v3-turbo"


def timing_of(model: str) -> Timing:
    return TIMINGS.get(size_of(model) or "", _UNFITTED)


def hears_well(model: str, language: str) -> bool:
    """Nothing is held against a model of the user's own, or against a choice of speed where `small` would do."""
    if (size := size_of(model)) is None:
        return True
    tiers = 3 if size.startswith("large") else 2 if size == "medium" else 1
    return any(language in codes.split() for codes in list(_HEARD_WELL.values())[:tiers])


def weakness(model: str, language: str) -> Finding | None:
    if hears_well(model, language):
        return None
    is_enough, is_large = hears_well(BEST, language), model.removeprefix("openai/whisper-").startswith("large")
    better = BEST if is_enough or not is_large else None
    return warning("weak_recogniser", model=model, language=language, better=better, is_enough=is_enough)
