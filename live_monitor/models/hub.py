"""Files from the Hugging Face hub, always by commit. Once a file is on disk, the network is never asked about it again.

A request by commit leaves the `refs` of the Hugging Face cache alone, which other programs rely on.
"""

import contextlib
import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path

from live_monitor.cache import model_identity
from live_monitor.errors import ModelError
from live_monitor.host.files import write_whole

# The commit at which each of these models is used. Changing one can move scores.
COMMITS = {
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "nvidia/parakeet-tdt-0.6b-v3": "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "openai/whisper-medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
    "openai/whisper-medium.en": "2e98eb6279edf5095af0c8dedb36bdec0acd172b",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-small.en": "e8727524f962ee844a7319d92be39ac1bd25655a",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "sentence-transformers/LaBSE": "836121a0533e5664b21c7aacc5d22951f2b8b25b",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


_SIGNED_DIGITS = 12
_held: dict[Path, str] = {}


def cache_folder() -> Path:
    """Where converted models are kept."""
    if chosen := os.environ.get("LIVE_MONITOR_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "live-monitor"


def revision(name: str) -> str | None:
    """The commit that a hub id stands for: the pinned one, or else that of its first use. It contacts nothing.

    None for a model that has neither, and for a name that is no hub id.
    """
    if not is_id(name):
        return None
    note = _note_of(name)
    return COMMITS.get(name) or _commit_in(note) or _held.get(note) or main_revision(name)


def main_revision(repository: str) -> str | None:
    """What the Hugging Face cache takes for the model's latest commit."""
    return _commit_in(_shared_folder(repository) / "refs" / "main")


def held_revision(repository: str) -> str:
    """As `revision`, but the hub is asked if need be, and the answer is kept. Raises the hub client's errors."""
    from huggingface_hub import model_info

    commit = revision(repository) or str(model_info(repository).sha)
    if repository not in COMMITS and not _commit_in(note := _note_of(repository)):
        _held[note] = commit
        with contextlib.suppress(OSError):  # it then holds for this process
            note.parent.mkdir(parents=True, exist_ok=True)
            write_whole(note, commit)
    return commit


def held_repositories() -> list[str]:
    """Those that have been used, and have no pin."""
    return [note.name.replace("--", "/") for note in (cache_folder() / "revisions").glob("[!.]*")]


def identity(name: str) -> str:
    """For a cache key: what a model on disk holds, or a hub id with its commit."""
    return model_identity(name) if Path(name).exists() else f"{name}@{revision(name)}"


def signed(field: str, name: str, commit: str | None = None) -> dict[str, str]:
    """The signature's field for the commit of the model that `field` names. A model in a folder has none."""
    commit = commit or (None if Path(name).exists() else revision(name))
    return {f"{field}-rev": commit[:_SIGNED_DIGITS]} if commit else {}


def snapshot(repository: str) -> Path | None:
    """The folder of those files of the model that have been downloaded, if any have."""
    commit = revision(repository)
    return folder if commit and (folder := _shared_folder(repository) / "snapshots" / commit).is_dir() else None


def cached(repository: str, name: str) -> Path | None:
    """The local path of one file of a hub repository, if it has been downloaded."""
    return folder / name if (folder := snapshot(repository)) and (folder / name).is_file() else None


def download(repository: str, name: str, into: Path | None = None) -> Path:
    """The local path of one file of a hub repository, with a progress bar on stderr if it must be fetched.

    It is then fetched `into` that folder, or else into the Hugging Face cache.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        commit = held_revision(repository)
        if not (path := cached(repository, name)):
            if try_to_load_from_cache(repository, name, revision=commit):  # the hub has said that there is none
                raise FileNotFoundError("it has no such file")
            return Path(hf_hub_download(repository, name, revision=commit, local_dir=into))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise ModelError(
            f"could not get {name} of {repository!r} from the model hub ({cause_of(error)}). "
            "Check the name and the network."
        ) from error
    _check_file(path, stamp(path))
    return path


def check_files(repository: str, *patterns: str) -> None:
    """Raises ModelError if one of the model's downloaded files is damaged."""
    if folder := snapshot(repository):
        for path in sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file()):
            _check_file(path, stamp(path))


def stamp(path: Path) -> tuple[int, ...] | None:
    """It changes when the file does."""
    with contextlib.suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None


@lru_cache(maxsize=256)
def _check_file(path: Path, _stamp: object) -> None:
    """The cache links each file to a blob that is named for its digest: SHA-256 for a large one, and else Git's.

    The cache is the user's, so nothing in it is deleted.
    """
    wanted = path.readlink().name if path.is_symlink() else ""
    if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", wanted):
        digest = hashlib.sha256() if len(wanted) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
        with path.open("rb") as file:
            if hashlib.file_digest(file, lambda: digest).hexdigest() != wanted:
                raise ModelError(f"{path} is damaged. Delete {path.resolve()}, so that it is fetched again.")


def _shared_folder(repository: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"


def _note_of(repository: str) -> Path:
    return cache_folder() / "revisions" / repository.replace("/", "--")


def _commit_in(path: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if re.fullmatch("[0-9a-f]{40}", commit := path.read_text(encoding="ascii").strip()):
            return commit
    return None


def cause_of(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def is_id(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None
