"""Prosody distance: Euclidean, between the standardised features of the output and of a human rendition."""

import hashlib
from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from live_monitor.inputs.entries import Annotations
from live_monitor.quality import features
from live_monitor.quality.encoders import Renditions, TooShort, Vector, check_renditions
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, Speech
from live_monitor.settings import Settings

FEWEST_RENDITIONS = 10
# What it means for the output to have more of a feature than the rendition, and less.
WORDS = {
    "vo": ("loudness is higher", "loudness is lower"),
    "sr": ("rate is faster", "rate is slower"),
    "le": ("sounds are more drawn out", "sounds are less drawn out"),
    "th": ("there is more high pitch", "there is less high pitch"),
    "tl": ("there is more low pitch", "there is less low pitch"),
    "np": ("pitch is flatter", "pitch is less flat"),
    "wp": ("pitch range is wider", "pitch range is less wide"),
    "pd": ("pitch peaks lie further from the stress", "pitch peaks lie nearer the stress"),
    "cr": ("the voice is creakier", "the voice is less creaky"),
    "cp": ("the voice is less breathy", "the voice is breathier"),
}
_NAMED = 3
_WORTH_NAMING = 1.0


class Prosody(Metric):
    name = "prosody_distance"

    def __init__(self, settings: Settings) -> None:
        self._norm = "none"

    def check(self, annotations: Sequence[Annotations]) -> None:
        check_renditions(annotations, "prosody")

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        renditions = Renditions(samples, (self.name, features.REVISION), features_of)
        count = len(renditions.vectors)
        spread = spread_of(list(renditions.vectors.values())) if count >= FEWEST_RENDITIONS else None
        if spread is not None:
            self._norm = f"{count}-{hashlib.sha256(''.join(renditions.vectors).encode()).hexdigest()[:8]}"

        def score(other: Vector, rendition: Vector) -> Score:
            if spread is None:
                raise NotMeasured(
                    f"the features are standardised on the set's human renditions, which takes {FEWEST_RENDITIONS} "
                    f"different ones with speech, and it has {count}"
                )
            return distance(other, rendition, spread)

        return renditions.compare(self.name, score)

    def signature(self) -> dict[str, str]:
        return {"prosody": f"avila-ward-{features.REVISION}", "prosody-norm": self._norm}


def features_of(speech: Speech) -> Vector:
    if speech.duration_s < features.SHORTEST_S:
        raise TooShort(features.SHORTEST_S)
    return features.features(speech.audio)


def spread_of(renditions: Sequence[Vector]) -> Vector:
    """Each feature's standard deviation. The mean is not needed: it cancels in a difference.

    In a small set a feature may hardly vary in one span, which would then outweigh all others. So none is taken
    to vary less than a tenth as much as it does over all spans, and one that never varies is left out.
    """
    table = np.std(renditions, axis=0, ddof=1).reshape(len(features.CODES), -1)
    spread = np.maximum(table, 0.1 * table.mean(axis=1, keepdims=True)).ravel()
    return np.where(spread > 1e-9, spread, np.inf)


def distance(other: Vector, rendition: Vector, spread: Vector) -> Score:
    """The details name the measures that add most to it, each in the span where it differs most."""
    table = ((other - rendition) / spread).reshape(len(features.CODES), -1)
    most: list[JsonValue] = []
    phrases = []
    for row in np.argsort(-(table**2).sum(axis=1), kind="stable")[:_NAMED]:
        column = np.abs(table[row]).argmax()
        code, (start, end), deviations = features.CODES[row], features.SPANS[column], float(table[row, column])
        if abs(deviations) >= _WORTH_NAMING:
            phrases.append(f"{WORDS[code][deviations < 0]} at {start}–{end}%")
            most.append({"feature": f"{code}-{start}-{end}", "deviations": round(deviations, 2), "says": phrases[-1]})
    summary = f"Beside the human rendition, {'; '.join(phrases) or 'no feature stands out'}."
    return Score(float(np.linalg.norm(table)), {"summary": summary, "differs_most": most})
