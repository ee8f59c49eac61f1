"""The Parakeet model, run by onnxruntime: audio in, text out. It cannot be told which language to write."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from live_monitor.audio import ASR_RATE, Samples
from live_monitor.errors import ModelError
from live_monitor.models import hub
from live_monitor.models.parakeet_files import DECODER, ENCODER, MOST_FRAMES

_FFT, _WINDOW, _HOP = 512, 400, 160
_PRE_EMPHASIS = np.float32(0.97)
_SUBSAMPLING = 8
FRAME = _SUBSAMPLING * _HOP


@dataclass(frozen=True)
class Token:
    text: str
    """The first of a word begins with a space."""
    start: int
    """The sample at which the model gave it, to the nearest frame."""
    log_probability: float


class Parakeet:
    """Each call runs on its caller's thread alone, so results are the same on any number of cores."""

    def __init__(self, folder: Path) -> None:
        from faster_whisper.feature_extractor import FeatureExtractor
        from tokenizers import Tokenizer

        try:
            self._encoder, self._decoder = _session(folder / ENCODER), _session(folder / DECODER)
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # both libraries raise plain exceptions
            raise ModelError(f"cannot load the model in {folder} ({hub.cause_of(error)}).") from error
        self._config = config = json.loads((folder / "config.json").read_bytes())
        pieces = (tokenizer.id_to_token(token) or "" for token in range(config["blank_token_id"]))
        self._texts = ["" if piece.startswith("<") else piece.replace("▁", " ") for piece in pieces]
        bands = config["encoder_config"]["num_mel_bins"]
        self._mel = FeatureExtractor.get_mel_filters(ASR_RATE, _FFT, bands).T.astype(np.float32)
        self._taper = np.pad(np.hanning(_WINDOW), (_FFT - _WINDOW) // 2).astype(np.float32)

    def transcribe(self, audio: Samples) -> list[Token]:
        return self.decode(self.encode(self.features(audio)))

    def features(self, audio: Samples) -> Samples:
        """A row of log mel powers every 10 ms, with each band normalised over the audio."""
        emphasised = np.pad(audio - _PRE_EMPHASIS * np.pad(audio[:-1], (1, 0)), _FFT // 2)
        frames = np.lib.stride_tricks.sliding_window_view(emphasised, _FFT)[::_HOP][: len(audio) // _HOP]
        powers = np.abs(np.fft.rfft(frames * self._taper)) ** 2
        bands = np.log(np.einsum("tf,fb->tb", powers, self._mel) + np.float32(2**-24))  # `@` would start threads
        return np.asarray((bands - bands.mean(axis=0)) / (bands.std(axis=0, ddof=1) + np.float32(1e-5)))

    def encode(self, features: Samples) -> Samples:
        count = -(-len(features) // _SUBSAMPLING)
        assert count <= MOST_FRAMES
        at, heads = np.arange(count, dtype=np.int64), self._config["encoder_config"]["num_attention_heads"]
        distances = np.arange(MOST_FRAMES - count, MOST_FRAMES + count - 1, dtype=np.int64)
        pairs = np.tile(count - 1 - at[:, np.newaxis] + at, (heads, 1, 1))
        return np.asarray(self._encoder.run(None, {"features": features, "distances": distances, "pairs": pairs})[0])

    def decode(self, frames: Samples) -> list[Token]:
        """Greedily. Each step gives a token or a blank, and says how many frames to move on by."""
        config, tokens = self._config, list[Token]()
        last = blank = config["blank_token_id"]
        state = np.zeros((2 * config["num_decoder_layers"], config["decoder_hidden_size"]), np.float32)
        at = stayed = 0
        while at < len(frames):
            given = {"token": np.array([last], np.int64), "state": state, "frame": frames[at : at + 1]}
            [scores], after = self._decoder.run(None, given)
            best, step = int(scores[: blank + 1].argmax()), config["durations"][scores[blank + 1 :].argmax()]
            if best != blank:
                log_probability = -float(np.log(np.exp(scores[: blank + 1] - scores[best]).sum()))
                tokens.append(Token(self._texts[best], at * FRAME, log_probability))
                last, state = best, after
            step = step or int(best == blank or stayed + 1 >= config["max_symbols_per_step"])
            at, stayed = at + step, 0 if step else stayed + 1
        return tokens


def text_of(tokens: list[Token]) -> str:
    return " ".join("".join(token.text for token in tokens).split())


def log_probability_of(tokens: list[Token]) -> float:
    return fmean(token.log_probability for token in tokens) if tokens else 0


def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of window
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
