"""Likeness as the cosine between two clips' vectors.

Speaker similarity is between the x-vectors of the source's speech and of the output's. Pragmatic similarity is between
mean encoder states of the output and of a human rendition: with HuBERT Large and the published dimensions, that is
the Segura metric (Ward et al., Interspeech 2024).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, silence
from live_monitor.errors import ModelError
from live_monitor.inputs.entries import Annotations
from live_monitor.models import hub, pytorch
from live_monitor.quality.encoders import (
    WINDOW_S,
    Encoder,
    Renditions,
    Vector,
    cached,
    check_renditions,
    cosine,
    over_windows,
)
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, Speech, attempt, described
from live_monitor.settings import Settings

_SPEAKER_REVISION = 1
# The x-vector head pools a standard deviation, which needs two frames: 5,200 samples in WavLM.
_SPEAKER_SHORTEST_S = 0.35


class Speaker(Metric):
    name = "speaker_similarity"

    def __init__(self, settings: Settings) -> None:
        self._model, self._device = settings.speaker_model, settings.device

    def check(self, annotations: Sequence[Annotations]) -> None:
        _x_vector(self._encoder(), silence(ASR_RATE))

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        encoder, model = (
            self._encoder(),
            (self.name, _SPEAKER_REVISION, hub.identity(self._model), self._device, pytorch.libraries()),
        )

        def embed(speech: Speech) -> Vector:
            return over_windows(speech, _SPEAKER_SHORTEST_S, lambda audio: _x_vector(encoder, audio))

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


SEGURA_MODEL = "facebook/hubert-large-ll60k"

# The dimensions of HuBERT Large's last layer that best predict judgements of pragmatic similarity, counted from 0,
# as selected by Ward, Segura, Ceballos and Marco (Interspeech 2024). They mean nothing for any other model.
_ENGLISH = """
    0 2 13 17 41 45 50 54 63 67 102 105 113 120 121 134 136 155 159 162 168 172 173 185 188 193 197 204 206 246 248
    261 269 280 286 350 358 410 411 431 436 453 459 470 474 482 488 510 513 514 527 528 557 559 577 578 602 603 616
    618 622 628 651 656 660 661 666 694 698 707 708 715 717 731 732 750 758 792 799 804 809 824 828 866 869 870 878
    880 882 900 903 925 929 935 937 952 959 963 965 972 973 1013 1016
"""
_SPANISH = """
    31 36 41 48 62 63 67 81 85 112 115 117 151 155 174 177 206 208 226 227 231 232 245 249 261 266 280 287 346 347
    354 357 384 397 398 407 409 411 415 440 448 463 468 472 474 490 494 510 518 525 528 530 533 551 585 603 609 614
    618 655 656 665 666 682 689 703 705 732 736 792 793 807 809 814 815 830 835 852 858 861 864 881 887 895 897 900
    906 912 915 926 927 932 937 944 946 971 977 1004 1007 1020 1023
"""

SEGURA_DIMENSIONS = {"en": [int(each) for each in _ENGLISH.split()], "es": [int(each) for each in _SPANISH.split()]}


_PRAGMATIC_REVISION = 1
_PRAGMATIC_SHORTEST_S = 0.1


class Pragmatic(Metric):
    name = "pragmatic_similarity"

    def __init__(self, settings: Settings) -> None:
        self._model, self._device, self._language = settings.pragmatic_model, settings.device, settings.language
        self._published = self._model == SEGURA_MODEL

    def check(self, annotations: Sequence[Annotations]) -> None:
        check_renditions(annotations, "pragmatic")
        if self._published and self._language not in SEGURA_DIMENSIONS:
            return  # every score will be null, so the model is not worth fetching
        try:
            self._mean_state(self._encoder(), silence(ASR_RATE))
        except (AttributeError, TypeError, ValueError) as error:
            raise ModelError(
                f"{self._model} does not work as a speech encoder ({described(error)}). Give another --pragmatic-model."
            ) from error

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        self._language = samples[0].language
        if self._published and self._language not in SEGURA_DIMENSIONS:
            raise NotMeasured(
                f"dimensions are published for English and Spanish only; for {self._language}, give a --pragmatic-model"
            )
        kept = SEGURA_DIMENSIONS[self._language] if self._published else slice(None)
        encoder, model = (
            self._encoder(),
            (self.name, _PRAGMATIC_REVISION, hub.identity(self._model), self._device, pytorch.libraries()),
        )

        def embed(speech: Speech) -> Vector:
            return over_windows(speech, _PRAGMATIC_SHORTEST_S, lambda audio: self._mean_state(encoder, audio))

        def similarity(other: Vector, rendition: Vector) -> Score:
            note = f"Not the published metric: all dimensions of the middle layer of {self._model}."
            return Score(cosine(other[kept], rendition[kept]), None if self._published else {"summary": note})

        return Renditions(samples, model, embed).compare(self.name, similarity)

    def signature(self) -> dict[str, str]:
        kind = f"segura-{self._language}" if self._published else "not-published"
        return {"pragmatic": f"{self._model} {kind}"} | hub.signed("pragmatic", self._model)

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
