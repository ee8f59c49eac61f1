"""PyTorch models from the hub or a folder, for the features of the `models` extra."""

import contextlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from live_monitor.cache import versions
from live_monitor.errors import ModelError
from live_monitor.models import hub
from live_monitor.settings import LABSE
from live_monitor.wording import INSTALL_PYTORCH

_LIBRARIES = ("torch", "transformers")
_FILES_READ = ("*.json", "*.txt", "*.safetensors", "pytorch_model.bin")

importing = threading.Lock()
"""transformers swaps its own module as it loads, which two threads can trip over."""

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


def has_torch() -> bool:
    """PyTorch is of use here only with transformers."""
    return all(map(find_spec, _LIBRARIES))


def libraries() -> str:
    """For a cache key."""
    return versions(*_LIBRARIES) if has_torch() else ""


def require_torch(feature: str) -> None:
    if not has_torch():
        raise ModelError(f"{feature} needs PyTorch and transformers. {INSTALL_PYTORCH}")


def check_name(name: str, option: str) -> None:
    """Refuse what is plainly no model, without touching the network."""
    if not (Path(name).is_dir() or hub.is_id(name)):
        raise ModelError(f"{option} cannot be {name!r}. Give a hub id or the folder of a model.")


def pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained(name)`, at its commit. What is on disk is used without asking the hub."""
    with importing:
        import torch
        import transformers

        # One thread, so that results are the same on any machine, and the system under test keeps its cores.
        torch.set_num_threads(1)
        transformers.utils.logging.set_verbosity_error()
        transformers.utils.logging.disable_progress_bar()
        loader = getattr(transformers, kind)
        # Or transformers asks the hub to convert a checkpoint, and fetches the result from another revision.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        if not (is_folder := Path(name).is_dir()):
            hub.check_files(name, *_FILES_READ)
        try:
            if is_folder:
                return _whole(loader.from_pretrained(name, local_files_only=True, **options))
            commit = hub.held_revision(name)
            if folder := hub.snapshot(name):
                with contextlib.suppress(Exception):  # a missing file shows as any of several errors
                    return _whole(loader.from_pretrained(folder, local_files_only=True, **options))
            transformers.utils.logging.enable_progress_bar()
            return _whole(loader.from_pretrained(name, revision=commit, **options))
        except Exception as error:
            raise ModelError(
                f"could not load the model {name!r} ({hub.cause_of(error)}). Check the name and the network."
            ) from error


def _whole(loaded: Any) -> Any:
    """Where its files are missing, transformers makes a tokenizer that reads every word as unknown."""
    if hasattr(loaded, "all_special_tokens") and len(loaded) <= len(loaded.all_special_tokens):
        raise ValueError("its tokenizer has no vocabulary")
    return loaded


class Embedder:
    """One sentence at a time, so that a vector never depends on what it was batched with."""

    def __init__(self, name: str) -> None:
        self._tokenizer = pretrained("AutoTokenizer", name)
        self._model = pretrained("AutoModel", name)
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
    from live_monitor.models.conversion import Checkpoint  # that module loads CTranslate2

    dense = Checkpoint(fetch(f"{module['path']}/model.safetensors"), "linear.")
    weight, bias = dense["weight"], dense.get("bias", np.float32(0))
    return [lambda vector: weight @ vector + bias, _ACTIVATIONS[config["activation_function"].rpartition(".")[2]]]
