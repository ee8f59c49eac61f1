"""Choose and configure an adapter from what the user typed."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from pydantic import ValidationError

from live_monitor_adapters.base import Adapter, AdapterError, Options
from live_monitor_adapters.pcm import Pcm
from live_monitor_adapters.urls import public_url

ADAPTERS: dict[str, type[Adapter]] = {Pcm.name: Pcm}


def choose(url: str, name: str | None = None, options: Mapping[str, object] | None = None) -> Adapter:
    """The adapter for a system. Nothing is contacted; a wrong URL, name or option is an AdapterError."""
    if name is not None and name not in ADAPTERS:
        raise AdapterError(f"unknown adapter {name!r}. Use one of: {', '.join(ADAPTERS)}.")
    kind = ADAPTERS[name or Pcm.name]
    _check_url(url, kind)
    return kind(url, _parse_options(kind, options or {}))


def _check_url(url: str, kind: type[Adapter]) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in kind.schemes and parts.hostname and parts.port != 0 and not parts.fragment
    except ValueError:
        usable = False
    if not usable or any(character.isspace() for character in url):
        raise AdapterError(
            f"{public_url(url)!r} is not a URL that the {kind.name} adapter can use. "
            f"Give one like {kind.schemes[0]}://HOST:PORT/PATH."
        )


def _parse_options(kind: type[Adapter], options: Mapping[str, object]) -> Options:
    try:
        return kind.options_type.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            known = ", ".join(sorted(kind.options_type.model_fields))
            message = f"the {kind.name} adapter has no option {key!r}. Its options are: {known}."
        else:
            message = f"option {key} of the {kind.name} adapter: {problem['msg']}."
        # Pydantic's own error repeats the value, which may be a key.
        raise AdapterError(message) from None
