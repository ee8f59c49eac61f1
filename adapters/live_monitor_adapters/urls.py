"""Addresses of systems, and keeping their credentials out of sight."""

import base64
import ipaddress
import json
from collections.abc import Iterable
from urllib.parse import parse_qs, quote, quote_plus, unquote, unquote_to_bytes, urlencode, urlsplit

# Anything shorter is a setting such as "en" or "16000". Hiding it would garble ordinary text.
SHORTEST_SECRET = 6
# So much of the start of a secret is blanked even if the rest was cut off, as in a reason for closing.
TELLING_START = 12
_PLAIN_PARAMETERS = ("model", "deployment", "api-version", "lang", "language")


def public_url(url: str) -> str:
    """The URL without its user, password, query and fragment. It need not be well formed."""
    scheme, separator, rest = url.partition("?")[0].partition("#")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{separator}{host.rpartition('@')[2]}{slash}{path}"


def credentials_in(url: str) -> list[str]:
    parts = urlsplit(url)
    pairs = [pair.partition("=") for pair in parts.query.split("&")]
    values = [value or name for name, _, value in pairs if name not in _PLAIN_PARAMETERS]
    found = [value for value in (parts.username, parts.password, *values) if value]
    if parts.password:  # as the Authorization header carries them
        found.append(base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password}")).decode())
    return found + [unquote(value) for value in found]


def spellings(secret: str) -> set[str]:
    """As it is, and as a system may repeat it in a URL or in JSON."""
    escaped, raw = json.dumps(secret)[1:-1], secret.encode(errors="replace")
    return {secret, quote(raw), quote_plus(raw), escaped, escaped.replace("/", "\\/")}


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


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def redact_starts(text: str, secrets: Iterable[str]) -> str:
    """Blank whatever begins as one of the secrets does, for as far as it goes on like any of them."""
    long = [secret for secret in secrets if len(secret) > TELLING_START]
    for start in sorted({secret[:TELLING_START] for secret in long}):
        rests = [secret[TELLING_START:] for secret in long if secret.startswith(start)]
        first, *after = text.split(start)
        kept = (part[max(_shared_length(part, rest) for rest in rests) :] for part in after)
        text = "***".join([first, *kept])
    return text


def _shared_length(text: str, other: str) -> int:
    pairs = zip(text, other, strict=False)
    return next((at for at, (one, two) in enumerate(pairs) if one != two), min(len(text), len(other)))


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
