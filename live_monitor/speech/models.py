"""Find a Whisper model by name: a size, a folder or a hub id. Checkpoints are converted once."""

import json
import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from live_monitor import hub
from live_monitor.errors import ModelError

log = logging.getLogger(__name__)

SIZES = ("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo")
ENGLISH_ONLY_SIZES = ("tiny.en", "base.en", "small.en", "medium.en")


def check_name(name: str, language: str | None) -> None:
    """Refuse what is plainly no model for this language, without touching the network. None is any language."""
    if name in ENGLISH_ONLY_SIZES and language != "en":
        raise ModelError(f"the model {name} knows only English. Use {name.removesuffix('.en')} instead.")
    if name in SIZES + ENGLISH_ONLY_SIZES:
        return
    if Path(name).is_dir():
        if not (Path(name) / "model.bin").is_file():
            raise ModelError(f"{name} holds no model.bin. Give the folder of a CTranslate2 Whisper model.")
    elif not hub.is_id(name):
        raise ModelError(f"unknown model {name!r}. Use one of {', '.join(SIZES)}, a CTranslate2 folder or a hub id.")


def size_of(name: str) -> str | None:
    """The size that a name stands for, if it is one of OpenAI's checkpoints."""
    size = name.removeprefix("openai/whisper-")
    return size if size in SIZES + ENGLISH_ONLY_SIZES else None


def model_folder(name: str) -> Path:
    """A folder that CTranslate2 can load, downloading and converting on first use."""
    size = size_of(name)
    if size is None and Path(name).is_dir():
        return Path(name)
    repository = f"openai/whisper-{size}" if size else name
    converted = hub.cache_folder() / f"{repository.replace('/', '--')}-int8"
    if converted.is_dir():
        return converted

    fetch = partial(hub.download, repository)
    if json.loads(fetch("config.json").read_bytes()).get("model_type") != "whisper":
        return _fetch_converted(fetch)
    log.info("Downloading %s (first use only)", repository)
    fetch("model.safetensors")
    log.info("Converting %s into %s", repository, converted)
    _convert_atomically(fetch, converted)
    return converted


def _fetch_converted(fetch: Callable[[str], Path]) -> Path:
    """Download a model that is in CTranslate2's format already. Which small files it has varies."""
    fetch("tokenizer.json")
    for optional in ("vocabulary.json", "vocabulary.txt", "preprocessor_config.json"):
        try:
            fetch(optional)
        except ModelError:
            log.debug("The model has no %s", optional)
    return fetch("model.bin").parent


def _convert_atomically(fetch: Callable[[str], Path], target: Path) -> None:
    from live_monitor.speech.convert import convert

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".converting-") as scratch:
            staged = Path(scratch) / "model"
            staged.mkdir()
            convert(fetch, staged)
            staged.rename(target)
    except OSError as error:
        if not target.is_dir():  # otherwise another process finished the same conversion first
            raise ModelError(
                f"could not write {target}: {error.strerror}. Set LIVE_MONITOR_CACHE to a folder with room."
            ) from error
