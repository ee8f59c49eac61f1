"""PyTorch models from the hub or a folder, for the features of the `models` extra."""

import contextlib
import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from live_monitor.cache import versions
from live_monitor.errors import ModelError
from live_monitor.models import hub
from live_monitor.wording import INSTALL_PYTORCH

_LIBRARIES = ("torch", "transformers")
_FILES_READ = ("*.json", "*.txt", "*.safetensors", "pytorch_model.bin")

importing = threading.Lock()
"""transformers swaps its own module as it loads, which two threads can trip over."""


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
