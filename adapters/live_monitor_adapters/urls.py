"""Addresses of systems, and keeping their credentials out of sight."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

# Anything shorter is a setting such as "en" or "16000". Hiding it would garble ordinary text.
SHORTEST_SECRET = 6


def public_url(url: str) -> str:
    """The URL without its user, password, query and fragment. It need not be well formed."""
    scheme, separator, rest = url.partition("?")[0].partition("#")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{separator}{host.rpartition('@')[2]}{slash}{path}"


def credentials_in(url: str) -> list[str]:
    parts = urlsplit(url)
    values = [pair.partition("=")[2] or pair for pair in parts.query.split("&")]
    found = [value for value in (parts.username, parts.password, *values) if value]
    return found + [unquote(value) for value in found]


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
