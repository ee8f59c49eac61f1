"""A TOML profile: a system's URL, adapter and options under one name."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from live_monitor_adapters.base import AdapterError

# What a line that is not TOML may have in it, most telling first.
_HINTS = {
    r"^[^\"']*[^\S \t]": "The line has a no-break space or the like. Type it again with plain spaces.",
    r"=\s*\[?[“”„‘’]": 'The line has curly quotes. Use straight ones: ".',
    r'"[^"]*\\': "Put a path with backslashes in single quotes, or write it with /.",
    r"^\s*```": "Remove the lines of ``` around the text.",
    r"^[^=]*=\s*(?!(true|false|[\d.]+)\s*$)[^\s\"'\[{]": "Put the value in quotes, unless it is a number like 2.5.",
}


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    url: str | None = None
    adapter: str | None = None
    frame_ms: float | None = None
    options: dict[str, Any] = {}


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
    return profile.model_copy(update={"name": profile.name or path.stem})
