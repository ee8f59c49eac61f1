"""Start and stop the listening process. Whatever its device does, no figure moves and the run goes on."""

import contextlib
import logging
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.host.children import child, first_line, module_command

log = logging.getLogger(__name__)

OPEN_TIMEOUT_S = 5
CLOSE_TIMEOUT_S = 2


@contextlib.contextmanager
def listening(
    recording: Path, device: str | None, *, live: bool, output_rate: int | None = None
) -> Iterator[Callable[[float], None]]:
    """Play `recording` on `device`: a name, "" for the default, or None for not at all.

    Gives a function that waits for the rest to be heard, when told at most how many seconds are left.
    """
    if device is None:
        yield lambda _: None
        return
    state = "live" if live else "finished"
    command = module_command("live_monitor.host.playback", str(recording), device, state, str(output_rate or 0))
    with ThreadPoolExecutor(1) as reading, child(command, subprocess.DEVNULL) as process:
        try:
            if (answer := reading.submit(first_line, process).result(OPEN_TIMEOUT_S)) != "ready":
                raise InputError(answer or "the sound device cannot be played on. See `live-monitor devices`.")
        except TimeoutError:
            process.kill()
            log.warning("The sound device did not open within %g s, so nothing will be played.", OPEN_TIMEOUT_S)

        def hear_out(left_s: float) -> None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(left_s + CLOSE_TIMEOUT_S)

        yield hear_out
