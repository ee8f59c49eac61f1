"""Sentences as unit vectors that lie close together when they mean the same, in any language."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from live_monitor import runtime

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]

_MOST_TOKENS = 256
_loading = threading.Lock()


class Embedder:
    """One sentence at a time, so that a vector never depends on what it was batched with."""

    def __init__(self, name: str) -> None:
        self._tokenizer = runtime.pretrained("AutoTokenizer", name)
        self._model = runtime.pretrained("AutoModel", name)
        self._pooled = "labse" in name.lower()  # trained on its pooler's output, where others use the mean token
        self._vector = lru_cache(maxsize=4096)(self._embed)
        self._busy = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> Vectors:
        with self._busy:
            return np.stack([self._vector(text) for text in texts])

    def _embed(self, text: str) -> Vectors:
        import torch

        with torch.inference_mode():
            output = self._model(**self._tokenizer(text, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"))
        vector: Vectors = (output.pooler_output if self._pooled else output.last_hidden_state.mean(1))[0].numpy()
        return vector / np.linalg.norm(vector)


_embedder = lru_cache(maxsize=1)(Embedder)


def load_embedder(name: str) -> Embedder:
    runtime.require_torch("--segmenter segale")
    with _loading:
        return _embedder(name)
