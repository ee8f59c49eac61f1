"""Compare each output with a human rendition, and do the same for the baselines and the topline."""

import random
from collections.abc import Callable, Sequence

from live_monitor.corpora.entries import Annotations
from live_monitor.quality.encoders import Vector, cached
from live_monitor.quality.metric import require_all
from live_monitor.quality.sample import NotMeasured, Outcome, Sample, Score, Speech, attempt

LONGEST_S = 120


def check_renditions(annotations: Sequence[Annotations], metric: str) -> None:
    require_all(
        annotations,
        lambda each: each.reference_audio,
        f"--metric {metric} needs a human rendition of the translation",
        "Give --ref-audio, or a DRAL set.",
    )


class Renditions:
    """The test set's renditions, each as a vector. One that several items share counts once."""

    def __init__(self, samples: Sequence[Sample], model: object, embed: Callable[[Speech], Vector]) -> None:
        self._samples, self._model, self._embed = samples, model, embed
        self._digests: dict[int, str | Exception] = {}
        vectors = {}
        for sample in samples:
            try:
                speech = sample.rendition()
                vectors[speech.digest] = self._vector(sample, speech)
                self._digests[id(sample)] = speech.digest
            except Exception as error:
                self._digests[id(sample)] = error.with_traceback(None)
        self.vectors = dict(sorted(vectors.items()))
        """By the digest of their audio, so that nothing depends on the order of the items."""

    def compare(self, name: str, score: Callable[[Vector, Vector], Score]) -> dict[str, list[Outcome]]:
        """`score(other, rendition)` for the output, and for each stand-in for it that the set has."""

        def against(other: Callable[[Sample], Vector], whole: bool = False) -> list[Outcome]:
            def measure(sample: Sample) -> Score:
                rendition = self.vectors[self._digest(sample)]
                scored = score(other(sample), rendition)
                return scored if whole else Score(scored.value)

            return attempt(measure, self._samples)

        columns = {name: against(lambda sample: self._vector(sample, sample.output()), whole=True)}
        if self.vectors:
            columns[f"{name}_source"] = against(lambda sample: self._vector(sample, sample.source()))
        if len(self.vectors) > 1:
            columns[f"{name}_random"] = against(self._another)
        if self.vectors and any(sample.annotations.second_reference_audio for sample in self._samples):
            columns[f"{name}_topline"] = against(lambda sample: self._vector(sample, sample.second_rendition()))
        return columns

    def _digest(self, sample: Sample) -> str:
        if isinstance(digest := self._digests[id(sample)], Exception):
            raise digest
        return digest

    def _another(self, sample: Sample) -> Vector:
        """Seeded by the item's own rendition, so that every system gets the same baseline on a set."""
        own = self._digest(sample)
        others = [digest for digest in self.vectors if digest != own]
        # Of Python's generators, only random() is promised to stay the same between releases.
        return self.vectors[others[int(random.Random(own).random() * len(others))]]

    def _vector(self, sample: Sample, speech: Speech) -> Vector:
        if speech.duration_s > LONGEST_S:
            raise NotMeasured(f"a clip is longer than {LONGEST_S} s, and this metric describes one utterance")
        return cached(sample.recording, self._model, speech, self._embed)
