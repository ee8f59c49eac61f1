"""Choose and configure an adapter from what the user typed, or a TOML profile. Each is imported only when chosen."""

import os
import re
import tomllib
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError

from live_monitor_adapters.base import Adapter, AdapterError, Languages, Options
from live_monitor_adapters.masking import looks_random
from live_monitor_adapters.urls import public_url
from live_monitor_adapters.wire import merged

# What a line that is not TOML may have in it, most telling first.
_HINTS = {
    r"^[^\"']*[^\S \t]": "The line has a no-break space or the like. Type it again with plain spaces.",
    r"=\s*\[?[“”„‘’]": 'The line has curly quotes. Use straight ones: ".',
    r'"[^"]*\\': "Put a path with backslashes in single quotes, or write it with /.",
    r"^\s*```": "Remove the lines of ``` around the text.",
    r"^[^=]*=\s*(?!(true|false|[\d.]+)\s*$)[^\s\"'\[{]": "Put the value in quotes, unless it is a number like 2.5.",
}

ENTRY_POINTS = "live_monitor.adapters"
_BUILT_IN = {
    "pcm": "pcm:Pcm",
    "json": "generic_json:Json",
    "hibiki": "services.hibiki:Hibiki",
    "openai": "services.openai:OpenAI",
    "gemini": "services.gemini:Gemini",
    "qwen": "services.qwen:Qwen",
    "palabra": "services.palabra:Palabra",
    "azure": "services.azure:Azure",
    "deepl": "services.deepl:DeepL",
    "zoom": "services.zoom:Zoom",
    "bytedance": "services.bytedance:ByteDance",
    "simulstream": "services.simulstream:Simulstream",
    "soniox": "services.profiled:Soniox",
    "gradium": "services.profiled:Gradium",
    "twilio": "services.profiled:Twilio",
    "webrtc": "transports.rtc.signalling:WebRtc",
    "fastrtc": "transports.rtc.signalling:FastRtc",
    "pipecat": "transports.rtc.signalling:Pipecat",
    "sdp": "transports.rtc.signalling:RawSdp",
    "openai-webrtc": "transports.rtc.signalling:OpenAIRtc",
    "simuleval": "services.simuleval:SimulEval",
    "device": "transports.sound:Devices",
}
_OURS = {name: EntryPoint(name, f"{__package__}.{where}", ENTRY_POINTS) for name, where in _BUILT_IN.items()}
_BY_SCHEME = {"ws": "pcm", "wss": "pcm", "http": "webrtc", "https": "webrtc"}


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    url: str | None = None
    adapter: str | None = None
    frame_ms: float | None = None
    options: dict[str, Any] = {}
    stages: dict[str, Any] = {}
    """It stands for the option of that name."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise AdapterError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise AdapterError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise AdapterError(f"{path} is not valid TOML: {error}.{_hint(text, str(error))}") from None
    except RecursionError:
        raise AdapterError(f"{path} is nested too deeply. Check the path.") from None
    except ValueError:
        raise AdapterError(f"{path} has a number with thousands of digits. Put it in quotes.") from None


def _hint(text: str, problem: str) -> str:
    """The line itself is not repeated, as it may hold a key."""
    place = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next((f" {hint}" for sign, hint in _HINTS.items() if re.search(sign, line)), "")


def read_profile(path: Path) -> Profile:
    try:
        profile = Profile.model_validate(read_toml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "extra_forbidden":
            raise AdapterError(
                f"{path} has an unknown key {problem['loc'][0]!r}. A profile has {', '.join(Profile.model_fields)}; "
                "an adapter's options go under [options]."
            ) from None
        raise AdapterError(f"{path}, key {problem['loc'][0]}: {problem['msg']}.") from None
    if not (profile.url or profile.adapter):
        raise AdapterError(f"{path} names no system. Give it a url, an adapter or both.")
    options = profile.options | ({"stages": profile.stages} if profile.stages else {})
    return profile.model_copy(update={"name": profile.name or path.stem, "options": options})


def available() -> dict[str, EntryPoint]:
    """Ours, then those that other packages add. They cannot replace ours."""
    return _OURS | {entry.name: entry for entry in entry_points(group=ENTRY_POINTS) if entry.name not in _OURS}


def load(name: str) -> type[Adapter]:
    entries = _OURS if name in _OURS else available()  # the search is slow, and other calls may be going on
    if name not in entries:
        raise AdapterError(f"unknown adapter {name!r}. Use one of: {', '.join(entries)}.")
    try:
        kind = entries[name].load()
    except Exception as error:  # someone else's module may raise anything
        raise AdapterError(
            f"the {name} adapter does not load: {error!r}. Check its package's entry point, and what it imports."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Adapter)):
        raise AdapterError(f"the {name} adapter does not load: {entries[name].value} is no subclass of Adapter.")
    if missing := sorted(kind.__abstractmethods__):
        raise AdapterError(f"the {name} adapter does not load: {entries[name].value} lacks the method {missing[0]}.")
    return kind


def owes_speech(name: str | None, options: Mapping[str, Any]) -> bool:
    """Whether a system reached by this adapter, with these options, has to speak."""
    try:
        return bool(options.get("audio_path")) or (name is not None and load(name).speaks)
    except AdapterError:  # a recording may come from a machine with other plug-ins
        return False


def choose(
    system: str,
    adapter: str | None = None,
    options: Mapping[str, Any] | None = None,
    languages: Languages | None = None,
) -> Adapter:
    """The adapter for a URL, a TOML profile or an adapter's name. `adapter` and `options` win over a profile.

    Nothing is contacted. A wrong URL, name or option, or a missing key, is an AdapterError.
    """
    profile = _profile(system, adapter)
    name = adapter or profile.adapter or _BY_SCHEME.get((profile.url or "").partition(":")[0].lower(), "pcm")
    kind = load(name)
    checked = parse_options(name, kind, merged(kind.defaults, merged(profile.options, options or {})))
    chosen = kind(name, _url(name, kind, profile.url), checked, languages or Languages())
    chosen.system_name = profile.name
    if profile.frame_ms is not None:
        chosen.frame_ms = profile.frame_ms
    return chosen


def _profile(system: str, adapter: str | None) -> Profile:
    if "://" in system:
        return Profile(url=system)
    if system in available():
        if adapter not in (None, system):
            raise AdapterError(
                f"the system {system} and --adapter {adapter} are two adapters. Give a URL, or drop one."
            )
        return Profile(adapter=system)
    if system.lower().endswith(".toml"):
        return read_profile(Path(system))
    raise AdapterError(
        f"{_quoted(system)} is not a URL like ws://HOST:PORT/PATH, a .toml profile or an adapter "
        f"({', '.join(available())})."
    )


def _quoted(malformed: str) -> str:
    """Where a password ends cannot be told in a malformed URL, so such a one is not repeated."""
    if "@" in malformed:
        return "the system (are @, / and # in its password percent-encoded?)"
    return repr(malformed if os.path.exists(malformed) else public_url(malformed))  # noqa: PTH110 - it never raises


def _url(name: str, kind: type[Adapter], url: str | None) -> str:
    if not url:
        if kind.default_url is None:
            raise AdapterError(f"the {name} adapter has no default URL. Give the URL, with --adapter {name}.")
        return kind.default_url
    if not kind.schemes:
        raise AdapterError(f"the {name} adapter takes no URL. Give its name as the system.")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in kind.schemes and parts.hostname and parts.port != 0 and not parts.fragment
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise AdapterError(
            f"{_quoted(url)} is not a URL that the {name} adapter can use. "
            f"Give one like {kind.schemes[0]}://HOST:PORT/PATH."
        )
    return parts._replace(
        path=kind.default_path if parts.path in ("", "/") and kind.default_path else parts.path
    ).geturl()


def parse_options(name: str, kind: type[Adapter], options: Mapping[str, Any]) -> Options:
    try:
        parsed = kind.options_type.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0]) if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            is_name = re.fullmatch(r"[\w-]{1,30}", key) and not looks_random(key)  # it may be a mistyped header
            shown = repr(key) if is_name else "of that name"
            known = ", ".join(sorted(kind.options_type.model_fields))
            message = f"the {name} adapter has no option {shown}. Its options are: {known}."
        else:
            message = f"option {key} of the {name} adapter: {problem['msg']}."
        # Pydantic's own error repeats the value, which may be a key.
        raise AdapterError(message) from None
    try:
        parsed.model_dump_json()
    except ValueError:  # such as half of a surrogate pair, which JSON can spell
        raise AdapterError(f"an option of the {name} adapter has text that is not valid Unicode.") from None
    return parsed
