"""`${name}` in a URL or an option: what each stands for, and the check that none is left to be sent as typed."""

import re
from collections.abc import Collection, Iterator

from pydantic import JsonValue

from live_monitor_adapters.services import tags

_PLACEHOLDER = re.compile(r"\$\$|\$\{([^{}]*)\}")


def values(key: str, target: str, source: str | None) -> dict[str, str]:
    """The key, and the languages: as they were given, bare, and as locales."""
    found = {"key": key}
    for side, tag in (("", target), ("source_", source or "")):
        found |= {f"{side}lang": tag, f"{side}lang_code": tags.bare(tag), f"{side}locale": tags.locale(tag)}
    return found


def problem(value: JsonValue, known: Collection[str]) -> str | None:
    """What to tell the user about the first placeholder that is not `known`, if there is one."""
    if (name := next((name for name in _names(value) if name not in known), None)) is None:
        return None
    shown = name if re.fullmatch(r"[\w.: -]{0,30}", name) else "..."  # a long one may be the key itself
    return (
        f"has an unknown placeholder, ${{{shown}}}. It takes {', '.join(f'${{{each}}}' for each in known)}. "
        "For a key in the environment, write ${key} and set key_variable. To send the text as it is, write $${."
    )


def _names(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names(item)
    elif isinstance(value, str):
        yield from (found[1] for found in _PLACEHOLDER.finditer(value) if found[1] is not None)
