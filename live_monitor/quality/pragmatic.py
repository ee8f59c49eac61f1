"""Pragmatic similarity: the cosine between mean encoder states of the output and of a human rendition.

With HuBERT Large and the published dimensions this is the Segura metric (Ward et al., Interspeech 2024).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, silence
from live_monitor.corpora.entries import Annotations
from live_monitor.errors import ModelError
from live_monitor.quality import segura
from live_monitor.quality.cache import identity
from live_monitor.quality.encoders import WINDOW_S, Encoder, Vector, cosine, over_windows
from live_monitor.quality.metric import Metric, described
from live_monitor.quality.renditions import Renditions, check_renditions
from live_monitor.quality.sample import NotMeasured, Outcome, Sample, Score, Speech
from live_monitor.settings import Settings

REVISION = 1
SHORTEST_S = 0.1


class Pragmatic(Metric):
    name = "pragmatic_similarity"

    def __init__(self, settings: Settings) -> None:
        self._model, self._device, self._language = settings.pragmatic_model, settings.device, settings.language
        self._published = self._model == segura.MODEL

    def check(self, annotations: Sequence[Annotations]) -> None:
        check_renditions(annotations, "pragmatic")
        if self._published and self._language not in segura.DIMENSIONS:
            return  # every score will be null, so the model is not worth fetching
        try:
            self._mean_state(self._encoder(), silence(ASR_RATE))
        except (AttributeError, TypeError, ValueError) as error:
            raise ModelError(
                f"{self._model} does not work as a speech encoder ({described(error)}). Give another --pragmatic-model."
            ) from error

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        self._language = samples[0].language
        if self._published and self._language not in segura.DIMENSIONS:
            raise NotMeasured(
                f"dimensions are published for English and Spanish only; for {self._language}, give a --pragmatic-model"
            )
        kept = segura.DIMENSIONS[self._language] if self._published else slice(None)
        encoder, model = self._encoder(), (self.name, REVISION, identity(self._model), self._device)

        def embed(speech: Speech) -> Vector:
            return over_windows(speech, SHORTEST_S, lambda audio: self._mean_state(encoder, audio))

        def similarity(other: Vector, rendition: Vector) -> Score:
            note = f"Not the published metric: all dimensions of the middle layer of {self._model}."
            return Score(cosine(other[kept], rendition[kept]), None if self._published else {"summary": note})

        return Renditions(samples, model, embed).compare(self.name, similarity)

    def signature(self) -> dict[str, str]:
        return {"pragmatic": f"{self._model} {f'segura-{self._language}' if self._published else 'not-published'}"}

    def _encoder(self) -> Encoder:
        return Encoder("AutoModel", self._model, self._device, "pragmatic")

    def _mean_state(self, encoder: Encoder, audio: Samples) -> Vector:
        states = _last_block(encoder, audio) if self._published else _middle_layer(encoder, audio)
        mean: Vector = states[0].cpu().numpy().mean(axis=0, dtype=np.float64)
        return mean


def _last_block(encoder: Encoder, audio: Samples) -> Any:
    """The last block's output before the final LayerNorm. Whether `hidden_states` has it depends on the release."""
    caught = []
    with encoder.model.encoder.layers[-1].register_forward_hook(lambda _, __, output: caught.append(output)):
        encoder.run((audio - audio.mean()) / (audio.std() or 1))
    return caught[0][0] if isinstance(caught[0], tuple) else caught[0]


def _middle_layer(encoder: Encoder, audio: Samples) -> Any:
    layers = encoder.run(audio, output_hidden_states=True).hidden_states
    states = layers[(len(layers) - 1) // 2]
    if encoder.model.config.model_type == "whisper":  # it pads every clip to a whole window
        return states[:, : math.ceil(states.shape[1] * len(audio) / (WINDOW_S * ASR_RATE))]
    return states
