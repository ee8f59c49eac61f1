"""Hand out recorded events at the pace they happened."""

import time
from collections.abc import Callable, Iterable, Iterator

from live_monitor_replay.events import Event


def play(
    events: Iterable[Event],
    speed: float = 1.0,
    clock_ns: Callable[[], int] = time.monotonic_ns,
    sleep_s: Callable[[float], object] = time.sleep,
) -> Iterator[Event]:
    """Yield each event when it is due at `speed` times real time. A slow consumer catches up afterwards."""
    origin: tuple[int, int] | None = None
    for event in events:
        origin = origin or (event.at_ns, clock_ns())
        first_ns, began_ns = origin
        wait_ns = began_ns + (event.at_ns - first_ns) / speed - clock_ns()
        if wait_ns > 0:
            sleep_s(wait_ns / 1e9)
        yield event
