"""A TOML file that holds the options of a run or a watch."""

import os
import re
from dataclasses import Field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from live_monitor.cli.options import adapter_options, grouped, streams
from live_monitor.errors import InputError
from live_monitor.inputs.places import place_of, split_language
from live_monitor.settings import Groups, flag_of, options_of
from live_monitor_adapters import AdapterError
from live_monitor_adapters.registry import read_toml

_OF_THE_COMMAND = {
    "system": str | list,
    "source": str,
    "junit": str,
    "json": bool,
    "verbose": bool,
    "quiet": bool,
    "listen_device": str,
}
_MODELS = ("asr", "live_asr", "align_model", "embedding_model", "link_model", "speaker_model", "pragmatic_model")


def read(path: Path, groups: Groups) -> dict[str, Any]:
    """As arguments of the API, and those of the command. A relative path is from the file's own folder."""
    try:
        table = read_toml(path)
    except AdapterError as error:
        raise InputError(str(error)) from None
    options, found = options_of(groups), dict[str, Any]()
    flags = {flag.lstrip("-").partition("/")[0]: name for name in options for flag in options[name].metadata["flags"]}
    opposites = {flag_of(each).partition("/--")[2].replace("-", "_"): name for name, each in options.items()}
    for key, written in table.items():
        name = flags.get(key.lstrip("-"), key.lstrip("-").replace("-", "_"))
        value = written
        if name and name in opposites:
            name, value = opposites[name], not _of_type(path, key, written, bool)
        if name in found:
            raise InputError(f"{path} gives {name} twice. Keep one.")
        if name in _OF_THE_COMMAND:
            value = _of_type(path, name, value, _OF_THE_COMMAND[name])
        elif name in options:
            value = _as_argument(path, options[name], value)
        else:
            close = get_close_matches(name, [*options, *_OF_THE_COMMAND], 1)
            hint = f"Did you mean {close[0]}?" if close else "Keys are named as the options in --help-all."
            raise InputError(f"{path} has an unknown key, {key!r}. {hint}")
        is_path = name == "junit" or (name in options and options[name].type == Path | None)
        found[name] = _beside(path, value) if is_path and isinstance(value, str) else value

    def beside(name: object) -> Any:
        return str(_beside(path, name)) if isinstance(name, str) else name

    systems = [found["system"]] if isinstance(found.get("system"), str) else found.get("system", [])
    found["system"] = [
        beside(each) if "://" not in each and each.lower().endswith(".toml") else each for each in systems
    ]
    if "source" in found and not re.match(r"(mic|-)([:#]|$)|[\w+]+://", found["source"]):
        found["source"] = beside(found["source"])
    if "heard" in found:
        found["heard"] = _heard_beside(path, found["heard"])
    return found | {name: beside(found[name]) for name in _MODELS if str(found.get(name)).startswith((".", "~"))}


def _beside(path: Path, name: str) -> Path:
    return path.parent / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user


def _heard_beside(path: Path, heard: Any) -> Any:
    """One input, a list of them, or a table by language. A URL, a device and standard input stay as they are."""
    if isinstance(heard, dict):
        return {lang: _heard_beside(path, each) for lang, each in heard.items()}
    if isinstance(heard, list):
        return [_heard_beside(path, each) for each in heard]
    if not isinstance(heard, str):
        return heard
    lang, written = (None, heard) if _beside(path, place_of(heard).address).exists() else split_language(heard)
    is_file = not re.match(r"[\w+]{2,}:|(mic|-|)(#|$)", written)
    return f"{f'{lang}=' if lang else ''}{_beside(path, written) if is_file else written}"


def _as_argument(path: Path, option: Field[Any], value: Any) -> Any:
    """A value may be in TOML's own types, or written as it would be on the command line."""
    kinds = get_args(option.type) or (option.type,)
    try:
        if option.name == "options":
            if isinstance(value, dict):
                return grouped(value.items())
            return adapter_options([str(each) for each in (value if isinstance(value, list) else [value])])
        if option.name == "parallel" and isinstance(value, str):
            return streams(value)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if get_origin(option.type) is tuple:
        return value if isinstance(value, list) else [str(value)]
    if bool in kinds:
        value = _switch(value)
    is_number = type(value) in (int, float)
    return str(value) if is_number and (str in kinds or Path in kinds) and int not in kinds else value


def _switch(value: Any) -> Any:
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


def _of_type(path: Path, name: str, value: Any, kind: Any) -> Any:
    value = _switch(value) if kind is bool else value
    parts = value if isinstance(value, list) else []
    if not isinstance(value, kind) or not all(isinstance(each, str) for each in parts):
        raise InputError(f"{path}: give {name} as {'true or false' if kind is bool else 'text in quotes'}.")
    return value
