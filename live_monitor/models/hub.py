"""Files from the Hugging Face hub. Once a file is on disk, the network is never asked about it again."""

import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from live_monitor.errors import ModelError


def cache_folder() -> Path:
    """Where converted models are kept."""
    if chosen := os.environ.get("LIVE_MONITOR_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "live-monitor"


def cached(repository: str, name: str) -> Path | None:
    """The local path of one file of a hub repository, if it has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, name: str) -> Path:
    """The local path of one file of a hub repository, with a progress bar on stderr if it must be fetched."""
    from huggingface_hub import hf_hub_download

    try:
        return cached(repository, name) or Path(hf_hub_download(repository, name))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise ModelError(
            f"could not get {name} of {repository!r} from the model hub ({cause_of(error)}). "
            "Check the name and the network."
        ) from error


def convert_atomically(convert: Callable[[Path], None], target: Path) -> None:
    """Have `convert` fill an empty folder, which becomes `target` only once it is complete."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".converting-") as scratch:
            staged = Path(scratch) / "model"
            staged.mkdir()
            convert(staged)
            staged.rename(target)
    except OSError as error:
        if not target.is_dir():  # otherwise another process finished the same conversion first
            raise ModelError(
                f"could not write {target}: {error.strerror}. Set LIVE_MONITOR_CACHE to a folder with room."
            ) from error


def cause_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def is_id(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None
