"""The settings of a watch, beyond those of its calls. Values from outside are checked here."""

import os
from collections.abc import Mapping
from typing import TypedDict
from urllib.parse import urlsplit

from pydantic import Field

from live_monitor.errors import InputError
from live_monitor.planning import Plan
from live_monitor.settings import _Checked, layered

WEBHOOK_VARIABLE = "LIVE_MONITOR_WEBHOOK"
LOOPBACK = "127.0.0.1"


class WatchSettings(_Checked):
    every: float = Field(default=0, ge=0)
    """Seconds from the start of one call to the start of the next."""
    keep: int | None = Field(default=None, ge=1)
    duration_s: float | None = Field(default=None, gt=0)
    max_call_s: float = Field(default=1800, ge=1, le=86_400)
    window_s: float = Field(default=300, gt=0, le=86_400)
    silence_s: float = Field(default=15, gt=0)
    drift_s: float = Field(default=0.4, gt=0)
    webhook: str | None = Field(default=None, repr=False)
    prometheus: str | int | None = None

    @property
    def address(self) -> tuple[str, int] | None:
        """Where the metrics are served."""
        if self.prometheus is None:
            return None
        host, _, port = str(self.prometheus).rpartition(":")
        if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65_535):
            raise InputError(f"--prometheus cannot be {self.prometheus!r}. Give PORT or HOST:PORT, such as 9464.")
        return host.strip("[]") or LOOPBACK, int(port)


class WatchArguments(TypedDict, total=False):
    """`WatchSettings` as keyword arguments. None leaves a setting at its default."""

    every: float | None
    keep: int | None
    duration_s: float | None
    max_call_s: float | None
    window_s: float | None
    silence_s: float | None
    drift_s: float | None
    webhook: str | None
    prometheus: str | int | None


def watch_settings(plan: Plan, given: Mapping[str, object]) -> WatchSettings:
    webhook = given.get("webhook") or os.environ.get(WEBHOOK_VARIABLE) or None
    if webhook is not None and not (isinstance(webhook, str) and _is_web_address(webhook)):
        # The text is not repeated, as a webhook's address is its key.
        raise InputError(f"the webhook is no web address. Give --webhook or {WEBHOOK_VARIABLE} an http(s):// URL.")
    settings = layered(WatchSettings, given, {"webhook": webhook})
    if plan.microphone is not None and settings.every:
        raise InputError("a microphone is watched without a break. Leave out --every.")
    if plan.microphone is None and given.get("max_call_s") is not None:
        raise InputError("--max-call-s is for a microphone, and a file is always played whole. Leave it out.")
    _ = settings.address
    return settings


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
