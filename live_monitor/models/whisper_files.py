"""What is known of each Whisper size, and finding a model by size, folder or hub id. Checkpoints are converted once."""

import contextlib
import json
import logging
import mmap
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from live_monitor.cache import fingerprint
from live_monitor.errors import ModelError
from live_monitor.models import converted, hub
from live_monitor.settings import PARAKEET

log = logging.getLogger(__name__)

SIZES = ("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo")
ENGLISH_ONLY_SIZES = ("tiny.en", "base.en", "small.en", "medium.en")
SPELLINGS = "normalizer.json"
_MODEL_FILES = ("model.bin", "config.json", "tokenizer.json", "preprocessor_config.json")
_SPELLINGS_REPOSITORY = "openai/whisper-small"


@dataclass(frozen=True)
class Timing:
    heads: tuple[tuple[int, int], ...] | None
    """Each a decoder layer and a head. None stands for those that the model's own configuration lists."""
    lag_s: float
    """How long after a word's start their attention settles on it."""


# Chosen on four speakers of TIMIT by bench/heads.py.
TIMINGS = {
    "tiny": Timing(((3, 1), (1, 5), (0, 5), (1, 4), (2, 1), (2, 3)), 0.107),
    "base": Timing(((4, 2), (1, 2), (1, 1), (4, 5), (2, 4), (0, 1)), 0.038),
    "small": Timing(((7, 4), (7, 9), (3, 10), (9, 9), (9, 10), (7, 8)), 0.017),
    "large-v3-turbo": Timing(((1, 1), (3, 12), (1, 10), (2, 10), (2, 11), (3, 10)), 0.034),
}
_UNFITTED = Timing(None, 0.1)


def timing_of(model: str) -> Timing:
    return TIMINGS.get(size_of(model) or "", _UNFITTED)


def check_name(name: str, *, is_english: bool) -> None:
    """Refuse what is plainly no Whisper model for the speech, without touching the network."""
    if name in ENGLISH_ONLY_SIZES and not is_english:
        raise ModelError(f"the model {name} knows only English. Use {name.removesuffix('.en')} instead.")
    if name in SIZES + ENGLISH_ONLY_SIZES:
        return
    if Path(name).is_dir():
        if not (Path(name) / "model.bin").is_file():
            raise ModelError(f"{name} holds no model.bin. Give the folder of a CTranslate2 Whisper model.")
    elif not hub.is_id(name):
        raise ModelError(
            f"unknown model {name!r}. Use one of {', '.join((PARAKEET, *SIZES))}, a CTranslate2 folder or a hub id."
        )


def size_of(name: str) -> str | None:
    """The size that a name stands for, if it is one of OpenAI's checkpoints."""
    size = name.removeprefix("openai/whisper-")
    return size if size in SIZES + ENGLISH_ONLY_SIZES else None


def identity(name: str) -> str:
    """For a cache key: what the model's files hold, or else its name and commit."""
    folder = Path(name) if is_folder(name) else converted_folder(name)
    return fingerprint(folder / file for file in _MODEL_FILES) or hub.identity(repository(name))


def revision(name: str) -> str | None:
    return None if is_folder(name) else converted.revision(repository(name), converted_folder(name))


def fault(name: str) -> str | None:
    """What is wrong with the converted model, if there is one."""
    return converted.fault(repository(name), folder) if (folder := converted_folder(name)).is_dir() else None


def is_folder(name: str) -> bool:
    """Whether the name is a folder of the user's own. Nothing is then downloaded."""
    return size_of(name) is None and Path(name).is_dir()


def converted_folder(name: str) -> Path:
    """Where the model of a size or a hub id is kept, once it has been converted."""
    return hub.cache_folder() / f"{repository(name).replace('/', '--')}-int8"


def is_converted(name: str) -> bool:
    return converted.is_sound(repository(name), converted_folder(name))


def spellings_file(name: str) -> Path | None:
    """Whisper's list of British and American spellings. None for a folder that lacks it, if it was never downloaded.

    A copy is kept with each converted model, so that its folder is all that another machine needs.
    """
    own = (Path(name) if is_folder(name) else converted_folder(name)) / SPELLINGS
    if own.is_file():
        return own
    if is_folder(name):
        return hub.cached(_SPELLINGS_REPOSITORY, SPELLINGS)
    downloaded = hub.download(_SPELLINGS_REPOSITORY, SPELLINGS)
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=own.parent) as scratch:
        shutil.copyfile(downloaded, Path(scratch) / SPELLINGS).replace(own)
    return downloaded


def has_spellings(name: str) -> bool:
    """Whether `spellings_file` needs no download for a size."""
    return (converted_folder(name) / SPELLINGS).is_file() or hub.cached(_SPELLINGS_REPOSITORY, SPELLINGS) is not None


def repository(name: str) -> str:
    return f"openai/whisper-{size}" if (size := size_of(name)) else name


def model_folder(name: str) -> Path:
    """A folder that CTranslate2 can load, downloading and converting on first use."""
    if is_folder(name):
        return Path(name)
    source, target = repository(name), converted_folder(name)
    if not target.is_dir():
        config = json.loads(hub.download(source, "config.json").read_bytes())
        if config.get("model_type") != "whisper":
            return _fetch_converted(source)
    return converted.ensure(_convert, source, target)


def _convert(fetch: Callable[[str], Path], target: Path) -> None:
    from live_monitor.models.conversion import convert_whisper

    convert_whisper(fetch, target)
    with contextlib.suppress(ModelError):  # only English needs it, and `spellings_file` then says what is wrong
        shutil.copyfile(hub.download(_SPELLINGS_REPOSITORY, SPELLINGS), target / SPELLINGS)


def check_alignment_heads(folder: Path) -> None:
    """A distilled model often lists its teacher's. CTranslate2 would crash the process on a layer that is not there."""
    try:
        layers = {layer for layer, _ in json.loads((folder / "config.json").read_bytes())["alignment_heads"]}
        with (folder / "model.bin").open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as weights:
            # Weights are stored in order of name, so the search ends soon after the start.
            first, last = (weights.find(f"decoder/layer_{n}/attention/".encode()) for n in (0, max(layers)))
    except (OSError, ValueError, KeyError, TypeError):
        return  # loading it says what is wrong
    if first >= 0 > last:
        raise ModelError(
            f"the alignment_heads in {folder / 'config.json'} name decoder layer {max(layers)}, which the model lacks. "
            "List heads of its own last layers there, or give the hub id of its transformers checkpoint."
        )


def _fetch_converted(repository: str) -> Path:
    """Download a model that is in CTranslate2's format already. Which small files it has varies."""
    hub.download(repository, "tokenizer.json")
    if not hub.cached(repository, "model.bin"):  # which comes last
        for optional in ("vocabulary.json", "vocabulary.txt", "preprocessor_config.json"):
            try:
                hub.download(repository, optional)
            except ModelError:
                log.debug("The model has no %s", optional)
    hub.check_files(repository, "*.json", "*.txt")
    return hub.download(repository, "model.bin").parent
