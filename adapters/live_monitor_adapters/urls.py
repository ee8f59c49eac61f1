"""Addresses of systems, and keeping their credentials out of sight."""

import base64
import ipaddress
import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import parse_qs, unquote, unquote_to_bytes, urlencode, urlsplit

from live_monitor_adapters.masking import Withheld, masked, masked_name, withheld

_PARTS = re.compile(r"(?P<scheme>[^:/?#]*://)?((?P<user>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<rest>.*)", re.S)


def public_url(url: str) -> str:
    """The URL without its user, password, query and fragment, and with its path masked. It need not be well formed."""
    parts = _parts(url)
    steps = [_masked_step(before, step) for before, step in pairwise(parts["path"].split("/"))]
    return "/".join([parts["scheme"] + parts["host"], *steps])


def withheld_in(url: str) -> Iterator[Withheld]:
    """All that `public_url` takes out and that is not known to be harmless."""
    parts = _parts(url)
    user, _, password = parts["user"].partition(":")
    found: list[Withheld] = [(user, "credential"), (password, "credential")]
    if user:  # as the Authorization header carries them
        pair = unquote_to_bytes(f"{user}:{password}".encode(errors="replace"))
        found.append((base64.b64encode(pair).decode(), "credential"))
    for before, step in pairwise(parts["path"].split("/")):
        if _masked_step(before, step) != step:
            found += [*withheld(step, [before]), (f"{before}/{step}", "other")]
    for parameter in re.split("[?&#]", parts["rest"]):
        name, _, value = parameter.partition("=")
        found += withheld({name: value}, ())
    for value, kind in found:
        forms = {value, unquote(value), unquote(value.replace("+", " "))} - {""}
        yield from ((form, kind) for form in forms)


def _parts(url: str) -> dict[str, str]:
    parts = _PARTS.fullmatch(url)
    assert parts is not None
    return parts.groupdict("")


def _masked_step(before: str, step: str) -> str:
    """As in /token/1234, a step may name the next."""
    return step if masked_name(step) == step else str(masked(step, [before]))


def below(url: str, name: str) -> str:
    """The URL with `name` added to its path."""
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{name}").geturl()


def same_origin(url: str, other: str) -> bool:
    return urlsplit(public_url(url))[:2] == urlsplit(public_url(other))[:2]


def with_query(url: str, **defaults: str) -> str:
    """The URL with those of these parameters that it lacks."""
    parts = urlsplit(url)
    missing = {name: value for name, value in defaults.items() if name not in parse_qs(parts.query)}
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(missing)]))).geturl()


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
