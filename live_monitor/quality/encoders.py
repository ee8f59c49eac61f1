"""Turn speech into one vector with a model, and compare such vectors with those of human renditions."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.audio import ASR_RATE, Samples
from live_monitor.cache import key_of
from live_monitor.errors import ModelError
from live_monitor.inputs.entries import Annotations
from live_monitor.models import pytorch
from live_monitor.quality.sample import NotMeasured, Outcome, Sample, Score, Speech, attempt, model_cache, require_all

Vector = NDArray[np.float64]

# Attention is quadratic in length, and Whisper's encoder takes no more.
WINDOW_S = 30
# Only training uses it, and published checkpoints often lack it.
_UNUSED = "masked_spec_embed"


class Encoder:
    """A transformers model with its feature extractor. They are loaded on first use, and a failure is not retried."""

    def __init__(self, kind: str, name: str, device: str, metric: str) -> None:
        self._kind, self._name, self._device, self._metric = kind, name, device, metric
        self._loaded: tuple[Any, Any] | ModelError | None = None

    @property
    def model(self) -> Any:
        return self._parts()[0]

    def run(self, audio: Samples, **options: Any) -> Any:
        model, extractor = self._parts()
        import torch

        inputs = extractor(audio, sampling_rate=ASR_RATE, return_tensors="pt")
        with torch.inference_mode():
            # One clip has no padding to mask.
            return model(inputs[extractor.model_input_names[0]].to(self._device), **options)

    def _parts(self) -> tuple[Any, Any]:
        if self._loaded is None:
            try:
                self._loaded = self._load()
            except ModelError as error:
                self._loaded = error
        if isinstance(self._loaded, ModelError):
            raise self._loaded
        return self._loaded

    def _load(self) -> tuple[Any, Any]:
        option = f"--{self._metric}-model"
        pytorch.require_torch(f"--metric {self._metric}")
        pytorch.check_name(self._name, option)
        extractor = pytorch.pretrained("AutoFeatureExtractor", self._name)
        if getattr(extractor, "sampling_rate", None) != ASR_RATE:
            raise ModelError(f"{self._name} is no model of 16 kHz speech. Give another {option}.")
        model, report = pytorch.pretrained(self._kind, self._name, output_loading_info=True, dtype="float32")
        # transformers fills in what is missing at random, which would give plausible scores that mean nothing.
        if missing := sorted(key for key in report["missing_keys"] if not key.endswith(_UNUSED)):
            raise ModelError(
                f"{self._name} lacks weights that --metric {self._metric} needs, such as {missing[0]}. "
                f"Give another {option}."
            )
        import torch

        if self._device == "cuda" and not torch.cuda.is_available():
            raise ModelError(f"PyTorch finds no GPU for --metric {self._metric}. Use --device cpu.")
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        return encoder.to(self._device).eval(), extractor


def over_windows(speech: Speech, shortest_s: float, embed: Callable[[Samples], Vector]) -> Vector:
    """The mean of the windows' vectors, weighted by their length."""
    windows = [window for window in speech.windows(WINDOW_S) if len(window) >= shortest_s * ASR_RATE]
    if not windows:
        raise TooShort(shortest_s)
    mean: Vector = np.average([embed(window) for window in windows], axis=0, weights=[len(each) for each in windows])
    return mean


class TooShort(NotMeasured):
    def __init__(self, shortest_s: float) -> None:
        super().__init__(f"a clip has under {shortest_s:.2g} s of speech, which is too short for this metric")


def cached(recording: Path | None, model: object, speech: Speech, compute: Callable[[Speech], Vector]) -> Vector:
    vector = model_cache(recording).through(key_of(model, speech.digest), lambda: compute(speech).tolist())
    return np.array(vector, np.float64)


def cosine(one: Vector, other: Vector) -> float:
    return float(np.clip(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)), -1, 1))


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
