"""Speech models that turn a clip into one vector."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor import runtime
from live_monitor.audio import ASR_RATE, Samples
from live_monitor.errors import ModelError
from live_monitor.quality.cache import Cache
from live_monitor.quality.sample import NotMeasured, Speech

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
        runtime.require_torch(f"--metric {self._metric}")
        runtime.check_name(self._name, option)
        extractor = runtime.pretrained("AutoFeatureExtractor", self._name)
        if getattr(extractor, "sampling_rate", None) != ASR_RATE:
            raise ModelError(f"{self._name} is no model of 16 kHz speech. Give another {option}.")
        model, report = runtime.pretrained(self._kind, self._name, output_loading_info=True, dtype="float32")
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
    cache, digest = Cache(recording, model), speech.digest
    if known := cache.get(digest):
        return np.array(known, np.float64)
    vector = compute(speech)
    cache.put(digest, vector.tolist())
    return vector


def cosine(one: Vector, other: Vector) -> float:
    return float(np.clip(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)), -1, 1))
