"""A converted model's folder. It is made once, with a seal that names its commit and has a checksum of each file."""

import contextlib
import json
import logging
import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from live_monitor.errors import ModelError
from live_monitor.host.files import write_whole
from live_monitor.models import hub

log = logging.getLogger(__name__)

SEAL_FILE = "seal.json"

Convert = Callable[[Callable[[str], Path], Path], None]
"""Fills an empty folder. Its first argument gives the path of a checkpoint's file by name."""


class _Seal(BaseModel):
    revision: str | None
    files: dict[str, tuple[int, int]]
    """The length and the CRC-32 of each."""


def ensure(convert: Convert, source: str | Path, target: Path) -> Path:
    """`target`, converted from a hub id or a folder if it is missing or has a fault."""
    if not target.is_dir():
        log.info("Preparing %s in %s (first use only)", source, target)
        _make(convert, source, target)
    elif found := fault(source, target):
        log.warning("%s. Making it again.", found)
        try:
            _make(convert, source, target)
        except ModelError as error:
            raise ModelError(f"{found}, and it could not be made again: {error}") from error
    elif not (target / SEAL_FILE).exists():
        with contextlib.suppress(OSError):  # a read-only folder is checked by loading it each time
            _seal(target, revision(source, target))
    return target


def is_sound(source: str | Path, target: Path) -> bool:
    return target.is_dir() and not fault(source, target)


def fault(source: str | Path, target: Path) -> str | None:
    """Why the folder is not the model that it should be. Its files are read again only if they have changed."""
    if found := _damage(target, tuple(map(hub.stamp, [*_files(target), target / SEAL_FILE]))):
        return found
    pinned, made_of = hub.COMMITS.get(str(source)), revision(source, target)
    if pinned and made_of != pinned:
        return f"{target} was made of commit {made_of!s:.12}, and this release uses {pinned:.12}"
    return None


def revision(source: str | Path, target: Path) -> str | None:
    """The commit that the folder was made of, or that it will be made of."""
    with contextlib.suppress(OSError, ValueError):
        return _read_seal(target).revision
    if isinstance(source, Path):
        return None
    # A folder with no seal left its small files in the Hugging Face cache, unless it came from another machine.
    if target.is_dir() and not hub.cached(source, "config.json") and (other := hub.main_revision(source)):
        return other
    return hub.revision(source)


def _make(convert: Convert, source: str | Path, target: Path) -> None:
    """Weights are four times the size of what is made of them. So unless the Hugging Face cache has them already,
    they are fetched beside `target` and kept only until it is there.
    """
    from filelock import FileLock

    work = target.with_name(f".{target.name}.converting")

    def fetch(name: str) -> Path:
        if isinstance(source, Path):
            return source / name
        return hub.download(source, name, work if name.endswith(".safetensors") else None)

    try:
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work / "lock"), tempfile.TemporaryDirectory(dir=work) as scratch:
            for left in set(work.glob("tmp*")) - {Path(scratch)}:  # by a process that was killed
                shutil.rmtree(left, ignore_errors=True)
            if not is_sound(source, target):  # or another process made it while we waited
                (staged := Path(scratch) / "model").mkdir()
                convert(fetch, staged)
                _seal(staged, None if isinstance(source, Path) else hub.revision(source))
                if target.is_dir():
                    target.rename(Path(scratch) / "replaced")
                staged.rename(target)
    except OSError as error:
        if not is_sound(source, target):
            raise ModelError(
                f"could not write {target}: {error.strerror}. Set LIVE_MONITOR_CACHE to a folder with room."
            ) from error
    shutil.rmtree(work, ignore_errors=True)  # after a failure it stays, so that the next try need not download


def _files(folder: Path) -> list[Path]:
    found = [folder / "model.bin", *folder.glob("[!.]*.json"), *folder.glob("[!.]*.onnx")]
    return sorted(path for path in found if path.name != SEAL_FILE)


def _seal(folder: Path, commit: str | None) -> None:
    seal = _Seal(revision=commit, files={path.name: _checksum(path) for path in _files(folder)})
    write_whole(folder / SEAL_FILE, seal.model_dump_json(indent=2))


def _read_seal(folder: Path) -> _Seal:
    return _Seal.model_validate_json((folder / SEAL_FILE).read_bytes())


@lru_cache(maxsize=16)
def _damage(folder: Path, _stamps: object) -> str | None:
    try:
        seal = _read_seal(folder)
    except (OSError, ValueError):
        return _why_unloadable(folder)
    for name, (size, checksum) in seal.files.items():
        path = folder / name
        try:
            found_size, found_checksum = _checksum(path)
        except OSError as error:
            return f"{path} cannot be read ({error.strerror})"
        if found_size != size:
            return f"{path} is damaged: it has {found_size} bytes, and should have {size}"
        if found_checksum != checksum:
            return f"{path} is damaged: its contents have changed"
    return None


def _why_unloadable(folder: Path) -> str | None:
    """For a folder with no seal to check it against."""
    import ctranslate2

    path = folder
    try:
        for path in sorted({folder / "config.json", folder / "tokenizer.json", *_files(folder)}):
            if path.suffix == ".json":
                json.loads(path.read_bytes())
        path = folder / "model.bin"
        kind = ctranslate2.models.Whisper if (folder / "preprocessor_config.json").exists() else ctranslate2.Encoder
        kind(str(folder), compute_type="int8", intra_threads=1)
    except (OSError, RuntimeError, ValueError, IndexError, MemoryError) as error:
        return f"{path} is damaged ({hub.cause_of(error)})"
    return None


def _checksum(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        value = 0
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
        return file.tell(), value
