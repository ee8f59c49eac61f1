"""Find the word encoder by name: a folder or a hub id. A checkpoint is converted once."""

from collections.abc import Callable
from pathlib import Path

from live_monitor.cache import key_of, model_identity
from live_monitor.errors import ModelError
from live_monitor.models import converted, hub, whisper_files
from live_monitor.settings import Settings

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# Asking a hub that cannot be reached takes many seconds, so a process asks once for each place.
_failures: dict[Path, str] = {}


def check_name(name: str) -> None:
    """Refuse what is plainly no model, without touching the network."""
    if not Path(name).is_dir():
        if not hub.is_id(name):
            raise ModelError(f"unknown model {name!r}. Give --link-model the folder or hub id of a multilingual BERT.")
    elif not _is_converted(name) and (missing := [file for file in _FILES if not (Path(name) / file).is_file()]):
        raise ModelError(f"{name} holds no {missing[0]}. Give the folder of a BERT model saved by transformers.")


def converted_folder(name: str) -> Path:
    """Where the model is kept once it is converted. A checkpoint in a folder gets a new place if its files change."""
    if _is_converted(name):
        return Path(name)
    folder = Path(name).resolve()
    label = f"{folder.name}-{key_of(model_identity(str(folder)))[:12]}" if folder.is_dir() else name.replace("/", "--")
    return hub.cache_folder() / f"{label}-words-int8"


def model_folder(name: str) -> Path:
    """A folder that CTranslate2 can load, downloading and converting on first use."""
    check_name(name)
    if _is_converted(name):
        return Path(name)
    try:
        return converted.ensure(_convert, _source(name), converted_folder(name))
    except ModelError:
        raise
    except Exception as error:  # each file's reader has exceptions of its own
        raise ModelError(f"could not convert {name} ({hub.cause_of(error)}). Give a multilingual BERT.") from error


def revision(name: str) -> str | None:
    return None if Path(name).is_dir() else converted.revision(name, converted_folder(name))


def folder_for(settings: Settings) -> Path:
    """As `model_folder`. With a Whisper folder of the user's own, nothing is downloaded."""
    name = settings.link_model
    if _is_converted(name) or converted.is_sound(_source(name), target := converted_folder(name)):
        return model_folder(name)
    if whisper_files.is_folder(settings.asr) and not Path(name).is_dir() and not _is_downloaded(name):
        why = converted.fault(name, target) if target.is_dir() else f"{name} has not been downloaded"
        raise ModelError(f"{why}. Run: live-monitor setup models")
    if target not in _failures:
        try:
            return model_folder(name)
        except ModelError as error:
            _failures[target] = str(error)
    raise ModelError(_failures[target])


def why_missing(settings: Settings) -> str | None:
    """What keeps `folder_for` from giving a model, if anything does."""
    try:
        folder_for(settings)
    except ModelError as error:
        return str(error)
    return None


def _convert(fetch: Callable[[str], Path], target: Path) -> None:
    from live_monitor.models.conversion import convert_bert

    convert_bert(fetch, target)


def _source(name: str) -> str | Path:
    return Path(name) if Path(name).is_dir() else name


def _is_converted(name: str) -> bool:
    return (Path(name) / "model.bin").is_file()


def _is_downloaded(name: str) -> bool:
    return hub.is_id(name) and all(hub.cached(name, file) for file in _FILES)
