"""Run one of the built-in systems as a child process."""

from collections.abc import Iterator
from contextlib import contextmanager

from live_monitor.errors import LiveMonitorError
from live_monitor.system.children import child, first_line, module_command


@contextmanager
def running(system: str, *options: str) -> Iterator[str]:
    """Start `serve SYSTEM` on a free port of 127.0.0.1, and give its URL once it is ready."""
    command = module_command("live_monitor.cli", "serve", system, *options, "--port", "0", "--until-stdin-closes")
    with child(command) as process:
        if not (announcement := first_line(process)):
            raise LiveMonitorError(f"the {system} did not start. Its own message, above, says why.")
        yield announcement.split()[-1]
