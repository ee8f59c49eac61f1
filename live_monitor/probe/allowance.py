"""How much a system may send. Past that it is a flood, which would fill the disk and bury the analysis."""

from dataclasses import dataclass

from live_monitor_adapters import AdapterError


@dataclass(frozen=True)
class Limit:
    what: str
    at_once: int
    per_s: int


AUDIO = Limit("seconds of audio", 600, 10)
MESSAGES = Limit("messages", 50_000, 1000)
TEXT = Limit("characters of text", 100_000, 500)
NOTES = Limit("characters that are neither audio nor translation", 5_000_000, 100_000)
# What is not used is saved, for a system that answers a long talk in one go. It is saved up to this many times over.
MOST_SAVED = 12


class Allowance:
    """A token bucket."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._left: float = limit.at_once
        self._at_ns: int | None = None

    def open(self, at_ns: int) -> None:
        """It grows from now on."""
        self._at_ns = at_ns

    def spend(self, at_ns: int, amount: float) -> None:
        limit = self._limit
        if self._at_ns is not None and at_ns > self._at_ns:
            self._left = min(MOST_SAVED * limit.at_once, self._left + limit.per_s * (at_ns - self._at_ns) / 1e9)
            self._at_ns = at_ns
        self._left -= amount
        if self._left < 0:
            raise AdapterError(
                f"the system flooded the call, with more than the limit of {limit.at_once:,} {limit.what} and "
                f"{limit.per_s:,} more each second. Check the adapter, its options and the system's log."
            )
