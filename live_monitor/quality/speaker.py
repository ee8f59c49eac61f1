"""Speaker similarity: the cosine between the x-vectors of the source's speech and of the output's."""

import math
from collections.abc import Sequence

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, silence
from live_monitor.inputs.entries import Annotations
from live_monitor.models import hub, pytorch
from live_monitor.quality.encoders import Encoder, Vector, cached, cosine, over_windows
from live_monitor.quality.sample import Metric, Outcome, Sample, Score, Speech, attempt
from live_monitor.settings import Settings

REVISION = 1
# The x-vector head pools a standard deviation, which needs two frames: 5,200 samples in WavLM.
SHORTEST_S = 0.35


class Speaker(Metric):
    name = "speaker_similarity"

    def __init__(self, settings: Settings) -> None:
        self._model, self._device = settings.speaker_model, settings.device

    def check(self, annotations: Sequence[Annotations]) -> None:
        _x_vector(self._encoder(), silence(ASR_RATE))

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        encoder, model = (
            self._encoder(),
            (self.name, REVISION, hub.identity(self._model), self._device, pytorch.libraries()),
        )

        def embed(speech: Speech) -> Vector:
            return over_windows(speech, SHORTEST_S, lambda audio: _x_vector(encoder, audio))

        def similarity(sample: Sample) -> Score:
            clips = sample.output(), sample.source()
            return Score(cosine(*(cached(sample.recording, model, clip, embed) for clip in clips)))

        return {self.name: attempt(similarity, samples)}

    def signature(self) -> dict[str, str]:
        return {"speaker": self._model} | hub.signed("speaker", self._model)

    def _encoder(self) -> Encoder:
        return Encoder("AutoModelForAudioXVector", self._model, self._device, "speaker")


def _x_vector(encoder: Encoder, audio: Samples) -> Vector:
    vector: Vector = encoder.run(audio).embeddings[0].cpu().numpy().astype(np.float64)
    return vector / (math.hypot(*vector) or 1)
