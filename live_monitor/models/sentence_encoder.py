"""A sentence encoder in PyTorch, pooled and projected as its sentence-transformers configuration says."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.errors import ModelError
from live_monitor.models import hub, pytorch
from live_monitor.models.checkpoint import Checkpoint
from live_monitor.settings import LABSE

Vectors = NDArray[np.float32]
Step = Callable[[Vectors], Vectors]

_MOST_TOKENS = 256
_POOLING: dict[str, Step] = {
    "cls": lambda tokens: tokens[0],
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
}
_ACTIVATIONS: dict[str, Step] = {"Tanh": np.tanh, "Identity": np.asarray}


class Embedder:
    """One sentence at a time, so that a vector never depends on what it was batched with."""

    def __init__(self, name: str) -> None:
        self._tokenizer = pytorch.pretrained("AutoTokenizer", name)
        self._model = pytorch.pretrained("AutoModel", name)
        # The default's pooler does what its modules.json says, so that file and those it names need not be fetched.
        self._by_pooler = name == LABSE
        self._steps = None if self._by_pooler else steps_of(name)
        self._vector = lru_cache(maxsize=4096)(self._embed)
        self._busy = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> Vectors:
        with self._busy:
            return np.stack([self._vector(text) for text in texts])

    def _embed(self, text: str) -> Vectors:
        import torch

        with torch.inference_mode():
            output = self._model(**self._tokenizer(text, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"))
        vector: Vectors = (output.pooler_output if self._by_pooler else output.last_hidden_state)[0].float().numpy()
        for step in [] if self._by_pooler else self._steps or [_POOLING["mean"]]:
            vector = step(vector)
        return vector / np.linalg.norm(vector)


def steps_of(name: str) -> list[Step] | None:
    """What turns the tokens' vectors into the sentence's. None for a model with no modules.json."""
    fetch: Callable[[str], Path] = Path(name).joinpath if Path(name).is_dir() else partial(hub.download, name)
    try:
        modules = json.loads(fetch("modules.json").read_bytes())
    except (ModelError, FileNotFoundError):
        return None
    try:
        return [step for module in modules for step in _steps(module, fetch)]
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"cannot follow the modules.json of {name} ({error!r}). Give another model.") from error


def _steps(module: dict[str, Any], fetch: Callable[[str], Path]) -> list[Step]:
    if (kind := module["type"].rpartition(".")[2]) in ("Transformer", "Normalize"):
        return []
    config = json.loads(fetch(f"{module['path']}/config.json").read_bytes())
    if kind == "Pooling":
        flagged = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
        [mode] = flagged or [config["pooling_mode"]]
        return [_POOLING[mode]]
    dense = Checkpoint(fetch(f"{module['path']}/model.safetensors"), "linear.")
    weight, bias = dense["weight"], dense.get("bias", np.float32(0))
    return [lambda vector: weight @ vector + bias, _ACTIVATIONS[config["activation_function"].rpartition(".")[2]]]
